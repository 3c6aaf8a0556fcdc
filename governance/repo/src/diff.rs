//! Real diffs: a tree against another tree or the index, in the order of `git diff-tree -r`.

use std::cmp::Ordering;

use bstr::ByteSlice;
use gix::index::entry::{Flags, Stage};
use gix::index::extension::Tree as CachedTree;
use saf_rules::change::{Change, Entry};
use saf_rules::path::RepoPath;

use crate::error::{Error, Result};
use crate::id::Id;
use crate::objects::{Objects, TreeEntry};

/// The longest path that is followed, which bounds the recursion too.
const MAX_PATH_BYTES: usize = 4096;

/// What a name in a directory stands for.
#[derive(Clone, Copy)]
enum Node<'i> {
    Leaf { mode: u32, id: Id },
    Tree(Id),
    Staged { index: &'i gix::index::State, entries: &'i [gix::index::Entry], cached: Option<&'i CachedTree> },
}

impl Node<'_> {
    /// The id of a directory, if it is known without looking inside.
    fn tree_id(&self) -> Option<Id> {
        match self {
            Self::Tree(id) => Some(*id),
            Self::Staged { entries, cached: Some(cached), .. } => {
                cached.num_entries.filter(|count| *count as usize == entries.len()).map(|_| cached.id)
            }
            _ => None,
        }
    }

    fn entry(&self) -> Option<Entry> {
        match self {
            Self::Leaf { mode, id } => Some(Entry { mode: *mode, id: id.to_string() }),
            _ => None,
        }
    }
}

pub(crate) fn between_trees(objects: &Objects, old: Id, new: Id) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    compare(objects, b"", Some(Node::Tree(old)), Some(Node::Tree(new)), &mut changes)?;
    Ok(changes)
}

pub(crate) fn tree_to_index(objects: &Objects, tree: Id, index: &gix::index::State) -> Result<Vec<Change>> {
    let staged = Node::Staged { index, entries: index.entries(), cached: index.tree() };
    let mut changes = Vec::new();
    compare(objects, b"", Some(Node::Tree(tree)), Some(staged), &mut changes)?;
    Ok(changes)
}

/// Compares two nodes of one kind. The `path` of a directory ends in `/`.
fn compare(
    objects: &Objects,
    path: &[u8],
    old: Option<Node>,
    new: Option<Node>,
    changes: &mut Vec<Change>,
) -> Result<()> {
    let (old_entry, new_entry) = (old.and_then(|node| node.entry()), new.and_then(|node| node.entry()));
    if old_entry.is_some() || new_entry.is_some() {
        if old_entry != new_entry {
            changes.push(Change { path: RepoPath::new(path), old: old_entry, new: new_entry });
        }
        return Ok(());
    }
    if old.and_then(|node| node.tree_id()).is_some_and(|id| new.and_then(|node| node.tree_id()) == Some(id)) {
        return Ok(());
    }
    if path.len() > MAX_PATH_BYTES {
        let cause = format!("a directory's path is longer than {MAX_PATH_BYTES} bytes");
        return Err(Error::Failed { action: "compare trees".to_owned(), cause });
    }
    let [mut old, mut new] = match (old, new) {
        (Some(Node::Tree(old)), Some(Node::Tree(new))) => {
            objects.differing_entries(old, new)?.map(|entries| entries.into_iter().map(tree_child).collect())
        }
        _ => [children(objects, old, path.len())?, children(objects, new, path.len())?],
    }
    .map(|children| children.into_iter().peekable());
    loop {
        let order = match (old.peek(), new.peek()) {
            (None, None) => return Ok(()),
            (Some((a, _)), Some((b, _))) => a.cmp(b),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        let (old, new) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
        if let (Some((_, Node::Leaf { mode, id })), Some((_, Node::Leaf { mode: new_mode, id: new_id }))) = (&old, &new)
            && (mode, id) == (new_mode, new_id)
        {
            continue;
        }
        let name = old.as_ref().or(new.as_ref()).map_or(&[][..], |(name, _)| name);
        compare(objects, &[path, name].concat(), old.map(|(_, node)| node), new.map(|(_, node)| node), changes)?;
    }
}

/// A directory's content. Directories are named with their `/`, which gives Git's order.
fn children<'i>(objects: &Objects, directory: Option<Node<'i>>, depth: usize) -> Result<Vec<(Vec<u8>, Node<'i>)>> {
    Ok(match directory {
        Some(Node::Tree(id)) => objects.tree_entries(id)?.into_iter().map(tree_child).collect(),
        Some(Node::Staged { index, entries, cached }) => staged_children(index, entries, cached, depth),
        _ => Vec::new(),
    })
}

fn tree_child<'i>(entry: TreeEntry) -> (Vec<u8>, Node<'i>) {
    match entry.is_tree() {
        true => ([entry.name.as_slice(), b"/"].concat(), Node::Tree(entry.id)),
        false => (entry.name.into(), Node::Leaf { mode: entry.mode, id: entry.id }),
    }
}

/// Groups index entries, whose paths all share their first `depth` bytes, by their next part.
fn staged_children<'i>(
    index: &'i gix::index::State,
    mut entries: &'i [gix::index::Entry],
    cached: Option<&'i CachedTree>,
    depth: usize,
) -> Vec<(Vec<u8>, Node<'i>)> {
    let below = |entry: &gix::index::Entry| entry.path(index).get(depth..).unwrap_or_default().as_bytes();
    let mut children = Vec::new();
    while let Some(first) = entries.first() {
        let rest = below(first);
        let mut taken = 1;
        match rest.find_byte(b'/') {
            // A sparse index has one entry for a whole directory.
            Some(slash) if slash + 1 == rest.len() => children.push((rest.to_vec(), Node::Tree(first.id))),
            Some(slash) => {
                let name = &rest[..=slash];
                taken = entries.partition_point(|entry| below(entry).starts_with(name)).max(1);
                let cached = cached.and_then(|tree| tree.children.iter().find(|child| child.name[..] == rest[..slash]));
                children.push((name.to_vec(), Node::Staged { index, entries: &entries[..taken], cached }));
            }
            None if first.flags.contains(Flags::INTENT_TO_ADD) => {}
            None if matches!(first.stage(), Stage::Base | Stage::Theirs) => {}
            None => children.push((rest.to_vec(), Node::Leaf { mode: first.mode.bits(), id: first.id })),
        }
        entries = &entries[taken..];
    }
    children
}
