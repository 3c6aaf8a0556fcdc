//! Walks the work tree beside the index, and finds the paths that may not be as Git would usually check them out.
//! Unlike `git status` it sees modes and empty directories, and believes no `assume-unchanged` flag.

use std::fs::{self, DirEntry};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use bstr::ByteSlice;
use cap_std::fs::Metadata;
use saf_repo::{Id, IndexFile, IndexFiles};
use saf_store::STATE_DIRECTORY;

use crate::cache::Cache;
use crate::checkout::{Form, Usual, has_converting_attribute};
use crate::head::HeadEntry;
use crate::ignore::Ignore;
use crate::parallel::map_with_helpers;
use crate::stat::{Kind, Stat};
use crate::tree::{TEMP_PREFIX, Tree, split};

/// A smaller work tree is walked sooner than a thread helps.
const MIN_FILES_FOR_THREADS: usize = 500;
const MAX_HELPERS: usize = 7;
/// How many clean files share a digest in the cache. When one of them changes, all are read again.
const GROUP_FILES: usize = 64;

/// A path that needs a closer look.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    /// `None` if it is absent.
    pub stat: Option<Stat>,
    /// Whether the index shows that Git counts it as unchanged.
    pub is_clean: bool,
}

impl Found {
    pub fn bytes(&self) -> u64 {
        self.stat.map_or(0, |stat| stat.bytes)
    }
}

#[derive(Default)]
pub(crate) struct Walked {
    pub found: Vec<(Vec<u8>, Found)>,
    pub ignored: Vec<String>,
    /// The directories that have a `.git`, each with whether it was entered because it has tracked files too.
    pub repositories: Vec<(String, bool)>,
    pub unreadable: Vec<String>,
    /// The directories that exist, though a sparse index does not list their files.
    pub unindexed: Vec<String>,
    pub verified: Vec<u64>,
}

/// What to do about a file whose stat data are as in the index.
pub(crate) enum CleanFiles<'w> {
    /// Where Git may have converted it, read it once to see whether it is in the usual form. Those that are not reached
    /// by `deadline` are left to the next walk.
    Verify { cache: &'w Cache, deadline: Instant },
    /// Report it if it was written at or after this time.
    ReportSince(i64),
}

pub(crate) struct Walker<'w> {
    pub tree: &'w Tree,
    pub index: Option<&'w IndexFiles>,
    /// The directory to stay in: empty, or ending in `/`.
    pub prefix: &'w str,
    /// The store, which may be in the tree.
    pub store: PathBuf,
    /// Without a sparse checkout, a `skip-worktree` file that is missing has been deleted.
    pub is_sparse: bool,
    pub usual: Usual,
    pub max_file_bytes: u64,
    pub clean_files: CleanFiles<'w>,
}

pub(crate) struct Directory {
    /// Empty, or ending in `/`.
    pub path: String,
    /// The positions in the index of the files in and below it.
    pub tracked: Range<usize>,
    pub ignore: Ignore,
    pub may_convert: bool,
}

/// A name in a directory.
struct Listed {
    name: Vec<u8>,
    entry: DirEntry,
    is_tracked: bool,
}

impl Listed {
    fn stat(&self) -> Option<Stat> {
        self.entry.metadata().ok().map(|found| Stat::of(&Metadata::from_just_metadata(found)))
    }
}

impl Walker<'_> {
    /// Walks all below `start`. `None` if it finds more than `max_found` paths.
    pub fn walk(&self, start: Directory, max_found: usize) -> Option<Walked> {
        let is_large = self.index.is_some_and(|index| index.count() >= MIN_FILES_FOR_THREADS);
        let cores = if is_large { std::thread::available_parallelism().map_or(1, usize::from) } else { 1 };
        let (mut all, mut level) = (Walked::default(), vec![start]);
        while !level.is_empty() {
            let visits = map_with_helpers((cores - 1).min(MAX_HELPERS), &level, |directory| self.visit(directory));
            level.clear();
            for (walked, below) in visits {
                all.found.extend(walked.found);
                all.ignored.extend(walked.ignored);
                all.repositories.extend(walked.repositories);
                all.unreadable.extend(walked.unreadable);
                all.unindexed.extend(walked.unindexed);
                all.verified.extend(walked.verified);
                level.extend(below);
            }
            if all.found.len() > max_found {
                return None;
            }
        }
        Some(all)
    }

    fn visit(&self, directory: &Directory) -> (Walked, Vec<Directory>) {
        let (ignore, may_convert) = (directory.ignore.clone(), directory.may_convert);
        let mut visit =
            Visit { walker: self, directory, ignore, may_convert, walked: Walked::default(), below: Vec::new() };
        match list(&self.tree.root().join(&directory.path)) {
            Ok(listing) => visit.run(listing),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => visit.walked.unreadable.push(directory.path.trim_end_matches('/').to_owned()),
        }
        (visit.walked, visit.below)
    }
}

