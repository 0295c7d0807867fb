#!/bin/bash
# Renders every image in docs/pictures from the sample: docs/pictures.sh [CROSSHATCH]
set -euo pipefail
crosshatch=$(realpath "$(command -v "${1:-crosshatch}")")
output_directory=$(realpath "$(dirname "$0")")/pictures
cd "$(dirname "$0")/../testdata"

# render_image NAME INPUT OPTION...
render_image() { "$crosshatch" "$2" "$output_directory/$1.png" --resize 480 --compression best "${@:3}"; }
sample=still-life.png
light_options=(--normal-map passes/normal.png --light=-0.6,0.5,0.6 --light-intensity 0.7)

render_image cover $sample --style pen --resize 1200 --line-width 1.25 --levels auto
for look in ../looks/*.toml; do
    name=$(basename "$look" .toml)
    [ "$name" = plotter ] || render_image "look-$name" $sample --look "$name"
done
"$crosshatch" $sample "$output_directory/look-plotter.png" --look plotter --dpi 60 --compression best

render_image lines $sample
render_image spacing $sample --spacing 1%
render_image line-width $sample --line-width 3
render_image thresholds $sample --thresholds 1.4,1.15,0.9,0.6
render_image luminance $sample --luminance rec709

render_image texture $sample --style texture
render_image repeat $sample --style texture --repeat 1x2
render_image textures $sample --style texture --textures textures/{light,blue,heavy}.png --repeat 20
render_image uv-map $sample --style texture --uv-map passes/uv.png --repeat 2

render_image engrave $sample --style engrave
render_image engrave-spacing $sample --style engrave --spacing 8
render_image angle $sample --style engrave --angle 0
render_image layers $sample --style engrave --layers 1
render_image flow-0 $sample --style engrave --flow 0
render_image flow-1 $sample --style engrave --flow 1
render_image outline $sample --style engrave --outline 0
render_image wobble $sample --style engrave --wobble 1
render_image detail $sample --style engrave --detail 1
render_image seed $sample --style engrave --wobble 1 --seed 2

render_image pen $sample --style pen
render_image pen-nib $sample --style pen --line-width 1.6
render_image pen-layers $sample --style pen --layers 1
render_image pen-wobble $sample --style pen --flow 0 --wobble 0.6

render_image pen-cmyk $sample --style pen --ink cmyk
render_image engrave-cmyk $sample --style engrave --ink cmyk
render_image two-inks $sample --style pen --ink tomato --ink midnightblue --paper ivory

render_image exposure $sample --style engrave --exposure 1
render_image levels $sample --style engrave --levels 60,200

render_image ink $sample --style engrave --ink '#1d3a6b' --paper ivory
render_image ink-source $sample --style engrave --ink source --gamma 0.5
render_image light-ink $sample --style engrave --ink white --paper black
render_image transparent $sample --style engrave --ink sienna --paper transparent
render_image gamma $sample --style engrave --gamma 0.6
render_image alpha-keep small/disc.png --style engrave --paper wheat
render_image alpha-flatten small/disc.png --style engrave --paper wheat --alpha flatten

render_image albedo passes/albedo.png --style texture
render_image normal-map passes/albedo.png --style texture "${light_options[@]}"
render_image shadow-map passes/albedo.png --style texture "${light_options[@]}" --shadow-map passes/shadow.png
render_image engrave-surface passes/albedo.png --style engrave "${light_options[@]}" --shadow-map passes/shadow.png
