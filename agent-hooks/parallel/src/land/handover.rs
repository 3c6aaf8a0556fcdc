//! The real `git rebase` or `git merge`, so that a conflict is left as Git leaves it. The next land goes on with it.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;
use saf_engine::{CommandError, CommandResult, Context, Error, Kind, Result, unfinished_command};
use saf_repo::{DirtyPath, DirtyState, Git, Id, parse_id};
use saf_report::land::{self, PrintedRefusal, Unresolved};
use saf_rules::change::Change;
use saf_rules::land::has_new_marker;
use saf_rules::path::RepoPath;
use saf_rules::refs::short_branch;

use super::checkout::remove_stale_ref_locks;
use super::locks::{Killed, WorktreeLock};
use super::record::{Handover, Record, Resolution, Sha, Step};
use super::uncommitted::{Uncommitted, refuse_any};

/// Whatever the user has set, the rebase takes each commit as it is, moves no other branch, and starts nothing that
/// outlives it.
const SETTINGS: [&str; 6] = [
    "rebase.autoSquash=false",
    "rebase.autoStash=false",
    "rebase.updateRefs=false",
    "rebase.rebaseMerges=false",
    "merge.autoStash=false",
    "maintenance.auto=false",
];

const MERGE_SUBJECT: &str = "Merge what has landed since";

fn rebase_state(cx: &Context) -> PathBuf {
    cx.repo().git_dir().join("rebase-merge")
}

fn read_rebase_id(cx: &Context, name: &str) -> Option<Id> {
    parse_id(fs::read(rebase_state(cx).join(name)).ok()?.trim())
}

/// The commit at whose conflict the rebase has stopped.
fn stopped_at(cx: &Context) -> Option<Id> {
    let (picked, done) = (read_rebase_id(cx, "stopped-sha")?, fs::read(rebase_state(cx).join("done")).ok()?);
    done.lines().next_back()?.contains_str(picked.to_string()).then_some(picked)
}

impl Handover {
    pub fn new(cx: &Context, is_merge: bool, [head, onto]: [Id; 2], named: Option<&str>) -> Result<Self> {
        let (branch, named) = (cx.repo().refs().branch()?, named.map(str::to_owned));
        Ok(Self { is_merge, branch, head: Sha(head), onto: Sha(onto), named, conflicts: [].into(), resolution: None })
    }

    /// False once the user has finished or aborted it, and for one that they have started themselves.
    pub fn is_under_way(&self, cx: &Context) -> bool {
        if self.is_merge {
            return cx.repo().refs().pending_parents().is_ok_and(|parents| parents == [self.head.0, self.onto.0]);
        }
        let is_ours = |onto: Id| onto == self.onto.0 || self.resolution.is_some_and(|it| it.parent.0 == onto);
        cx.is_rebasing()
            && read_rebase_id(cx, "orig-head") == Some(self.head.0)
            && read_rebase_id(cx, "onto").is_some_and(is_ours)
    }
}

pub struct RealGit<'a> {
    cx: &'a Context,
    lock: &'a WorktreeLock,
    handover: Handover,
}

impl<'a> RealGit<'a> {
    pub fn new(cx: &'a Context, lock: &'a WorktreeLock, handover: Handover) -> Self {
        Self { cx, lock, handover }
    }

    /// A rebase takes the commits that `upstream` lacks.
    pub fn start(mut self, upstream: Id) -> CommandResult<()> {
        let onto = self.handover.onto.0;
        match self.handover.is_merge {
            true => self.run(&["merge", "--no-ff", "--commit", "--no-squash", "-m", MERGE_SUBJECT, &onto.to_string()]),
            false => self.rebase(onto, upstream),
        }?;
        self.finish()
    }

    /// Goes on from where it has stopped, if the user has not.
    pub fn go_on(mut self) -> CommandResult<()> {
        if self.handover.is_under_way(self.cx) {
            self.continue_resolved()?;
        }
        self.finish()
    }

    /// The user may have committed markers, and finished it themselves.
    fn finish(self) -> CommandResult<()> {
        let (repo, Handover { head, conflicts, .. }) = (self.cx.repo(), &self.handover);
        let tree_of = |commit| repo.objects().tree_of(commit);
        let mut changes = repo.diff_trees(tree_of(Some(head.0))?, tree_of(repo.refs().head()?)?)?;
        changes.retain(|change| conflicts.contains(&change.path.to_string()));
        if unfinished_command(repo.git_dir()).is_none() {
            self.refuse(self.with_markers(&changes)?, Unresolved::CommittedMarkers)?;
        }
        Ok(Record::update(self.cx, |record| record.handover = None)?)
    }

