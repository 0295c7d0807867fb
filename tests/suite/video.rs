//! Video input and output, tested with the installed ffmpeg.

use crate::fixtures::encode_apng;
use crate::support::{PASSTHROUGH_OPTIONS, RunOutput, TestDirectory, TestImage, is_installed};

pub const VIDEO_SOURCE: &str = "-f lavfi -i testsrc2=s=160x120:r=30000/1001:d=0.5";
pub const AUDIO_SOURCE: &str = "-f lavfi -i sine=d=0.5";

/// Runs ffmpeg in a new directory, once per element of `argument_lists`. Returns `None` if ffmpeg
/// is not installed.
pub fn create_videos(argument_lists: &[&str]) -> Option<TestDirectory> {
    let directory = is_installed("ffmpeg").then(TestDirectory::new)?;
    for arguments in argument_lists {
        directory.run_script(&format!("ffmpeg -v error {arguments}")).assert_exit_status(0);
    }
    Some(directory)
}

/// Returns the values of `entries` for `streams` of `file`, separated by spaces.
pub fn run_ffprobe(directory: &TestDirectory, file: &str, streams: &str, entries: &str) -> String {
    let command =
        format!("ffprobe -v error -select_streams {streams} -show_entries {entries} -of csv=p=0");
    let text = directory
        .run_script(&format!("{command} 'file:{file}'"))
        .assert_exit_status(0)
        .stdout_text();
    text.split([',', '\n']).filter(|field| !field.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Returns the presentation time of each frame, in milliseconds after the first frame.
pub fn read_timestamps(directory: &TestDirectory, file: &str) -> Vec<i64> {
    let text = run_ffprobe(directory, file, "v", "frame=pts_time");
    let seconds: Vec<_> = text.split(' ').filter_map(|field| field.parse::<f64>().ok()).collect();
    seconds.iter().map(|time| ((time - seconds[0]) * 1e3).round() as i64).collect()
}

/// Decodes the first frame of `file` to RGB with ffmpeg.
pub fn decode_first_frame(directory: &TestDirectory, file: &str) -> TestImage {
    let conversion_flags = "-sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24";
    directory
        .run_script(&format!(
            "ffmpeg -v error -i {file} -frames:v 1 {conversion_flags} -f image2pipe -c:v png -"
        ))
        .decode_stdout()
}

#[test]
fn every_container_keeps_frames_and_audio_and_strips_metadata() {
    let metadata_flags = "-metadata location=+48.1+011.5/ -metadata title=Private";
    let Some(directory) = create_videos(&[&format!(
        "{VIDEO_SOURCE} {AUDIO_SOURCE} {metadata_flags} -c:a pcm_s16le in.mov"
    )]) else {
        return;
    };
    directory.run_successfully("in.mov frames/ --style engrave");
    assert_eq!(directory.list_files("frames").last().unwrap(), "in.0015.png");
    for (name, audio_codec) in
        [("a.mp4", "aac"), ("a.mov", "pcm_s16le"), ("a.mkv", "pcm_s16le"), ("a.webm", "opus")]
    {
        directory
            .run_successfully(&format!("in.mov {name} --style engrave"))
            .assert_stderr_contains("15 frames written");
        assert_eq!(
            read_timestamps(&directory, name),
            read_timestamps(&directory, "in.mov"),
            "{name}"
        );
        assert_eq!(run_ffprobe(&directory, name, "a", "stream=codec_name"), audio_codec);
        let color_tags = run_ffprobe(
            &directory,
            name,
            "0",
            "stream=color_range,color_space,color_transfer,color_primaries",
        );
        assert_eq!(color_tags, "tv bt709 bt709 bt709", "{name}");
        assert!(
            decode_first_frame(&directory, name)
                .compute_mean_difference(&directory.read_image("frames/in.0001.png"))
                < 5.0,
            "{name}"
        );
        let bytes = String::from_utf8_lossy(&directory.read_file(name)).into_owned();
        assert!(!bytes.contains("Private") && !bytes.contains("+48.1"), "{name}");
    }
}

#[test]
fn yuv_conversion_matches_ffmpeg() {
    let input_flags = "-i bars.png -sws_flags accurate_rnd";
    let Some(directory) = create_videos(&[
        "-f lavfi -i gradients=s=161x121:c0=tomato:c1=teal:x0=0:y0=0:x1=160:y1=120 -frames:v 1 -pix_fmt rgb24 bars.png",
        &format!("{input_flags} -pix_fmt yuv420p -c:v ffv1 601.mkv"),
        &format!(
            "{input_flags} -vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p -c:v ffv1 709.mkv"
        ),
        &format!("{input_flags} -pix_fmt yuvj420p -q:v 1 -c:v mjpeg full.avi"),
        &format!("{input_flags} -pix_fmt yuv422p10le -c:v ffv1 deep.mkv"),
    ]) else {
        return;
    };
    for name in ["601.mkv", "709.mkv", "full.avi", "deep.mkv"] {
        directory.run_successfully(&format!("{name} seen.%d.png {PASSTHROUGH_OPTIONS}"));
        assert!(
            directory
                .read_image("seen.1.png")
                .compute_mean_difference(&directory.read_image("bars.png"))
                < 1.5,
            "{name}"
        );
    }
    // Encoding uses the same conversion, and pads each odd dimension by repeating the last row or
    // column.
    directory.run_successfully(&format!("bars.png out.mp4 {PASSTHROUGH_OPTIONS}"));
    let source = directory.read_image("bars.png");
    let written = decode_first_frame(&directory, "out.mp4");
    assert!(
        written.compute_mean_difference(
            &TestImage::from_fn(162, 122, |x, y| source.get_pixel(x.min(160), y.min(120)))
        ) < 2.0
    );
}

#[test]
fn hdr_white_and_transparent_pixels_map_to_paper() {
    let hdr_flags = ":color_primaries=bt2020:colorspace=bt2020nc -c:v ffv1";
    let format_gray_source =
        |code| format!("-f lavfi -i nullsrc=s=32x32:d=0.04,format=yuv420p10le,geq={code}:512:512");
    let Some(directory) = create_videos(&[
        &format!(
            "{} -vf setparams=color_trc=arib-std-b67{hdr_flags} hlg.mkv",
            format_gray_source(721)
        ),
        &format!("{} -vf setparams=color_trc=smpte2084{hdr_flags} pq.mkv", format_gray_source(573)),
        "-f lavfi -i color=black@0:s=32x32:d=0.04,format=yuva420p clear.webm",
    ]) else {
        return;
    };
    for (name, expected) in [("hlg.mkv", 247.0), ("pq.mkv", 247.0), ("clear.webm", 255.0)] {
        directory.run_successfully(&format!("{name} out.mp4 {PASSTHROUGH_OPTIONS}"));
        let level = decode_first_frame(&directory, "out.mp4").compute_mean();
        assert!((level - expected).abs() < 1.5, "{name}: {level}");
    }
}

#[test]
fn timestamps_rotation_pixel_aspect_ratio_and_audio_delay_are_preserved() {
    let frame_filter = r"-vf 'select=lt(n\,2)+eq(n\,7)+eq(n\,14),setsar=4/3' -fps_mode passthrough";
    let Some(directory) = create_videos(&[
        &format!("{VIDEO_SOURCE} {frame_filter} -video_track_timescale 90000 uneven.mp4"),
        // ffmpeg 6.1 replaced the tag with an option.
        "-display_rotation 90 -i uneven.mp4 -c copy turned.mp4 2>/dev/null \
         || ffmpeg -v error -i uneven.mp4 -c copy -metadata:s:v rotate=90 turned.mp4",
        &format!("{VIDEO_SOURCE} -itsoffset 0.3 {AUDIO_SOURCE} -c:v libx264 -c:a aac late.ts"),
    ]) else {
        return;
    };
    directory.run_successfully("turned.mp4 out.mp4");
    assert_eq!(read_timestamps(&directory, "out.mp4"), [0, 33, 234, 467]);
    assert_eq!(
        run_ffprobe(&directory, "out.mp4", "v", "stream=width,height,sample_aspect_ratio"),
        "120 160 3:4"
    );
    directory.run_successfully("turned.mp4 out.gif --fps 0.5");
    assert_eq!(run_ffprobe(&directory, "out.gif", "v", "frame=width,height"), "90 160");
    directory.run_successfully("late.ts out.mp4");
    let read_start_time = |file, streams| {
        let text = run_ffprobe(&directory, file, streams, "stream=start_time");
        text.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let [input_delay, output_delay] =
        ["late.ts", "out.mp4"].map(|file| read_start_time(file, "a") - read_start_time(file, "v"));
    assert!(
        input_delay > 0.25 && (output_delay - input_delay).abs() < 0.003,
        "{input_delay}, {output_delay}"
    );
    assert_eq!(read_timestamps(&directory, "out.mp4").len(), 15);
    directory.run_successfully("late.ts out.mp4 --fps 10");
    assert_eq!(read_timestamps(&directory, "out.mp4"), [0, 100, 200, 300, 400]);
}

#[test]
fn stream_copy_trim_is_accepted_and_keeps_its_duration() {
    let open_gop_flags = "-preset ultrafast -x264-params open-gop=1:keyint=12:bframes=3";
    let Some(directory) = create_videos(&[
        &format!(
            "-f lavfi -i testsrc2=s=160x120:d=2 -f lavfi -i sine=d=2 {open_gop_flags} whole.mp4"
        ),
        "-ss 0.7 -i whole.mp4 -c copy in.mp4",
    ]) else {
        return;
    };
    for name in ["out.mp4", "out.mkv"] {
        directory.run_successfully(&format!("in.mp4 {name}"));
        let seconds: f64 = run_ffprobe(&directory, name, "v", "format=duration").parse().unwrap();
        assert!((seconds - 1.3).abs() < 0.05, "{name}: {seconds}");
    }
}

#[test]
fn image_sequence_or_animation_is_encoded_as_video() {
    let Some(directory) = create_videos(&[]) else { return };
    let frames = [20, 120, 240].map(|gray| TestImage::from_fn(40, 30, |_, _| [gray; 3]));
    for (number, frame) in [9, 10, 11].iter().zip(&frames) {
        directory.write_file(format!("in/{number}.png"), frame.to_png());
    }
    directory
        .run_script(&format!("crosshatch in/*.png out.mp4 --fps 12.5 {PASSTHROUGH_OPTIONS}"))
        .assert_exit_status(0);
    assert_eq!(read_timestamps(&directory, "out.mp4"), [0, 80, 160]);
    assert!(decode_first_frame(&directory, "out.mp4").compute_mean_difference(&frames[0]) < 2.0);

    directory.run_successfully(&format!(
        "in/11.png in/9.png in/11.png there-and-back.mp4 {PASSTHROUGH_OPTIONS}"
    ));
    assert!(
        decode_first_frame(&directory, "there-and-back.mp4").compute_mean_difference(&frames[2])
            < 2.0
    );

    directory.write_file(
        "in.apng",
        encode_apng(&[(&frames[0], 1), (&frames[1], 5), (&frames[2], 1)], 0),
    );
    directory.run_successfully("in.apng out.webm");
    assert_eq!(read_timestamps(&directory, "out.webm"), [0, 33, 200]);
    directory.run_successfully("in.apng out.webm --fps 15");
    assert_eq!(read_timestamps(&directory, "out.webm"), [0, 67, 133, 200]);

    directory.write_file("in/12.png", TestImage::generate_noise(0, 30, 40, 3).to_png());
    let before = directory.read_file("out.mp4");
    directory.run("in out.mp4").assert_one_line_error("12.png: this frame comes to 30x40");
    assert!(directory.read_file("out.mp4") == before);
}

#[test]
fn gif_output_is_exact_without_ffmpeg() {
    let directory =
        TestDirectory::with_noise_images((1..=6).map(|number| format!("in/{number}.png")));
    let hatch_to_gif = |options: &str| {
        RunOutput::from_command(
            directory.build_command(&format!("in out.gif {options}")).env("PATH", ""),
        )
        .assert_exit_status(0);
        let mut decode_options = gif::DecodeOptions::new();
        decode_options.set_color_output(gif::ColorOutput::RGBA);
        let frames = decode_options
            .read_info(std::io::Cursor::new(directory.read_file("out.gif")))
            .unwrap()
            .into_iter();
        frames.map(Result::unwrap).collect::<Vec<_>>()
    };
    for look in ["--ink navy", "--style pen --paper ivory"] {
        let expected =
            directory.run_successfully(&format!("in/6.png - {look}")).decode_stdout().to_rgba();
        assert!(hatch_to_gif(look)[5].buffer[..] == expected.samples, "{look}");
    }
    let read_delays =
        |options| hatch_to_gif(options).iter().map(|frame| frame.delay).collect::<Vec<_>>();
    assert_eq!(read_delays("--fps 30"), [3, 4, 3, 3, 4, 3]);
    assert_eq!(read_delays("").iter().sum::<u16>(), 25);
    // The minimum delay is 2 centiseconds, because browsers replace a shorter one by a longer
    // default.
    assert_eq!(read_delays("--fps 100 --ink cmyk --style engrave"), [2, 2, 2]);
}

#[test]
fn video_output_without_ffmpeg_gives_install_hint() {
    let directory =
        TestDirectory::with_noise_images((1..=6).map(|number| format!("in/{number}.png")));
    RunOutput::from_command(directory.build_command("in out.mp4").env("PATH", ""))
        .assert_one_line_error("apt install ffmpeg");
}

#[test]
fn only_unmodified_own_video_is_replaced_or_resumed() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} in.mp4")]) else { return };
    for name in ["a.mp4", "a.mkv", "a.gif"] {
        directory.run_successfully(&format!("in.mp4 {name}"));
        directory
            .run_successfully(&format!("in.mp4 {name} --resume"))
            .assert_stderr_contains("up to date");
        directory
            .run_successfully(&format!("in.mp4 {name} --resume --spacing 5"))
            .assert_stderr_contains("written");
        directory
            .run_script(&format!("ffmpeg -v error -xerror -i {name} copy.{name}"))
            .assert_exit_status(0);
        directory
            .run(&format!("in.mp4 copy.{name}"))
            .assert_exit_status(2)
            .assert_stderr_contains("--force");
        let mut edited = directory.read_file(name);
        edited[900] ^= 1;
        directory.write_file(name, edited);
        directory.run(&format!("in.mp4 {name}")).assert_one_line_error("edited since");
    }
    directory.run("a.mp4 in.mp4").assert_one_line_error("swapped");
    directory.run("in.mp4 in.mp4 --force").assert_one_line_error("this run reads that file");
}

#[test]
fn options_unsupported_by_video_are_rejected() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} in.mp4")]) else { return };
    for (arguments, message) in [
        ("in.mp4 b.mp4 --check", "cannot be a golden"),
        ("in.mp4 b.mp4 --frames 16", "which the input lacks"),
        ("in.mp4 b.mp4 --start 1", "select no frame"),
        ("in.mp4 b.mp4 --duration 0", "must be above 0"),
        ("in.mp4 b.mp4 --hold 0", "--hold must be from 1"),
        ("in.mp4 b.mp4 --codec prores", "write a .mov"),
        ("in.mp4 b.mov --codec prores --crf 9", "fixed quality"),
        ("in.mp4 b.mp4 --crf 52", "from 1 to 51"),
        ("in.mp4 b.gif --crf 9", "need a video as the output"),
        ("in.mp4 b.mp4 --resize 16386", "at most 16384 pixels a side"),
        ("in.mp4 b.mp4 --audio in.mp4", "has no sound"),
        ("in.mp4 in.mp4 b.mp4", "end with a directory"),
        ("in.mp4 b.mp4 --shard 1/2", "to a directory"),
        ("in.mp4 b.mp4 --paper transparent", "needs alpha"),
        ("in.mp4 b.%d.mp4", "one file"),
        ("in.mp4 b.mp4 --fps 0", "frames a second"),
        ("$T/small/disc.png b.png --fps 9", "--fps needs a video"),
    ] {
        directory.run(arguments).assert_one_line_error(message);
    }
}

