//! Object ids as text.

pub use gix::ObjectId as Id;

/// Reads a full object id. Git's id of zeros, which means "none", gives `None` too.
pub fn parse_id(hex: impl AsRef<[u8]>) -> Option<Id> {
    Id::from_hex(hex.as_ref()).ok().filter(|id| !id.is_null())
}

/// Whether `content`, which is `size` bytes long, is the blob `id`. It is not if it cannot be read.
pub fn is_blob(id: Id, mut content: impl std::io::Read, size: u64) -> bool {
    let (mut progress, interrupt) = (gix::progress::Discard, Default::default());
    gix::objs::compute_stream_hash(id.kind(), gix::objs::Kind::Blob, &mut content, size, &mut progress, &interrupt)
        .is_ok_and(|found| found == id)
}

/// An id short enough to read and long enough to paste.
pub fn short(id: Id) -> String {
    id.to_hex_with_len(12).to_string()
}
