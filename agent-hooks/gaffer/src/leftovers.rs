//! Keeps what the preparation of a checkout has left there out of the worker's change.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;
use saf_engine::{Context, Error, Result};
use saf_repo::{Id, parse_id};
use saf_rules::change::Entry;
use saf_rules::path::RepoPath;
use saf_rules::scope::{Scope, overlap_folded};

use crate::checkout::Prepared;
use crate::diff::{tree_of_worktree, untracked};
use crate::repository::id_of;

#[derive(Default)]
pub struct Leftovers {
    /// What is never the worker's, whatever becomes of it: copied files, and what `setup` has made outside the item's
    /// scopes, such as a server's log. A directory has its `/`.
    left_out: HashSet<Vec<u8>>,
    /// The rest of the checkout after `setup`, if that has run.
    tree: Option<Id>,
}

impl Leftovers {
    /// Looks at the checkout `cx` before the worker starts.
    pub fn find(cx: &Context, prepared: &Prepared, scopes: &[Scope]) -> Result<Self> {
        let mut found = Self::default();
        found.left_out.extend(prepared.copied.iter().map(|path| path.as_bytes().to_vec()));
        if prepared.has_run_setup {
            let is_outside = |path: &[u8]| {
                let path = RepoPath::new(path);
                !scopes.iter().any(|scope| overlap_folded(scope.folded(), path.folded()))
            };
            found.left_out.extend(untracked(cx, &["--directory"])?.into_iter().filter(|path| is_outside(path)));
            // Here only a repository ends in `/`.
            found.left_out.extend(untracked(cx, &[])?.into_iter().filter(|it| it.ends_with(b"/") || is_outside(it)));
            found.tree = Some(tree_of_worktree(cx, &|path| found.is_left_out(path))?);
            cx.repo().git(["reset", "--quiet"]).run()?;
        }
        Ok(found)
    }

    fn is_left_out(&self, path: &[u8]) -> bool {
        self.left_out.contains(path) || path.find_iter("/").any(|end| self.left_out.contains(&path[..=end]))
    }

    /// The tree `base` with all that the worker has changed in the checkout `cx`, and nothing else.
    pub fn workers_tree(&self, cx: &Context, base: Id) -> Result<Id> {
        let (repo, tree) = (cx.repo(), tree_of_worktree(cx, &|path| self.is_left_out(path))?);
        // The worker may have staged these itself.
        let staged = repo.diff_trees(base, tree)?.into_iter().filter(|it| self.is_left_out(it.path.as_bytes()));
        let mut corrections = Vec::from_iter(staged.map(|change| (change.path, change.old)));
        if let Some(prepared) = self.tree {
            let by_worker = repo.diff_trees(prepared, tree)?.into_iter().map(|change| (change.path, change.new));
            let by_worker: HashMap<_, _> = by_worker.collect();
            for change in repo.diff_trees(base, prepared)? {
                match (&change.old, &change.new, by_worker.get(&change.path)) {
                    (_, _, None) => corrections.push((change.path, change.old)),
                    (Some(old), Some(set_up), Some(Some(edited))) => {
                        let entry = without_setups_edit(cx, [old, set_up, edited])?;
                        corrections.extend(entry.map(|entry| (change.path, Some(entry))));
                    }
                    _ => {}
                }
            }
        }
        if corrections.is_empty() {
            return Ok(tree);
        }
        let mut lines = Vec::new();
        for (path, entry) in corrections {
            // Mode 0 removes the path, whatever the id.
            let (mode, id) = entry.map_or((0, base.to_string()), |entry| (entry.mode, entry.id));
            lines.extend([format!("{mode:o} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        repo.git(["update-index", "-z", "--index-info"]).input(lines).run()?;
        id_of(repo.git(["write-tree"]).run()?)
    }
}

/// From a file as the base, `setup` and then the worker have left it, the file with only the worker's edit. `None` if
/// the two edits cannot be told apart.
fn without_setups_edit(cx: &Context, versions: [&Entry; 3]) -> Result<Option<Entry>> {
    let (repo, mut files) = (cx.repo(), Vec::new());
    for (number, entry) in versions.iter().enumerate() {
        let Some(id) = parse_id(&entry.id).filter(|_| entry.is_file()) else { return Ok(None) };
        // The checkout's parent is private, and goes with it.
        let file = cx.work_dir()?.with_file_name(format!("version-{number}"));
        std::fs::write(&file, repo.objects().blob(id)?).map_err(Error::new)?;
        files.push(file);
    }
    let merged = repo.git(["merge-file", "--stdout"]).args(files).output()?;
    if merged.code != Some(0) {
        return Ok(None);
    }
    let id = id_of(repo.git(["hash-object", "-w", "--no-filters", "--stdin"]).input(merged.stdout).run()?)?;
    Ok(Some(Entry { mode: versions[2].mode, id: id.to_string() }))
}
