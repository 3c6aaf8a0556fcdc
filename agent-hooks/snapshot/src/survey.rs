//! Gathers the paths of an extent that need a closer look: those that the walk finds, the staged and the named ones.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_repo::{IndexFiles, Repo};
use saf_rules::change::Change;

use crate::cache::Cache;
use crate::checkout::{Checkout, Usual};
use crate::head::Head;
use crate::ignore::Ignore;
use crate::snapshot::{Extent, Limits, Outline, Snapshot};
use crate::stat::Kind;
use crate::store::Store;
use crate::tree::{Tree, is_within, parents_of};
use crate::walk::{CleanFiles, Directory, Found, Walked, Walker, is_reserved};

/// A named directory with more paths is not saved.
const MAX_NAMED_PATHS: usize = 10_000;
/// The first scan of a work tree whose files Git may convert has to read them all. It must not outlast a client's hook.
const VERIFY_TIMEOUT: Duration = Duration::from_secs(3);

/// The files that are scanned, and where their content goes.
pub(crate) struct Source<'s> {
    pub store: &'s Store,
    pub repo: Option<&'s Repo>,
    pub tree: Tree,
    pub checkout: Checkout<'s>,
    /// The directory that is scanned: empty, or ending in `/`.
    pub prefix: String,
    pub limits: Limits,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub found: BTreeMap<String, Found>,
    pub outline: Outline,
    pub usual: Usual,
    pub verified: HashSet<u64>,
    /// The blob of each path whose staged content is not `HEAD`'s.
    pub staged: BTreeMap<String, String>,
}

impl Survey {
    pub fn for_snapshot(source: &Source, head: &Head, cache: &Cache, extent: Extent, named: &[String]) -> Result<Self> {
        let (index, staged) = read_index(source, head, extent)?;
        let usual = Usual::of(&source.tree, index.as_ref(), source.checkout.usual_form());
        let clean_files = CleanFiles::Verify { cache, deadline: Instant::now() + VERIFY_TIMEOUT };
        Self::take(source, head, walker(source, index.as_ref(), usual, clean_files), &staged, extent, named)
    }

    pub fn since(source: &Source, head: &Head, snapshot: &Snapshot) -> Result<Self> {
        let (index, staged) = read_index(source, head, snapshot.extent)?;
        let walker = walker(source, index.as_ref(), snapshot.usual, CleanFiles::ReportSince(snapshot.time));
        Self::take(source, head, walker, &staged, snapshot.extent, &snapshot.named)
    }

    fn take(
        source: &Source,
        head: &Head,
        walker: Walker,
        staged: &[Change],
        extent: Extent,
        named: &[String],
    ) -> Result<Self> {
        let mut survey = Self { usual: walker.usual, ..Self::default() };
        if extent == Extent::WorkTree {
            let top = Directory {
                path: String::new(),
                tracked: 0..walker.index.map_or(0, IndexFiles::count),
                ignore: source.repo.map_or(Ignore::Nothing, Ignore::of),
                may_convert: source.checkout.may_convert(),
            };
            let mut walked = walker.walk(top, usize::MAX).unwrap_or_default();
            let mut unindexed = std::mem::take(&mut walked.unindexed);
            survey.add(walked);
            while let Some(directory) = unindexed.pop() {
                for path in head.children(&directory)? {
                    survey.include(source, &path);
                    survey.found.entry(path.clone()).and_modify(|found| found.is_clean = found.stat.is_none());
                    unindexed.push(path);
                }
            }
            for change in staged {
                let Ok(path) = change.path.as_bytes().to_str() else { continue };
                survey.staged.extend(change.new.as_ref().map(|new| (path.to_owned(), new.id.clone())));
                parents_of(path).chain([path]).for_each(|path| survey.include(source, path));
                // The index vouches for the staged content, not for `HEAD`'s.
                survey.found.entry(path.to_owned()).and_modify(|found| found.is_clean = false);
            }
        }
        let walker = Walker { index: None, prefix: "", ..walker };
        for path in named.iter().filter(|path| is_plain(path)) {
            survey.add_named(source, &walker, extent, path);
        }
        Ok(survey)
    }

    fn add_named(&mut self, source: &Source, walker: &Walker, extent: Extent, path: &str) {
        let is_walked = extent == Extent::WorkTree && self.outline.covers(path);
        for path in parents_of(path).chain([path]) {
            if extent == Extent::Named || !self.outline.covers(path) {
                self.include(source, path);
            }
        }
        let tops = match is_walked {
            true => Vec::from_iter(self.outline.ignored.iter().filter(|top| is_within(top, path)).cloned()),
            false => vec![path.to_owned()],
        };
        for top in tops {
            self.include(source, &top);
            self.outline.is_covered.insert(top.clone(), true);
            if self.found.get(&top).and_then(|found| found.stat).is_some_and(|stat| stat.kind == Kind::Directory) {
                let start =
                    Directory { path: format!("{top}/"), tracked: 0..0, ignore: Ignore::Nothing, may_convert: false };
                self.add(
                    walker
                        .walk(start, MAX_NAMED_PATHS)
                        .unwrap_or(Walked { unreadable: vec![top], ..Walked::default() }),
                );
            }
        }
    }

    /// Adds a path, unless the walk has found it.
    fn include(&mut self, source: &Source, path: &str) {
        if path.starts_with(&source.prefix)
            && !self.found.contains_key(path)
            && let Ok(stat) = source.tree.stat(path)
        {
            self.found.insert(path.to_owned(), Found { stat, is_clean: false });
        }
    }

    fn add(&mut self, walked: Walked) {
        let outline = &mut self.outline;
        for (path, found) in walked.found {
            match String::from_utf8(path) {
                Ok(path) => drop(self.found.entry(path).or_insert(found)),
                Err(other) => {
                    let path = other.as_bytes().to_str_lossy().into_owned();
                    outline.other_names.extend(found.stat.map(|stat| (path, stat.unread())));
                }
            }
        }
        let unentered = walked.repositories.iter().filter(|(_, is_entered)| !is_entered).map(|(path, _)| path);
        let unseen = walked.ignored.iter().chain(unentered).chain(&walked.unreadable);
        outline.is_covered.extend(unseen.map(|path| (path.clone(), false)));
        outline.ignored.extend(walked.ignored);
        outline.repositories.extend(walked.repositories.into_iter().map(|(path, _)| path));
        outline.unlisted.extend(walked.unreadable);
        self.verified.extend(walked.verified);
    }
}

fn read_index(source: &Source, head: &Head, extent: Extent) -> Result<(Option<IndexFiles>, Vec<Change>)> {
    let Some((repo, tree)) = source.repo.zip(head.tree()).filter(|_| extent == Extent::WorkTree) else {
        return Ok((None, Vec::new()));
    };
    let (index, staged) = repo.index().files(tree)?;
    Ok((Some(index), staged))
}

fn walker<'w>(
    source: &'w Source,
    index: Option<&'w IndexFiles>,
    usual: Usual,
    clean_files: CleanFiles<'w>,
) -> Walker<'w> {
    let store = dunce::canonicalize(source.store.directory()).unwrap_or_default();
    let (is_sparse, max_file_bytes) = (source.checkout.is_sparse(), source.limits.file_bytes);
    Walker { tree: &source.tree, index, prefix: &source.prefix, store, is_sparse, usual, max_file_bytes, clean_files }
}

/// Whether `path` leads straight down from the top, and not into Git's or saf's own files.
pub(crate) fn is_plain(path: &str) -> bool {
    path.split('/').all(|name| !matches!(name, "" | "." | "..") && !is_reserved(name.as_bytes()))
}
