//! Reading the kinds of video that cameras, browsers and editors write, and telling them from damaged ones.

use crate::support::{PASSTHROUGH_OPTIONS, TestDirectory, TestImage};
use crate::video::{VIDEO_SOURCE, create_videos, read_timestamps, run_ffprobe};

const LONG_SOURCE: &str = "-f lavfi -i testsrc2=s=160x120:r=25:d=4";
const SQUARE_FILTER: &str = "drawbox=x=iw/2-20:y=ih/2-20:w=40:h=40:c=black:t=fill";

/// Returns the frames as crosshatch decodes them.
pub fn decode_frames(directory: &TestDirectory, arguments: &str) -> Vec<TestImage> {
    directory.run_script("rm -rf decoded").assert_exit_status(0);
    directory.run_successfully(&format!("{arguments} decoded/ {PASSTHROUGH_OPTIONS}"));
    let names = directory.list_files("decoded");
    names.iter().map(|name| directory.read_image(&format!("decoded/{name}"))).collect()
}

#[test]
fn decoded_pixels_are_the_same_with_every_ffmpeg() {
    let Some(directory) = create_videos(&[]) else { return };
    // Untagged HD, which players read as BT.709. These are the samples of the color 0, 200, 0.
    let mut frame = b"YUV4MPEG2 W1280 H720 F25:1 Ip A1:1 C420jpeg\nFRAME\n".to_vec();
    for (sample, count) in [(139, 1280 * 720), (60, 640 * 360), (48, 640 * 360)] {
        frame.resize(frame.len() + count, sample);
    }
    directory.write_file("in.y4m", frame);
    assert_eq!(decode_frames(&directory, "in.y4m")[0].get_pixel(9, 9), [0, 200, 0, 255]);
}

#[test]
fn frame_of_another_shape_is_fitted_and_not_stretched() {
    for first_size in ["160x96", "161x97"] {
        let format_segment = |size, name| {
            format!(
                "-f lavfi -i color=white:s={size}:r=10:d=0.3,format=rgb24,scale=s={size} -vf {SQUARE_FILTER} -pix_fmt yuv420p -c:v libvpx {name}"
            )
        };
        let Some(directory) = create_videos(&[
            &format_segment(first_size, "0.webm"),
            &format_segment("96x160", "1.webm"),
        ]) else {
            return;
        };
        directory.write_file("list.txt", "file 0.webm\nfile 1.webm\n");
        directory
            .run_script("ffmpeg -v error -f concat -i list.txt -c copy in.webm")
            .assert_exit_status(0);
        let frames = decode_frames(&directory, "in.webm");
        assert_eq!(frames.len(), 6);
        for (frame, expected_side) in [(&frames[0], 40), (&frames[5], 24)] {
            let width = (0..160).filter(|&x| frame.get_pixel(x, 48)[1] < 128).count();
            let height = (0..96).filter(|&y| frame.get_pixel(80, y)[1] < 128).count();
            assert!(
                width.abs_diff(expected_side) <= 1 && height.abs_diff(expected_side) <= 1,
                "{width}x{height}"
            );
        }
    }
}

#[test]
fn elementary_streams_are_read_whole_at_their_rate() {
    let arguments = format!("{VIDEO_SOURCE} -pix_fmt yuv420p in.h264 -f mjpeg in.mjpeg");
    let Some(directory) = create_videos(&[&arguments]) else { return };
    for (arguments, expected) in [("in.h264", "30000/1001 15"), ("in.mjpeg --fps 10", "10/1 15")] {
        directory.run_successfully(&format!("{arguments} out.mp4"));
        assert_eq!(
            run_ffprobe(&directory, "out.mp4", "v", "stream=avg_frame_rate,nb_frames"),
            expected
        );
    }
}

#[test]
fn recording_without_a_declared_rate_gets_its_measured_rate() {
    let jitter = "settb=1/1000,setpts=N*33+mod(N*N\\,5)";
    let arguments = format!(
        "{LONG_SOURCE} -vf '{jitter}' -fps_mode passthrough -enc_time_base 1/1000 -c:v libvpx -live 1 in.webm"
    );
    let Some(directory) = create_videos(&[&arguments]) else { return };
    // A browser writes no DefaultDuration, so this makes a Void element of it.
    let mut bytes = directory.read_file("in.webm");
    if let Some(offset) = bytes.windows(4).position(|window| window == [0x23, 0xe3, 0x83, 0x84]) {
        bytes[offset..offset + 2].copy_from_slice(&[0xec, 0x86]);
    }
    directory.write_file("in.webm", bytes);
    directory.run_successfully("in.webm out.webm");
    assert_eq!(read_timestamps(&directory, "out.webm"), read_timestamps(&directory, "in.webm"));
    let rate = run_ffprobe(&directory, "out.webm", "v", "stream=avg_frame_rate");
    assert!(["29/1", "30/1", "31/1"].contains(&&rate[..]), "{rate}");
}

