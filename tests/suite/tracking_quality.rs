//! Tracked strokes stay as clean as those of a still, and a static background stays as it was.

use crate::fixtures::encode_exr;
use crate::support::{PASSTHROUGH_OPTIONS, TestImage};
use crate::tracking::{
    FRAME_HEIGHT, FRAME_WIDTH, STYLES, compute_changed_fraction, create_pan_frame, create_sequence,
    crop_scene,
};

/// Returns the standard deviation of the mean levels of blocks of 12x12 pixels.
fn measure_mottling(image: &TestImage) -> f64 {
    let compute_block_mean = |(left, top)| {
        TestImage::from_fn(12, 12, |x, y| [image.get_pixel(left + x, top + y)[0]]).compute_mean()
    };
    let means: Vec<_> = (1..image.height / 12 - 1)
        .flat_map(|row| (1..image.width / 12 - 1).map(move |column| (12 * column, 12 * row)))
        .map(compute_block_mean)
        .collect();
    let mean = means.iter().sum::<f64>() / means.len() as f64;
    (means.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / means.len() as f64).sqrt()
}

#[test]
fn flat_tone_stays_even_under_motion_that_shears_and_tears_it() {
    let directory = create_sequence(
        (0..16).map(|_| TestImage::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |_, _| [150])),
    );
    // Each block of 24x24 pixels has a motion of its own, as in a codec's estimate for a plain wall.
    let mut rng = fastrand::Rng::with_seed(27);
    for number in 1..=16 {
        let vectors = ["X", "Y"].map(|name| {
            let blocks: Vec<_> = (0..100).map(|_| 3.0 + 4.0 * rng.f32()).collect();
            let get_block =
                |index: usize| blocks[index / FRAME_WIDTH / 24 * 10 + index % FRAME_WIDTH / 24];
            (name, (0..FRAME_WIDTH * FRAME_HEIGHT).map(get_block).collect())
        });
        directory.write_file(
            format!("vectors/{number}.exr"),
            encode_exr([FRAME_WIDTH, FRAME_HEIGHT], &vectors),
        );
    }
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --motion-map vectors/%d.exr"));
        let [first, last] = [1, 16]
            .map(|number| measure_mottling(&directory.read_image(&format!("out/{number}.png"))));
        assert!(last < first + 2.5, "{style}: {first} in the first frame, and {last} in the last");
    }
}

#[test]
fn strokes_of_background_return_after_subject_has_passed() {
    let subject = crop_scene([100, 90], 0);
    let create_frame = |index: usize| {
        TestImage::from_fn(640, 160, |x, y| {
            match (x.wrapping_sub(10 + 12 * index), y.wrapping_sub(40)) {
                (x @ ..80, y @ ..80) => subject.get_pixel(x, y),
                _ => [150, 150, 150, 255],
            }
        })
    };
    let directory = create_sequence((0..40).map(create_frame));
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        let [first, last] =
            [1, 40].map(|number| directory.read_image(&format!("out/{number}.png")));
        let changed = compute_changed_fraction(&last, &first, [0, 0], [220, 40, 80, 80]);
        assert!(changed < 0.05, "{style}: {changed}");
    }
}

#[test]
fn keyframe_does_not_move_strokes_of_static_shot() {
    // A keyframe replaces the compression noise, and catches up with a change of exposure.
    let mut rng = fastrand::Rng::with_seed(5);
    let noise: Vec<_> = (0..FRAME_WIDTH * FRAME_HEIGHT).map(|_| rng.u8(0..=6)).collect();
    let frame = crop_scene([60, 60], 0);
    let keyframe = TestImage::from_fn(FRAME_WIDTH, FRAME_HEIGHT, |x, y| {
        [0, 1, 2].map(|channel| {
            frame.get_pixel(x, y)[channel].saturating_add(noise[y / 2 * FRAME_WIDTH + x / 2])
        })
    });
    let directory = create_sequence([frame.clone(), frame, keyframe]);
    for style in STYLES {
        directory.run_successfully(&format!("in out/ {style} --track"));
        let [previous, current] =
            [2, 3].map(|number| directory.read_image(&format!("out/{number}.png")));
        let changed = compute_changed_fraction(
            &current,
            &previous,
            [0, 0],
            [0, 0, FRAME_WIDTH, FRAME_HEIGHT],
        );
        assert!(changed < 0.01, "{style}: {changed}");
    }
}

#[test]
fn zero_motion_pass_is_reported_only_if_frames_move() {
    let zeros = ["X", "Y"].map(|name| (name, vec![0.0; FRAME_WIDTH * FRAME_HEIGHT]));
    let moving = create_sequence((0..3).map(create_pan_frame));
    let fixed = create_sequence((0..3).map(|seed| crop_scene([60, 60], seed)));
    let is_reported = [moving, fixed].map(|directory| {
        directory.write_file("vector.exr", encode_exr([FRAME_WIDTH, FRAME_HEIGHT], &zeros));
        let output = directory.run_successfully("in out/ --style engrave --motion-map vector.exr");
        output.stderr_text().contains("the motion pass is zero everywhere")
    });
    assert_eq!(is_reported, [true, false]);
}

#[test]
fn repeated_file_boils() {
    let directory = create_sequence([create_pan_frame(0)]);
    directory.write_file("photo.png", directory.read_file("in/1.png"));
    for name in ["photo.png", "in/1.png"] {
        directory.run_successfully(&format!("{name} {name} {name} out.apng --style pen --boil 2"));
        let frames = TestImage::decode_frames(&directory.read_file("out.apng"));
        assert!(frames[0].0 == frames[1].0 && frames[1].0 != frames[2].0, "{name}");
    }
}

#[test]
fn auto_levels_keep_fade_in() {
    for frame_count in [5, 20] {
        let create_frame = |number: u32| {
            crop_scene([60, 60], 0)
                .map(|[_, green, ..]| [(u32::from(green) * number / frame_count) as u8])
        };
        let directory = create_sequence((1..=frame_count).map(create_frame));
        directory.run_successfully(&format!("in out/ {PASSTHROUGH_OPTIONS} --levels auto"));
        let means: Vec<_> = (1..=frame_count)
            .map(|number| directory.read_image(&format!("out/{number}.png")).compute_mean())
            .collect();
        let fraction = means[frame_count as usize * 3 / 5 - 1] / means[frame_count as usize - 1];
        assert!(means.is_sorted() && fraction < 0.65, "{means:?}");
    }
}
