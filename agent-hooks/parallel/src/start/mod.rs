//! `saf start`: a branch and a worktree that are ready to work in.
//!
//! Each step notes in the worktree's record that it is done, so a second run goes on where the first one stopped.

mod checkout;
mod claim;
mod git_hooks;
pub(crate) mod marks;

use std::fs::File;
use std::path::{Path, PathBuf};

use saf_engine::prepare::{self, Preparation};
use saf_engine::protected::Protected;
use saf_engine::started::{Record, Stage, Unreviewed, main_checkout, resolve_from, source_checkout};
use saf_engine::{CommandError, CommandResult, Context, Result};
use saf_guard::adapters::Client;
use saf_guard::configure;
use saf_repo::{ancestors, is_valid_branch_name};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::prune::{IgnoredFiles, note_left};
use saf_rules::refs::short_branch;

use self::checkout::Request;
pub use self::claim::{claim, live_task, scopes_from_top};
use self::git_hooks::UserHooks;
use self::marks::{ignored_files, mutex};

/// A worktree that is being made ready. Another `saf start` of the same name waits for it.
pub struct Start<'a> {
    /// The new worktree.
    cx: Context,
    top: PathBuf,
    /// The work tree that it gets its ignored files and hooks from; itself if there is none.
    source: PathBuf,
    record: Record,
    /// `None` once the worktree is ready, or if the clone has no protected branch.
    preparation: Option<(Preparation, Protected)>,
    /// Nobody else can have written in it yet.
    is_untouched: bool,
    note: &'a dyn Fn(&str),
    _lock: File,
}

/// A worktree that is ready.
pub struct Ready {
    pub cx: Context,
    pub top: PathBuf,
    source: PathBuf,
    pub branch: String,
    pub port: u16,
    /// The clients that have the guard in the main checkout and would run here without it, each with why.
    pub unguarded: Vec<(Client, Problem)>,
}

impl Ready {
    /// A warning, if nobody has set the guard up for `client`.
    pub fn never_guarded(&self, client: Client) -> Option<Problem> {
        let problem = Problem::new(Code::HooksInactive, format!("this repository has no guard for {client}"));
        let is_set_up = [&self.source, &self.top].into_iter().any(|top| configure::is_present(top, client));
        (!is_set_up).then(|| problem.fix(format!("saf init --agent {client}")))
    }
}

