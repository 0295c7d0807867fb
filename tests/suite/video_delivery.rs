//! Time ranges, holds, codecs, alpha, sound and batches of videos.

use crate::support::{TestDirectory, TestImage};
use crate::video::{AUDIO_SOURCE, VIDEO_SOURCE, create_videos, read_timestamps, run_ffprobe};
use crate::video_input::decode_frames;

const LONG_SOURCE: &str = "-f lavfi -i testsrc2=s=96x64:r=25:d=4";
/// Silence, with a tone from 1 s to 2 s.
const TONE_SOURCE: &str = "-f lavfi -i \"aevalsrc='between(t,1,2)*sin(3000*t)':s=48000:d=4\"";

fn read_apng_frames(directory: &TestDirectory, name: &str) -> Vec<TestImage> {
    TestImage::decode_frames(&directory.read_file(name))
        .into_iter()
        .map(|(frame, _)| frame)
        .collect()
}

/// Returns the samples of the sound at 1 kHz, as magnitudes. `input_options` precede the file.
fn read_sound_levels(directory: &TestDirectory, input_options: &str, name: &str) -> Vec<u16> {
    let script = format!(
        "ffmpeg -v error -y {input_options} -i {name} -vn -ac 1 -ar 48000 -f s16le sound.raw"
    );
    directory.run_script(&script).assert_exit_status(0);
    let bytes = directory.read_file("sound.raw");
    let find_peak = |millisecond: &[[u8; 2]]| {
        millisecond.iter().map(|&sample| i16::from_le_bytes(sample).unsigned_abs()).max().unwrap()
    };
    bytes.as_chunks().0.chunks(48).map(find_peak).collect()
}

#[test]
fn time_range_has_exactly_the_frames_of_the_whole_video() {
    let Some(directory) = create_videos(&[
        &format!("{LONG_SOURCE} -pix_fmt yuv420p -x264-params open-gop=1:keyint=30 in.mp4"),
        "-i in.mp4 -c copy in.mkv -c copy in.ts -c copy in.h264",
    ]) else {
        return;
    };
    let all_frames = decode_frames(&directory, "in.mp4");
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["in.mp4", "in.mkv", "in.ts", "in.h264"] {
        for first in [59, random.usize(0..90)] {
            let frames = decode_frames(
                &directory,
                &format!("{name} --start {}ms --duration 0.2", 40 * first),
            );
            assert!(frames == all_frames[first..first + 5], "{name} from frame {first}");
        }
    }
}

#[test]
fn late_range_of_a_transport_stream_has_its_frames_and_its_sound() {
    let tone = "-f lavfi -i \"aevalsrc='between(t,15.5,16)*sin(3000*t)':s=48000:d=17\"";
    let arguments =
        format!("-f lavfi -i testsrc2=s=96x64:r=5:d=17 {tone} -c:v libx264 -g 10 -c:a aac in.ts");
    let Some(directory) = create_videos(&[&arguments]) else { return };
    assert!(
        decode_frames(&directory, "in.ts --start 15") == decode_frames(&directory, "in.ts")[75..]
    );
    directory.run_successfully("in.ts out.mp4 --start 15");
    let tone_start =
        read_sound_levels(&directory, "", "out.mp4").iter().position(|&level| level > 10_000);
    assert!(tone_start.is_some_and(|millisecond| millisecond.abs_diff(500) <= 2), "{tone_start:?}");
}

#[test]
fn range_starts_with_a_long_frame_that_is_still_shown() {
    let filter = r"-vf 'select=lt(n\,2)+gte(n\,75)' -fps_mode passthrough";
    let Some(directory) = create_videos(&[&format!("{LONG_SOURCE} {filter} in.mp4")]) else {
        return;
    };
    directory.run_successfully("in.mp4 out.mp4 --start 2 --duration 1.1");
    assert_eq!(read_timestamps(&directory, "out.mp4"), [0, 1000, 1040, 1080]);
}

#[test]
fn range_restarts_tracking_and_frames_keep_the_whole_run() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} in.mp4")]) else { return };
    for (output, options) in [
        ("whole", ""),
        ("untracked", "--no-track"),
        ("range", "--start 0.2"),
        ("frames", "--frames 7-9"),
    ] {
        directory.run_successfully(&format!("in.mp4 {output}.png --style pen {options}"));
    }
    let [whole, untracked, range, frames] =
        ["whole.png", "untracked.png", "range.png", "frames.png"]
            .map(|name| read_apng_frames(&directory, name));
    assert!(range.len() == 9 && range[0] == untracked[6] && range[0] != whole[6]);
    assert!(frames == whole[6..9]);
}

