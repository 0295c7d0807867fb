//! Iterates over the chunks of a PNG without decompressing them.

use std::io::{self, BufReader, Read, Seek};

pub(crate) const SIGNATURE: [u8; 8] = *b"\x89PNG\r\n\x1a\n";
const CRC_BYTES: u64 = 4;

/// Its `Read` implementation yields the current chunk's data, and fails at the end of the chunk on a CRC mismatch.
pub(crate) struct ChunkReader<R> {
    reader: BufReader<R>,
    chunk_type: [u8; 4],
    /// The unread bytes of the current chunk, including its CRC.
    remaining_bytes: u64,
    checksum: crc32fast::Hasher,
}

impl<R: Read + Seek> ChunkReader<R> {
    /// Fails unless the reader is at a PNG's signature.
    pub fn new(mut reader: BufReader<R>) -> io::Result<Self> {
        let mut signature = [0; 8];
        reader.read_exact(&mut signature)?;
        if signature != SIGNATURE {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(Self { reader, chunk_type: [0; 4], remaining_bytes: 0, checksum: Default::default() })
    }

    /// Moves to the next chunk and returns its type, or `None` after `IEND`.
    pub fn next_chunk(&mut self) -> io::Result<Option<[u8; 4]>> {
        if &self.chunk_type == b"IEND" {
            return Ok(None);
        }
        self.reader.seek_relative(self.remaining_bytes as i64)?;
        self.chunk_type = [0; 4];
        self.remaining_bytes = 0;
        let mut length = [0; 4];
        let mut chunk_type = [0; 4];
        self.reader.read_exact(&mut length)?;
        self.reader.read_exact(&mut chunk_type)?;
        self.chunk_type = chunk_type;
        self.remaining_bytes = u64::from(u32::from_be_bytes(length)) + CRC_BYTES;
        self.checksum.reset();
        self.checksum.update(&self.chunk_type);
        Ok(Some(self.chunk_type))
    }

    pub fn chunk_type(&self) -> [u8; 4] {
        self.chunk_type
    }

    pub fn read_data(&mut self) -> io::Result<Vec<u8>> {
        let mut data = Vec::new();
        self.read_to_end(&mut data).map(|_| data)
    }
}

impl<R: Read> Read for ChunkReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count =
            self.remaining_bytes.saturating_sub(CRC_BYTES).min(buffer.len() as u64) as usize;
        self.reader.read_exact(&mut buffer[..count])?;
        self.checksum.update(&buffer[..count]);
        self.remaining_bytes -= count as u64;
        if self.remaining_bytes == CRC_BYTES {
            let mut stored_crc = [0; 4];
            self.reader.read_exact(&mut stored_crc)?;
            self.remaining_bytes = 0;
            if self.checksum.clone().finalize().to_be_bytes() != stored_crc {
                return Err(io::Error::new(io::ErrorKind::InvalidData, "chunk CRC mismatch"));
            }
        }
        Ok(count)
    }
}
