#!/usr/bin/env python3
"""Writes the JPEG XL and EXR samples that no command-line tool can.

remake.sh runs it in this directory. It needs libjxl, and the Python packages numpy and OpenEXR.
"""

import ctypes
import ctypes.util
import struct
from collections.abc import Sequence
from pathlib import Path

import Imath
import numpy as np
import OpenEXR
from numpy.typing import NDArray

Samples = NDArray[np.float64]
# The type, the bits per sample, the name, and the samples from 0 to 1.
ExtraChannel = tuple[int, int, bytes, Samples]
# A value and its bit count.
BitField = tuple[int, int]

WIDTH, HEIGHT = 24, 8
Y, X = np.mgrid[:HEIGHT, :WIDTH]
RGB = np.dstack([10 * X, 30 * Y, 0 * X + 99]) / 255
ALPHA, DEPTH, SPOT_COLOR, BLACK = 0, 1, 2, 4
libjxl = ctypes.CDLL(ctypes.util.find_library("jxl"))
libjxl.JxlEncoderCreate.restype = libjxl.JxlEncoderFrameSettingsCreate.restype = ctypes.c_void_p


def call_encoder(name: str, *arguments: object) -> None:
    assert getattr(libjxl, "JxlEncoder" + name)(*arguments) == 0, name


def to_buffer_arguments(samples: Samples) -> tuple[bytes, bytes, ctypes.c_size_t]:
    """Returns a JxlPixelFormat for floats, the bytes of `samples`, and their length."""
    data = samples.astype(np.float32).tobytes()
    return (
        struct.pack("IIIN", np.atleast_3d(samples).shape[2], 0, 0, 0),
        data,
        ctypes.c_size_t(len(data)),
    )


def encode_jxl(
    color: Samples,
    extra_channels: Sequence[ExtraChannel] = (),
    icc: bytes | None = None,
    orientation: int = 1,
    bits: int = 8,
) -> bytes:
    """Encodes losslessly."""
    encoder = ctypes.c_void_p(libjxl.JxlEncoderCreate(None))
    info = (ctypes.c_uint32 * 64)()
    libjxl.JxlEncoderInitBasicInfo(info)
    # xsize, ysize, bits_per_sample, uses_original_profile, orientation and num_extra_channels.
    info[1], info[2], info[3] = color.shape[1], color.shape[0], bits
    info[9], info[12], info[14] = True, orientation, len(extra_channels)
    if extra_channels:
        call_encoder("SetCodestreamLevel", encoder, 10)
    call_encoder("SetBasicInfo", encoder, info)
    for index, (channel_type, channel_bits, name, _) in enumerate(extra_channels):
        channel_info = struct.pack("6I4fI", channel_type, channel_bits, *[0] * 9)
        call_encoder("SetExtraChannelInfo", encoder, ctypes.c_size_t(index), channel_info)
        call_encoder(
            "SetExtraChannelName", encoder, ctypes.c_size_t(index), name, ctypes.c_size_t(len(name))
        )
    if icc:
        call_encoder("SetICCProfile", encoder, icc, ctypes.c_size_t(len(icc)))
    else:
        encoding = ctypes.create_string_buffer(256)
        libjxl.JxlColorEncodingSetToSRGB(encoding, False)
        call_encoder("SetColorEncoding", encoder, encoding)
    settings = ctypes.c_void_p(libjxl.JxlEncoderFrameSettingsCreate(encoder, None))
    call_encoder("SetFrameLossless", settings, True)
    call_encoder("AddImageFrame", settings, *to_buffer_arguments(color))
    for index, (*_, samples) in enumerate(extra_channels):
        call_encoder("SetExtraChannelBuffer", settings, *to_buffer_arguments(samples), index)
    libjxl.JxlEncoderCloseInput(encoder)
    output = ctypes.create_string_buffer(1 << 20)
    cursor, remaining = ctypes.c_void_p(ctypes.addressof(output)), ctypes.c_size_t(len(output))
    call_encoder("ProcessOutput", encoder, ctypes.byref(cursor), ctypes.byref(remaining))
    return output.raw[: len(output) - remaining.value]


