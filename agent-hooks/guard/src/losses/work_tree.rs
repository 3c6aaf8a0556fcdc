//! What Git's commands would lose of a work tree's uncommitted files.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use saf_engine::Result;
use saf_repo::{DirtyState, Id};
use saf_rules::action::{Loss, LossKind, Reach};
use saf_shell::{Restore, Selection};

use super::files::{ignored_work, removing};
use super::refs::Source;
use super::repository::{Repositories, Repository};
use crate::real_path::{entry_itself, real};

type Files = BTreeMap<PathBuf, DirtyState>;

/// What the earlier acts of a command have done in one work tree.
#[derive(Default)]
pub struct WorkTreeModel {
    has_brought_content: bool,
    has_unstaged: bool,
    /// What may have been staged.
    staged: Files,
    /// Those of them that surely have been.
    surely_staged: HashSet<PathBuf>,
    /// The names of the files whose changes are surely in a new stash or commit.
    put_aside: HashSet<String>,
}

impl WorkTreeModel {
    /// The acts so far may not have happened.
    pub fn doubt(&mut self) {
        self.surely_staged.clear();
        self.put_aside.clear();
    }

    pub fn has_brought_content(&self) -> bool {
        self.has_brought_content
    }

    pub fn bring_content(&mut self) {
        self.has_brought_content = true;
    }

    pub fn has_put_aside(&self, loss: &Loss) -> bool {
        loss.kind == LossKind::File && self.put_aside.contains(&loss.name)
    }

    pub fn stage(&mut self, repository: &Repository, directory: &Path, files: &Selection) -> Result<()> {
        let files = selected(repository, directory, files)?;
        self.surely_staged.extend(files.keys().cloned());
        self.staged.extend(files);
        Ok(())
    }

    pub fn unstage(&mut self) {
        self.has_unstaged = true;
        self.surely_staged.clear();
    }

    /// Returns the changes that the commit may take.
    pub fn commit(&mut self, repository: &Repository, is_partial: bool) -> Result<Vec<Loss>> {
        let mut taken = Vec::new();
        for (path, state) in repository.status()? {
            let is_staged = matches!(state, DirtyState::Tracked { index, .. } if *index != b'.');
            if is_staged || self.staged.contains_key(path) {
                let is_whole = matches!(state, DirtyState::Tracked { file: b'.', .. }) && !self.has_unstaged;
                let loss = repository.file_loss(path, state)?;
                if !is_partial && (is_whole || self.surely_staged.contains(path)) {
                    self.put_aside.insert(loss.name.clone());
                }
                taken.push(loss);
            }
        }
        Ok(taken)
    }

    /// Returns the changes that the stash takes.
    pub fn stash(
        &mut self,
        repository: &Repository,
        directory: &Path,
        files: &Selection,
        is_partial: bool,
    ) -> Result<Vec<Loss>> {
        let mut selected = selected(repository, directory, files)?;
        if files.pathspecs.is_empty() {
            selected.extend(self.staged.clone());
        }
        let mut taken = Vec::new();
        for (path, state) in selected.iter().filter(|(path, _)| !is_directory(path)) {
            taken.push(repository.file_loss(path, state)?);
        }
        taken.retain(|loss| !self.has_put_aside(loss));
        self.put_aside.extend(taken.iter().filter(|_| !is_partial).map(|loss| loss.name.clone()));
        Ok(taken)
    }

    /// `is_new` if the stash is one that this command made, whose files are then as they were.
    pub fn apply_stash(&mut self, is_new: bool) {
        self.has_brought_content |= !is_new;
        self.put_aside.clear();
    }

