//! The files of one side of a merge: those of a commit, with any changes to them in its work tree.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use bstr::{BStr, BString, ByteSlice};

use super::attributes::Attributes;
use super::disk::Disk;
use super::file::{File, SUBMODULE, directories_of, join};
use crate::error::Result;
use crate::id::Id;
use crate::objects::{Objects, TreeEntry};

pub(super) struct Snapshot<'r> {
    gix: &'r gix::Repository,
    objects: &'r Objects,
    commit: Id,
    tree: Id,
    disk: Option<Disk<'r>>,
    files: RefCell<HashMap<BString, Option<File>>>,
    scan: OnceCell<Scan>,
}

/// How the names in a work tree differ from those in its commit.
#[derive(Default)]
struct Scan {
    missing: Vec<BString>,
    /// Files and whole directories, ignored or not, with whether each is a directory.
    extra: Vec<(BString, bool)>,
}

enum Location {
    Nowhere,
    Committed(File),
    OnDisk(Box<Metadata>, Option<File>),
}

impl<'r> Snapshot<'r> {
    pub fn new(gix: &'r gix::Repository, objects: &'r Objects, commit: Id, top: Option<&Path>) -> Result<Self> {
        let (tree, disk) = (objects.tree_of(Some(commit))?, top.and_then(|top| Disk::open(gix, objects, top)));
        Ok(Self { gix, objects, commit, tree, disk, files: RefCell::default(), scan: OnceCell::new() })
    }

    pub fn tree(&self) -> Id {
        self.tree
    }

    /// The commits whose changes it has.
    pub fn parents(&self) -> Vec<Id> {
        [self.commit].into_iter().chain(self.disk.iter().flat_map(Disk::merge_heads)).collect()
    }

    /// Where `path` is in the file system, if this is a work tree.
    pub fn on_disk(&self, path: &BStr) -> Option<PathBuf> {
        self.disk.as_ref().map(|disk| disk.path(path))
    }

    pub fn file(&self, path: &BStr) -> Result<Option<File>> {
        if let Some(known) = self.files.borrow().get(path) {
            return Ok(known.clone());
        }
        let file = match (self.locate(path)?, &self.disk) {
            (Location::Committed(file), _) => Some(file),
            (Location::OnDisk(metadata, committed), Some(disk)) => {
                disk.read(path, &metadata, committed.as_ref(), || self.attributes(path))?
            }
            _ => None,
        };
        self.files.borrow_mut().insert(path.into(), file.clone());
        Ok(file)
    }

    /// It reads no content.
    pub fn has_file(&self, path: &BStr) -> Result<bool> {
        if let Some(known) = self.files.borrow().get(path) {
            return Ok(known.is_some());
        }
        Ok(!matches!(self.locate(path)?, Location::Nowhere))
    }

    fn locate(&self, path: &BStr) -> Result<Location> {
        let committed = File::in_tree(self.objects, self.tree, path)?;
        let Some(disk) = &self.disk else { return Ok(committed.map_or(Location::Nowhere, Location::Committed)) };
        Ok(match (disk.metadata(path), committed) {
            (Some(found), committed) if found.is_file() || found.is_symlink() => {
                if committed.is_none() && (self.is_in_submodule(path) || disk.is_ignored(path, false)?) {
                    return Ok(Location::Nowhere);
                }
                Location::OnDisk(found.into(), committed)
            }
            (Some(_), Some(committed)) if committed.mode == SUBMODULE => Location::Committed(committed),
            (None, Some(committed)) if disk.is_left_out(path) => Location::Committed(committed),
            _ => Location::Nowhere,
        })
    }

    fn is_in_submodule(&self, path: &BStr) -> bool {
        let is_repository = |it| self.on_disk(it).is_some_and(|directory| directory.join(".git").exists());
        directories_of(path).any(is_repository)
    }

    /// As for Git, a directory is there only if it has a file.
    pub fn has_directory(&self, path: &BStr) -> Result<bool> {
        let committed = self.objects.entry_at(self.tree, path)?.filter(TreeEntry::is_tree);
        let Some(disk) = &self.disk else { return Ok(committed.is_some()) };
        if !disk.metadata(path).is_some_and(|found| found.is_dir()) {
            return Ok(committed.is_some() && disk.is_left_out(path));
        }
        if committed.is_none() && disk.is_ignored(path, true)? {
            return Ok(false);
        }
        for (name, is_directory) in disk.list(path) {
            let child = join(path, &name);
            if self.has_file(child.as_bstr())? || is_directory && self.has_directory(child.as_bstr())? {
                return Ok(true);
            }
        }
        Ok(committed.is_some() && disk.is_left_out(path))
    }

    pub fn attributes(&self, path: &BStr) -> Result<Attributes> {
        Attributes::of(self.gix, path, |name| {
            let is_file = |place: &PathBuf| place.symlink_metadata().is_ok_and(|found| found.is_file());
            if let Some(place) = self.on_disk(name).filter(is_file) {
                return Ok(std::fs::read(place).unwrap_or_default());
            }
            let Some(file) = File::in_tree(self.objects, self.tree, name)?.filter(File::is_regular) else {
                return Ok(Vec::new());
            };
            Ok(file.content(self.objects)?.text().unwrap_or_default().to_vec())
        })
    }

    /// The committed files that may have been deleted since.
    pub fn missing(&self) -> Result<Vec<BString>> {
        Ok(self.scan()?.missing.clone())
    }

    /// The files that may have been added since the commit.
    pub fn uncommitted(&self) -> Result<Vec<BString>> {
        let Some(disk) = &self.disk else { return Ok(Vec::new()) };
        let (mut rest, mut files) = (self.scan()?.extra.clone(), Vec::new());
        while let Some((path, is_directory)) = rest.pop() {
            let path = path.as_bstr();
            if !is_directory {
                files.push(path.into());
            } else if !disk.is_ignored(path, true)? && !disk.path(path).join(".git").exists() {
                rest.extend(disk.list(path).map(|(name, is_directory)| (join(path, &name), is_directory)));
            }
        }
        Ok(files)
    }

    fn scan(&self) -> Result<&Scan> {
        if let Some(scan) = self.scan.get() {
            return Ok(scan);
        }
        let mut scan = Scan::default();
        let mut directories = vec![(BString::default(), self.tree, true)];
        while let (Some(disk), Some((directory, tree, exists))) = (&self.disk, directories.pop()) {
            let directory = directory.as_bstr();
            let mut found: HashMap<_, _> = if exists { disk.list(directory).collect() } else { HashMap::new() };
            for entry in self.objects.tree_entries(tree)? {
                let is_directory = entry.is_tree() || entry.mode == SUBMODULE;
                let exists = found.get(&entry.name) == Some(&is_directory) && found.remove(&entry.name).is_some();
                if exists && !entry.is_tree() {
                    continue;
                }
                let path = join(directory, &entry.name);
                if !exists && disk.is_left_out(path.as_bstr()) {
                    continue;
                }
                if entry.is_tree() { directories.push((path, entry.id, exists)) } else { scan.missing.push(path) }
            }
            scan.extra.extend(found.into_iter().map(|(name, is_directory)| (join(directory, &name), is_directory)));
        }
        Ok(self.scan.get_or_init(|| scan))
    }
}
