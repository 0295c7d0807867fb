#!/bin/bash
# Remakes the lossy samples and the goldens: remake.sh CROSSHATCH SHADERS
#
# SHADERS is a program that runs the two published fragment shaders on OpenGL, called as
# `SHADERS STYLE INPUT OUTPUT [OPTIONS]` with crosshatch's options. The inputs themselves come from
# `cargo run --release --example testdata`.
set -euo pipefail
crosshatch=$(realpath "$1")
shaders=$(realpath "$2")
cd "$(dirname "$0")"

[ -e formats/still-life.jpg ] || convert small/still-life.png -sampling-factor 2x2 -quality 80 -strip formats/still-life.jpg
[ -e formats/still-life.webp ] || cwebp -quiet small/still-life.png -o formats/still-life.webp
[ -e formats/disc.jxl ] || cjxl --quiet --distance 0 small/disc.png formats/disc.jxl
if [ ! -e formats/still-life.heic ]; then
    scratch=$(mktemp -d)
    heif-enc -q 70 small/still-life.png -o formats/still-life.heic
    avifenc -y 420 --min 10 --max 20 small/still-life.png formats/still-life.avif
    convert small/disc.png -depth 16 "png64:$scratch/deep.png"
    heif-enc -b 10 -q 90 -p chroma=444 "$scratch/deep.png" -o formats/disc-10-bit.heic
    avifenc -d 10 --min 0 --max 6 --irot 1 --imir 0 small/disc.png formats/disc-turned.avif
    avifenc --min 0 --max 0 --cicp 12/13/0 small/colours.png formats/colours-p3.avif
    convert small/still-life.png -crop 128x128+0+0 "$scratch/part.png"
    avifenc --min 0 --max 6 --grid 2x2 "$scratch/part.png" formats/still-life-grid.avif

    convert goldens/lines-colours.png -depth 1 -compress none "$scratch/bits.tif"
    tiffcp -c g3:1d -f msb2lsb "$scratch/bits.tif" formats/lines-group-3.tif
    tiffcp -c g3:2d -f lsb2msb -r 16 "$scratch/bits.tif" formats/lines-group-3-2d-lowest-bit-first.tif
    convert small/still-life.png -compress none "$scratch/plain.tif"
    tiffcp -c jpeg:90 -r 32 "$scratch/plain.tif" formats/still-life-jpeg.tif

    # Black, a dark grey and reference white.
    printf 'P3 3 1 255 0 0 0 97 97 97 148 148 148\n' | convert - "$scratch/pq.ppm"
    printf 'P3 3 1 255 0 0 0 97 97 97 191 191 191\n' | convert - "$scratch/hlg.ppm"
    cjxl --quiet --distance 0 -x color_space=RGB_D65_202_Rel_PeQ "$scratch/pq.ppm" formats/greys-pq.jxl
    cjxl --quiet --distance 0 -x color_space=RGB_D65_202_Rel_HLG "$scratch/hlg.ppm" formats/greys-hlg.jxl

    # An optimised GIF stores only what changes from frame to frame, and cjxl keeps that.
    ffmpeg -v error -f lavfi -i "color=navy:s=16x8,format=rgb24,geq=r='255*eq(X,N)':g=Y:b=99" \
        -frames:v 4 "$scratch/frame%d.png"
    convert -delay 4 -loop 0 "$scratch"/frame?.png -layers optimize formats/patches.gif
    cjxl --quiet --distance 0 formats/patches.gif formats/patches.jxl

    ffmpeg -v error -y -loop 1 -i still-life.png -frames:v 4 -plays 0 \
        -vf "rotate=n/90,scale=220+3*n:-1:eval=frame,crop=144:96:30+4*n:30" formats/zoom.apng
    rm -r "$scratch"
fi
[ -e formats/preview.jxl ] || python3 write_formats.py
if [ ! -e formats/250-fps.jxl ]; then
    temp_directory=$(mktemp -d)
    ffmpeg -v error -f lavfi -i "color=s=8x8:r=250,format=rgb24,geq=r=100*N:g=X:b=Y" -frames:v 3 "$temp_directory/a.apng"
    cjxl --quiet --distance 0 "$temp_directory/a.apng" formats/250-fps.jxl
    printf 'P2 3 1 255 0 97 148\n' | convert - "$temp_directory/pq.pgm"
    cjxl --quiet --distance 0 -x color_space=Gra_D65_Rel_PeQ "$temp_directory/pq.pgm" formats/greys-pq-one-channel.jxl
    # cjxl compresses the EXIF box, and splits the codestream into several boxes.
    python3 -c "
import sys
from PIL import Image
exif = Image.Exif()
exif.update({282: 300.0, 283: 300.0, 296: 2})
Image.open('small/colours.png').convert('RGB').resize((16, 16)).save(sys.argv[1], exif=exif)" "$temp_directory/a.jpg"
    cjxl --quiet "$temp_directory/a.jpg" formats/300-dpi.jxl
    rm -r "$temp_directory"
fi

grep -v '^#' goldens/cases.txt | while read -r name source _ input arguments; do
    read -ra options <<<"$arguments"
    if [ "$source" = shader ]; then
        "$shaders" "${options[1]}" "$input" "goldens/$name.png" "${options[@]:2}"
    else
        "$crosshatch" "$input" "goldens/$name.png" "${options[@]}" --compression best
    fi
done