    /// `source` is `None` for the index.
    pub fn restore(
        &self,
        repositories: &Repositories,
        repository: &Repository,
        directory: &Path,
        restore: &Restore,
        source: Option<Source>,
    ) -> Result<Vec<Loss>> {
        let git = repository.git();
        let enters_submodules =
            restore.enters_submodules.or_else(|| git.config().boolean("submodule.recurse")) == Some(true);
        let mut losses = Vec::new();
        for (path, state) in &matching(repository, directory, &restore.pathspecs)? {
            match state {
                DirtyState::Tracked { is_submodule: true, .. } if enters_submodules => {
                    let inner = repositories.around(path)?.filter(|inner| inner.top() == path);
                    let whole = Restore { pathspecs: Vec::new(), enters_submodules: Some(true), ..restore.clone() };
                    if let Some(inner) = inner {
                        losses.extend(Self::default().restore(
                            repositories,
                            &inner,
                            path,
                            &whole,
                            Some(Source::Head),
                        )?);
                    }
                }
                DirtyState::Tracked { is_submodule: true, .. } => {}
                DirtyState::Tracked { index: b'.' | b'D', .. } if restore.is_removal && !path.exists() => {}
                DirtyState::Tracked { index, file, .. } => {
                    if restore.keeps_unstaged && *file != b'.' {
                        continue;
                    }
                    let has_edit = *file != b'.' && (source.is_some() || !self.surely_staged.contains(path));
                    let loses_staged = restore.resets_index || self.has_unstaged || source.is_some() && *file == b'.';
                    if has_edit || *index != b'.' && loses_staged {
                        losses.push(repository.file_loss(path, state)?);
                    }
                }
                DirtyState::Conflicted if restore.spares_conflicts => {}
                DirtyState::Conflicted => losses.push(repository.file_loss(path, state)?),
                DirtyState::Untracked if is_directory(path) => {}
                DirtyState::Untracked => {
                    let is_in_the_way = match source {
                        Some(Source::Commit(commit)) => would_replace(repository, commit, path)?,
                        Some(Source::Unknown) => true,
                        Some(Source::Head | Source::Later) | None => false,
                    };
                    if is_in_the_way || restore.resets_index && self.staged.contains_key(path) {
                        losses.push(repository.file_loss(path, state)?);
                    }
                }
                DirtyState::Ignored => {
                    let Some(Source::Commit(commit)) = source else { continue };
                    if git.objects().has_path(Some(commit), &repository.name_of(path))?
                        && !repository.is_build_output(path)?
                    {
                        for loss in ignored_work(repositories, repository, path)? {
                            let is_replaced = would_replace(repository, commit, &repositories.path_of(&loss))?;
                            losses.extend(is_replaced.then_some(loss));
                        }
                    }
                }
            }
        }
        losses.retain(|loss| !self.has_put_aside(loss));
        for (path, is_left_alone) in repository.hidden_edits()? {
            if !is_left_alone && !restore.keeps_unstaged && may_match(directory, &restore.pathspecs, path) {
                losses.push(repository.file_loss(path, &DirtyState::Untracked)?);
            }
        }
        Ok(losses)
    }

    /// The edits that would go with a rebase that has stopped. What is staged or in conflict is the rebase's own.
    pub fn drop_rebase_step(&self, repository: &Repository) -> Result<Vec<Loss>> {
        let mut losses = Vec::new();
        for (path, state) in repository.status()? {
            if matches!(state, DirtyState::Tracked { file, is_submodule: false, .. } if *file != b'.') {
                losses.push(repository.file_loss(path, state)?);
            }
        }
        losses.retain(|loss| !self.has_put_aside(loss));
        Ok(losses)
    }

    /// The paths that `git clean` would remove; `None` if Git cannot tell.
    pub fn clean(
        &self,
        repository: &Repository,
        directory: &Path,
        args: &[String],
        has_new_ignore_rules: bool,
    ) -> Result<Option<Vec<PathBuf>>> {
        if !directory.is_dir() {
            return Ok(None);
        }
        // With other rules, any ignored file may have become an untracked one, and the other way round.
        let widened =
            Vec::from_iter(["-x".to_owned()].into_iter().chain(args.iter().filter(|arg| *arg != "-X").cloned()));
        let listed = repository.git().dry_run(directory).clean(if has_new_ignore_rules { &widened } else { args })?;
        // Git names a path above the directory with `..`.
        Ok(listed.map(|paths| paths.iter().map(|path| entry_itself(path)).collect()))
    }

