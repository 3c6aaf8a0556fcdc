//! Looks up paths in the tree that `HEAD` has, or had.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use saf_engine::Result;
use saf_repo::{Id, Repo, parse_id};

use crate::stat::Kind;
use crate::tree::{join, split};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HeadEntry {
    /// Git's mode.
    pub mode: u32,
    pub id: Id,
}

impl HeadEntry {
    const TREE: u32 = 0o040_000;

    /// What Git checks out for it. For a submodule, that is a directory.
    pub fn kind(self) -> Kind {
        match self.mode & 0o170_000 {
            0o100_000 => Kind::File,
            0o120_000 => Kind::Link,
            _ => Kind::Directory,
        }
    }

    pub fn is_executable(self) -> bool {
        self.mode & 0o100 != 0
    }
}

type Listing = HashMap<String, HeadEntry>;

/// Outside Git it is empty.
pub(crate) struct Head<'r> {
    tree: Option<(&'r Repo, Id)>,
    listings: RefCell<HashMap<String, Rc<Listing>>>,
}

impl<'r> Head<'r> {
    pub fn current(repo: Option<&'r Repo>) -> Result<Self> {
        let tree = repo.map(|repo| repo.objects().tree_of(repo.refs().head()?)).transpose()?;
        Ok(Self { tree: repo.zip(tree), listings: RefCell::default() })
    }

    pub fn at(repo: Option<&'r Repo>, tree: Option<&str>) -> Self {
        Self { tree: repo.zip(tree.and_then(parse_id)), listings: RefCell::default() }
    }

    pub fn tree(&self) -> Option<Id> {
        self.tree.map(|(_, id)| id)
    }

    pub fn id(&self) -> Option<String> {
        self.tree().map(|id| id.to_string())
    }

    pub fn entry(&self, path: &str) -> Result<Option<HeadEntry>> {
        let (parent, name) = split(path);
        Ok(self.listing(parent)?.get(name).copied())
    }

    /// The paths directly in `directory`.
    pub fn children(&self, directory: &str) -> Result<Vec<String>> {
        Ok(self.listing(directory)?.keys().map(|name| join(directory, name.clone())).collect())
    }

    fn listing(&self, directory: &str) -> Result<Rc<Listing>> {
        let Some((repo, top)) = self.tree else { return Ok(Rc::default()) };
        if let Some(known) = self.listings.borrow().get(directory) {
            return Ok(known.clone());
        }
        let tree = match directory {
            "" => Some(top),
            _ => self.entry(directory)?.filter(|entry| entry.mode == HeadEntry::TREE).map(|entry| entry.id),
        };
        let mut listing = Listing::new();
        for entry in tree.map(|tree| repo.objects().tree_entries(tree)).transpose()?.unwrap_or_default() {
            if let Ok(name) = String::from_utf8(entry.name.into()) {
                listing.insert(name, HeadEntry { mode: entry.mode, id: entry.id });
            }
        }
        let listing = Rc::new(listing);
        self.listings.borrow_mut().insert(directory.to_owned(), listing.clone());
        Ok(listing)
    }
}
