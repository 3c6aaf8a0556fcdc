//! Fetches the ledger from its remote, and changes it there by compare-and-swap.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use saf_repo::{Id, PushOutcome, Repo};
use saf_rules::policy::Policy;
use saf_rules::time::Timestamp;
use saf_rules::violation::{LedgerViolation, Violation};

use super::cache::LedgerCache;
use super::continuity::contains;
use super::locate::{is_automatic_switch, locate, remote_name};
use super::merge::merge;
use super::refspec::{FETCHED_REF, add_refspec};
use super::repair::repaired;
use super::state::{Ledger, RemoteRefs};
use crate::error::{Error, Result};
use crate::files;
use crate::local::Local;
use crate::system::now;

/// An update that keeps losing to other writers gives up after both this time and `MAX_ATTEMPTS`. On a slow link or
/// a busy machine, the time alone would allow only a few attempts.
const RETRY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ATTEMPTS: u32 = 100;
/// How often in a row the remote may reject a push though its ledger has not moved.
const MAX_DECLINES: u32 = 4;

/// Why the remote's ledger cannot be used.
#[derive(Debug)]
pub enum SyncError {
    Refused(Box<Violation>),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for SyncError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub type SyncResult<T> = std::result::Result<T, SyncError>;

/// A remote's answer to where its ledger is.
#[derive(Default, PartialEq, Eq)]
struct RemoteTip {
    remote: String,
    /// `None` if it has no ledger.
    commit: Option<Id>,
}

/// Where the ledger is kept: a ref on a remote, or in this clone if it has no remote.
pub struct LedgerRemote<'r> {
    repo: &'r Repo,
    local: &'r Local,
    cache: LedgerCache<'r>,
    policy: Rc<Policy>,
    /// The remote that was last asked, and what it had.
    last_answer: RefCell<Option<Rc<RemoteRefs>>>,
}

impl<'r> LedgerRemote<'r> {
    pub fn new(repo: &'r Repo, local: &'r Local, policy: Rc<Policy>) -> Self {
        Self { repo, local, cache: LedgerCache::new(repo, local), policy, last_answer: RefCell::default() }
    }

    /// The ledger's ref on the remote.
    pub fn ref_name(&self) -> &str {
        self.policy.settings.ledger_ref()
    }

    /// The remote's name, as far as this clone knows without asking.
    pub fn remote(&self) -> Result<Option<String>> {
        remote_name(self.repo, self.local)
    }

    /// Makes `git fetch` bring the ledger from `remote`, and from no other. Returns whether it did not before.
    pub fn add_refspec(&self, remote: &str) -> Result<bool> {
        add_refspec(self.repo, remote, self.ref_name())
    }

