//! The bytes of one input: a file, a pipe, or memory.

use std::fs::File;
use std::io::{self, BufReader, Cursor, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bstr::{ByteSlice, ByteVec};
use xxhash_rust::xxh3::Xxh3Default;

use crate::error::{Error, Result, WithPath};
use crate::runtime::lock;

pub(super) const READ_BUFFER_BYTES: usize = 1 << 15;
const HASH_BUFFER_BYTES: usize = 1 << 16;

pub(crate) trait ReadSeek: Read + Seek + Send {}
impl<T: Read + Seek + Send> ReadSeek for T {}

pub(crate) type Reader = BufReader<Box<dyn ReadSeek>>;

/// An input that can be read from its start any number of times.
#[derive(Clone)]
pub(crate) struct Input {
    name: PathBuf,
    /// The requested layer of a multilayer EXR.
    layer: Option<String>,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    File(Arc<Mutex<File>>),
    Memory(SharedBytes),
}

#[derive(Clone)]
struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Vec<u8>> for SharedBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}

impl Input {
    /// Opens a file, `FILE.exr:LAYER`, or `-` for stdin. An input that cannot seek is read into memory.
    pub fn open(name: &Path) -> Result<Self> {
        let (path, layer) = split_layer(name);
        let open = || {
            if is_stdio_path(&path) {
                if io::stdin().is_terminal() {
                    return Err(Error::usage(
                        "stdin is a terminal; pipe an image to it, or pass a file path",
                    ));
                }
                return Ok(Storage::Memory(read_to_vec(io::stdin().lock())?.into()));
            }
            let file = File::open(&path)?;
            Ok(if file.metadata()?.is_file() {
                Storage::File(Arc::new(file.into()))
            } else {
                Storage::Memory(read_to_vec(file)?.into())
            })
        };
        Ok(Self { storage: open().with_path(&path)?, name: path, layer })
    }

    pub fn from_memory(name: &Path, bytes: Vec<u8>) -> Self {
        Self { name: name.to_owned(), layer: None, storage: Storage::Memory(bytes.into()) }
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn layer(&self) -> Option<&str> {
        self.layer.as_deref()
    }

    pub fn create_reader(&self) -> Reader {
        BufReader::with_capacity(READ_BUFFER_BYTES, self.create_unbuffered_reader())
    }

    /// Returns an unbuffered reader at the start of the input.
    pub fn create_unbuffered_reader(&self) -> Box<dyn ReadSeek> {
        match &self.storage {
            Storage::File(file) => Box::new(FileCursor { file: Arc::clone(file), position: 0 }),
            Storage::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        }
    }

    pub fn get_byte_count(&self) -> io::Result<u64> {
        match &self.storage {
            Storage::File(file) => Ok(lock(file).metadata()?.len()),
            Storage::Memory(bytes) => Ok(bytes.0.len() as u64),
        }
    }

    /// Reads `count` bytes at offset `start`, or fewer if the input ends first.
    pub fn read_range(&self, start: u64, count: u64) -> io::Result<Vec<u8>> {
        let count = count.min(self.get_byte_count()?.saturating_sub(start));
        let mut bytes = Vec::new();
        let mut reader = self.create_unbuffered_reader();
        // The 2 spare bytes let the JPEG decoder append an EOI marker without a reallocation.
        bytes.try_reserve_exact(count as usize + 2)?;
        if count > 0 {
            reader.seek(SeekFrom::Start(start))?;
            reader.take(count).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    pub fn read_prefix(&self, count: u64) -> io::Result<Vec<u8>> {
        self.read_range(0, count)
    }

    pub fn to_vec(&self) -> io::Result<Vec<u8>> {
        self.read_prefix(u64::MAX)
    }

    /// Hashes the bytes and the layer name, which determine the pixels. The path is not hashed.
    pub fn compute_hash(&self) -> Result<u128> {
        let mut hasher = hash_reader(self.create_unbuffered_reader()).with_path(&self.name)?;
        hasher.update(self.layer().unwrap_or_default().as_bytes());
        Ok(hasher.digest128())
    }
}

pub(crate) fn hash_reader(reader: impl Read) -> io::Result<Xxh3Default> {
    let mut hasher = Xxh3Default::new();
    io::copy(&mut BufReader::with_capacity(HASH_BUFFER_BYTES, reader), &mut hasher).map(|_| hasher)
}

/// An independent position in a file that is shared between readers.
struct FileCursor {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for FileCursor {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.seek(target).inspect(|&position| self.position = position)
    }
}

fn read_to_vec(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

/// Returns whether `name` is `-`, which means stdin or stdout. `-/` is a directory.
pub(crate) fn is_stdio_path(name: &Path) -> bool {
    name.as_os_str() == "-"
}

/// Splits `FILE.exr:LAYER`. The name of a file that exists is never split.
pub(crate) fn split_layer(name: &Path) -> (PathBuf, Option<String>) {
    let bytes = Vec::from_path_lossy(name);
    match bytes.to_ascii_lowercase().rfind(".exr:") {
        Some(offset) if !name.exists() => {
            let file = &bytes[..offset + ".exr".len()];
            let layer = &bytes[offset + ".exr:".len()..];
            (file.to_path_lossy().into_owned(), Some(layer.to_str_lossy().into_owned()))
        }
        _ => (name.to_owned(), None),
    }
}
