//! A demuxer for the NUT stream that ffmpeg writes to a pipe: one track of raw frames, each with its exact timestamp.
//!
//! The field names are those of the NUT specification. Checksums are skipped, since a pipe does not corrupt data.

use std::io::{self, BufRead, Read};

use crate::geometry::Size;

const FILE_ID: &[u8; 25] = b"nut/multimedia container\0";
/// The first byte of every start code. No frame code has this value.
const START_CODE_PREFIX: u8 = b'N';
/// The other seven bytes of a start code.
const MAIN_HEADER: [u8; 7] = [0x4d, 0x7a, 0x56, 0x1f, 0x5f, 0x04, 0xad];
const STREAM_HEADER: [u8; 7] = [0x53, 0x11, 0x40, 0x5b, 0xf2, 0xf9, 0xdb];
const SYNCPOINT: [u8; 7] = [0x4b, 0xe4, 0xad, 0xee, 0xca, 0x45, 0x69];
/// A longer packet has a checksum after its length, and a longer frame has no elided prefix.
const MAX_SMALL_PACKET_BYTES: u64 = 4096;

/// Each flag adds a field to a frame's header.
const FLAG_CODED_PTS: u64 = 1 << 3;
const FLAG_STREAM_ID: u64 = 1 << 4;
const FLAG_SIZE_MSB: u64 = 1 << 5;
const FLAG_CHECKSUM: u64 = 1 << 6;
const FLAG_RESERVED: u64 = 1 << 7;
const FLAG_HEADER_INDEX: u64 = 1 << 10;
const FLAG_MATCH_TIME: u64 = 1 << 11;
const FLAG_CODED: u64 = 1 << 12;

/// The defaults that the first byte of a frame's header selects.
#[derive(Clone, Copy, Default)]
struct FrameCode {
    flags: u64,
    pts_delta: i64,
    size_multiplier: u64,
    size_lsb: u64,
    reserved_count: u64,
    header_index: u64,
}

pub(super) struct FrameHeader {
    pub seconds: f64,
    pub size: Size,
    pub byte_count: usize,
    header_index: usize,
}

pub(super) struct NutReader<R> {
    input: R,
    frame_codes: Vec<FrameCode>,
    /// The prefixes that are elided from small frames. The first is empty.
    elided_prefixes: Vec<Vec<u8>>,
    seconds_per_tick: f64,
    msb_pts_shift: u32,
    size: Size,
    last_pts: i64,
}

fn build_syntax_error(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("ffmpeg's NUT output has {problem}"))
}

fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

/// Reads big-endian groups of 7 bits. The high bit is set in every byte but the last.
fn read_unsigned(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    loop {
        let [byte] = read_array(input)?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Ok(value);
        }
    }
}

/// Maps 0, 1, 2, 3, 4 to 0, 1, -1, 2, -2.
fn decode_signed(value: u64) -> i64 {
    let magnitude = value.div_ceil(2) as i64;
    if value % 2 == 1 { magnitude } else { -magnitude }
}

fn read_bytes(input: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(count).read_to_end(&mut bytes).map(|_| bytes)
}

fn read_counted_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let count = read_unsigned(input)?;
    read_bytes(input, count)
}

