//! The kind of pixel values that a style produces.

/// Selects the PNG compression settings. Row filters help continuous tone, but hide the repetition in strokes.
#[derive(Clone, Copy)]
pub(crate) enum ContentKind {
    /// Every pixel is either ink or paper.
    Bilevel,
    /// Mostly ink or paper, with antialiased edges.
    Strokes,
    ContinuousTone,
}
