//! `crosshatch stream`.

use std::io::{self, IsTerminal};

use crosshatch::{AlphaMode, Hatcher, LookOptions, PixelFormat, Result, Settings, Stream};

use crate::args::StreamArgs;
use crate::console::Console;
use crate::exit_status::{ExitStatus, usage_error};
use crate::system;

pub fn run(args: StreamArgs, options: LookOptions) -> Result<ExitStatus> {
    let is_opaque = args.output_format != PixelFormat::Rgba;
    if options.has_passes() {
        return Err(usage_error("stream takes no render passes; hatch numbered frames instead"));
    } else if is_opaque && options.alpha == Some(AlphaMode::Keep) {
        return Err(usage_error("--alpha keep needs --output-format rgba"));
    }
    let dpi = options.dpi;
    let mut look = options.resolve()?;
    look.flatten |= is_opaque;
    let mut console = Console::new(&args.run);
    let hatcher =
        Hatcher::new(look, Settings { device: args.device.device, dpi, ..args.run.to_settings() })?;
    let stream = Stream {
        size: args.size,
        input: args.input_format,
        output: args.output_format,
        start_frame: args.start_frame,
    };
    let size = hatcher.stream_size(&stream)?;
    if io::stdin().is_terminal() || io::stdout().is_terminal() {
        return Err(usage_error(
            "stream reads and writes raw frames, so put it between pipes (see crosshatch stream --help)",
        ));
    }
    if size != stream.size {
        console.print_note(&format_args!("the output frames are {size}"));
    }

    let [input, output] = system::open_unbuffered_stdio()?;
    console.show_progress(None);
    let count_frame = console.create_frame_counter();
    let result = hatcher.stream(&stream, input, output, |_| count_frame());
    let frames = console.frame_count();
    console.finish()?;
    console.report_hatcher(&hatcher);
    result?;
    if frames == 0 {
        return Err(usage_error("stdin ended before the first frame"));
    }
    console.print_note(&console.format_throughput(frames, "frame", "streamed"));
    Ok(ExitStatus::Success)
}