    fn rebase(&mut self, onto: Id, upstream: Id) -> CommandResult<()> {
        let [onto, upstream] = [onto, upstream].map(|id| id.to_string());
        self.run(&["rebase", "--merge", "--no-fork-point", "--empty=drop", "--onto", &onto, &upstream])
    }

    fn continue_resolved(&mut self) -> CommandResult<()> {
        let (repo, uncommitted) = (self.cx.repo(), Uncommitted::of(self.cx)?);
        self.refuse_conflicts(&uncommitted)?;
        // Git leaves a submodule where it was, and goes on regardless.
        let is_unstaged = |dirty: &&DirtyPath| matches!(dirty.state, DirtyState::Tracked { file, is_submodule: false, .. } if file != b'.');
        self.refuse(
            uncommitted.all().iter().filter(is_unstaged).map(|it| it.path.clone()).collect(),
            Unresolved::Unstaged,
        )?;
        let parent = repo.refs().head()?;
        self.refuse(self.with_markers(&repo.index().diff(repo.objects().tree_of(parent)?)?)?, Unresolved::Markers)?;
        if self.handover.is_merge {
            return self.run(&["commit", "-m", MERGE_SUBJECT]);
        }
        let tree = parse_id(self.run_plain(repo.git(["write-tree"]))?.trim());
        if let (Some(picked), Some(parent), Some(tree)) = (stopped_at(self.cx), parent, tree) {
            // A rebase that has started again is known by the commit that it started from.
            self.handover.onto = read_rebase_id(self.cx, "onto").map_or(self.handover.onto, Sha);
            self.handover.resolution = Some(Resolution { picked: Sha(picked), parent: Sha(parent), tree: Sha(tree) });
        }
        self.run(&["rebase", "--continue"])
    }

    fn run(&mut self, args: &[&str]) -> CommandResult<()> {
        let cx = self.cx;
        self.save()?;
        let git = cx.repo().git_with_hooks(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args);
        let git = git.env("GIT_EDITOR", ":").holding(self.lock.file());
        let git = git.in_own_process_group_unless(cx.repo().committer().signs());
        let output = self.lock.during(cx, Step::Git, || Ok(git.output()?))?;
        if output.code == Some(0) {
            return Ok(());
        }
        self.refuse_conflicts(&Uncommitted::of(cx)?)?;
        let said = output.stderr.to_str_lossy();
        if let Some(refusal) = printed_refusal(&said) {
            return Err(refusal);
        }
        // `rerere` has resolved the conflict and staged the result.
        let is_new_stop = |picked| self.handover.resolution.is_none_or(|last| last.picked.0 != picked);
        let has_stopped =
            if self.handover.is_merge { args[0] == "merge" } else { stopped_at(cx).is_some_and(is_new_stop) };
        if has_stopped && self.handover.is_under_way(cx) {
            return self.continue_resolved();
        }
        Err(CommandError::cannot_check(format!("`git {}` failed: {}", args[0], land::last_lines(&said))))
    }

    /// For a step without hooks that locks the index.
    fn run_plain(&self, git: Git) -> CommandResult<Vec<u8>> {
        self.lock.during(self.cx, Step::Git, || Ok(git.holding(self.lock.file()).in_own_process_group().run()?))
    }

    fn save(&self) -> Result<()> {
        Record::update(self.cx, |record| record.handover = Some(self.handover.clone()))
    }

    fn refuse_conflicts(&mut self, uncommitted: &Uncommitted) -> CommandResult<()> {
        let conflicted = uncommitted.all().iter().filter(|dirty| dirty.state == DirtyState::Conflicted);
        let paths = Vec::from_iter(conflicted.map(|dirty| dirty.path.clone()));
        self.handover.conflicts.extend(paths.iter().map(ToString::to_string));
        self.save()?;
        self.refuse(paths, Unresolved::Conflict)
    }

    fn refuse(&self, paths: Vec<RepoPath>, state: Unresolved) -> CommandResult<()> {
        let operation = if self.handover.is_merge { "merge" } else { "rebase" };
        let again = land::command(self.handover.named.as_deref());
        refuse_any(paths.iter().map(|path| land::conflict(path, state, operation, &again)))
    }

