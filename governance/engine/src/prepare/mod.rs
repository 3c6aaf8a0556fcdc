//! Makes a new checkout ready to work in: for `saf start`, Gaffer and the verification gate.

mod copy;
mod failure;
mod included;
mod port;

use std::path::Path;
use std::time::Duration;

use saf_repo::Id;
use saf_report::Problem;
use saf_report::prepare::{not_in_effect, setup_failed};
use saf_rules::code::Code;
use saf_rules::include::{self, Includes};
use saf_rules::path::RepoPath;
use saf_rules::policy::{PolicyFile, VerifyCommand};

pub use self::copy::copy_ignored;
pub use self::failure::Failure;
pub(crate) use self::port::temporary_port;
pub use self::port::{PORT_VARIABLE, port};
use crate::{CommandResult, Context, Error, Result, process, work_tree_policy};

/// What a trusted commit says of new checkouts: its `.worktreeinclude` and its `setup`.
pub struct Preparation {
    includes: Includes,
    setup: Vec<VerifyCommand>,
}

impl Preparation {
    pub fn at(cx: &Context, trusted: Id) -> Result<Self> {
        let (objects, policy) = (cx.repo().objects(), cx.policies().at(Some(trusted))?);
        if let Some(fault) = policy.as_ref().and_then(|policy| policy.fault_in(PolicyFile::Settings)) {
            return Err(Error::with_problems([Problem::new(Code::PolicyInvalid, fault).at(fault.file.path())]));
        }
        let content = objects.file_at(objects.commit(trusted)?.tree, include::FILE)?.unwrap_or_default();
        let setup = policy.map(|policy| policy.settings.setup.clone()).unwrap_or_default();
        Ok(Self { includes: includes_in(cx, &content), setup })
    }

    pub fn setup(&self) -> &[VerifyCommand] {
        &self.setup
    }

    pub fn includes(&self) -> &Includes {
        &self.includes
    }

    /// Whether there is nothing to copy from the work tree at `from`, and nothing to run.
    pub fn is_empty(&self, from: &Path) -> Result<bool> {
        Ok(self.setup.is_empty() && self.included(from)?.is_empty())
    }

    /// The files of the work tree at `from` that Git ignores there, and that `.worktreeinclude` names.
    pub fn included(&self, from: &Path) -> Result<Vec<RepoPath>> {
        included::find(&self.includes, from)
    }

    /// What to tell a user who has changed `.worktreeinclude` or `setup` in the worktree `cx`, and may expect that to
    /// count. `trusted` is the commit that this was read from.
    pub fn note_on_own_changes(&self, cx: &Context, trusted: Id) -> Result<Option<String>> {
        let top = cx.work_dir()?;
        // A missing file is no change, since a sparse checkout may lack it.
        let includes = std::fs::read(top.join(include::FILE)).map(|content| includes_in(cx, &content));
        let policy = top.join(PolicyFile::Settings.path()).exists().then(|| work_tree_policy(top).ok()).flatten();
        let own = Self {
            includes: includes.unwrap_or_else(|_| self.includes.clone()),
            setup: policy.map_or_else(|| self.setup.clone(), |policy| policy.settings.setup),
        };
        let mut changed = own.differences(self);
        // A worktree that is only behind has changed nothing.
        if let Some(head) = cx.repo().refs().head()?.filter(|_| !changed.is_empty())
            && let Some(base) = cx.repo().history().merge_base(head, trusted)?
            && let Ok(base) = Self::at(cx, base)
        {
            changed.retain(|name| own.differences(&base).contains(name));
        }
        Ok((!changed.is_empty()).then(|| not_in_effect(&changed)))
    }

    fn differences(&self, other: &Self) -> Vec<&'static str> {
        let names = [(include::FILE, self.includes != other.includes), ("setup", self.setup != other.setup)];
        names.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
    }

    /// Copies the included ignored files of the work tree at `from` into `checkout`, and returns those that were not
    /// there yet. It overwrites nothing, and a kill leaves no part of a file.
    pub fn copy_included(&self, from: &Path, checkout: &Context) -> Result<Vec<RepoPath>> {
        copy_ignored(self.included(from)?, from, checkout)
    }

    /// Runs the `setup` commands in a worktree that is to last, up to the first that fails, which is `SETUP_FAILED`.
    /// They get the user's whole environment, and what they start keeps running.
    pub fn run_setup(&self, checkout: &Context) -> CommandResult<()> {
        for step in &self.setup {
            let mut command = process::command(&step.run, checkout.work_dir()?);
            command.env(PORT_VARIABLE, port(checkout)?.to_string());
            let finished = process::run_leaving_processes(command, Duration::from_secs(step.timeout_seconds.get()));
            if let Some(failure) = Failure::of(step, &finished) {
                return Err(setup_failed(&failure.output).into());
            }
        }
        Ok(())
    }
}

fn includes_in(cx: &Context, content: &[u8]) -> Includes {
    Includes::new(content, cx.repo().config().boolean("core.ignoreCase") == Some(true))
}
