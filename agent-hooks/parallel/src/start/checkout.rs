//! Makes the branch and its worktree, and checks the files out.

use std::fs;
use std::path::Path;

use saf_engine::protected::Protected;
use saf_engine::started::{Place, Record, Stage, lock_reason, resolve_from};
use saf_engine::{CommandError, CommandResult, Context, Error, Result};
use saf_repo::{Id, LinkedWorktree};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use saf_store::{Local, if_present};

use super::marks::CREATED;

pub struct Request<'a> {
    /// Where the user is.
    pub cx: &'a Context,
    pub name: &'a str,
    pub from: Option<&'a str>,
    pub protected: Option<&'a Protected>,
    pub note: &'a dyn Fn(&str),
}

/// The place for `name`, once a worktree that a killed `saf start` has left without a record is gone. It has no files.
pub fn without_half_made(cx: &Context, name: &str) -> Result<Place> {
    for worktree in cx.repo().worktrees().linked()?.iter().filter(|it| it.lock == Some(lock_reason(name))) {
        if Record::of_linked(cx, worktree).is_none() && !worktree.git_dir.join("index").exists() {
            remove_file(&worktree.top.join(".git"))?;
            fs::remove_dir_all(&worktree.git_dir).map_err(cannot_write(&worktree.git_dir))?;
        }
    }
    Place::of(cx, name)
}