def pack_bits(*fields: BitField) -> bytes:
    """Packs `fields`, least significant bit first."""
    packed = offset = 0
    for value, bit_count in fields:
        packed |= value << offset
        offset += bit_count
    return packed.to_bytes((offset + 7) // 8, "little")


def encode_jxl_with_preview() -> bytes:
    """libjxl writes no previews, so this joins the frames of two files under a new image header."""
    signature = (0x0AFF, 16)
    preview_size = [(1, 1), (HEIGHT // 8 - 1, 5), (0, 3), (WIDTH // 8 - 1, 5)]
    # The image has more groups than the preview, so a decoder must tell their sizes apart.
    tile_count = 22
    size = [(0, 1), (0, 2), (HEIGHT - 1, 9), (0, 3), (1, 2), (tile_count * WIDTH - 1, 13)]
    # Integer samples of 8 bits that fit 16-bit buffers, no extra channels, not XYB, sRGB.
    samples = [(0, 3), (1, 1), (0, 2), (0, 1), (1, 1)]
    # No extensions, and the default transforms.
    end = [(0, 2), (1, 1)]

    def encode_frame(color: Samples, size_fields: list[BitField]) -> bytes:
        file, header = encode_jxl(color), pack_bits(signature, *size_fields, (0, 2), *samples, *end)
        assert file.startswith(header)
        return file[len(header) :]

    # Extra fields: upright, no intrinsic size, a preview, no animation.
    preview_header = [(0, 1), (0, 2), (HEIGHT - 1, 6), (0, 3), (0, 2), (WIDTH - 1, 6)]
    extra_fields = [(0, 1), (1, 1), (0, 3), (0, 1), (1, 1), *preview_header, (0, 1)]
    default_tone_mapping = (1, 1)
    header = pack_bits(signature, *size, *extra_fields, *samples, default_tone_mapping, *end)
    return (
        header
        + encode_frame(0 * RGB, preview_size)
        + encode_frame(np.tile(RGB, (1, tile_count, 1)), size)
    )


def encode_cmyk_profile() -> bytes:
    """Returns a neutral profile in which cyan removes 1/4 of the lightness, and black 3/4."""
    clut = [
        value
        for inks in range(16)
        for value in (0xFF00 - (inks >> 3) * 0x3FC0 - (inks & 1) * 0xBF40, 0x8000, 0x8000)
    ]
    identity = [0x10000 * (index % 4 == 0) for index in range(9)]
    tables = [0, 0xFFFF] * 4 + clut + [0, 0xFFFF] * 3
    lut = struct.pack(f">4s4x3Bx9I2H{len(tables)}H", b"mft2", 4, 3, 2, *identity, 2, 2, *tables)
    header = struct.pack(
        ">I4xI12s12x4s28x3I48x",
        144 + len(lut),
        0x2400000,
        b"prtrCMYKLab ",
        b"acsp",
        63190,
        65536,
        54061,
    )
    return header + struct.pack(">I4s2I", 1, b"A2B0", 144, len(lut)) + lut


def write_subsampled_exr(path: str) -> None:
    """Writes luminance that rises from left to right, and 2x2 subsampled chroma of two hues."""
    luminance = (X + 1) / 64
    is_top = Y[::2, ::2] < HEIGHT // 2
    planes = {"Y": luminance, "RY": np.where(is_top, 1, -0.5), "BY": np.where(is_top, -0.5, 1)}
    header = OpenEXR.Header(WIDTH, HEIGHT)
    half = Imath.PixelType(Imath.PixelType.HALF)
    header["channels"] = {
        name: Imath.Channel(half, *[1 if name == "Y" else 2] * 2) for name in planes
    }
    file = OpenEXR.OutputFile(path, header)
    file.writePixels({name: plane.astype(np.float16).tobytes() for name, plane in planes.items()})
    file.close()


if __name__ == "__main__":
    formats = Path("formats")
    (formats / "preview.jxl").write_bytes(encode_jxl_with_preview())
    inks = [(BLACK, 8, b"", 1 - 30 * Y / 255), (ALPHA, 8, b"", 1 - X / 255)]
    cyan = np.dstack([10 * X, 0 * X, 0 * X]) / 255
    (formats / "cmyk-alpha.jxl").write_bytes(encode_jxl(1 - cyan, inks, encode_cmyk_profile()))
    # The variants differ from the first only in `depth`, and only in the low byte of alpha.
    for name, depth, alpha in [
        ("", X, 65535),
        ("-other-depth", Y, 65535),
        ("-other-alpha", X, 65534),
    ]:
        channels = [
            (SPOT_COLOR, 8, b"varnish", 0 * X),
            (DEPTH, 8, b"depth", depth / 255),
            (ALPHA, 16, b"", 0 * X + alpha / 65535),
        ]
        (formats / f"rotated-channels{name}.jxl").write_bytes(
            encode_jxl(RGB, channels, orientation=6)
        )
    write_subsampled_exr("formats/subsampled.exr")