#[test]
fn truncated_video_or_ffmpeg_failure_is_an_error_without_output() {
    let argument_lists = ["-movflags faststart a.mp4", "a.mkv", "a.avi"]
        .map(|output_flags| format!("{VIDEO_SOURCE} {output_flags}"));
    let Some(directory) = create_videos(&argument_lists.each_ref().map(String::as_str)) else {
        return;
    };
    for name in ["a.mp4", "a.mkv", "a.avi"] {
        let complete = directory.read_file(name);
        directory.write_file(format!("cut-{name}"), &complete[..complete.len() * 2 / 3]);
        for output in ["out/a.mp4", "out/a.gif", "out/"] {
            directory
                .run(&format!("cut-{name} {output}"))
                .assert_one_line_error(&format!("cut-{name}: damaged or cut short"));
        }
    }
    let fail_on_libx264 = "case \"$*\" in *libx264*) echo 'No space' >&2; exit 1;; esac";
    directory.write_file(
        "bin/ffmpeg",
        format!("#!/bin/sh\n{fail_on_libx264}\nPATH=${{PATH#*:}} exec ffmpeg \"$@\""),
    );
    directory.run_script("chmod +x bin/ffmpeg").assert_exit_status(0);
    directory
        .run_script("PATH=$PWD/bin:$PATH crosshatch a.mp4 out/a.mp4")
        .assert_one_line_error("ffmpeg failed: No space");
    assert_eq!(directory.list_files("out"), [""; 0]);
}