    fn with_markers(&self, changes: &[Change]) -> Result<Vec<RepoPath>> {
        let (objects, mut found) = (self.cx.repo().objects(), Vec::new());
        for Change { path, new, .. } in changes {
            let Some(blob) = new.as_ref().filter(|new| new.is_file()).and_then(|new| parse_id(&new.id)) else {
                continue;
            };
            let mut sides = Vec::new();
            for side in [self.handover.head.0, self.handover.onto.0].into_iter().chain(stopped_at(self.cx)) {
                sides.extend(objects.file_at(objects.commit(side)?.tree, &path.to_string())?);
            }
            found.extend(has_new_marker(&objects.blob(blob)?, &sides).then(|| path.clone()));
        }
        Ok(found)
    }

    /// Git may have been killed between marking a commit as done and making it, and `--continue` would then lose that
    /// commit. So unless it has stopped at a conflict, it is taken back, and starts again from the last resolution.
    pub fn recover(mut self, killed: &Killed) -> CommandResult<()> {
        let (cx, repo) = (self.cx, self.cx.repo());
        let Handover { branch, head, resolution, .. } = self.handover.clone();
        remove_stale_ref_locks(cx, branch.as_deref());
        for directory in [repo.git_dir().to_owned(), rebase_state(cx)] {
            let files = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
            let locks = files.filter(|file| file.extension().is_some_and(|extension| extension == "lock"));
            locks.filter(|lock| killed.has_written(lock) == Some(true)).for_each(|lock| drop(fs::remove_file(lock)));
        }
        let is_unmoved = branch.as_ref().map_or(Ok(Some(head.0)), |name| repo.refs().resolve(name))? == Some(head.0);
        let has_stopped = self.handover.is_under_way(cx) && (self.handover.is_merge || stopped_at(cx).is_some());
        let was_rebasing = rebase_state(cx).exists() && read_rebase_id(cx, "orig-head").is_none_or(|id| id == head.0);
        let was_starting = unfinished_command(repo.git_dir()).is_none()
            && (repo.refs().head()?, repo.refs().branch()?) == (Some(head.0), branch.clone());
        if (has_stopped && is_unmoved) || !(was_rebasing || was_starting) {
            return Ok(());
        }
        self.take_back(killed)?;
        let Some(Resolution { picked, parent, tree }) = resolution.filter(|_| was_rebasing && is_unmoved) else {
            return Ok(());
        };
        let Some(upstream) = repo.objects().commit(picked.0)?.first_parent() else { return Ok(()) };
        if repo.history().new_commits(head.0, &[self.handover.onto.0])?.iter().any(|commit| commit.is_merge()) {
            return Ok(());
        }
        match self.rebase(parent.0, upstream) {
            Err(_) if stopped_at(cx) == Some(picked.0) => {
                self.run_plain(repo.git(["read-tree", "--reset", "-u", &tree.0.to_string()])).map(drop)
            }
            ended => ended,
        }
    }

    fn take_back(&self, killed: &Killed) -> CommandResult<()> {
        let (cx, repo, uncommitted) = (self.cx, self.cx.repo(), Uncommitted::of(self.cx)?);
        let is_edited = |dirty: &&DirtyPath| killed.has_written(&repo.work_tree_path(&dirty.path)) == Some(false);
        refuse_any(uncommitted.tracked().filter(is_edited).map(|dirty| land::uncommitted(&dirty.path, false)))?;
        let commits = repo.history().new_commits(self.handover.head.0, &[self.handover.onto.0])?;
        let sources = Vec::from_iter(commits.iter().map(|commit| commit.id).chain([self.handover.onto.0]));
        for path in uncommitted.untracked() {
            let is_gits = sources.iter().any(|commit| repo.objects().has_path(Some(*commit), path).unwrap_or(false));
            if is_gits && killed.has_written(&repo.work_tree_path(path)) == Some(true) {
                fs::remove_file(repo.work_tree_path(path)).map_err(Error::new)?;
            }
        }
        let back = match &self.handover.branch {
            Some(branch) => ["--no-guess".to_owned(), short_branch(branch).to_owned()],
            None => ["--detach".to_owned(), self.handover.head.0.to_string()],
        };
        self.run_plain(repo.git(["checkout", "--quiet", "--force"]).args(back).args(["--"]))?;
        Ok(saf_store::if_present(fs::remove_dir_all(rebase_state(cx))).map(drop).map_err(Error::new)?)
    }
}

/// The refusal that one of saf's hooks has printed among what Git `said`.
pub fn printed_refusal(said: &str) -> Option<CommandError> {
    let PrintedRefusal { could_not_check, problems } = PrintedRefusal::find(said)?;
    let kind = if could_not_check { Kind::CannotCheck } else { Kind::Refused };
    Some(CommandError { kind, ..CommandError::refused(problems) })
}