impl<R: BufRead> NutReader<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            frame_codes: Vec::new(),
            elided_prefixes: vec![Vec::new()],
            seconds_per_tick: 0.0,
            msb_pts_shift: 0,
            size: Size::new(0, 0),
            last_pts: 0,
        }
    }

    /// Returns `None` at the end of the stream. [`Self::read_frame_data`] must be called before the next header.
    pub fn read_frame_header(&mut self) -> io::Result<Option<FrameHeader>> {
        while !self.input.fill_buf()?.is_empty() {
            if self.frame_codes.is_empty() && self.input.fill_buf()?[0] == FILE_ID[0] {
                read_bytes(&mut self.input, FILE_ID.len() as u64)?;
                continue;
            }
            match read_array(&mut self.input)? {
                [START_CODE_PREFIX] => self.read_packet()?,
                [code] => return self.read_frame_fields(code).map(Some),
            }
        }
        Ok(None)
    }

    /// `data` must have the `byte_count` of `header`.
    pub fn read_frame_data(&mut self, header: &FrameHeader, data: &mut [u8]) -> io::Result<()> {
        let prefix = self.elided_prefixes.get(header.header_index);
        let prefix = prefix.ok_or_else(|| build_syntax_error("an unknown header index"))?;
        prefix.chain(&mut self.input).read_exact(data)
    }

    fn read_packet(&mut self) -> io::Result<()> {
        let start_code = read_array(&mut self.input)?;
        let byte_count = read_unsigned(&mut self.input)?;
        if byte_count > MAX_SMALL_PACKET_BYTES {
            read_array::<4>(&mut self.input)?;
        }
        let payload = &mut &read_bytes(&mut self.input, byte_count)?[..];
        match start_code {
            MAIN_HEADER => self.parse_main_header(payload)?,
            STREAM_HEADER => self.parse_stream_header(payload)?,
            SYNCPOINT => self.last_pts = read_unsigned(payload)? as i64,
            _ => {}
        }
        Ok(())
    }

    fn parse_main_header(&mut self, payload: &mut &[u8]) -> io::Result<()> {
        let [version, stream_count, _max_distance, time_base_count, numerator, denominator] =
            read_fields(payload)?;
        if [version, stream_count, time_base_count] != [3, 1, 1] {
            return Err(build_syntax_error("a version other than 3, or several streams"));
        }
        self.seconds_per_tick = numerator as f64 / denominator as f64;
        self.frame_codes.clear();
        // The table is run-length coded. Some fields that a run omits keep their value from the previous run.
        let mut code = FrameCode { size_multiplier: 1, ..FrameCode::default() };
        while self.frame_codes.len() < 256 {
            let [flags, field_count] = read_fields(payload)?;
            let fields: Vec<_> =
                (0..field_count).map(|_| read_unsigned(payload)).collect::<io::Result<_>>()?;
            let get_field = |index: usize| fields.get(index).copied();
            code = FrameCode {
                flags,
                pts_delta: get_field(0).map_or(code.pts_delta, decode_signed),
                size_multiplier: get_field(1).unwrap_or(code.size_multiplier),
                size_lsb: get_field(3).unwrap_or(0),
                reserved_count: get_field(4).unwrap_or(0),
                header_index: get_field(7).unwrap_or(code.header_index),
            };
            let count = get_field(5).unwrap_or(code.size_multiplier.saturating_sub(code.size_lsb));
            for offset in 0..count.min(256) {
                if self.frame_codes.len() == usize::from(START_CODE_PREFIX) {
                    self.frame_codes.push(FrameCode::default());
                }
                self.frame_codes.push(FrameCode { size_lsb: code.size_lsb + offset, ..code });
            }
        }
        self.elided_prefixes.truncate(1);
        for _ in 0..read_unsigned(payload)? {
            self.elided_prefixes.push(read_counted_bytes(payload)?);
        }
        Ok(())
    }

    fn parse_stream_header(&mut self, payload: &mut &[u8]) -> io::Result<()> {
        let [_stream_id, _stream_class] = read_fields(payload)?;
        let _fourcc = read_counted_bytes(payload)?;
        let [_time_base_id, msb_pts_shift, _max_pts_distance, _decode_delay, _flags] =
            read_fields(payload)?;
        let _codec_data = read_counted_bytes(payload)?;
        let [width, height] = read_fields(payload)?;
        self.msb_pts_shift = msb_pts_shift.min(16) as u32;
        self.size = Size::new(width as usize, height as usize);
        Ok(())
    }

    fn read_frame_fields(&mut self, code: u8) -> io::Result<FrameHeader> {
        let code = self.frame_codes.get(usize::from(code));
        let code = *code.ok_or_else(|| build_syntax_error("a frame before its main header"))?;
        let input = &mut self.input;
        let coded_flags = if code.flags & FLAG_CODED != 0 { read_unsigned(input)? } else { 0 };
        let flags = code.flags ^ coded_flags;
        let mut read_field = |flag| (flags & flag != 0).then(|| read_unsigned(input)).transpose();
        read_field(FLAG_STREAM_ID)?;
        let coded_pts = read_field(FLAG_CODED_PTS)?;
        let byte_count =
            code.size_lsb + code.size_multiplier * read_field(FLAG_SIZE_MSB)?.unwrap_or(0);
        read_field(FLAG_MATCH_TIME)?;
        let header_index = read_field(FLAG_HEADER_INDEX)?.unwrap_or(code.header_index);
        for _ in 0..read_field(FLAG_RESERVED)?.unwrap_or(code.reserved_count) {
            read_unsigned(input)?;
        }
        if flags & FLAG_CHECKSUM != 0 {
            read_array::<4>(input)?;
        }

        let modulus = 1 << self.msb_pts_shift;
        self.last_pts = match coded_pts.map(|pts| pts as i64) {
            None => self.last_pts + code.pts_delta,
            Some(pts) if pts >= modulus => pts - modulus,
            // These are the low bits of the timestamp that is nearest to the previous one.
            Some(low_bits) => {
                let lowest_pts = self.last_pts - (modulus - 1) / 2;
                lowest_pts + (low_bits - lowest_pts).rem_euclid(modulus)
            }
        };
        Ok(FrameHeader {
            seconds: self.last_pts as f64 * self.seconds_per_tick,
            size: self.size,
            byte_count: byte_count as usize,
            header_index: if byte_count > MAX_SMALL_PACKET_BYTES {
                0
            } else {
                header_index as usize
            },
        })
    }
}

fn read_fields<const N: usize>(input: &mut impl Read) -> io::Result<[u64; N]> {
    let mut fields = [0; N];
    for field in &mut fields {
        *field = read_unsigned(input)?;
    }
    Ok(fields)
}
