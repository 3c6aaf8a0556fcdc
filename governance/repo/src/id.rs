//! Object ids as text.

pub use gix::ObjectId as Id;

/// Reads a full object id. Git's id of zeros, which means "none", gives `None` too.
pub fn parse_id(hex: impl AsRef<[u8]>) -> Option<Id> {
    Id::from_hex(hex.as_ref()).ok().filter(|id| !id.is_null())
}

/// An id short enough to read and long enough to paste.
pub fn short(id: Id) -> String {
    id.to_hex_with_len(12).to_string()
}
