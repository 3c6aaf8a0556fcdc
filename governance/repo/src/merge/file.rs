//! One version of a file, and the parts of its path.

use std::rc::Rc;

use bstr::{BStr, BString, ByteSlice};
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::error::{Context, Result};
use crate::id::Id;
use crate::objects::Objects;

pub(super) const PLAIN: u32 = EntryKind::Blob as u32;
pub(super) const EXECUTABLE: u32 = EntryKind::BlobExecutable as u32;
pub(super) const SYMLINK: u32 = EntryKind::Link as u32;
pub(super) const SUBMODULE: u32 = EntryKind::Commit as u32;
/// How much of a file Git searches for a zero byte.
const BINARY_PROBE_BYTES: usize = 8000;

/// A file, a symlink or a submodule, as Git would store it.
#[derive(Clone)]
pub(super) struct File {
    pub mode: u32,
    pub id: Id,
    /// `None` if it is in the repository.
    content: Option<Content>,
}

#[derive(Clone)]
pub(super) enum Content {
    Bytes(Rc<[u8]>),
    TooLarge,
    /// A partial clone has left it on the remote.
    Absent,
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        (self.mode, self.id) == (other.mode, other.id)
    }
}

impl File {
    pub fn stored(mode: u32, id: Id) -> Self {
        Self { mode, id, content: None }
    }

    pub fn in_tree(objects: &Objects, tree: Id, path: &BStr) -> Result<Option<Self>> {
        Ok(objects.entry_at(tree, path)?.filter(|entry| !entry.is_tree()).map(|it| Self::stored(it.mode, it.id)))
    }

    pub fn of_bytes(hash: gix::hash::Kind, mode: u32, bytes: &[u8]) -> Result<Self> {
        let id = gix::objs::compute_hash(hash, Kind::Blob, bytes).with_context(|| "hash a file".to_owned())?;
        Ok(Self { mode, id, content: Some(Content::Bytes(bytes.into())) })
    }

    /// A file that is too large to read, and so differs from any with another `name`.
    pub fn too_large(hash: gix::hash::Kind, mode: u32, name: &[u8]) -> Result<Self> {
        Ok(Self { content: Some(Content::TooLarge), ..Self::of_bytes(hash, mode, name)? })
    }

    pub fn is_regular(&self) -> bool {
        matches!(self.mode, PLAIN | EXECUTABLE)
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.mode == other.mode || self.is_regular() && other.is_regular()
    }

    pub fn content(&self, objects: &Objects) -> Result<Content> {
        Ok(match &self.content {
            Some(content) => content.clone(),
            None if objects.is_promised(self.id) => Content::Absent,
            None if objects.is_large_blob(self.id)? => Content::TooLarge,
            None => Content::Bytes(objects.blob(self.id)?.into()),
        })
    }
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(BINARY_PROBE_BYTES)].find_byte(0).is_some()
}

impl Content {
    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) if !is_binary(bytes) => Some(bytes),
            _ => None,
        }
    }
}

/// The directories that hold `path`, the deepest first, without the top.
pub(super) fn directories_of(path: &BStr) -> impl DoubleEndedIterator<Item = &BStr> {
    path.iter().enumerate().rev().filter(|(_, byte)| **byte == b'/').map(|(end, _)| &path[..end])
}

/// The directory, which is empty at the top, and the name.
pub(super) fn split(path: &BStr) -> (&BStr, &BStr) {
    let (directory, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
    (directory.as_bstr(), name.as_bstr())
}

pub(super) fn join(directory: &BStr, name: &[u8]) -> BString {
    if directory.is_empty() { name.into() } else { [directory.as_bytes(), b"/", name].concat().into() }
}

/// The rest of `path`, if it is somewhere in `directory`.
pub(super) fn below<'p>(path: &'p BStr, directory: &BStr) -> Option<&'p BStr> {
    Some(path.strip_prefix(directory.as_bytes())?.strip_prefix(b"/")?.as_bstr())
}