impl Request<'_> {
    /// The worktree at `place`, made if need be, and its record.
    pub fn worktree(&self, place: Place) -> CommandResult<(Context, Record)> {
        let Place { top, worktree, record, tip, checked_out_in } = &place;
        if record.is_none() {
            self.check_name()?;
        }
        if let Some(other) = checked_out_in.as_ref().filter(|other| *other != top && other.join(".git").exists()) {
            let message = format!("the branch `{}` is checked out in `{}`", self.name, other.display());
            let fix = format!("cd {}", shell(other.as_os_str().as_encoded_bytes()));
            return Err(Problem::new(Code::InputInvalid, message).fix(fix).into());
        }
        let is_vacant = top
            .symlink_metadata()
            .map_or(true, |found| found.is_dir() && top.read_dir().is_ok_and(|mut entries| entries.next().is_none()));
        if !place.is_present() && !is_vacant {
            return Err(refusal(format!("`{}` is in the way; move it, or choose another name", top.display())));
        }
        let base = tip.map_or_else(|| self.create_branch(), Ok)?;
        let is_own_base = tip.is_some() || self.on_remote()?.is_some_and(|(_, theirs)| theirs == base);
        let mut record = record.clone().map_or_else(|| self.new_record(base, is_own_base, worktree.is_none()), Ok)?;
        match worktree {
            None => {
                let (_lock, worktrees) = (self.cx.local().lock_worktree_list()?, self.cx.repo().worktrees());
                worktrees.add_empty(top, self.name, &lock_reason(self.name), checked_out_in.is_some())?;
            }
            Some(deleted) if !deleted.is_present() => self.bring_back(deleted, &mut record)?,
            Some(_) => {}
        }
        let cx = Context::open(top)?;
        if cx.repo().common_dir() != self.cx.repo().common_dir() {
            return Err(refusal(format!("`{}` is in the way; it is another repository", top.display())));
        }
        if place.record.is_none() {
            record.save(cx.local())?;
        }
        Ok((cx, record))
    }

    fn check_name(&self) -> CommandResult<()> {
        let (name, branch) = (self.name, format!("refs/heads/{}", self.name));
        let is_reserved = |it: &Protected| {
            it.name == branch
                || it.policy.as_ref().is_some_and(|it| it.protects(&branch) || it.settings.ledger_ref() == branch)
        };
        if self.protected.is_some_and(is_reserved) {
            return Err(refusal(format!("`{name}` is a protected branch; name a new one for the work")));
        }
        if name.starts_with("refs/") || self.cx.repo().refs().resolve(&format!("refs/remotes/{name}"))?.is_some() {
            return Err(refusal(format!("a branch `{name}` would hide the ref of that name; give that to `--from`")));
        }
        Ok(())
    }

    /// The home remote's branch of the same name, as last fetched: its short name and its tip.
    fn on_remote(&self) -> Result<Option<(String, Id)>> {
        let Some(name) = self.cx.home_remote().map(|remote| format!("{remote}/{}", self.name)) else { return Ok(None) };
        Ok(self.cx.repo().refs().resolve(&format!("refs/remotes/{name}"))?.map(|tip| (name, tip)))
    }

    /// With `is_own_base`, the branch had `base` before, here or on the remote.
    fn new_record(&self, base: Id, is_own_base: bool, is_made_by_start: bool) -> CommandResult<Record> {
        let is_landed = |protected: &Protected| saf_engine::landed::has_landed_on(self.cx, protected.tip, base);
        Ok(Record {
            name: self.name.to_owned(),
            is_made_by_start,
            stage: if is_made_by_start { Stage::Added } else { Stage::CheckedOut },
            base: base.to_string(),
            has_unlanded_base: is_own_base && self.protected.map(is_landed).transpose()? == Some(false),
            ..Record::default()
        })
    }

    /// It tracks nothing, so that a plain `git push` cannot go to the branch that it starts from.
    fn create_branch(&self) -> CommandResult<Id> {
        let (name, refs, protected) = (self.name, self.cx.repo().refs(), self.protected.map(|it| it.tip));
        let base = match self.from {
            Some(from) => self.find(from)?,
            None => protected.ok_or_else(|| {
                Problem::new(
                    Code::NotFound,
                    "there is no protected branch to start from; commit to one of `protected_refs`, or give `--from`",
                )
            })?,
        };
        let branch = format!("refs/heads/{name}");
        // The hooks have nothing to check in the protected branch's own commits.
        if let Err(error) = refs.create(&branch, base, CREATED, Some(base) != protected) {
            let is_below = |short: &str, long: &str| long.starts_with(&format!("{short}/"));
            let mut others = refs.under("refs/heads/")?.into_iter().map(|(other, _)| other);
            let other = others.find(|other| is_below(other, &branch) || is_below(&branch, other));
            return Err(
                other.map_or(error.into(), |other| refusal(format!("Git cannot have `{name}` beside `{other}`")))
            );
        }
        if let Some((theirs, _)) = self.on_remote()?.filter(|_| self.from.is_none()) {
            (self.note)(&format!("`{name}` starts from the protected branch, and not from `{theirs}`"));
        }
        Ok(base)
    }

    /// A remote's branch that this clone does not know yet is fetched.
    fn find(&self, from: &str) -> CommandResult<Id> {
        if let Some(found) = resolve_from(self.cx, from)? {
            return Ok(found);
        }
        let remotes = self.cx.repo().config().remote_names();
        let named = remotes.into_iter().find_map(|it| Some((from.strip_prefix(&format!("{it}/"))?, it)));
        if let Some((branch, remote)) = named.or_else(|| Some((from, self.cx.home_remote()?)))
            && saf_repo::is_valid_branch_name(branch)
        {
            let (there, tracking) = (format!("refs/heads/{branch}"), format!("refs/remotes/{remote}/{branch}"));
            // Whatever has gone wrong, the user hears that it was not found.
            let _ = self.cx.repo().remote(&remote)?.fetch_into(&there, &tracking);
        }
        let missing = || Problem::new(Code::NotFound, format!("`{from}` names no commit in this clone")).into();
        resolve_from(self.cx, from)?.ok_or_else(missing)
    }

    /// Gives a worktree whose directory was deleted a new one. It keeps its `HEAD`, index, task and ports.
    fn bring_back(&self, worktree: &LinkedWorktree, record: &mut Record) -> CommandResult<()> {
        let LinkedWorktree { top, git_dir, lock } = worktree;
        if lock.as_ref().is_some_and(|reason| *reason != lock_reason(self.name)) {
            return Err(refusal(format!("the worktree `{}` is missing but locked, as on another disk", top.display())));
        }
        record.stage = Stage::Added;
        record.left.clear();
        record.save(&Local::at(self.cx.repo().common_dir(), git_dir))?;
        let link = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
        fs::create_dir_all(top).and_then(|()| fs::write(top.join(".git"), link)).map_err(cannot_write(top))?;
        Ok(())
    }
}

/// Writes the committed files of the worktree `cx`, and ends the lock that it was added with.
pub fn check_out(cx: &Context, name: &str) -> Result<()> {
    let (repo, git_dir) = (cx.repo(), cx.repo().git_dir());
    // A checkout that was killed has left it.
    remove_file(&git_dir.join("index.lock"))?;
    if git_dir.join("index").exists() {
        // It fails for each file that is there, and leaves that as it is.
        repo.git(["checkout-index", "--all", "--quiet", "--index"]).output()?;
    } else {
        repo.git(["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"]).run()?;
    }
    let lock = git_dir.join("locked");
    if fs::read_to_string(&lock).is_ok_and(|reason| reason.trim_end() == lock_reason(name)) {
        remove_file(&lock)?;
    }
    Ok(())
}

fn refusal(message: String) -> CommandError {
    Problem::new(Code::InputInvalid, message).into()
}

fn remove_file(path: &Path) -> Result<()> {
    if_present(fs::remove_file(path)).map(drop).map_err(cannot_write(path))
}

pub fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::new(format!("cannot write `{}`: {error}", path.display()))
}
