//! Fallible allocation, for buffers whose size depends on the input: running out of memory is an error, not an abort.

use std::io::{self, Write};

use crate::error::{Error, Result};

pub(crate) fn allocate_zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(length).map_err(|()| Error::out_of_memory())
}

pub(crate) fn allocate_capacity<T>(length: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(length).map_err(|_| Error::out_of_memory())?;
    Ok(buffer)
}

/// Ensures that `buffer` has capacity for `additional` more values.
pub(crate) fn try_reserve<T>(buffer: &mut Vec<T>, additional: usize) -> Result<()> {
    buffer.try_reserve(additional).map_err(|_| Error::out_of_memory())
}

pub(crate) fn try_extend<T: Copy>(buffer: &mut Vec<T>, values: &[T]) -> Result<()> {
    try_reserve(buffer, values.len())?;
    buffer.extend_from_slice(values);
    Ok(())
}

pub(crate) fn try_copy<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    try_extend(&mut copy, values).map(|()| copy)
}

pub(crate) fn try_collect<T>(values: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut buffer = allocate_capacity(values.len())?;
    buffer.extend(values);
    Ok(buffer)
}

/// A substitute for `array::try_map`, which is unstable.
pub(crate) trait TryMapArray<T, const N: usize> {
    /// Maps the elements in order, and stops at the first error.
    fn try_map_array<U>(self, operation: impl FnMut(T) -> Result<U>) -> Result<[U; N]>;
}

impl<T, const N: usize> TryMapArray<T, N> for [T; N] {
    fn try_map_array<U>(self, mut operation: impl FnMut(T) -> Result<U>) -> Result<[U; N]> {
        let mut outputs = [const { None }; N];
        for (output, element) in outputs.iter_mut().zip(self) {
            *output = Some(operation(element)?);
        }
        Ok(outputs.map(|output| output.expect("the loop sets every output")))
    }
}

/// Sets the length of a reused `buffer` without copying it. The contents are then stale or zero.
pub(crate) fn resize_buffer(buffer: &mut Vec<u8>, length: usize) -> Result<()> {
    if buffer.capacity() < length {
        *buffer = allocate_zeroed(length)?;
    }
    buffer.resize(length, 0);
    Ok(())
}

/// Returns the bytes that `produce` writes.
pub(crate) fn write_to_vec(
    produce: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut writer = FallibleVecWriter { bytes: Vec::new(), is_out_of_memory: false };
    let result = produce(&mut writer);
    // The PNG encoder writes its last chunk on drop, and discards the error if that fails.
    if writer.is_out_of_memory {
        Err(Error::out_of_memory())
    } else {
        result.map(|()| writer.bytes)
    }
}

struct FallibleVecWriter {
    bytes: Vec<u8>,
    is_out_of_memory: bool,
}

impl Write for FallibleVecWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.is_out_of_memory |= try_extend(&mut self.bytes, bytes).is_err();
        if self.is_out_of_memory { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
