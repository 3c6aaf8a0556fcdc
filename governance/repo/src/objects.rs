//! Commits, trees and blobs.

use std::rc::Rc;

use bstr::{BString, ByteSlice};
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{CommitRef, Exists, Find, FindHeader, Header, Kind, TagRef, TreeRefIter};

use crate::{Doing, Error, Id, Repo, Result};

/// Blobs above this size are read in pieces.
const LARGE_BLOB: u64 = 8 << 20;
const OWN_EMAIL: &str = "saf@localhost";

#[derive(Debug)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// Empty at the boundary of a shallow clone too.
    pub parents: Vec<Id>,
    pub author_email: BString,
    pub author_time: i64,
    pub committer_email: BString,
    pub commit_time: i64,
    pub message: BString,
}

impl Commit {
    /// Whether it says that `write_commit` made it.
    pub fn is_by_saf(&self) -> bool {
        self.committer_email == OWN_EMAIL
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: BString,
    pub mode: u32,
    pub id: Id,
}

impl TreeEntry {
    pub(crate) const DIRECTORY: u32 = 0o040_000;

    fn of(entry: &EntryRef) -> Self {
        // Going through the kind turns an old mode such as 100664 into the one that Git reports.
        Self { name: entry.filename.into(), mode: entry.mode.kind() as u32, id: entry.oid.into() }
    }

    pub fn is_tree(&self) -> bool {
        self.mode == Self::DIRECTORY
    }

    pub fn is_blob(&self) -> bool {
        !self.is_tree() && self.mode != saf_rules::change::Entry::SUBMODULE
    }
}

fn parse_tree(id: Id, data: &[u8]) -> Result<Vec<EntryRef<'_>>> {
    TreeRefIter::from_bytes(data, id.kind()).collect::<std::result::Result<_, _>>().doing(|| format!("read tree {id}"))
}

impl Repo {
    pub fn empty_tree(&self) -> Id {
        Id::empty_tree(self.gix.object_hash())
    }

    pub fn has_object(&self, id: Id) -> bool {
        self.small_objects.borrow_mut().get(id).is_some()
            || self.gix.has_object(id)
            || self.quarantine_with(id).is_some()
    }

    /// The pushed objects, if `id` is among them.
    fn quarantine_with(&self, id: Id) -> Option<&gix::odb::Handle> {
        self.quarantine.as_ref().filter(|pushed| pushed.exists(&id))
    }

    fn header(&self, id: Id) -> Result<Option<Header>> {
        if let Some((kind, data)) = self.small_objects.borrow_mut().get(id) {
            return Ok(Some(Header { kind: *kind, size: data.len() as u64 }));
        }
        let action = || format!("read object {id}");
        match self.quarantine_with(id) {
            Some(pushed) => pushed.try_header(&id).doing(action),
            None => self.gix.objects.try_header(&id).doing(action),
        }
    }

    /// Reads an object. In a partial clone, Git fetches one that is absent.
    fn read(&self, id: Id, kind: Kind) -> Result<Vec<u8>> {
        let action = || format!("read {kind} {id}");
        let found = match self.quarantine_with(id) {
            _ if let Some(small) = self.small_objects.borrow_mut().get(id) => Some(small.clone()),
            Some(pushed) => {
                pushed.try_find(&id, &mut Vec::new()).doing(action)?.map(|object| (object.kind, object.data.to_vec()))
            }
            None => self.gix.try_find_object(id).doing(action)?.map(|object| (object.kind, object.detach().data)),
        };
        match found {
            Some((actual, data)) if actual == kind => Ok(data),
            Some((actual, _)) => Err(Error::Failed { action: action(), cause: format!("it is a {actual}") }),
            None if self.is_partial() => self.git(["cat-file", &kind.to_string(), &id.to_string()]).run(),
            None => Err(Error::Failed { action: action(), cause: "the repository does not have it".to_owned() }),
        }
    }

    pub fn commit(&self, id: Id) -> Result<Rc<Commit>> {
        if let Some(known) = self.commits.borrow().get(&id) {
            return Ok(known.clone());
        }
        self.parse_commit(id, &self.read(id, Kind::Commit)?)
    }

