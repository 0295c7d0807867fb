//! The cost of tracking and of video input and output, on a shot that pans, zooms and rotates. It needs ffmpeg.

use crate::inputs::Inputs;
use crate::support::is_installed;
use crate::timing::{measure_commands, print_relative_row, print_row, time_command};

const TRACKING_OPTIONS: [&str; 3] = ["--no-track", "--track", "--track-window 24"];
const FRAME_COUNT: usize = 96;
/// The encoder options that crosshatch passes to ffmpeg.
const H264_OPTIONS: &str = "-c:v libx264 -crf 18 -preset fast";

pub fn benchmark_video(inputs: &Inputs) {
    if !is_installed("ffmpeg") {
        return;
    }
    let directory = &inputs.directory;
    let file = inputs.create_file("large", "rgb.png");
    for (name, size) in [("360p", "640x360"), ("1080p", "1920x1080")] {
        let camera_filter = format!(
            "loop=-1:1,zoompan=z=1.5+on/300:x=300+5*on:y=500+2*on:d=1:s=2048x1536,rotate=n/600,\
             crop=1792:1008,scale={size},noise=alls=3:allf=t"
        );
        directory.run_script(&format!(
            "ffmpeg -v error -i {file} -vf '{camera_filter}' -frames:v {FRAME_COUNT} -pix_fmt yuv420p -preset veryfast {name}.mp4
             mkdir {name}; ffmpeg -v error -i {name}.mp4 {name}/%d.png
             ffmpeg -v error -i {name}.mp4 -f rawvideo -pix_fmt rgb24 {name}.rgb
             crosshatch {name}.mp4 lines-{name}/%d.png
             ffmpeg -v error -i lines-{name}/%d.png -f rawvideo -pix_fmt yuv420p {name}.yuv"
        ))
        .assert_exit_status(0);

        print_row(
            &format!("ms for {FRAME_COUNT} frames of {name}"),
            TRACKING_OPTIONS.map(String::from),
        );
        for style in ["engrave", "pen"] {
            let stream = format!(
                "$ crosshatch stream --size {size} --output-format gray <{name}.rgb >/dev/null"
            );
            for (interface, command) in [("files", format!("{name} out")), ("stream", stream)] {
                let commands =
                    TRACKING_OPTIONS.map(|option| format!("{command} --style {style} {option}"));
                print_relative_row(
                    &format!("{style}, {interface}"),
                    &measure_commands(directory, &commands),
                );
            }
        }
        // The baseline is one ffmpeg process that decodes the input, and encodes the hatched frames from a raw file.
        let baseline = format!(
            "$ ffmpeg -v error -i {name}.mp4 -f rawvideo -s {size} -i {name}.yuv -map 0 -f null - -map 1 {H264_OPTIONS} out/a.mp4"
        );
        print_row("", ["ffmpeg alone", "crosshatch"].map(String::from));
        print_relative_row(
            "lines, MP4 to MP4",
            &measure_commands(directory, &[baseline, format!("{name}.mp4 out/a.mp4")]),
        );
        let interfaces = [
            ("MP4 to MP4", ".mp4 out/a.mp4"),
            ("to WebM", ".mp4 out/a.webm"),
            ("to GIF", ".mp4 out/a.gif"),
            ("to frames", ".mp4 out/"),
            ("frames to MP4", " out/a.mp4 --track"),
        ];
        print_row("", interfaces.map(|(interface, _)| interface.into()));
        for style in ["engrave", "pen"] {
            // Each command runs once, since some take half a minute.
            let commands = interfaces.map(|(_, suffix)| format!("{name}{suffix} --style {style}"));
            print_relative_row(style, &commands.map(|command| time_command(directory, &command)));
        }
        let deliveries = [
            ("H.264", "a.mp4"),
            ("--hold 2", "a.mp4 --hold 2"),
            ("HEVC", "a.mp4 --codec hevc"),
            ("ProRes", "a.mov --codec prores"),
            ("ProRes 4444", "a.mov --paper transparent"),
        ];
        print_row("", deliveries.map(|(delivery, _)| delivery.into()));
        let commands = deliveries.map(|(_, output)| format!("{name}.mp4 out/{output} --style pen"));
        print_relative_row("pen", &commands.map(|command| time_command(directory, &command)));
    }

    directory
        .run_script("ffmpeg -v error -stream_loop -1 -i 1080p.mp4 -t 600 -c copy long.mp4")
        .assert_exit_status(0);
    print_row("ms for 2 s of 10 minutes", ["--start 0", "--start 597"].map(String::from));
    let commands = [0, 597].map(|start| format!("long.mp4 out/a.mp4 --start {start} --duration 2"));
    print_relative_row("lines, 1080p", &measure_commands(directory, &commands));
}
