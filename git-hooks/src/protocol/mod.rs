//! Reads what Git gives each hook, and hands it to the engine.

pub mod lines;
mod pre_push;
mod prepare_commit_msg;
mod reference_transaction;

use std::ffi::OsString;
use std::io::Read;

use saf_engine::{Context, Error, Result, gate};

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
        self.check(args, &self.read_input()?.unwrap_or_default())
    }

    /// Runs saf's part and the hook that was there before. Returns the exit code of that hook.
    pub fn run_chained(self, invocation: &Invocation, args: &[OsString]) -> Result<i32> {
        let input = self.read_input()?;
        let check = || self.check(args, input.as_deref().unwrap_or_default());
        // A formatter may change what is committed, so it goes first. Git LFS uploads what is pushed, so it goes last.
        if self.gates_a_push() {
            check()?;
        }
        let code = run_previous(invocation, args, input.as_deref())?;
        if !self.gates_a_push() && code == 0 {
            check()?;
        }
        Ok(code)
    }

    fn read_input(self) -> Result<Option<Vec<u8>>> {
        if matches!(self, Self::PreCommit | Self::PrepareCommitMsg) {
            return Ok(None);
        }
        let mut input = Vec::new();
        let read = std::io::stdin().read_to_end(&mut input);
        read.map(|_| Some(input)).map_err(|error| Error::cannot_check(format!("cannot read the hook's input: {error}")))
    }

    fn check(self, args: &[OsString], input: &[u8]) -> Result<()> {
        match self {
            Self::PreCommit => gate::pre_commit(&open_and_follow_upgrade()?),
            Self::PrepareCommitMsg => prepare_commit_msg::run(args),
            Self::ReferenceTransaction => reference_transaction::run(args, input),
            Self::PrePush => pre_push::run(args, input),
            Self::PreReceive => gate::pre_receive(&open_and_follow_upgrade()?, lines::pre_receive(input)?),
        }
    }
}

/// Runs the hook that Git would have run without saf, and returns its exit code.
pub fn run_previous(invocation: &Invocation, args: &[OsString], input: Option<&[u8]>) -> Result<i32> {
    let failed = |error| Error::cannot_check(format!("cannot run the other `{}` hook: {error}", invocation.hook()));
    invocation.run_previous(args, input).map_err(failed)
}

fn open_and_follow_upgrade() -> Result<Context> {
    Context::discover().inspect(|cx| install::follow_upgrade(&cx.repo))
}
