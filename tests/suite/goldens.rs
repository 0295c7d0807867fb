//! Checks every golden in `testdata/goldens/cases.txt` on the CPU and the GPU.

use std::ops::ControlFlow;
use std::path::Path;

use crosshatch::{Comparing, Tolerance};

use crate::support::{RunOutput, TestDirectory, TestImage, get_testdata_path, list_devices};

#[test]
fn every_golden_matches_on_each_device() {
    let cases = std::fs::read_to_string(get_testdata_path("goldens/cases.txt")).unwrap();
    let directory = TestDirectory::new();
    let mut case_count = 0;
    for case in cases.lines().filter(|line| !line.starts_with('#')) {
        let [name, _, levels, arguments @ ..] = &case.split_whitespace().collect::<Vec<_>>()[..]
        else {
            panic!("{case}")
        };
        let golden = format!("goldens/{name}.png");
        let levels = levels.parse::<u8>().unwrap();
        for device in list_devices() {
            let output = directory.resolve_path(format!("{device}.png"));
            RunOutput::from_command(
                directory
                    .build_command(&arguments.join(" "))
                    .arg(&output)
                    .args(["--device", device])
                    .current_dir(get_testdata_path("")),
            )
            .assert_exit_status(0);
            let report = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.html"));
            let tolerance = Tolerance { levels: levels.into(), ..Default::default() };
            let comparing =
                Comparing { tolerance, html: Some(report.clone()), ..Default::default() };
            let results =
                crosshatch::compare(&get_testdata_path(&golden), &output, &comparing, |_| {
                    ControlFlow::Continue(())
                })
                .unwrap();
            assert!(
                results[0].passes(),
                "{name} on {device}: {:?}; see {}",
                results[0].verdict,
                report.display()
            );
            assert!(
                directory.read_file(&output) == directory.read_file("cpu.png"),
                "{name}: the output differs between devices"
            );
        }
        // An independent comparison, so that a bug in `compare` cannot hide a rendering bug.
        assert!(
            TestImage::from_testdata(&golden)
                .compute_max_difference(&directory.read_image("cpu.png"))
                <= levels,
            "{name}"
        );
        case_count += 1;
    }
    assert_eq!(
        case_count + 1,
        std::fs::read_dir(get_testdata_path("goldens")).unwrap().count(),
        "a golden has no case"
    );
}