#[test]
fn file_names_are_not_parsed_as_ffmpeg_protocols_or_playlists() {
    let Some(directory) = create_videos(&[
        &format!("{VIDEO_SOURCE} {AUDIO_SOURCE} file:-x.mp4"),
        &format!("{VIDEO_SOURCE} a.ts"),
    ]) else {
        return;
    };
    directory.run_successfully("-- -x.mp4 pipe:1;%.mp4");
    directory.run_successfully("pipe:1;%.mp4 http:b.mp4");
    assert_eq!(read_timestamps(&directory, "http:b.mp4").len(), 15);
    directory.write_file(
        "list.mp4",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n",
    );
    directory.run("list.mp4 out.mp4").assert_one_line_error("cannot read this video");
}

#[test]
fn missing_encoder_is_reported_with_the_outputs_that_work() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} a.mp4")]) else { return };
    directory.write_file(
        "bin/ffmpeg",
        "#!/bin/sh\nPATH=${PATH#*:}\ncase \"$*\" in *libx264*) exit 1;; *-encoders*) ffmpeg \"$@\" | grep -v libx264;; \
         *) exec ffmpeg \"$@\";; esac",
    );
    directory
        .run_script("chmod +x bin/ffmpeg; PATH=$PWD/bin:$PATH crosshatch a.mp4 b.mp4")
        .assert_one_line_error(
            "without the encoder libx264; write a .webm or a .mov with --codec prores",
        );
}

