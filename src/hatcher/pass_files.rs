//! Finds and reads the render passes of each frame.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::decode::{DecodeLimits, FramePattern, ImageReader, Input, split_layer};
use crate::error::{Error, Result, WithPath};
use crate::geometry::Size;
use crate::options::LookOptions;
use crate::raster::{Pass, Passes};
use crate::render::{PassKind, convert_pass};

/// The passes that a look names.
pub(crate) struct PassFiles(Vec<(PassKind, PassFile)>);

enum PassFile {
    /// One file for all frames.
    Shared { pass: Arc<Pass>, path: PathBuf, hash: u128 },
    /// One file for each frame. `argument` is the text of `pattern`, which may end with `:LAYER`.
    Numbered { pattern: FramePattern, argument: PathBuf },
}

impl PassFiles {
    /// Reads the passes that all frames share.
    pub fn open(options: &LookOptions, limits: DecodeLimits) -> Result<Self> {
        let paths = [
            (PassKind::Normal, &options.normal_map),
            (PassKind::Shadow, &options.shadow_map),
            (PassKind::Uv, &options.uv_map),
            (PassKind::Mask, &options.mask),
            (PassKind::Motion, &options.motion_map),
        ];
        let mut files = Vec::new();
        for (kind, path) in paths {
            let Some(path) = path else { continue };
            let file = match FramePattern::parse(path)?.filter(|_| !split_layer(path).0.exists()) {
                Some(pattern) => PassFile::Numbered { pattern, argument: path.clone() },
                None => {
                    let input = Input::open(path)?;
                    PassFile::Shared {
                        pass: read_pass(&input, kind, limits)?,
                        path: input.name().into(),
                        hash: input.compute_hash()?,
                    }
                }
            };
            files.push((kind, file));
        }
        Ok(Self(files))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns every file that is a pass of some frame. A pattern stands for all the files that match it, since the
    /// frames of an animation are unknown until it is opened.
    pub fn list_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (_, file) in &self.0 {
            match file {
                PassFile::Shared { path, .. } => paths.push(path.clone()),
                PassFile::Numbered { argument, .. } => {
                    let Ok(Some(pattern)) = FramePattern::parse(&split_layer(argument).0) else {
                        continue;
                    };
                    let numbers = pattern.list_numbers().unwrap_or_default();
                    paths.extend(numbers.into_iter().map(|number| pattern.format_path(number)));
                }
            }
        }
        paths
    }

    /// Returns the approximate peak memory of reading the numbered passes of a frame, in bytes.
    pub fn estimate_memory(&self, frame_number: Option<i64>, limits: DecodeLimits) -> usize {
        let estimate = |(_, file): &(_, PassFile)| {
            let PassFile::Numbered { pattern, argument } = file else { return None };
            let reader =
                ImageReader::open(&open_numbered(pattern, argument, frame_number).ok()?, limits)
                    .ok()?;
            Some(reader.estimate_memory().max(reader.header.frame_bytes()))
        };
        self.0.iter().filter_map(estimate).fold(0, usize::saturating_add)
    }

    /// Returns a hash of each pass file of a frame.
    pub fn compute_hashes(&self, frame_number: Option<i64>) -> Result<Vec<u128>> {
        let compute_hash = |(_, file): &(_, PassFile)| match file {
            PassFile::Shared { hash, .. } => Ok(*hash),
            PassFile::Numbered { pattern, argument } => {
                open_numbered(pattern, argument, frame_number)?.compute_hash()
            }
        };
        self.0.iter().map(compute_hash).collect()
    }

    /// Returns the passes of a frame. It fails unless each has `input_size`.
    pub fn read(
        &self,
        frame_number: Option<i64>,
        input_size: Size,
        limits: DecodeLimits,
    ) -> Result<Passes> {
        let mut passes = Passes::default();
        for (kind, file) in &self.0 {
            let (pass, path) = match file {
                PassFile::Shared { pass, path, .. } => (Arc::clone(pass), path.clone()),
                PassFile::Numbered { pattern, argument } => {
                    let input = open_numbered(pattern, argument, frame_number)?;
                    (read_pass(&input, *kind, limits)?, input.name().into())
                }
            };
            if pass.size != input_size {
                let message = format!("this pass is {}, but the input is {input_size}", pass.size);
                return Err(Error::format(message).with_path(&path));
            }
            *kind.get_field_mut(&mut passes) = Some(pass);
        }
        Ok(passes)
    }
}

fn open_numbered(
    pattern: &FramePattern,
    argument: &Path,
    frame_number: Option<i64>,
) -> Result<Input> {
    let number = frame_number.ok_or_else(|| {
        Error::usage("this pass is a pattern, but the input has no frame number")
            .with_path(argument)
    })?;
    Input::open(&pattern.format_path(number))
}

fn read_pass(input: &Input, kind: PassKind, limits: DecodeLimits) -> Result<Arc<Pass>> {
    let mut reader = ImageReader::open_still(input, limits)?;
    if !reader.header.ambiguous_layer_names.is_empty() {
        let message = format!(
            "say which pass, with FILE:LAYER from [{}]",
            reader.header.ambiguous_layer_names.join(", ")
        );
        return Err(Error::usage(message).with_path(input.name()));
    }
    let samples = reader.read_frame()?;
    convert_pass(kind, &reader.header, samples).map(Arc::new).with_path(input.name())
}