    pub(crate) fn parse_commit(&self, id: Id, data: &[u8]) -> Result<Rc<Commit>> {
        let parsed = CommitRef::from_bytes(data, id.kind()).doing(|| format!("read commit {id}"))?;
        // Old histories have malformed signatures, which Git reads too.
        let [author, committer] = [parsed.author(), parsed.committer()].map(|signature| {
            signature.map_or_else(|_| Default::default(), |who| (who.email.trim().into(), who.seconds()))
        });
        let commit = Rc::new(Commit {
            id,
            tree: parsed.tree(),
            parents: parsed.parents().filter(|_| !self.shallow.contains(&id)).collect(),
            author_email: author.0,
            author_time: author.1,
            committer_email: committer.0,
            commit_time: committer.1,
            message: parsed.message.into(),
        });
        self.commits.borrow_mut().insert(id, commit.clone());
        Ok(commit)
    }

    /// The commit that `id` is or tags; `None` if it is absent or something else.
    pub fn peel(&self, id: Id) -> Result<Option<Id>> {
        if self.commits.borrow().contains_key(&id) {
            return Ok(Some(id));
        }
        match self.header(id)?.map(|header| header.kind) {
            Some(Kind::Commit) => Ok(Some(id)),
            Some(Kind::Tag) => {
                let tag = self.read(id, Kind::Tag)?;
                self.peel(TagRef::from_bytes(&tag, id.kind()).doing(|| format!("read tag {id}"))?.target())
            }
            _ => Ok(None),
        }
    }

    /// The tree of a commit, or the empty tree for none.
    pub fn tree_of(&self, commit: Option<Id>) -> Result<Id> {
        commit.map_or(Ok(self.empty_tree()), |id| Ok(self.commit(id)?.tree))
    }

    pub fn tree_entries(&self, tree: Id) -> Result<Vec<TreeEntry>> {
        Ok(parse_tree(tree, &self.read(tree, Kind::Tree)?)?.iter().map(TreeEntry::of).collect())
    }

    /// The entries of two trees, less those that both start or end with.
    pub(crate) fn differing_entries(&self, old: Id, new: Id) -> Result<[Vec<TreeEntry>; 2]> {
        let (old_data, new_data) = (self.read(old, Kind::Tree)?, self.read(new, Kind::Tree)?);
        let (old, new) = (parse_tree(old, &old_data)?, parse_tree(new, &new_data)?);
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
        Ok([old, new].map(|entries| entries[start..entries.len() - end].iter().map(TreeEntry::of).collect()))
    }

    pub fn entry_at(&self, tree: Id, path: &str) -> Result<Option<TreeEntry>> {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let data = self.read(tree, Kind::Tree)?;
        match (parse_tree(tree, &data)?.iter().find(|entry| entry.filename == name).map(TreeEntry::of), rest) {
            (entry, None) => Ok(entry),
            (Some(entry), Some(rest)) if entry.is_tree() => self.entry_at(entry.id, rest),
            _ => Ok(None),
        }
    }

    pub fn blob(&self, id: Id) -> Result<Vec<u8>> {
        self.read(id, Kind::Blob)
    }

    /// The content of the file at `path` in `tree`.
    pub fn file_at(&self, tree: Id, path: &str) -> Result<Option<Vec<u8>>> {
        self.entry_at(tree, path)?.filter(TreeEntry::is_blob).map(|entry| self.blob(entry.id)).transpose()
    }

    pub fn is_large_blob(&self, id: Id) -> Result<bool> {
        if let Some(known) = self.largeness.borrow().get(&id) {
            return Ok(*known);
        }
        let is_large = self.header(id)?.map(|header| header.size > LARGE_BLOB);
        self.largeness.borrow_mut().extend(is_large.map(|is_large| (id, is_large)));
        Ok(is_large == Some(true))
    }

    /// Writes `tree` with files replaced, or with `None` a file or directory removed.
    pub fn edit_tree(&self, tree: Id, edits: &[(String, Option<Vec<u8>>)]) -> Result<Id> {
        let action = || "write a tree".to_owned();
        let mut editor = self.gix.edit_tree(tree).doing(action)?;
        for (path, content) in edits {
            match content {
                Some(content) => editor.upsert(path, EntryKind::Blob, self.gix.write_blob(content).doing(action)?),
                None => editor.remove(path),
            }
            .doing(action)?;
        }
        Ok(editor.write().doing(action)?.detach())
    }

    /// Writes a commit by saf itself, on no ref.
    pub fn write_commit(&self, tree: Id, parents: &[Id], message: &str, time: i64) -> Result<Id> {
        let saf =
            gix::actor::Signature { name: "saf".into(), email: OWN_EMAIL.into(), time: gix::date::Time::new(time, 0) };
        let commit = gix::objs::Commit {
            tree,
            parents: parents.into(),
            author: saf.clone(),
            committer: saf,
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        };
        Ok(self.gix.write_object(commit).doing(|| "write a commit".to_owned())?.detach())
    }
}
