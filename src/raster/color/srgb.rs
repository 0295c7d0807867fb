//! The sRGB transfer function, extended below 0 and above 1.

pub(crate) fn encode_srgb(light: f64) -> f64 {
    if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * libm::pow(light, 1.0 / 2.4) - 0.055 }
}

pub(super) fn decode_srgb(signal: f64) -> f64 {
    if signal <= 0.04045 { signal / 12.92 } else { libm::pow((signal + 0.055) / 1.055, 2.4) }
}