#[test]
fn sound_is_cut_with_the_frames_and_stays_in_sync() {
    let Some(directory) = create_videos(&[&format!(
        "{LONG_SOURCE} {TONE_SOURCE} in.mp4 -map 1 tone.wav -map 0 frames%d.png"
    )]) else {
        return;
    };
    for arguments in [
        "in.mp4 out.mp4 --start 0.8 --duration 1.4",
        "in.mp4 out.mp4 --frames 21-55",
        "frames%d.png out.mp4 --fps 25 --start 0.8 --duration 1.4 --audio tone.wav",
    ] {
        directory.run_successfully(arguments);
        let levels = read_sound_levels(&directory, "", "out.mp4");
        let is_loud = |level: &u16| *level > 10_000;
        let tone =
            [levels.iter().position(is_loud).unwrap(), levels.iter().rposition(is_loud).unwrap()];
        assert!(tone[0].abs_diff(200) <= 2 && tone[1].abs_diff(1200) <= 2, "{arguments}: {tone:?}");
        assert_eq!(run_ffprobe(&directory, "out.mp4", "a", "stream=duration"), "1.400000");
    }
    directory.run_script("ffmpeg -v error -i tone.wav -t 1 short.wav").assert_exit_status(0);
    directory
        .run_successfully("in.mp4 out.mp4 --start 3 --audio short.wav")
        .assert_stderr_contains("no sound");
    directory.run_successfully("in.mp4 out.mp4 --audio none");
    assert_eq!(run_ffprobe(&directory, "out.mp4", "a", "stream=index"), "");
    directory
        .run_successfully("in.mp4 out.mp4 --frames 1-9x2")
        .assert_stderr_contains("not consecutive");
}

#[test]
fn sound_outside_an_edit_does_not_survive_even_hidden() {
    let Some(directory) = create_videos(&[
        &format!("{LONG_SOURCE} {TONE_SOURCE} whole.mp4"),
        "-ss 2.1 -i whole.mp4 -c copy trimmed.mp4",
    ]) else {
        return;
    };
    let find_peak =
        |name| read_sound_levels(&directory, "-ignore_editlist 1", name).into_iter().max().unwrap();
    assert!(find_peak("trimmed.mp4") > 10_000);
    for arguments in ["trimmed.mp4", "whole.mp4 --start 2.1", "whole.mp4 --duration 0.92"] {
        directory.run_successfully(&format!("{arguments} out.mp4"));
        assert!(find_peak("out.mp4") < 300, "{arguments}");
    }
}

#[test]
fn each_codec_is_written_with_the_timecode_of_its_first_frame() {
    let Some(directory) =
        create_videos(&[&format!("{VIDEO_SOURCE} -timecode '01:00:59;27' in.mov")])
    else {
        return;
    };
    for (options, expected) in [
        ("--codec prores", "prores HQ"),
        ("--paper transparent", "prores 4444"),
        ("--codec hevc", "hevc Main"),
        ("--crf 30", "h264 High"),
    ] {
        directory.run_successfully(&format!("in.mov out.mov --start 0.1 {options}"));
        let summary = run_ffprobe(
            &directory,
            "out.mov",
            "v",
            "stream=codec_name,profile:stream_tags=timecode",
        );
        assert!(summary.starts_with(expected) && summary.ends_with("01:01:00;02"), "{summary}");
    }
    let [large, small] = [10, 40].map(|crf| {
        directory.run_successfully(&format!("in.mov out.mp4 --crf {crf}"));
        directory.read_file("out.mp4").len()
    });
    assert!(large > 2 * small, "{large} {small}");
}

#[test]
fn transparent_paper_gives_the_alpha_of_the_png() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} in.mp4")]) else { return };
    let options = "--paper transparent --ink navy --spacing 8 --line-width 2";
    directory.run_successfully(&format!("in.mp4 %d.png --frames 15 {options}"));
    let expected = directory.read_image("15.png").map(|[.., alpha]| [alpha]);
    for (name, decoder) in [("out.mov", ""), ("out.webm", "-c:v libvpx-vp9"), ("out.gif", "")] {
        directory.run_successfully(&format!("in.mp4 {name} {options}"));
        let script = format!(
            r"ffmpeg -v error {decoder} -i {name} -vf 'select=eq(n\,14)' -frames:v 1 -pix_fmt rgba -f image2pipe -c:v png -"
        );
        let actual = directory.run_script(&script).decode_stdout();
        let alpha_error = actual.map(|[.., alpha]| [alpha]).compute_mean_difference(&expected);
        let ink = actual.map(
            |[red, green, blue, alpha]| if alpha > 128 { [red, green, blue] } else { [0, 0, 128] },
        );
        assert!(
            alpha_error < 2.0 && ink.compute_max_difference(&ink.map(|_| [0, 0, 128])) <= 4,
            "{name}: {alpha_error}"
        );
    }
}

