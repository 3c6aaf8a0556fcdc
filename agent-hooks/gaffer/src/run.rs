//! A run that this process is carrying out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use saf_engine::{CommandResult, Context};
use saf_rules::run::RunSettings;

use crate::active_journal::{ActiveJournal, Progress};
use crate::branch::ResultBranch;
use crate::journal::{Journal, LOCK};
use crate::lease::Leases;
use crate::provider::Providers;
use crate::repository::SharedRepo;

pub struct Run<'p> {
    repo: SharedRepo,
    journal: ActiveJournal<'p>,
}

impl<'p> Run<'p> {
    /// Locks the run in `directory`, and then calls `load` for its journal. `None` if another process has the lock.
    pub fn lock(
        cx: &Context,
        directory: PathBuf,
        progress: Progress<'p>,
        load: impl FnOnce(&Path) -> CommandResult<Journal>,
    ) -> CommandResult<Option<Self>> {
        let Some(lock) = saf_store::hold(&directory.join(LOCK), Duration::ZERO)? else { return Ok(None) };
        let journal = load(&directory)?;
        let journal = ActiveJournal::new(cx, directory, lock, journal, progress);
        Ok(Some(Self { repo: SharedRepo::new(cx.work_dir()?), journal }))
    }

    pub fn repo(&self) -> &SharedRepo {
        &self.repo
    }

    pub fn journal(&self) -> &ActiveJournal<'p> {
        &self.journal
    }

    pub fn settings(&self) -> &RunSettings {
        self.journal.settings()
    }

    pub fn branch(&self) -> ResultBranch<'_> {
        ResultBranch::new(&self.repo, &self.journal)
    }

    pub fn leases(&self) -> Leases<'_> {
        Leases::new(&self.repo, &self.journal)
    }

    pub fn providers(&self) -> Providers<'_> {
        Providers::new(&self.repo, &self.journal)
    }
}
