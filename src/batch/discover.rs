//! Expands an input argument (a file, a directory, a frame pattern or a glob) into a list of files.

use std::path::{Path, PathBuf};

use file_id::get_file_id;
use walkdir::{DirEntry, WalkDir};

use crate::decode::{FramePattern, split_frame_number};
use crate::decode::{Input, has_image_extension, has_video_extension, is_stdio_path, split_layer};
use crate::encode::{FileFormat, stamp};
use crate::error::{Error, ErrorKind, Result, WithPath};

/// One input file.
#[derive(Clone)]
pub(crate) struct InputFile {
    /// The name to open, with `:LAYER` if a layer was requested.
    pub path: PathBuf,
    /// The path to mirror in an output directory.
    pub relative_path: PathBuf,
    /// The frame number in the file name.
    pub number: Option<i64>,
    /// Equal for all frames of one sequence. Empty for a file without a frame number.
    pub sequence_key: Vec<u8>,
    /// Whether the file came from a directory, a pattern or a glob, rather than being named explicitly.
    pub is_discovered: bool,
    /// The index of the argument that expanded to it.
    pub argument_index: usize,
}

impl InputFile {
    pub(super) fn new(
        file: &Path,
        relative_path: &Path,
        layer: Option<&str>,
        is_discovered: bool,
    ) -> Self {
        let (number, sequence_key) = split_frame_number(file).unzip();
        let mut name = file.as_os_str().to_owned();
        if let Some(layer) = layer {
            name.push(format!(":{layer}"));
        }
        Self {
            path: name.into(),
            relative_path: relative_path.into(),
            number,
            sequence_key: sequence_key.unwrap_or_default(),
            is_discovered,
            argument_index: 0,
        }
    }

    /// Returns the entry for frame `number` of this file.
    pub(super) fn to_numbered_frame(&self, number: i64) -> Self {
        Self {
            number: Some(number),
            relative_path: self.relative_path.with_extension(format!("{number:04}.png")),
            ..self.clone()
        }
    }
}

/// The files that a run's arguments expand to.
#[derive(Default)]
pub(crate) struct Discovery {
    pub files: Vec<InputFile>,
    /// The number of hidden files, files that are not images, and directories that were not entered.
    pub ignored_count: usize,
    /// The subdirectories of an input directory that were not entered, excluding hidden ones.
    pub skipped_directories: Vec<PathBuf>,
    /// Whether any argument could expand to several files.
    pub is_batch: bool,
    /// Whether any argument was a file or a glob, which may select only part of a sequence.
    pub is_partial: bool,
    /// Whether the SVGs that crosshatch wrote count as images, as they do among goldens.
    pub includes_svg: bool,
    /// Whether a directory or a glob that has no images expands to its videos.
    pub includes_videos: bool,
}

impl Discovery {
    /// Adds the files that `argument` expands to, in natural order, and fails if there are none.
    pub fn add_argument(
        &mut self,
        argument: &Path,
        recursive: bool,
        excluded_directories: &[&Path],
    ) -> Result<()> {
        let (path, layer) = split_layer(argument);
        let layer = layer.as_deref();
        let first_index = self.files.len();
        let no_match_error = match path.metadata() {
            Ok(metadata) if metadata.is_dir() && !is_stdio_path(&path) => {
                self.add_directory(&path, recursive, excluded_directories)?;
                if recursive {
                    Error::usage("no images in this directory")
                } else {
                    Error::usage(
                        "no images in this directory (`recursive` searches its subdirectories)",
                    )
                    .with_parameters(["recursive"])
                }
            }
            Err(error) if !is_stdio_path(&path) => {
                match (FramePattern::parse(&path)?, find_glob_base(&path)) {
                    (Some(pattern), _) => {
                        self.add_pattern(&pattern, layer).with_path(argument)?;
                        Error::usage("no file matches this pattern")
                    }
                    (None, Some(base)) => {
                        self.is_partial = true;
                        self.add_glob(&path, &base, layer, excluded_directories)?;
                        Error::usage("no such file, and no image matches it as a glob")
                    }
                    (None, None) => error.into(),
                }
            }
            _ => {
                self.is_partial = true;
                let name = path.file_name().unwrap_or_default();
                self.files.push(InputFile::new(&path, name.as_ref(), layer, false));
                return Ok(());
            }
        };
        self.is_batch = true;
        if self.files.len() == first_index {
            Err(no_match_error.with_path(argument))
        } else {
            Ok(())
        }
    }

    pub fn add_directory(
        &mut self,
        directory: &Path,
        recursive: bool,
        excluded_directories: &[&Path],
    ) -> Result<()> {
        let max_depth = if recursive { usize::MAX } else { 1 };
        let skipped =
            self.walk_directory(directory, max_depth, None, excluded_directories, |_| true)?;
        self.skipped_directories.extend(skipped);
        Ok(())
    }

    fn is_image(&self, path: &Path) -> bool {
        let is_stamped =
            || Input::open(path).is_ok_and(|input| stamp::svg::has_stamp_prefix(&input));
        has_image_extension(path)
            || (self.includes_svg
                && FileFormat::from_path(path) == Some(FileFormat::Svg)
                && is_stamped())
    }

