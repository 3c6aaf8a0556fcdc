//! A checkout that lasts for one verification, or one call of Gaffer's provider.

use std::cell::{RefCell, RefMut};
use std::fs::File;
use std::path::{Path, PathBuf};

use saf_repo::{Checkout, Descendants, Id};
use saf_rules::policy::VerifyCommand;

use super::isolation::Isolation;
use super::runner::{Runner, SETUP_VARIABLE};
use crate::prepare::{Failure, Preparation, temporary_port};
use crate::process::ProcessGroup;
use crate::{Context, Error, Result};

/// When it is dropped, its files go, and so does every process that `setup` has started.
pub struct TemporaryCheckout {
    cx: Context,
    commit: Id,
    port: u16,
    /// `setup` and `verify` share it, so that what one installs is there for the other. It is made on first use.
    runner: RefCell<Option<Runner>>,
    servers: RefCell<Vec<ProcessGroup>>,
    /// It is the last field, so that it is dropped last.
    worktree: LockedCheckout,
}

impl TemporaryCheckout {
    /// Checks out `commit` in a private directory under `directory`.
    pub fn new(cx: &Context, commit: Id, directory: &Path) -> Result<Self> {
        let worktree = LockedCheckout::add(cx, commit, directory)?;
        let own = Context::open(&worktree.top)?;
        let port = temporary_port(cx, &own)?;
        Ok(Self { cx: own, commit, port, runner: RefCell::default(), servers: RefCell::default(), worktree })
    }

    pub fn context(&self) -> &Context {
        &self.cx
    }

    pub fn path(&self) -> &Path {
        &self.worktree.top
    }

    /// The commit that it was made from.
    pub fn commit(&self) -> Id {
        self.commit
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Runs the `setup` commands, up to the first that fails.
    pub fn run_setup(&self, preparation: &Preparation) -> Result<Option<Failure>> {
        for step in preparation.setup() {
            if let Some(failure) = self.runner(true)?.set_up(step, self.path(), &mut self.servers.borrow_mut()) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Runs one command in `directory`, which is given from the top. The files are by now those of `commit`.
    pub fn verify(&self, command: &VerifyCommand, directory: &str, commit: Id) -> Result<Option<Failure>> {
        let mut runner = self.runner(false)?;
        runner.move_to(commit).map_err(Error::new)?;
        Ok(runner.verify(command, &self.path().join(directory)))
    }

    fn runner(&self, installs: bool) -> Result<RefMut<'_, Runner>> {
        let (mut stored, top) = (self.runner.borrow_mut(), self.path());
        let runner = match stored.take() {
            Some(runner) => runner,
            None => {
                let beside = top.parent().unwrap_or(top);
                let repo = self.worktree.origin.repo();
                Runner::new(Isolation::new(repo, top, self.commit, beside, installs)?, self.port)
            }
        };
        Ok(RefMut::map(stored, |stored| stored.insert(runner)))
    }
}

impl Drop for TemporaryCheckout {
    fn drop(&mut self) {
        if !self.servers.get_mut().is_empty() {
            end_servers(self.path());
            self.servers.get_mut().clear();
        }
    }
}

fn end_servers(top: &Path) {
    Descendants::end_marked(SETUP_VARIABLE, top.as_os_str());
}

/// A checkout that is added and removed under the lock on the list of worktrees.
///
/// The clone's lock is held only while Git changes its list of worktrees, and not while files are written or deleted.
struct LockedCheckout {
    top: PathBuf,
    /// The repository that it is a checkout of.
    origin: Context,
    /// `None` only while it is being dropped.
    checkout: Option<Checkout>,
}

impl LockedCheckout {
    fn add(cx: &Context, commit: Id, directory: &Path) -> Result<Self> {
        let (origin, worktrees) =
            (Context::open(cx.repo().work_dir().unwrap_or(cx.repo().git_dir()))?, cx.repo().worktrees());
        for (top, _) in worktrees.list()?.into_iter().filter(|(top, _)| Checkout::is_abandoned(top)) {
            // It may hold copies of ignored files. If it is another user's, it stays.
            let _ = top.parent().map(|parent| remove_checkouts(cx, parent));
        }
        let lock = lock_list(cx)?;
        let checkout = worktrees.add_checkout(commit, directory)?;
        drop(lock);
        let worktree = Self { top: checkout.path().to_owned(), origin, checkout: Some(checkout) };
        worktree.checkout.iter().try_for_each(Checkout::fill)?;
        Ok(worktree)
    }
}

impl Drop for LockedCheckout {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.top);
        let _lock = lock_list(&self.origin);
        self.checkout = None;
    }
}

/// A read-only clone gets no worktree, and so needs no lock.
fn lock_list(cx: &Context) -> Result<Option<File>> {
    Ok((!cx.repo().is_read_only()).then(|| cx.local().lock_worktree_list()).transpose()?)
}

/// Removes `directory`, with the checkouts that a killed process has left in it and their daemons.
pub fn remove_checkouts(cx: &Context, directory: &Path) -> Result<()> {
    let worktrees = cx.repo().worktrees();
    for (top, _) in worktrees.list()?.into_iter().filter(|(top, _)| top.starts_with(directory)) {
        end_servers(&top);
    }
    let _lock = lock_list(cx)?;
    Ok(worktrees.remove_checkouts(directory)?)
}
