//! Selects the SIMD instruction set at run time. All instruction sets produce identical output.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::error::{Error, Result};

/// Runs `$body` compiled for the selected instruction set. The functions that it calls must be inlined to benefit.
macro_rules! vectorized {
    ($body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::get_simd_level(), _simd => $body)
    };
}
pub(crate) use vectorized;

/// Selects an instruction set by name, so that one release binary can be tested on each of them.
const ENVIRONMENT_VARIABLE: &str = "CROSSHATCH_SIMD";

static SELECTED_LEVEL: LazyLock<Result<Level>> = LazyLock::new(|| {
    let Some(requested) = std::env::var_os(ENVIRONMENT_VARIABLE).filter(|name| !name.is_empty())
    else {
        return Ok(Level::new());
    };
    let is_requested = |level: &Level| requested.eq_ignore_ascii_case(format_level(*level));
    list_levels().into_iter().find(is_requested).ok_or_else(|| {
        Error::usage(format!(
            "{ENVIRONMENT_VARIABLE}={} is not an instruction set of this processor; expected one of {}",
            requested.display(),
            list_level_names().join(", ")
        ))
    })
});

/// Lets a unit test select another instruction set within one process.
#[cfg(test)]
pub(crate) static TEST_LEVEL: std::sync::Mutex<Option<Level>> = std::sync::Mutex::new(None);

/// Returns the instruction set that `CROSSHATCH_SIMD` names, or else the widest supported one.
#[inline]
pub(crate) fn get_simd_level() -> Level {
    #[cfg(test)]
    if let Some(level) = *crate::runtime::lock(&TEST_LEVEL) {
        return level;
    }
    SELECTED_LEVEL.as_ref().copied().unwrap_or_else(|_| Level::new())
}

/// Fails if `CROSSHATCH_SIMD` names an instruction set that this processor does not support.
pub(crate) fn validate_selection() -> Result<()> {
    SELECTED_LEVEL.clone().map(drop)
}

/// Returns the instruction sets that this processor supports, widest first.
pub(crate) fn list_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if !best.is_fallback() {
        let levels = [
            best.as_avx512().map(Level::Avx512),
            best.as_avx2().map(Level::Avx2),
            best.as_sse4_2().map(Level::Sse4_2),
            best.as_sse2().map(Level::Sse2),
        ];
        return levels.into_iter().flatten().collect();
    }
    vec![best]
}

pub(crate) fn list_level_names() -> Vec<String> {
    list_levels().into_iter().map(format_level).collect()
}

/// Returns a name such as `AVX2` or `SSE4.2`.
pub(crate) fn format_level(level: Level) -> String {
    let variant = format!("{level:?}");
    variant.split('(').next().unwrap_or_default().to_uppercase().replace('_', ".")
}
