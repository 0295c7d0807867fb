//! Inflates the image data of a still PNG before the `png` crate reads it.
//!
//! Inflating takes most of the decoding time, and the `png` crate cannot use another inflater. sirocco is twice as
//! fast (7.8 ms against 15.7 ms on a 1080p frame), so it runs first. Its output is passed on as stored deflate
//! blocks, which cost the `png` crate only a copy.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use sirocco::{Format, inflate};

use super::chunks::{ChunkReader, SIGNATURE};
use crate::decode::Input;
use crate::decode::input::{READ_BUFFER_BYTES, ReadSeek};
use crate::error::{Error, ErrorKind, Result, call_decoder, catch_panic};
use crate::runtime::pipeline::prefetch;

/// A smaller file is inflated on the calling thread.
const MIN_PREFETCH_FILE_BYTES: u64 = 1 << 17;
const PREFETCHED_CHUNKS: usize = 8;

/// Runs `callback` from inside a decoder library, and passes its error through that library as an `io::Error`. A panic
/// becomes an `Internal` error here, because `call_decoder` would attribute it to the file.
fn run_callback<T>(callback: impl FnOnce() -> Result<T>) -> io::Result<T> {
    catch_panic(ErrorKind::Internal, callback).map_err(io::Error::other)
}

/// Reads the concatenated data of the IDAT chunks.
struct IdatReader(ChunkReader<Box<dyn ReadSeek>>);

impl Read for IdatReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && &self.0.chunk_type() == b"IDAT" {
            match run_callback(|| Ok(self.0.read(&mut buffer[filled..])))?? {
                // The inflater reports truncated image data, and nothing after that data is needed.
                0 if self.0.next_chunk().is_err() => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}

/// Replaces the contents of a buffer with the next chunks. Leaves it empty at the end of the file.
type Refill = Box<dyn FnMut(&mut Vec<u8>) -> Result<()> + Send>;

/// A rewritten PNG stream. The original CRCs are verified here, and the emitted CRCs are zero.
pub(super) struct InflatedPng {
    /// The bytes that are being read: first everything before the image data, then one chunk at a time.
    pending: Cursor<Vec<u8>>,
    refill: Refill,
}

fn encode_chunk(chunk_type: [u8; 4], data: &[u8]) -> Vec<u8> {
    [&(data.len() as u32).to_be_bytes(), &chunk_type, data, &[0; 4]].concat()
}

impl InflatedPng {
    pub fn new(input: &Input, thread_count: usize) -> io::Result<Self> {
        let mut chunks = ChunkReader::new(input.create_reader())?;
        let mut prefix = SIGNATURE.to_vec();
        while let Some(chunk_type) = chunks.next_chunk()?.filter(|chunk_type| chunk_type != b"IDAT")
        {
            match chunks.read_data() {
                Ok(data) => prefix.extend(encode_chunk(chunk_type, &data)),
                // A lowercase first letter marks an ancillary chunk, which viewers skip if it is corrupt.
                Err(_) if chunk_type[0].is_ascii_lowercase() => {}
                Err(error) => return Err(error),
            }
        }
        // The `png` crate validates the zlib header. As in browsers, the Adler-32 checksum is ignored, because the
        // chunks have CRCs.
        let mut idat_reader = BufReader::with_capacity(READ_BUFFER_BYTES, IdatReader(chunks));
        let mut zlib_header = [0; 2];
        idat_reader.read_exact(&mut zlib_header)?;
        prefix.extend(encode_chunk(*b"IDAT", &zlib_header));
        let mut inflater = Some(inflate::Reader::new(Format::Deflate, idat_reader));
        let mut refill: Refill = Box::new(move |buffer| inflate_next_chunk(&mut inflater, buffer));
        if thread_count > 1 && input.get_byte_count()? > MIN_PREFETCH_FILE_BYTES {
            // Inflate on a second thread, concurrently with unfiltering.
            let (run_inflater, receive_chunk) = prefetch(PREFETCHED_CHUNKS, refill);
            std::thread::Builder::new().spawn(run_inflater)?;
            refill = Box::new(receive_chunk);
        }
        Ok(Self { pending: Cursor::new(prefix), refill })
    }
}

/// Writes the next IDAT chunk to `buffer`, as one stored block. Sets `inflater` to `None` at the end of the image
/// data.
fn inflate_next_chunk(
    inflater: &mut Option<inflate::Reader<BufReader<IdatReader>>>,
    buffer: &mut Vec<u8>,
) -> Result<()> {
    /// A chunk's length and type, and a stored block's header.
    const HEADER_BYTES: usize = 8 + 5;
    let Some(reader) = inflater else {
        buffer.clear();
        return Ok(());
    };
    buffer.resize(HEADER_BYTES + usize::from(u16::MAX), 0);
    let count = call_decoder(|| reader.read(&mut buffer[HEADER_BYTES..]), Error::from)?;
    if count == 0 {
        io::copy(reader.get_mut(), &mut io::sink())?;
        // An empty final block, and a zero Adler-32 checksum.
        *buffer = [
            encode_chunk(*b"IDAT", &[1, 0, 0, 0xff, 0xff, 0, 0, 0, 0]),
            encode_chunk(*b"IEND", &[]),
        ]
        .concat();
        *inflater = None;
    } else {
        let [low, high] = (count as u16).to_le_bytes();
        buffer[..4].copy_from_slice(&(count as u32 + 5).to_be_bytes());
        buffer[4..HEADER_BYTES]
            .copy_from_slice(&[b'I', b'D', b'A', b'T', 0, low, high, !low, !high]);
        buffer.resize(HEADER_BYTES + count + 4, 0);
    }
    Ok(())
}

impl BufRead for InflatedPng {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.pending.fill_buf()?.is_empty() {
            self.pending.set_position(0);
            run_callback(|| (self.refill)(self.pending.get_mut()))?;
        }
        self.pending.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.pending.consume(count);
    }
}

impl Read for InflatedPng {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&count| self.consume(count))
    }
}

/// The `png` crate requires `Seek`, but never calls it.
impl Seek for InflatedPng {
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