#[test]
fn hold_repeats_each_drawing_and_keeps_the_frame_numbers() {
    let directory =
        TestDirectory::with_noise_images((0..5).map(|number| format!("in/{number}.png")));
    directory.run_successfully("in ones/");
    directory.run_successfully("in twos/ --hold 2");
    directory.run_successfully("in twos.apng --hold 2");
    directory.run_successfully("in shard/ --hold 2 --shard 2/2");
    let expected =
        [0, 0, 2, 2, 4].map(|number| directory.read_image(&format!("ones/{number}.png")));
    assert!(expected[0] != expected[2]);
    assert!(
        (0..5)
            .all(|number| directory.read_image(&format!("twos/{number}.png")) == expected[number])
    );
    assert!(
        read_apng_frames(&directory, "twos.apng")
            .iter()
            .map(TestImage::to_rgba)
            .eq(expected.iter().map(TestImage::to_rgba))
    );
    assert_eq!(directory.list_files("shard"), ["1.png", "3.png"]);
    assert!(directory.read_file("shard/3.png") == directory.read_file("twos/3.png"));
}

#[test]
fn held_video_keeps_its_timestamps() {
    let Some(directory) = create_videos(&[&format!("{VIDEO_SOURCE} in.mp4")]) else { return };
    for output in ["out.mp4", "out.png"] {
        directory.run_successfully(&format!("in.mp4 {output} --hold 4 --style engrave"));
    }
    assert_eq!(read_timestamps(&directory, "out.mp4"), read_timestamps(&directory, "in.mp4"));
    let frames = read_apng_frames(&directory, "out.png");
    let run_lengths: Vec<_> = frames.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    assert_eq!(run_lengths, [4, 4, 4, 3]);
}

#[test]
fn still_with_a_duration_boils_like_numbered_copies() {
    let directory = TestDirectory::with_noise_images(["photo.png"]);
    let options = "--style pen --boil 3";
    directory
        .run_script("mkdir in; for n in $(seq 8); do cp photo.png in/$n.png; done")
        .assert_exit_status(0);
    directory.run_successfully(&format!("in copies.png {options}"));
    directory.run_successfully(&format!("photo.png loop.png --duration 1 --fps 8 {options}"));
    let frames = read_apng_frames(&directory, "loop.png");
    assert!(frames == read_apng_frames(&directory, "copies.png"));
    assert_eq!(frames.chunk_by(|a, b| a == b).count(), 3);
}

#[test]
fn directory_of_videos_is_converted_one_by_one_and_resumed() {
    let arguments = format!("{VIDEO_SOURCE} {AUDIO_SOURCE} take1.mov take2.avi");
    let Some(directory) = create_videos(&[&arguments]) else { return };
    directory.write_file("empty.mp4", "");
    directory.write_file("notes.txt", "ignored");
    directory.run(". out/").assert_exit_status(2).assert_stderr_contains("2 videos written");
    assert_eq!(directory.list_files("out"), ["take1.mov", "take2.mp4"]);
    assert_eq!(run_ffprobe(&directory, "out/take2.mp4", "a", "stream=codec_type"), "audio");
    directory
        .run_successfully("take1.mov take2.avi out/ --resume")
        .assert_stderr_contains("2 up to date");
    directory
        .run_successfully("take1.mov take2.avi out/ --resume --crf 30")
        .assert_stderr_contains("2 videos written");
}

#[test]
fn shorter_clip_reports_the_frames_of_a_longer_one() {
    let Some(directory) =
        create_videos(&[&format!("{VIDEO_SOURCE} long.mp4 -frames:v 9 short.mp4")])
    else {
        return;
    };
    assert!(!directory.run_successfully("long.mp4 out/%02d.png").stderr_text().contains("stale"));
    directory
        .run_successfully("short.mp4 out/%02d.png")
        .assert_stderr_contains("out/10.png to out/15.png are stale");
}
