//! The channels that a file has besides its main image: depth, masks, ids and other layers. Only comparisons read
//! them.

use crate::error::Result;
use crate::geometry::Size;
use crate::raster::SampleType;

/// The meaning of a channel's samples, which selects the distance metric.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ChannelKind {
    /// Linear light, or any other unbounded quantity.
    Linear,
    /// A fraction from 0 to 1, such as a mask.
    Normalized,
    /// An identifier, which is either equal or different.
    Id,
}

/// One fully decoded channel.
pub(crate) struct ExtraChannel {
    pub name: String,
    pub kind: ChannelKind,
    pub size: Size,
    pub sample_type: SampleType,
    pub samples: Vec<u8>,
}

/// A file's extra channels, in an order that is independent of the storage order. They are decoded lazily.
pub(crate) type ExtraChannels = Box<dyn Iterator<Item = Result<ExtraChannel>> + Send>;

/// Returns an iterator that lazily calls `decode` on each of `groups`, and yields the resulting channels.
pub(super) fn decode_in_groups<G>(
    groups: impl IntoIterator<Item = G, IntoIter: Send + 'static>,
    mut decode: impl FnMut(G) -> Result<Vec<ExtraChannel>> + Send + 'static,
) -> ExtraChannels {
    Box::new(groups.into_iter().flat_map(move |group| match decode(group) {
        Ok(channels) => channels.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    }))
}
