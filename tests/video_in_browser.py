#!/usr/bin/env python3
"""Plays video outputs in headless Chromium, and converts a recording that it makes.

Usage: video_in_browser.py CROSSHATCH
"""

import base64
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from report_in_browser import start_chromium

# Plays a video to its end, and returns its duration and one row of its last frame, as RGBA.
PLAY_SCRIPT = """
const [source, resolve] = arguments;
const video = Object.assign(document.createElement('video'), {src: source, muted: true});
video.onerror = () => resolve({error: video.error.message});
video.onended = () => {
    const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext('2d');
    context.drawImage(video, 0, 0);
    const row = [...context.getImageData(0, 60, video.videoWidth, 1).data];
    resolve({seconds: video.duration, row});
};
video.play();
"""
# Records a canvas for a second, and returns the WebM as a data URL.
RECORD_SCRIPT = """
const [resolve] = arguments;
const canvas = Object.assign(document.createElement('canvas'), {width: 160, height: 120});
const context = canvas.getContext('2d');
const recorder = new MediaRecorder(canvas.captureStream(), {mimeType: 'video/webm;codecs=vp8'});
const chunks = [];
let count = 0;
const timer = setInterval(() => {
    context.fillStyle = `hsl(${12 * count} 80% 40%)`;
    context.fillRect(0, 0, 160, 120);
    if (++count == 30) { clearInterval(timer); recorder.stop(); }
}, 33);
recorder.ondataavailable = event => chunks.push(event.data);
recorder.onstop = () => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.readAsDataURL(new Blob(chunks));
};
recorder.start(200);
"""


def play_video(browser, path):
    source = f"data:video/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    result = browser.execute_async_script(PLAY_SCRIPT, source)
    assert "error" not in result, f"{path.name}: {result}"
    return result["seconds"], [
        tuple(result["row"][index : index + 4]) for index in range(0, len(result["row"]), 4)
    ]


def run_checks(crosshatch, browser):
    sources = "-f lavfi -i color=gray:s=160x120:d=1 -f lavfi -i sine=d=1"
    subprocess.run(f"ffmpeg -v error {sources} -timecode 01:00:00:00 in.mp4".split(), check=True)
    look = [
        "--ink",
        "navy",
        "--spacing",
        "12",
        "--line-width",
        "4",
        "--thresholds",
        "1,0,0,0",
        "-q",
    ]
    for name, options, is_paper in (
        ("out.mp4", [], lambda pixel: min(pixel) > 235),
        ("out.webm", ["--paper", "transparent"], lambda pixel: pixel[3] < 8),
    ):
        subprocess.run([crosshatch, "in.mp4", name, *look, *options], check=True)
        seconds, row = play_video(browser, Path(name))
        ink_count = sum(red < 40 and 85 < blue < 170 and alpha > 240 for red, _, blue, alpha in row)
        paper_count = sum(map(is_paper, row))
        assert abs(seconds - 1) < 0.05 and ink_count > 20 and paper_count > 60, (
            name,
            seconds,
            ink_count,
            paper_count,
        )

    recording = browser.execute_async_script(RECORD_SCRIPT)
    Path("recording.webm").write_bytes(base64.b64decode(recording.split(",")[1]))
    subprocess.run([crosshatch, "recording.webm", "converted.webm", "-q"], check=True)
    command = "ffprobe -v error -show_entries stream=avg_frame_rate -of csv=p=0 converted.webm"
    frames, seconds = map(int, subprocess.check_output(command.split()).strip(b",\n").split(b"/"))
    assert frames / seconds < 200, (frames, seconds)


def main():
    crosshatch = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as directory, start_chromium() as browser:
        os.chdir(directory)
        run_checks(crosshatch, browser)
    print("the videos play in Chromium")


if __name__ == "__main__":
    main()
