//! Messages on a stream: a length, then that many bytes of postcard.

use std::io::{self, BufWriter, Read, Write};

use postcard::ser_flavors::{Flavor, Size};
use postcard::serialize_with_flavor;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A message up to this length takes one write.
const BUFFERED_BYTES: usize = 64 << 10;

/// Keeps the stream's own error, of which postcard says only that there was one.
struct Sink<'a, W> {
    stream: &'a mut W,
    error: &'a mut Option<io::Error>,
}

impl<W: Write> Flavor for Sink<'_, W> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        *self.error = self.stream.write_all(bytes).err();
        if self.error.is_none() { Ok(()) } else { Err(postcard::Error::SerializeBufferFull) }
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// A message may hold large tensors, so it is not copied, and is gone before the answer comes.
pub(super) fn write(stream: &mut impl Write, message: impl Serialize) -> io::Result<()> {
    let length = serialize_with_flavor(&message, Size::default()).map_err(io::Error::other)?;
    let (mut stream, mut error) = (BufWriter::with_capacity(BUFFERED_BYTES, stream), None);
    stream.write_all(&(length as u64).to_le_bytes())?;
    let written = serialize_with_flavor(&message, Sink { stream: &mut stream, error: &mut error });
    written.map_err(|own| error.unwrap_or_else(|| io::Error::other(own)))?;
    stream.flush()
}

pub(super) fn read<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    // Memory grows with what arrives, not with what the length claims.
    let mut bytes = Vec::with_capacity(length.min(1 << 28) as usize);
    if stream.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}
