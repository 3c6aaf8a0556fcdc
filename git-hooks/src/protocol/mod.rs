//! Reads what Git gives each hook, and hands it to the engine.

mod git_command;
pub mod lines;
mod next_commit;
mod pre_push;
mod prepare_commit_msg;
mod reference_transaction;

use std::ffi::OsString;
use std::io::Read;

use saf_engine::{Context, Error, Result, gate};
use saf_repo::Repo;

use crate::chain::Invocation;
use crate::install;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    PreCommit,
    PrepareCommitMsg,
    ReferenceTransaction,
    PrePush,
    PreReceive,
}

impl Hook {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "pre-commit" => Some(Self::PreCommit),
            "prepare-commit-msg" => Some(Self::PrepareCommitMsg),
            "reference-transaction" => Some(Self::ReferenceTransaction),
            "pre-push" => Some(Self::PrePush),
            "pre-receive" => Some(Self::PreReceive),
            _ => None,
        }
    }

    /// What the user was doing, for the first line of a refusal.
    pub fn action(self) -> &'static str {
        if self.gates_a_push() { "push" } else { "commit" }
    }

    fn gates_a_push(self) -> bool {
        matches!(self, Self::PrePush | Self::PreReceive)
    }

    /// Runs saf's own part, with Git's input from stdin.
    pub fn run(self, args: &[OsString]) -> Result<()> {
        self.check(args, &self.read_input(&[])?.unwrap_or_default(), &|_| {})
    }

    /// Runs saf's part and the hooks that were there before. Returns the exit code of those.
    fn run_chained(self, invocation: &Invocation) -> Result<i32> {
        let input = self.read_input(invocation.input_read())?;
        let (args, lines) = (invocation.args(), input.as_deref().unwrap_or_default());
        let check = || self.check(args, lines, &|repo| invocation.restore(repo));
        // A formatter may change what is committed, so it goes first. Git LFS uploads what is pushed, so it goes last.
        if self.gates_a_push() {
            check()?;
        }
        let mut code = invocation.run_previous(input.as_deref()).map_err(other_hook_failed(invocation))?;
        if self == Self::PrePush && code == 0 {
            let repo = Repo::discover()?;
            code = invocation.run_lfs(&repo, lines).map_err(other_hook_failed(invocation))?;
            invocation.restore(&repo);
        } else if !self.gates_a_push() && code == 0 {
            check()?;
        }
        Ok(code)
    }

    /// Git's lines, of which `start` has been read already.
    fn read_input(self, start: &[u8]) -> Result<Option<Vec<u8>>> {
        if matches!(self, Self::PreCommit | Self::PrepareCommitMsg) {
            return Ok(None);
        }
        let mut input = start.to_vec();
        let read = std::io::stdin().read_to_end(&mut input);
        read.map(|_| Some(input)).map_err(|error| Error::cannot_check(format!("cannot read the hook's input: {error}")))
    }

    fn check(self, args: &[OsString], input: &[u8], restore: &dyn Fn(&Repo)) -> Result<()> {
        match self {
            Self::PreCommit => gate::pre_commit(&open_and_follow_upgrade()?),
            Self::PrepareCommitMsg => prepare_commit_msg::run(args, restore),
            Self::ReferenceTransaction => reference_transaction::run(args, input, restore),
            Self::PrePush => pre_push::run(&open_and_follow_upgrade()?, args, input),
            Self::PreReceive => gate::pre_receive(&open_and_follow_upgrade()?, lines::pre_receive(input)?),
        }
    }
}

/// Does all that Git started saf for, and returns the exit code of the other hooks.
pub fn run(invocation: &Invocation) -> Result<i32> {
    match Hook::named(invocation.hook()).filter(|_| !invocation.is_only_forwarded()) {
        Some(_) if invocation.is_redundant() => Ok(0),
        Some(hook) => hook.run_chained(invocation),
        None => invocation.run_previous(None).map_err(other_hook_failed(invocation)),
    }
}

fn other_hook_failed(invocation: &Invocation) -> impl Fn(std::io::Error) -> Error {
    |error| Error::cannot_check(format!("cannot run the other `{}` hook: {error}", invocation.hook()))
}

fn open_and_follow_upgrade() -> Result<Context> {
    Context::discover().inspect(|cx| install::follow_upgrade(&cx.repo))
}
