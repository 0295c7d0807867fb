//! A reader that overrides some bytes of a file, to work around the limitations of a decoder.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::Input;
use super::input::{READ_BUFFER_BYTES, ReadSeek};

/// Replacement bytes for the file's bytes at `offset`.
pub(super) struct BytePatch {
    pub offset: u64,
    pub bytes: Vec<u8>,
}

pub(super) struct PatchedReader {
    file: Box<dyn ReadSeek>,
    position: u64,
    patches: Vec<BytePatch>,
    /// Whether the bit order of every byte is reversed.
    pub reverses_bits: bool,
}

impl PatchedReader {
    pub fn open(input: &Input, patches: Vec<BytePatch>) -> BufReader<Self> {
        let file = Self {
            file: input.create_unbuffered_reader(),
            position: 0,
            patches,
            reverses_bits: false,
        };
        BufReader::with_capacity(READ_BUFFER_BYTES, file)
    }
}

impl Read for PatchedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let range = self.position..self.position + count as u64;
        let replacements = self.patches.iter().flat_map(|patch| (patch.offset..).zip(&patch.bytes));
        for (offset, &byte) in replacements.filter(|(offset, _)| range.contains(offset)) {
            buffer[(offset - range.start) as usize] = byte;
        }
        if self.reverses_bits {
            for byte in &mut buffer[..count] {
                *byte = byte.reverse_bits();
            }
        }
        self.position = range.end;
        Ok(count)
    }
}

impl Seek for PatchedReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.file.seek(target).inspect(|&position| self.position = position)
    }
}
