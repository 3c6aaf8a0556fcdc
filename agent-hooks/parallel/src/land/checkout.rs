//! Moves a checkout and its branch to another commit. A move that was killed is finished by the next land.

use std::fs::File;

use bstr::ByteSlice;
use saf_engine::{CommandError, CommandResult, Context, Error, Result, unfinished_command, will_return_to};
use saf_repo::Id;
use saf_report::land;
use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use super::file_update::FileUpdate;
use super::record::Sha;
use super::uncommitted::Uncommitted;

const MUTEX: &str = "land-move.mutex";
const NOTE: &str = "land-move.json";
/// How often someone else may write the index during one move.
const MAX_PLANS: usize = 5;

#[derive(Serialize, Deserialize)]
struct Move {
    version: Version1,
    branch: Option<String>,
    from: Sha,
    to: Sha,
    files: [Sha; 2],
}

fn lock(cx: &Context) -> Result<File> {
    Ok(saf_store::lock(&cx.local().own_directory().join(MUTEX))?)
}

/// Refuses a move that something uncommitted is in the way of.
pub fn check_move(cx: &Context, from: Id, to: Id) -> CommandResult<()> {
    plan(cx, from, to, &Uncommitted::of(cx)?).map(drop)
}

/// Returns false, with nothing changed, if `HEAD` is no longer at `from`.
pub fn move_head(cx: &Context, from: Id, to: Id, uncommitted: Uncommitted) -> CommandResult<bool> {
    if from == to { Ok(true) } else { move_locked(cx, &lock(cx)?, from, to, uncommitted) }
}

fn move_locked(cx: &Context, lock: &File, from: Id, to: Id, uncommitted: Uncommitted) -> CommandResult<bool> {
    let (refs, branch) = (cx.repo().refs(), cx.repo().refs().branch()?);
    if refs.head()? != Some(from) {
        return Ok(false);
    }
    // The files go first. The other way round, a kill would leave changes that take the new commits back.
    let note = |files: [Id; 2]| {
        let started =
            Move { version: Version1, branch: branch.clone(), from: Sha(from), to: Sha(to), files: files.map(Sha) };
        Ok(cx.local().set_note(NOTE, Some(&started))?)
    };
    update_files(cx, lock, [from, to], uncommitted, &note)?;
    let has_moved = swap_ref(cx, branch.as_deref().unwrap_or("HEAD"), from, to, Some(lock))?;
    if !has_moved {
        update_files(cx, lock, [to, from], Uncommitted::of(cx)?, &|_| Ok(()))?;
    }
    cx.local().set_note::<Move>(NOTE, None)?;
    Ok(has_moved)
}

fn update_files(
    cx: &Context,
    lock: &File,
    [from, to]: [Id; 2],
    mut uncommitted: Uncommitted,
    before: &dyn Fn([Id; 2]) -> Result<()>,
) -> CommandResult<()> {
    for _ in 0..MAX_PLANS {
        let update = plan(cx, from, to, &uncommitted)?;
        before(update.files)?;
        if update.apply(lock)? {
            return Ok(());
        }
        uncommitted = Uncommitted::of(cx)?;
    }
    Err(CommandError::cannot_check(format!("something keeps writing the index of `{}`", cx.work_dir()?.display())))
}

fn plan<'c>(cx: &'c Context, from: Id, to: Id, uncommitted: &Uncommitted) -> CommandResult<FileUpdate<'c>> {
    let top = cx.work_dir()?.display().to_string();
    let planned = FileUpdate::plan(cx, from, to, uncommitted)?;
    planned.map_err(|paths| CommandError::refused(paths.iter().map(|path| land::in_the_way(path, &top))))
}

/// Returns false if the ref is not at `from`.
pub fn swap_ref(cx: &Context, name: &str, from: Id, to: Id, lock: Option<&File>) -> Result<bool> {
    let update = cx.repo().git(["-c", "core.filesRefLockTimeout=2000", "update-ref", "--no-deref", "-m", "saf land"]);
    let update = update.args([name, &to.to_string(), &from.to_string()]).in_own_process_group();
    match lock.into_iter().fold(update, saf_repo::Git::holding).run() {
        Err(_) if cx.repo().refs().resolve(name)? != Some(from) => Ok(false),
        updated => Ok(updated.map(|_| true)?),
    }
}

pub fn finish_killed_move(cx: &Context) -> CommandResult<()> {
    if cx.local().note::<Move>(NOTE).is_none() {
        return Ok(());
    }
    let lock = lock(cx)?;
    let Some(Move { branch, from, to, files, .. }) = cx.local().note(NOTE) else { return Ok(()) };
    remove_stale_ref_locks(cx, branch.as_deref());
    let refs = cx.repo().refs();
    if refs.head()? == Some(from.0) && refs.branch()? == branch && unfinished_command(cx.repo().git_dir()).is_none() {
        FileUpdate::mend_torn_files(cx, files.map(|tree| tree.0))?;
        // If it fails otherwise, as when someone has edited the files since, all that differs is theirs to commit.
        if let Err(error) = move_locked(cx, &lock, from.0, to.0, Uncommitted::of(cx)?)
            && FileUpdate::is_index_locked(cx)
        {
            return Err(error);
        }
    }
    Ok(cx.local().set_note::<Move>(NOTE, None)?)
}

/// For a worktree in which Git has been killed.
pub fn remove_stale_ref_locks(cx: &Context, branch: Option<&str>) {
    let repo = cx.repo();
    // The refs of a linked worktree are below the common directory too.
    let own = repo.git_dir().strip_prefix(repo.common_dir()).unwrap_or(repo.git_dir());
    let pseudo = ["HEAD", "ORIG_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "AUTO_MERGE", "reftable/tables.list"];
    let own = pseudo.map(|name| own.join(name).to_string_lossy().into_owned());
    for name in own.iter().map(String::as_str).chain(branch).chain(["reftable/tables.list", "packed-refs"]) {
        repo.refs().remove_stale_lock(name);
    }
}

/// The worktree that has `branch` checked out.
pub fn with_branch(cx: &Context, branch: &str) -> Result<Option<Context>> {
    let Some(top) = cx.repo().worktrees().with_branch(branch)? else { return Ok(None) };
    let top = top.to_path().map_err(Error::new)?;
    let is_it = |found: &Context| {
        found.repo().common_dir() == cx.repo().common_dir()
            && found.repo().work_dir().is_some()
            && found.repo().refs().branch().is_ok_and(|name| name.as_deref() == Some(branch))
    };
    Ok(Context::open(top).ok().filter(is_it))
}

/// Refuses to move `branch` under a command that is at work on it. Aborting a rebase would move it back.
pub fn require_idle(cx: &Context, branch: &str, checkout: Option<&Context>) -> CommandResult<()> {
    for (top, git_dir) in cx.repo().worktrees().list()? {
        let has_it = checkout.is_some_and(|checkout| checkout.repo().work_dir() == Some(&top));
        let command = unfinished_command(&git_dir).filter(|command| *command != "bisect");
        if let Some(command) = command.filter(|_| has_it || will_return_to(&git_dir, branch)) {
            return Err(land::unfinished(command, Some(&top.display().to_string())).into());
        }
    }
    Ok(())
}
