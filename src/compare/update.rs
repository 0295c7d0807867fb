//! Implements `Comparing::update`, which replaces a golden with the actual image.

use std::path::Path;

use crate::decode::{Input, split_layer};
use crate::error::{Error, Result, WithPath};
use crate::output::{OutputKind, OutputTarget, OverwritePolicy};

/// Copies `actual` to `golden`, if `policy` allows it. With `dry_run`, it only validates.
pub(super) fn update_golden(
    golden: &Path,
    actual: &Input,
    policy: &OverwritePolicy,
    dry_run: bool,
) -> Result<()> {
    let reject =
        |message: &str| Err(Error::usage(message).with_parameters(["update"]).with_path(golden));
    let has_layer = split_layer(golden).1.is_some() || actual.layer().is_some();
    if has_layer || !matches!(OutputTarget::resolve(golden), OutputTarget::File(_)) {
        return reject("`update` replaces whole files, not pipes or layers");
    }
    let [golden_extension, actual_extension] = [golden, actual.name()]
        .map(|path| path.extension().map(|extension| extension.to_ascii_lowercase()));
    if actual_extension.is_some() && golden_extension != actual_extension {
        return reject(&format!(
            "`update` copies {} without converting it, so the golden must have the same extension",
            actual.name().display()
        ));
    }
    policy.validate_output(golden, OutputKind::Stamped)?;
    if dry_run {
        return Ok(());
    }
    policy.write_output(golden, OutputKind::Stamped, |output| {
        std::io::copy(&mut actual.create_reader(), output).map(drop).with_path(golden)
    })
}