#[test]
fn default_stream_is_read_and_a_low_rate_is_not_damage() {
    let arguments = format!(
        "-f lavfi -i testsrc2=s=64x48:d=4 {LONG_SOURCE} -map 0 -map 1 -disposition:v:0 0 -disposition:v:1 default in.mp4"
    );
    let Some(directory) = create_videos(&[&arguments]) else { return };
    directory.run_successfully("in.mp4 out.mp4 --fps 1");
    assert_eq!(run_ffprobe(&directory, "out.mp4", "v", "stream=width,nb_frames"), "160 4");
}

#[test]
fn interlaced_dv_has_no_combing() {
    let sources =
        "-f lavfi -i color=white:s=720x576:r=50:d=0.2 -f lavfi -i color=black:s=100x300:r=50:d=0.2";
    let filters = "-filter_complex overlay=x=n*20:y=100,interlace=scan=bff:lowpass=0";
    let Some(directory) =
        create_videos(&[&format!("{sources} {filters} -c:v dvvideo -pix_fmt yuv420p in.avi")])
    else {
        return;
    };
    let frame = &decode_frames(&directory, "in.avi")[2];
    assert!(
        (0..720).all(|x| frame.get_pixel(x, 200)[1].abs_diff(frame.get_pixel(x, 201)[1]) < 100)
    );
}

#[test]
fn damage_is_an_error_with_its_time_unless_it_is_allowed_or_outside_the_range() {
    let names = ["in.mp4", "in.mkv", "in.ts"];
    let outputs = names.map(|name| format!("-c:v libx264 -g 25 -pix_fmt yuv420p {name}")).join(" ");
    let Some(directory) =
        create_videos(&[&format!("{LONG_SOURCE} -f lavfi -i sine=d=4 {outputs}")])
    else {
        return;
    };
    for name in names {
        let mut bytes = directory.read_file(name);
        let offset = bytes.len() * 6 / 10;
        bytes[offset..offset + 3000].fill(0);
        directory.write_file(name, bytes);
        let expected = format!("{name}: damaged or cut short near 2.");
        directory.run(&format!("{name} out.mp4")).assert_one_line_error(&expected);
        directory
            .run_successfully(&format!("{name} out.mp4 --allow-damage"))
            .assert_stderr_contains(&expected);
        let timestamps = read_timestamps(&directory, "out.mp4");
        assert!(
            timestamps.len() > 70 && timestamps.last() == Some(&3960),
            "{name}: {timestamps:?}"
        );
        directory.run_successfully(&format!("{name} out.mp4 --duration 1"));
    }
}

#[test]
fn skipped_matroska_clusters_are_damage() {
    const CLUSTER_ID: [u8; 4] = [0x1f, 0x43, 0xb6, 0x75];
    let arguments = format!("{LONG_SOURCE} -c:v mjpeg -cluster_time_limit 500 in.mkv");
    let Some(directory) = create_videos(&[&arguments]) else { return };
    let mut bytes = directory.read_file("in.mkv");
    let middle = bytes.len() / 2;
    let offset =
        middle + bytes[middle..].windows(4).position(|window| window == CLUSTER_ID).unwrap();
    bytes[offset..offset + 4].fill(0);
    directory.write_file("in.mkv", bytes);
    directory.run("in.mkv out.mp4").assert_one_line_error("frames are missing");
}

#[test]
fn logged_error_that_loses_no_frame_is_not_damage() {
    let Some(directory) = create_videos(&[
        &format!("{LONG_SOURCE} -preset ultrafast -bsf:v 'setts=ts=floor(N/2)*80' repeated.mkv"),
        &format!("{LONG_SOURCE} -c:v libx264 half.ts"),
    ]) else {
        return;
    };
    directory.write_file("joined.ts", directory.read_file("half.ts").repeat(2));
    for (name, expected) in [("repeated.mkv", "100 frames"), ("joined.ts", "200 frames")] {
        directory.run_successfully(&format!("{name} out.mp4")).assert_stderr_contains(expected);
    }
}

#[test]
fn declared_duration_extends_the_last_frame_unless_it_is_absurd() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} -c:v libvpx whole.webm")])
    else {
        return;
    };
    let mut bytes = directory.read_file("whole.webm");
    let [duration_offset, tag_offset] = [&[0x44, 0x89, 0x88][..], b"DURATION"]
        .map(|id| bytes.windows(id.len()).position(|window| window == id).unwrap());
    bytes[tag_offset] = b'X';
    for (declared_ms, expected_seconds) in [(4000.0, 4.0), (1e14, 0.5)] {
        bytes[duration_offset + 3..][..8].copy_from_slice(&f64::to_be_bytes(declared_ms));
        directory.write_file("in.webm", &bytes);
        directory.run_successfully("in.webm out.mp4");
        let seconds: f64 =
            run_ffprobe(&directory, "out.mp4", "v", "format=duration").parse().unwrap();
        assert!((seconds - expected_seconds).abs() < 0.05, "{seconds}");
    }
}