    /// The new files that are staged now, and that an earlier act may have made untracked ones.
    pub fn unstaged_additions(&self, repository: &Repository) -> Result<Vec<Loss>> {
        if !self.has_unstaged {
            return Ok(Vec::new());
        }
        let added = repository.status()?.iter().filter(|(_, state)| {
            matches!(state, DirtyState::Tracked { index: b'A', .. } | DirtyState::Tracked { file: b'A', .. })
        });
        added.map(|(path, state)| repository.file_loss(path, state)).collect()
    }
}

/// Git does not switch to a branch that would replace an untracked file, but it replaces an ignored one unasked.
pub fn switching(repositories: &Repositories, repository: &Repository, branch: &str) -> Result<Vec<Loss>> {
    let git = repository.git();
    let remote = git.config().remote_names().into_iter().map(|remote| format!("refs/remotes/{remote}/{branch}"));
    let mut names = [branch.to_owned()].into_iter().chain(remote);
    let Some(commit) = names.find_map(|name| git.refs().revision(&name).ok()?) else { return Ok(Vec::new()) };
    let changes = git.diff_trees(git.objects().tree_of(git.refs().head()?)?, git.objects().tree_of(Some(commit))?)?;
    let mut losses = Vec::new();
    for path in changes.iter().filter(|change| change.old.is_none()).map(|added| repository.path_of(&added.path)) {
        if path.is_file() && repository.ignores(&path) && would_replace(repository, commit, &path)? {
            losses.extend(removing(repositories, &path, Reach::Named)?);
        }
    }
    Ok(losses)
}

fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// A pathspec that is more than a plain path is taken to match.
pub fn may_match(directory: &Path, pathspecs: &[String], path: &Path) -> bool {
    let matches = |spec: &String| spec.contains([':', '*', '?', '[']) || path.starts_with(real(&directory.join(spec)));
    pathspecs.is_empty() || pathspecs.iter().any(matches)
}

/// The uncommitted paths that `pathspecs` match in `directory`, or all if Git cannot tell which.
fn matching(repository: &Repository, directory: &Path, pathspecs: &[String]) -> Result<Files> {
    let listed =
        if pathspecs.is_empty() { None } else { repository.git().dry_run(directory).status(pathspecs, true)? };
    match listed {
        Some(listed) => Ok(listed.into_iter().map(|dirty| (repository.path_of(&dirty.path), dirty.state)).collect()),
        None => repository.status().cloned(),
    }
}

pub fn selected(repository: &Repository, directory: &Path, files: &Selection) -> Result<Files> {
    let mut found = matching(repository, directory, &files.pathspecs)?;
    found.retain(|_, state| *state != DirtyState::Ignored && (files.has_untracked || *state != DirtyState::Untracked));
    Ok(found)
}

/// Whether checking out `commit` puts something else at `path`, or a file where a directory above it is.
fn would_replace(repository: &Repository, commit: Id, path: &Path) -> Result<bool> {
    let objects = repository.git().objects();
    let tree = objects.tree_of(Some(commit))?;
    for above in path.ancestors().take_while(|above| *above != repository.top()) {
        let name = repository.name_of(above);
        let Ok(name) = std::str::from_utf8(name.as_bytes()) else { return Ok(true) };
        match objects.entry_at(tree, name)? {
            None => {}
            Some(entry) if above != path => return Ok(entry.is_blob()),
            Some(entry) => return Ok(!entry.is_blob() || !repository.has_content(path, entry.id)?),
        }
    }
    Ok(false)
}
