#!/usr/bin/env python3
"""Optimized implementations of the `lines` and `texture` styles in other tools, for benchmarks.

    peers.py opencv|libvips|ffmpeg lines|texture INPUT OUTPUT_DIRECTORY

INPUT is an image, or a directory of frames named 0001.png and so on. Textures are light.png,
medium.png and heavy.png in the current directory. Prints the job's time in seconds, without
Python's start-up and imports. Needs numpy, opencv-python and pillow, and pyvips or ffmpeg.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Plane = NDArray[Any]
Jobs = list[tuple[str, str]]
LUMINANCE_GAIN = 0.33 * 3**0.5
BAND_HEIGHT = 64  # rows, so that a band fits in the CPU cache


def read_image(path: str, mode: int) -> Plane:
    image = cv2.imread(path, mode)
    if image is None:
        sys.exit(f"cannot read {path}")
    return np.asarray(image)


def build_planes(style: str, width: int, height: int) -> list[Plane]:
    """Returns one plane of thresholds on r² + g² + b² for `lines`, or three tiled textures."""
    if style == "lines":
        x = np.arange(10)[None]
        y = (height - 1 - np.arange(10))[:, None]
        layers = zip((x + y + 1, x - y, x + y - 4, x - y - 5), (1, 0.75, 0.5, 0.3), strict=True)
        thresholds = [(phase % 10 == 0) * (255 * level) ** 2 for phase, level in layers]
        tiles = [np.max(thresholds, 0).astype("f4")]
    else:
        side = int(width / 4 + 0.5)
        textures = (read_image(f"{tone}.png", 0) for tone in ("light", "medium", "heavy"))
        resized = (cv2.resize(texture, (side, side)) for texture in textures)
        tiles = [np.roll(texture, height % side, 0) for texture in resized]
    repeats = (height // len(tiles[0]) + 1, width // len(tiles[0]) + 1)
    return [np.ascontiguousarray(np.tile(tile, repeats)[:height, :width]) for tile in tiles]


def run_in_parallel(process_image: Callable[[str, str], None], jobs: Jobs) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda job: process_image(*job), jobs))


def time_opencv(style: str, jobs: Jobs, width: int, height: int) -> float:
    start_time = time.perf_counter()
    planes = build_planes(style, width, height)
    ones = np.ones((1, 3), "f4")

    def process_image(source: str, target: str) -> None:
        image = read_image(source, cv2.IMREAD_COLOR)
        output = np.empty((height, width), "u1")
        for top in range(0, height, BAND_HEIGHT):
            rows = slice(top, top + BAND_HEIGHT)
            squares = cv2.transform(cv2.multiply(image[rows], image[rows], dtype=cv2.CV_32F), ones)
            if style == "lines":
                output[rows] = cv2.compare(squares, planes[0][rows], cv2.CMP_GE)
            else:
                tone = cv2.sqrt(squares) * np.float32(LUMINANCE_GAIN / 255)
                light, medium, heavy = (plane[rows] for plane in planes)
                darkness = 1 - tone
                dark = cv2.blendLinear(heavy, medium, darkness, tone)
                output[rows] = cv2.blendLinear(dark, light, darkness, tone)
        cv2.imwrite(target, output, [cv2.IMWRITE_PNG_BILEVEL, 1] if style == "lines" else [])

    run_in_parallel(process_image, jobs)
    return time.perf_counter() - start_time


def time_libvips(style: str, jobs: Jobs, width: int, height: int) -> float:
    import pyvips

    start_time = time.perf_counter()
    planes = [pyvips.Image.new_from_array(plane) for plane in build_planes(style, width, height)]

    def process_image(source: str, target: str) -> None:
        image = pyvips.Image.new_from_file(source, access="sequential")[:3]
        squares = (image * image).recomb([[1, 1, 1]])
        if style == "lines":
            output, depth = squares >= planes[0], 1
        else:
            tone = (squares**0.5 * LUMINANCE_GAIN + 0.5).cast("uchar")
            dark = tone.ifthenelse(planes[1], planes[2], blend=True)
            output, depth = tone.ifthenelse(planes[0], dark, blend=True), 8
        output.copy(interpretation="b-w").pngsave(target, bitdepth=depth, compression=1)

    run_in_parallel(process_image, jobs)
    return time.perf_counter() - start_time


def time_ffmpeg(style: str, jobs: Jobs, width: int, height: int) -> float:
    """Uses 8-bit intermediates, which is fastest in ffmpeg but adds rounding error."""
    source, target = jobs[0]
    if len(jobs) > 1:
        source, target = (str(Path(path).with_name("%04d.png")) for path in jobs[0])
    planes = build_planes(style, width, height)
    if style == "lines":
        planes = [(planes[0] / 255 + 0.5).astype("u1")]
        divisor, pixel_format = 255, "monob"
        graph = "[s];[s][1]lut2=255*gte(x\\,y)"
    else:
        divisor, pixel_format = 765, "gray"
        graph = ",lut=y=sqrt(val*255)*0.99,split[v][u];[3][2][v]maskedmerge[m];[m][1][u]maskedmerge"
    squares = ":".join(f"{channel}=val*val/{divisor}+0.5" for channel in "rgb")
    graph = f"[0]format=gbrp,lutrgb={squares},colorchannelmixer=rg=1:rb=1,extractplanes=r{graph}"
    with tempfile.TemporaryDirectory() as temp_directory:
        command = ["ffmpeg", "-v", "error", "-nostdin", "-y", "-i", source]
        for index, plane in enumerate(planes):
            cv2.imwrite(f"{temp_directory}/{index}.pgm", plane)
            command += ["-i", f"{temp_directory}/{index}.pgm"]
        command += ["-filter_complex", graph, "-sws_dither", "none", "-pix_fmt", pixel_format]
        command += ["-compression_level", "1", "-frames:v", str(len(jobs)), target]
        start_time = time.perf_counter()
        subprocess.run(command, check=True)
        return time.perf_counter() - start_time


def main() -> None:
    peer, style, source, output_directory = sys.argv[1:]
    inputs = sorted(Path(source).iterdir()) if Path(source).is_dir() else [Path(source)]
    jobs = [(str(path), str(Path(output_directory, f"{path.stem}.png"))) for path in inputs]
    time_peer = {"opencv": time_opencv, "libvips": time_libvips, "ffmpeg": time_ffmpeg}[peer]
    size = Image.open(inputs[0]).size
    # The threads that the imports create busy-wait briefly, which would slow the peer.
    time.sleep(0.3)
    print(time_peer(style, jobs, *size))


if __name__ == "__main__":
    main()