    fn add_pattern(&mut self, pattern: &FramePattern, layer: Option<&str>) -> Result<()> {
        for number in pattern.list_numbers()? {
            let path = pattern.format_path(number);
            let file =
                InputFile::new(&path, path.file_name().unwrap_or_default().as_ref(), layer, true);
            let sequence_key = pattern.format_path(0).into_os_string().into_encoded_bytes();
            self.files.push(InputFile { number: Some(number), sequence_key, ..file });
        }
        Ok(())
    }

    /// Walks `base` and matches each path, since the glob crate's iterator skips names that are not UTF-8.
    fn add_glob(
        &mut self,
        glob: &Path,
        base: &Path,
        layer: Option<&str>,
        excluded_directories: &[&Path],
    ) -> Result<()> {
        let wildcard_suffix = glob.strip_prefix(base).unwrap_or(glob);
        let Ok(matcher) = glob::Pattern::new(&wildcard_suffix.to_string_lossy()) else {
            return Ok(());
        };
        if !default_to_current_directory(base).is_dir() {
            return Ok(());
        }
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let max_depth = if matcher.as_str().contains("**") {
            usize::MAX
        } else {
            wildcard_suffix.iter().count()
        };
        self.walk_directory(base, max_depth, layer, excluded_directories, |relative_path| {
            matcher.matches_with(&relative_path.to_string_lossy(), options)
        })
        .map(drop)
    }

    /// Adds the images whose path relative to `root` satisfies `is_match`. Returns the directories at `max_depth`,
    /// which are not entered.
    fn walk_directory(
        &mut self,
        root: &Path,
        max_depth: usize,
        layer: Option<&str>,
        excluded_directories: &[&Path],
        is_match: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut skipped_directories = Vec::new();
        let excluded_ids: Vec<_> = excluded_directories
            .iter()
            .filter_map(|directory| get_file_id(directory).ok())
            .collect();
        let is_excluded =
            |entry: &DirEntry| get_file_id(entry.path()).is_ok_and(|id| excluded_ids.contains(&id));
        let first_index = self.files.len();
        let mut videos = Vec::new();
        let mut walk = WalkDir::new(default_to_current_directory(root))
            .min_depth(1)
            .max_depth(max_depth)
            .follow_links(true)
            .into_iter();
        while let Some(entry) = walk.next() {
            let (path, directory) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir().then_some(entry)),
                // A dangling symbolic link is classified by its name, so that it is reported as an unreadable frame.
                Err(error) => match error.path() {
                    Some(path) if path.is_symlink() => (path, None),
                    path => {
                        return Err(
                            Error::new(ErrorKind::Io, error).with_path(path.unwrap_or(root))
                        );
                    }
                },
            };
            // Opening a FIFO without a writer would block forever.
            let is_special_file = entry.as_ref().is_ok_and(|entry| !entry.file_type().is_file());
            let relative_path =
                path.strip_prefix(default_to_current_directory(root)).unwrap_or(path);
            let is_hidden =
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            match directory {
                Some(directory) if is_excluded(directory) => walk.skip_current_dir(),
                Some(directory) if is_hidden || directory.depth() == max_depth => {
                    self.ignored_count += usize::from(is_match(relative_path));
                    if !is_hidden {
                        skipped_directories.push(root.join(relative_path));
                    }
                    walk.skip_current_dir();
                }
                None if is_match(relative_path) => {
                    let files = match () {
                        () if is_hidden || is_special_file => None,
                        () if self.is_image(path) => Some(&mut self.files),
                        () => has_video_extension(path).then_some(&mut videos),
                    };
                    match files {
                        Some(files) => files.push(InputFile::new(
                            &root.join(relative_path),
                            relative_path,
                            layer,
                            true,
                        )),
                        None => self.ignored_count += 1,
                    }
                }
                _ => {}
            }
        }
        if self.includes_videos && self.files.len() == first_index {
            self.files.append(&mut videos);
        }
        self.ignored_count += videos.len();
        self.files[first_index..]
            .sort_by(|a, b| compare_naturally(&a.relative_path, &b.relative_path));
        skipped_directories.sort_by(|a, b| compare_naturally(a, b));
        Ok(skipped_directories)
    }
}

/// Compares in natural sort order, in which `2` comes before `10`.
pub(crate) fn compare_naturally(a: &Path, b: &Path) -> std::cmp::Ordering {
    alphanumeric_sort::compare_str(a.to_string_lossy(), b.to_string_lossy()).then_with(|| a.cmp(b))
}

fn default_to_current_directory(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}

/// Returns the components of `path` before the first that has a wildcard and is not an existing directory, or
/// `None` if there is no such component.
fn find_glob_base(path: &Path) -> Option<PathBuf> {
    let mut base = PathBuf::new();
    for component in path {
        if component.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
            && !base.join(component).is_dir()
        {
            return Some(base);
        }
        base.push(component);
    }
    None
}
