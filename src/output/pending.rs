//! An output that is being written. It appears at its destination whole, or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::target::OutputTarget;
use super::temp_file::TempFile;
use crate::error::{Error, Result, WithPath};
use crate::runtime::try_extend;

const FILE_BUFFER_BYTES: usize = 1 << 16;
const NOT_A_FILE_MESSAGE: &str = "a video is written to a regular file";

/// Dropping it discards what was written.
pub(crate) struct PendingOutput {
    name: PathBuf,
    storage: Storage,
    /// The first failed write. The PNG encoder writes on drop, and loses the errors of some writes.
    write_error: Option<Error>,
    /// Whether a failed write is reported only by `check_writes`.
    defers_errors: bool,
}

enum Storage {
    /// The temporary file is renamed to `target`.
    File {
        writer: BufWriter<TempFile>,
        target: PathBuf,
        read_only_permissions: Option<Permissions>,
    },
    /// `bytes` are copied to `stream`, if there is one.
    Memory { bytes: Vec<u8>, stream: Option<Box<dyn Write + Send>> },
}

impl PendingOutput {
    /// Starts the output `name`, which may be a regular file, a device or stdout.
    pub fn create(name: &Path) -> Result<Self> {
        let storage = match OutputTarget::resolve(name) {
            OutputTarget::Stdout => Storage::for_stream(io::stdout()),
            OutputTarget::Device(path) => {
                Storage::for_stream(File::options().append(true).open(path).with_path(name)?)
            }
            OutputTarget::File(path) => Storage::for_file(path),
        };
        Ok(Self {
            name: name.into(),
            storage: storage.with_path(name)?,
            write_error: None,
            defers_errors: false,
        })
    }

    /// Starts the output `name`, which must be a regular file.
    pub fn create_file(name: &Path) -> Result<Self> {
        match OutputTarget::resolve(name) {
            OutputTarget::File(_) => Self::create(name),
            _ => Err(Error::usage(NOT_A_FILE_MESSAGE).with_path(name)),
        }
    }

    /// Starts an output that is only returned by [`into_bytes`](Self::into_bytes).
    pub fn in_memory(name: &Path) -> Self {
        Self {
            name: name.into(),
            storage: Storage::Memory { bytes: Vec::new(), stream: None },
            write_error: None,
            defers_errors: false,
        }
    }

    /// Flushes a regular file, and returns its temporary path and its handle, for another program to fill or for
    /// random access.
    pub fn access_file(&mut self) -> Result<(&Path, &File)> {
        let Storage::File { writer, .. } = &mut self.storage else {
            return Err(Error::usage(NOT_A_FILE_MESSAGE).with_path(&self.name));
        };
        writer.flush().with_path(&self.name)?;
        let TempFile { path, file } = writer.get_ref();
        // On Windows the lock would keep the other program out. Wine removes it, and still reports a failure.
        if cfg!(windows) {
            let _ = file.unlock();
        }
        Ok((path, file))
    }

    /// Makes writes succeed even after one has failed, so that an encoder of several outputs completes the others.
    pub fn defer_errors(&mut self) {
        self.defers_errors = true;
    }

    /// Fails if any write has failed. That error is the cause of whatever an encoder has returned.
    pub fn check_writes(&self) -> Result<()> {
        self.write_error.clone().map_or(Ok(()), Err).with_path(&self.name)
    }

    /// Returns what was written to an output [`in_memory`](Self::in_memory).
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        self.check_writes()?;
        match self.storage {
            Storage::Memory { bytes, .. } => Ok(bytes),
            Storage::File { writer, .. } => {
                unreachable!("{:?} is not in memory", writer.get_ref().path)
            }
        }
    }

    /// Delivers the output. `validate_target` is called with the path of a regular file just before the rename.
    pub(super) fn commit(self, validate_target: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.check_writes()?;
        self.storage.commit(validate_target).with_path(&self.name)
    }
}

impl Storage {
    fn for_stream(stream: impl Write + IsTerminal + Send + 'static) -> Result<Self> {
        if stream.is_terminal() {
            return Err(Error::usage("this is a terminal; redirect it, or name a file"));
        }
        Ok(Self::Memory { bytes: Vec::new(), stream: Some(Box::new(stream)) })
    }

    fn for_file(target: PathBuf) -> Result<Self> {
        let temp_file = TempFile::create(&target)?;
        // The new file gets the permissions of the one that it replaces. Read-only ones are set once it is filled.
        let mut permissions = fs::metadata(&target).ok().map(|metadata| metadata.permissions());
        if let Some(writable) = permissions.take_if(|permissions| !permissions.readonly()) {
            // Some file systems have no permissions.
            let _ = temp_file.file.set_permissions(writable);
        }
        let writer = BufWriter::with_capacity(FILE_BUFFER_BYTES, temp_file);
        Ok(Self::File { writer, target, read_only_permissions: permissions })
    }

    fn commit(self, validate_target: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        match self {
            Self::File { writer, target, read_only_permissions } => {
                let temp_file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
                if let Some(permissions) = read_only_permissions {
                    let _ = temp_file.file.set_permissions(permissions);
                }
                validate_target(&target)?;
                Ok(temp_file.rename_to(&target)?)
            }
            Self::Memory { bytes, stream: Some(mut stream) } => {
                Ok(stream.write_all(&bytes).and_then(|()| stream.flush())?)
            }
            Self::Memory { stream: None, .. } => Ok(()),
        }
    }
}

impl Write for PendingOutput {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if self.write_error.is_none() {
            let result = match &mut self.storage {
                Storage::File { writer, .. } => writer.write_all(data).map_err(Error::from),
                Storage::Memory { bytes, .. } => try_extend(bytes, data),
            };
            self.write_error = result.err();
        }
        match &self.write_error {
            Some(error) if !self.defers_errors => Err(io::Error::other(error.clone())),
            _ => Ok(data.len()),
        }
    }

    /// Does nothing, since `commit` flushes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