#[test]
fn resume_replaces_only_a_truncated_video_of_our_own() {
    let names = ["a.mp4", "a.mkv", "a.gif"];
    let arguments = format!(
        "{VIDEO_SOURCE} -movflags faststart in.mp4 foreign.a.mp4 foreign.a.mkv foreign.a.gif"
    );
    let Some(directory) = create_videos(&[&arguments]) else { return };
    for name in names {
        directory.run_successfully(&format!("in.mp4 {name}"));
        directory
            .run_script(&format!("truncate -s 3000 {name} foreign.{name}"))
            .assert_exit_status(0);
        directory.run(&format!("in.mp4 {name}")).assert_one_line_error("truncated");
        directory.run_successfully(&format!("in.mp4 {name} --resume"));
        assert_eq!(read_timestamps(&directory, name).len(), 15);
        directory
            .run(&format!("in.mp4 foreign.{name} --resume"))
            .assert_one_line_error("did not write");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn sigkill_leaves_no_ffmpeg_even_if_it_is_blocked() {
    let Some(directory) =
        create_videos(&["-f lavfi -i testsrc2=s=320x240:d=60 -preset ultrafast in.mp4"])
    else {
        return;
    };
    // A stopped process cannot notice that its pipe has closed.
    let script = "crosshatch in.mp4 a.mp4 --style pen & run=$!
        children() { for file in $(grep -ls \"^PPid:.$run$\" /proc/[0-9]*/status); do
            grep -qs '^Name:.ffmpeg' $file && basename $(dirname $file); done; true; }
        until [ $(children | wc -l) = 2 ]; do sleep 0.05; kill -0 $run; done
        started=$(children); kill -STOP $started; kill -KILL $run
        is_running() { for child in $started; do grep -qs '^State:.[^Z]' /proc/$child/status && return; done; false; }
        for attempt in $(seq 100); do is_running || exit 0; sleep 0.05; done
        kill -KILL $started; exit 1";
    directory.run_script(script).assert_exit_status(0);
}

#[cfg(target_os = "linux")]
#[test]
fn sigterm_leaves_no_child_process_or_output() {
    let Some(directory) =
        create_videos(&["-f lavfi -i testsrc2=s=320x240:d=60 -preset ultrafast in.mp4"])
    else {
        return;
    };
    let script = "crosshatch in.mp4 out/a.mp4 --style pen & run=$!
        children() { grep -ls \"^PPid:.$run$\" /proc/[0-9]*/status || true; }
        until [ $(children | wc -l) = 2 ]; do sleep 0.05; kill -0 $run; done
        started=$(children); kill -TERM $run; wait $run || echo $?
        for child in $started; do test ! -e $child; done";
    assert_eq!(directory.run_script(script).assert_exit_status(0).stdout_text(), "143\n");
    assert_eq!(directory.list_files("out"), [""; 0]);
}