fn list(directory: &Path) -> io::Result<Vec<Listed>> {
    let listed = |entry: DirEntry| Listed { name: entry.file_name().into_encoded_bytes(), entry, is_tracked: false };
    let mut listing = fs::read_dir(directory)?.map(|entry| entry.map(listed)).collect::<io::Result<Vec<_>>>()?;
    listing.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(listing)
}

fn find<'l>(listing: &'l mut [Listed], name: &[u8]) -> Option<&'l mut Listed> {
    listing.binary_search_by(|listed| listed.name[..].cmp(name)).ok().map(|position| &mut listing[position])
}

/// Whether a name belongs to Git or to saf.
pub(crate) fn is_reserved(name: &[u8]) -> bool {
    let after_dot = name.strip_prefix(b".");
    after_dot == Some(b"git")
        || after_dot == Some(STATE_DIRECTORY.as_bytes())
        || name.starts_with(TEMP_PREFIX.as_bytes())
}

/// The work on one directory.
struct Visit<'v> {
    walker: &'v Walker<'v>,
    directory: &'v Directory,
    ignore: Ignore,
    may_convert: bool,
    walked: Walked,
    below: Vec<Directory>,
}

impl Visit<'_> {
    fn run(&mut self, mut listing: Vec<Listed>) {
        let (here, top) = (&self.directory.path, self.walker.tree.root());
        if here.len() > self.walker.prefix.len() && find(&mut listing, b".git").is_some() {
            let is_entered = !self.directory.tracked.is_empty();
            self.walked.repositories.push((here.trim_end_matches('/').to_owned(), is_entered));
            if !is_entered {
                return;
            }
        }
        if find(&mut listing, b".gitignore").is_some_and(|it| it.entry.file_type().is_ok_and(|kind| kind.is_file())) {
            self.ignore.add_file(top, &format!("{here}.gitignore"));
        }
        if !self.may_convert && find(&mut listing, b".gitattributes").is_some() {
            self.may_convert = has_converting_attribute(&top.join(here).join(".gitattributes"));
        }
        if let Some(index) = self.walker.index {
            self.tracked(index, &mut listing);
        }
        for listed in listing.iter().filter(|listed| !listed.is_tracked && !is_reserved(&listed.name)) {
            self.untracked(listed);
        }
    }

    fn tracked(&mut self, index: &IndexFiles, listing: &mut [Listed]) {
        let (depth, Range { mut start, end }) = (self.directory.path.len(), self.directory.tracked.clone());
        let mut to_verify = Vec::new();
        while let Some(file) = index.get(start).filter(|_| start < end) {
            let rest = file.path.get(depth..).unwrap_or_default();
            let slash = rest.find_byte(b'/');
            let next = slash.map_or(start + 1, |slash| index.end_of(&file.path[..=depth + slash], start));
            let (name, positions) = (&rest[..slash.unwrap_or(rest.len())], start..next);
            let path = &file.path[..file.path.len() - rest.len() + name.len()];
            start = next;

            let entry = HeadEntry { mode: file.mode, id: file.id };
            let is_directory = slash.is_some() || entry.kind() == Kind::Directory;
            let listed = find(listing, name);
            let stat = listed.as_ref().and_then(|listed| listed.stat());
            let fitting = stat.filter(|stat| (stat.kind == Kind::Directory) == is_directory);
            let Some((listed, stat)) = listed.zip(fitting) else {
                let is_left_out = |position| index.get(position).is_some_and(|file| file.skips_work_tree);
                self.report(path, stat, stat.is_none() && self.walker.is_sparse && positions.clone().all(is_left_out));
                continue;
            };
            listed.is_tracked = true;
            if is_directory {
                if stat.mode != self.walker.usual.directory_mode || path.to_str().is_err() {
                    self.report(path, Some(stat), true);
                }
                // A submodule, or a sparse index's entry for a whole directory, has no entries below it.
                let is_whole = slash.is_none_or(|slash| slash + 1 == rest.len());
                if is_whole && slash.is_some() {
                    self.walked.unindexed.extend(path.to_str().ok().map(str::to_owned));
                }
                self.enter(path, if is_whole { 0..0 } else { positions }, self.ignore.matches(path, true));
            } else if let Some(is_clean) = self.is_unusual(&file, stat, index.written()) {
                self.report(path, Some(stat), is_clean);
            } else if self.may_convert && stat.kind == Kind::File {
                to_verify.extend(path.to_str().ok().map(|path| (path, stat, file.id)));
            }
        }
        to_verify.chunks(GROUP_FILES).for_each(|group| self.verify(group));
    }

    /// If the file needs a closer look, whether it is clean.
    fn is_unusual(&self, file: &IndexFile, stat: Stat, index_written: i64) -> Option<bool> {
        let (walker, entry) = (self.walker, HeadEntry { mode: file.mode, id: file.id });
        if !stat.matches(file) {
            return Some(false);
        }
        if !stat.is_older_than(index_written) {
            // Only its bytes can tell. But those of a converted file do not, and then the index is the best guess.
            return Some(self.may_convert);
        }
        let is_wanted = match walker.clean_files {
            CleanFiles::ReportSince(time) => !stat.is_older_than(time),
            CleanFiles::Verify { cache, .. } => {
                self.may_convert && file.path.to_str().is_ok_and(|path| cache.files.contains_key(path))
            }
        };
        let is_usual = stat.kind == entry.kind()
            && (stat.kind == Kind::Link || stat.mode == walker.usual.mode_of_file(entry))
            && stat.bytes <= walker.max_file_bytes
            && (file.path.is_ascii() || file.path.to_str().is_ok());
        (is_wanted || !is_usual).then_some(true)
    }

    fn verify(&mut self, group: &[(&str, Stat, Id)]) {
        let CleanFiles::Verify { cache, deadline } = self.walker.clean_files else { return };
        let (mut hasher, usual) = (DefaultHasher::new(), self.walker.usual.form);
        (group, usual).hash(&mut hasher);
        let digest = hasher.finish();
        if !cache.verified.contains(&digest) {
            if Instant::now() > deadline {
                return;
            }
            let Ok(open) = self.walker.tree.readers(&self.directory.path) else { return };
            let reported = self.walked.found.len();
            for (path, stat, id) in group {
                let form = open(split(path).1).and_then(|file| Form::of(file, stat.bytes, *id, usual));
                if form.ok().flatten() != Some(usual) {
                    self.report(path.as_bytes(), Some(*stat), true);
                }
            }
            if self.walked.found.len() > reported {
                return;
            }
        }
        self.walked.verified.push(digest);
    }

    fn untracked(&mut self, listed: &Listed) {
        let path = [self.directory.path.as_bytes(), &listed.name].concat();
        let is_directory = listed.entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_ignored = self.ignore.matches(&path, is_directory);
        if is_directory && listed.entry.path() == self.walker.store {
            return;
        }
        if is_ignored && self.is_inside(&path) {
            self.walked.ignored.push(path.to_str_lossy().into_owned());
            return;
        }
        self.report(&path, listed.stat(), false);
        if is_directory {
            self.enter(&path, 0..0, is_ignored);
        }
    }

    fn enter(&mut self, path: &[u8], tracked: Range<usize>, is_ignored: bool) {
        let Ok(path) = path.to_str().map(|path| format!("{path}/")) else { return };
        let leads_to_prefix = self.walker.prefix.starts_with(&path);
        if leads_to_prefix || self.is_inside(path.as_bytes()) {
            let ignore = match is_ignored {
                // Whoever asks for an ignored directory wants its files.
                true if leads_to_prefix => Ignore::Nothing,
                true => Ignore::Everything,
                false => self.ignore.clone(),
            };
            self.below.push(Directory { path, tracked, ignore, may_convert: self.may_convert });
        }
    }

    fn is_inside(&self, path: &[u8]) -> bool {
        path.starts_with(self.walker.prefix.as_bytes())
    }

    fn report(&mut self, path: &[u8], stat: Option<Stat>, is_clean: bool) {
        if self.is_inside(path) {
            self.walked.found.push((path.to_owned(), Found { stat, is_clean }));
        }
    }
}