    /// The newest ledger that this clone has. It needs no network.
    pub fn cached(&self) -> Result<Ledger<'r>> {
        Ledger::at(self.repo, self.cache.newest()?)
    }

    /// What the remote had when it was last asked through this value.
    pub fn last_answer(&self) -> Option<Rc<RemoteRefs>> {
        self.last_answer.borrow().clone()
    }

    /// When the cached ledger was last known to be the remote's.
    pub fn confirmed_at(&self) -> Option<Timestamp> {
        self.cache.confirmed_at()
    }

    /// Verifies what a `git fetch` has just brought, so that commits need not.
    pub fn take_fetched(&self) -> Result<()> {
        let (Some(_lock), Some(remote), Some(fetched)) =
            (files::try_lock(&self.mutex())?, self.remote()?, self.repo.refs().resolve(FETCHED_REF)?)
        else {
            return Ok(());
        };
        self.repo.remote(&remote)?.fill_in(fetched)?;
        if self.cached()?.commit() == Some(fetched) {
            self.cache.confirm(&remote, self.ref_name(), Some(fetched))?;
        }
        Ok(())
    }

    /// The ledger as its remote has it now. If this clone's ledger was kept elsewhere until now, it is merged into
    /// that, and the result is pushed if the remote allows.
    pub fn fresh(&self) -> SyncResult<Ledger<'r>> {
        let ledger = self.peek()?;
        if ledger.remote_refs().is_none_or(|refs| self.tip_in(&refs).commit == ledger.commit()) {
            return Ok(ledger);
        }
        Ok(self.update(|_| Ok::<_, SyncError>(())).map_or(ledger, |((), pushed)| pushed))
    }

    /// Like `fresh`, but it never writes to the remote. It works in a read-only clone, where nothing is cached.
    pub fn peek(&self) -> SyncResult<Ledger<'r>> {
        let lock = match files::lock(&self.mutex()) {
            Err(error) if error.is_denied() => None,
            lock => Some(lock?),
        };
        let ledger = match self.fetch()? {
            Some(tip) if lock.is_some() && !self.repo.is_read_only() => self.verify_and_cache(&tip)?,
            Some(tip) => self.verify(&tip)?,
            None => self.cached()?,
        };
        Ok(ledger.with_remote_refs(self.last_answer.borrow().clone()))
    }

    /// Brings the cached ledger up to date, if that can be done within `timeout`, and returns whether it was.
    /// It never writes to the remote.
    pub fn refresh_within(&self, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        let Ok(Some(_lock)) = files::lock_within(&self.mutex(), timeout) else { return false };
        let fetched = self.repo.with_network_deadline(deadline, || self.fetch());
        fetched.is_ok_and(|tip| tip.is_none_or(|tip| self.verify_and_cache(&tip).is_ok()))
    }

    /// Calls `edit` on a fresh ledger and stores its edits. If another writer came first, it calls `edit` again.
    pub fn update<T, E: From<Error> + From<SyncError>>(
        &self,
        mut edit: impl FnMut(&mut Ledger<'r>) -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, Ledger<'r>), E> {
        self.swap(|tip| {
            let ledger = match tip {
                Some(tip) => self.verify_and_cache(tip)?,
                None => self.cached()?,
            };
            let mut ledger = ledger.with_remote_refs(self.last_answer.borrow().clone());
            Ok((edit(&mut ledger)?, ledger))
        })
    }

    /// Restores what this clone has verified, and keeps the valid tasks that the remote has gained.
    pub fn repair(&self) -> Result<()> {
        self.swap(|tip| {
            let known = self.cache.newest()?;
            let tip = tip.map_or(known, |tip| tip.commit);
            repaired(self.repo, known, tip, &self.policy).map(|ledger| ((), ledger))
        })?;
        Ok(())
    }

    /// Replaces the remote's ledger with the one that `next` makes of it, and tries again while that loses a race.
    fn swap<T, E: From<Error>>(
        &self,
        mut next: impl FnMut(Option<&RemoteTip>) -> std::result::Result<(T, Ledger<'r>), E>,
    ) -> std::result::Result<(T, Ledger<'r>), E> {
        let _lock = self.lock_by_deadline()?;
        let started = Instant::now();
        let (mut rejected_at, mut attempts, mut declines, mut backoff_ms) = (None, 0, 0, 20);
        let mut tip = self.known_or_fetched_tip()?;
        loop {
            let (outcome, mut ledger) = next(tip.as_ref())?;
            let PushOutcome::Rejected(cause) = self.store(&mut ledger, tip.as_ref())? else {
                return Ok((outcome, ledger));
            };
            attempts += 1;
            declines = if rejected_at == tip { declines + 1 } else { 0 };
            if declines == MAX_DECLINES || (attempts >= MAX_ATTEMPTS && started.elapsed() > RETRY_TIMEOUT) {
                let (remote, name) = (tip.unwrap_or_default().remote, self.ref_name().to_owned());
                return Err(Error::LedgerDeclined { remote, name, cause }.into());
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(backoff_ms / 4..=backoff_ms)));
            backoff_ms = (backoff_ms * 2).min(1500);
            rejected_at = tip;
            tip = self.fetch()?;
        }
    }

    /// Uses the remote's last answer again, to save a round trip, unless this clone has seen another ledger since.
    fn known_or_fetched_tip(&self) -> Result<Option<RemoteTip>> {
        let seen = self.cache.seen()?;
        let known = self.last_answer.borrow().as_deref().map(|refs| self.tip_in(refs));
        if known.as_ref().is_some_and(|tip| tip.commit == seen) { Ok(known) } else { self.fetch() }
    }

    /// Commits the edits to `ledger`, and pushes it if the remote is still at `tip`.
    fn store(&self, ledger: &mut Ledger, tip: Option<&RemoteTip>) -> Result<PushOutcome> {
        if ledger.has_unwritten_edits() {
            ledger.write(None)?;
        }
        match (ledger.commit(), tip) {
            (Some(commit), None) => self.cache.store_without_remote(commit)?,
            (Some(commit), Some(tip)) if tip.commit != Some(commit) => {
                match self.repo.remote(&tip.remote)?.compare_and_swap(self.ref_name(), tip.commit, commit)? {
                    PushOutcome::Accepted => self.cache.confirm(&tip.remote, self.ref_name(), Some(commit))?,
                    rejected => return Ok(rejected),
                }
            }
            _ => {}
        }
        Ok(PushOutcome::Accepted)
    }

    /// Finds the ledger's remote and fetches its ledger, without moving a ref. `None` if the clone has no remote.
    fn fetch(&self) -> Result<Option<RemoteTip>> {
        let Some(refs) = locate(self.repo, self.local, self.ref_name())? else { return Ok(None) };
        let tip = self.tip_in(&refs);
        if let Some(commit) = tip.commit.filter(|commit| self.cache.seen().ok().flatten() != Some(*commit)) {
            let remote = self.repo.remote(&tip.remote)?;
            remote.fetch_whole(self.ref_name())?;
            remote.fill_in(commit)?;
        }
        self.last_answer.replace(Some(Rc::new(refs)));
        Ok(Some(tip))
    }

    fn tip_in(&self, refs: &RemoteRefs) -> RemoteTip {
        RemoteTip { remote: refs.remote.clone(), commit: refs.listing.refs.get(self.ref_name()).copied() }
    }

    fn verify_and_cache(&self, tip: &RemoteTip) -> SyncResult<Ledger<'r>> {
        let ledger = self.verify(tip)?;
        // A merged ledger is cached once the remote has accepted it.
        if ledger.commit() == tip.commit {
            self.cache.confirm(&tip.remote, self.ref_name(), tip.commit)?;
        }
        Ok(ledger)
    }

    /// Reads the remote's ledger, which must contain what this clone has seen there. If this clone's ledger came from
    /// another remote or ref, or from none, the two are merged, and the next update pushes the result.
    fn verify(&self, RemoteTip { remote, commit: tip }: &RemoteTip) -> SyncResult<Ledger<'r>> {
        let seen = match (*tip, self.cache.seen()?) {
            (Some(tip), Some(seen)) if !contains(self.repo, tip, seen)? => seen,
            (None, Some(seen)) => seen,
            _ => return Ok(Ledger::at(self.repo, *tip)?),
        };
        match self.cache.source()? {
            Some(source) if source.remote == *remote && source.name == self.ref_name() => {
                let rewritten =
                    LedgerViolation::Rewritten { remote: source.remote, name: source.name, gone: tip.is_none() };
                Err(SyncError::Refused(Box::new(rewritten.into())))
            }
            // The two ledgers may be different teams', so they are not merged unless the user has chosen the remote.
            Some(previous) if is_automatic_switch(self.repo, &previous.remote, remote) => {
                if Ledger::at(self.repo, Some(seen))?.live_tasks(&now(), |_| true)?.is_empty() {
                    return Ok(Ledger::at(self.repo, *tip)?);
                }
                let why = format!("`{remote}` has a ledger, and `{}` has another with live tasks", previous.remote);
                Err(Error::WhichRemote { why, likely: previous.remote }.into())
            }
            _ => {
                let mut ledger = Ledger::at(self.repo, tip.or(Some(seen)))?;
                if tip.is_some() {
                    merge(&mut ledger, seen, &self.policy)?;
                }
                Ok(ledger)
            }
        }
    }

    /// Whoever has the lock may be waiting for the remote, so a deadline for the network holds for the lock too.
    fn lock_by_deadline(&self) -> Result<std::fs::File> {
        let Some(deadline) = self.repo.network_deadline() else { return files::lock(&self.mutex()) };
        let lock = files::lock_within(&self.mutex(), deadline.saturating_duration_since(Instant::now()))?;
        lock.ok_or_else(|| Error::Io { path: self.mutex(), cause: std::io::ErrorKind::TimedOut.into() })
    }

    fn mutex(&self) -> PathBuf {
        self.local.shared_directory().join("ledger.mutex")
    }
}