impl<'a> Start<'a> {
    /// Finds or makes the branch `name` and its worktree, with the committed files. `note` tells the user something.
    pub fn open(here: &Context, name: &str, from: Option<&str>, note: &'a dyn Fn(&str)) -> CommandResult<Self> {
        if !is_valid_branch_name(name) {
            return Err(CommandError::usage(format!("Git does not accept `{name}` as the name of a branch")));
        }
        let lock = saf_store::lock(&mutex(here, name))?;
        let place = checkout::without_half_made(here, name)?;
        let is_ready = place.is_present() && place.record.as_ref().is_some_and(|it| it.stage == Stage::Ready);
        let protected = if is_ready { None } else { fetch(here, note)? };
        let source = source_checkout(here, protected.as_ref().map(|it| it.name.as_str()));
        // A policy that cannot be read stops it before anything is made.
        let preparation = protected.as_ref().map(|it| Preparation::at(here, it.tip)).transpose()?;
        if let (Some(preparation), Some(protected), Some(_)) = (&preparation, &protected, here.repo().work_dir()) {
            preparation.note_on_own_changes(here, protected.tip)?.into_iter().for_each(|text| note(&text));
        }
        if let (Some(from), Some(tip)) = (from, place.tip)
            && resolve_from(here, from)? != place.record.as_ref().map_or(Some(tip), Record::base)
        {
            note(&format!("the branch `{name}` exists, and is not reset to `{from}`"));
        }

        let is_untouched = !place.is_present();
        let (cx, record) = Request { cx: here, name, from, protected: protected.as_ref(), note }.worktree(place)?;
        let top = cx.work_dir()?.to_owned();
        let (source, preparation) = (source.unwrap_or_else(|| top.clone()), preparation.zip(protected));
        let mut start = Self { cx, top, source, record, preparation, is_untouched, note, _lock: lock };
        start.record.agents.extend(here.agent().map(|agent| agent.name().clone()));
        if start.record.stage == Stage::Added {
            checkout::check_out(&start.cx, name)?;
            start.run_post_checkout()?;
            start.record.stage = Stage::CheckedOut;
            start.save()?;
        }
        Ok(start)
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The commits for which [`prepare`](Self::prepare) needs a person's yes.
    pub fn unreviewed(&mut self) -> Result<Option<Unreviewed>> {
        let (Some((preparation, protected)), Some(head)) = (&self.preparation, self.cx.repo().refs().head()?) else {
            return Ok(None);
        };
        let Some(found) = Unreviewed::find(&self.cx, protected.tip, head, Some(&self.record))? else { return Ok(None) };
        self.is_untouched = false;
        Ok((!preparation.is_empty(&self.source)?).then_some(found))
    }

    pub fn approve(&mut self, unreviewed: &Unreviewed) -> Result<()> {
        let commit = unreviewed.tip.to_string();
        self.cx.audit("start", serde_json::json!({"branch": self.record.name, "commit": commit, "approved": true}))?;
        self.record.approved = Some(commit);
        self.save()
    }

    /// Copies the included files, adds the guard and runs `setup`, as far as that has not been done. With
    /// `runs_command`, this process goes on to run one there.
    pub fn prepare(mut self, runs_command: bool) -> CommandResult<Ready> {
        let port = prepare::port(&self.cx)?;
        let preparation = self.preparation.take().map(|(preparation, _)| preparation);
        if let Some(preparation) = &preparation {
            self.copy_included(preparation)?;
        }
        let hooks = UserHooks::of(&self.cx, &self.source);
        let missing = hooks.missing_in(&self.cx, &self.top)?;
        if !missing.is_empty() {
            self.noting_files(|start| Ok(hooks.copy(&missing, &start.top)?))?;
        }
        let unguarded = self.add_guard()?;
        if let Some(preparation) = preparation.filter(|it| !it.setup().is_empty()) {
            self.noting_files(|start| preparation.run_setup(&start.cx))?;
        }
        self.record.stage = Stage::Ready;
        if runs_command {
            self.record.commands.retain(|command| !ancestors::has_ended(*command));
            self.record.commands.extend(ancestors::starts().next());
        }
        self.save()?;
        let branch = self.cx.repo().refs().branch()?;
        let branch = branch.map_or(self.record.name, |branch| short_branch(&branch).to_owned());
        Ok(Ready { cx: self.cx, top: self.top, source: self.source, branch, port, unguarded })
    }

    fn copy_included(&mut self, preparation: &Preparation) -> CommandResult<()> {
        let included = preparation.included(&self.source)?;
        if included.is_empty() {
            return Ok(());
        }
        self.noting_files(|start| {
            let mut copied = prepare::copy_ignored(included, &start.source, &start.cx)?;
            copied.retain(|path| preparation.includes().singles_out(path.as_bytes()));
            start.record.copied.extend(copied.iter().map(|path| String::from_utf8_lossy(path.as_bytes()).into_owned()));
            Ok(())
        })
    }

    /// Returns the clients for which that cannot be done, or whose guard the branch switches off.
    pub fn add_guard(&mut self) -> CommandResult<Vec<(Client, Problem)>> {
        let mut unguarded = Vec::new();
        for client in Client::ALL {
            if !configure::is_present(&self.source, client) {
                continue;
            }
            let failure = if configure::is_present(&self.top, client) {
                None
            } else {
                self.noting_files(|start| Ok(configure::add_unseen(&start.cx, &start.top, client).err()))?
            };
            let why = match failure {
                Some(error) => Some(format!("{error}. Commit its hooks first")),
                None if !configure::inspect(&self.source, client).is_empty() => None,
                None => configure::inspect(&self.top, client).pop().map(|problem| problem.message),
            };
            // Codex reads the main worktree's file in every worktree.
            if let Some(why) = why.filter(|_| client != Client::Codex || main_checkout(&self.cx).is_none()) {
                let message = format!("{client} has no guard in `{}`: {why}", self.top.display());
                unguarded.push((client, Problem::new(Code::HooksInactive, message)));
            }
        }
        Ok(unguarded)
    }

    fn run_post_checkout(&mut self) -> CommandResult<()> {
        let hooks = UserHooks::of(&self.cx, &self.source);
        if !hooks.may_have_post_checkout(&self.cx) {
            return Ok(());
        }
        let failure = self.noting_files(|start| Ok(hooks.run_post_checkout(&start.cx)?))?;
        // As after `git worktree add`, the worktree is there all the same.
        failure.into_iter().for_each(|complaint| (self.note)(&format!("the `post-checkout` hook failed: {complaint}")));
        Ok(())
    }

    /// Runs `step`, and notes the ignored files that it leaves, even if it fails. `saf prune` may remove those.
    fn noting_files<T>(&mut self, step: impl FnOnce(&mut Self) -> CommandResult<T>) -> CommandResult<T> {
        let before = if self.is_untouched { self.record.left.clone() } else { self.ignored_files()? };
        let outcome = step(self);
        let noted = self.ignored_files().and_then(|after| {
            note_left(&mut self.record.left, &before, after);
            self.save()
        });
        outcome.and_then(|value| Ok(noted.map(|()| value)?))
    }

    fn ignored_files(&self) -> Result<IgnoredFiles> {
        // Opened anew, because a repository keeps the index that it has read.
        let losses = saf_guard::losses_in_worktree(&Context::open(&self.top)?)?;
        Ok(ignored_files(&losses, &self.top, &self.record.copied))
    }

    fn save(&self) -> Result<()> {
        self.record.save(self.cx.local())
    }
}

/// The protected branch, fetched if the remote answers.
pub(crate) fn fetch(cx: &Context, note: &dyn Fn(&str)) -> Result<Option<Protected>> {
    let fetched = Protected::fetch(cx)?;
    if let Some(error) = fetched.unreachable {
        note(&format!("going by the protected branch as it was last fetched: {error}"));
    }
    Ok(fetched.protected)
}
