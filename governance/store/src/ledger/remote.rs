//! Confirms the ledger with its remote, and changes it by compare-and-swap.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use saf_repo::{Id, PushOutcome, Repo};
use saf_rules::policy::Policy;
use saf_rules::violation::{LedgerViolation, Violation};

use super::continuity::contains;
use super::{Ledger, RemoteRefs, SEEN_REF};
use crate::{Error, Local, Result, files};

/// An update gives up when it has lost to other writers both this long and this often. On a slow
/// link or a busy machine, the time alone would be only a few turns.
const RETRY_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_LOSSES: u32 = 100;
/// How often a remote may say no, with no other writer to explain it.
const MAX_DECLINES: u32 = 4;

/// Why the remote's ledger could not be taken in.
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

/// Where the ledger is kept: a ref on a remote, or in this clone if it has no remote.
pub struct LedgerRemote<'r> {
    pub(super) repo: &'r Repo,
    pub(super) local: &'r Local,
    pub(super) policy: Rc<Policy>,
    /// The ledger's ref on the remote.
    pub(super) name: String,
    /// The remote that was last asked, and what it had.
    answer: RefCell<Option<Rc<RemoteRefs>>>,
}

impl<'r> LedgerRemote<'r> {
    pub fn new(repo: &'r Repo, local: &'r Local, policy: Rc<Policy>) -> Self {
        Self { repo, local, name: policy.settings.ledger_ref().to_owned(), policy, answer: RefCell::default() }
    }

    pub fn ref_name(&self) -> &str {
        &self.name
    }

    fn with_remote_refs(&self, mut ledger: Ledger<'r>) -> Ledger<'r> {
        ledger.remote_refs = self.answer.borrow().clone();
        ledger
    }

    /// The ledger as its remote has it now. One that was kept elsewhere until now is handed over, if it can be.
    pub fn fresh(&self) -> SyncResult<Ledger<'r>> {
        let ledger = self.peek()?;
        let tip = ledger.remote_refs().map(|refs| refs.listing.refs.get(&self.name).copied());
        if tip.is_none_or(|tip| tip == ledger.commit) {
            return Ok(ledger);
        }
        Ok(self.update(|_| Ok::<_, SyncError>(())).map_or(ledger, |((), handed_over)| handed_over))
    }

    /// The same, with nothing written to the remote. A clone that cannot be written does not remember the answer.
    pub fn peek(&self) -> SyncResult<Ledger<'r>> {
        let lock = match files::lock(&self.mutex()) {
            Err(error) if error.is_denied() => None,
            lock => Some(lock?),
        };
        match self.ask()? {
            Some((remote, tip)) if lock.is_some() && !self.repo.is_read_only() => self.reconcile(&remote, tip),
            Some((remote, tip)) => self.verify(&remote, tip),
            None => Ok(self.cached()?),
        }
        .map(|ledger| self.with_remote_refs(ledger))
    }

    /// Has `edit` decide on a fresh ledger and stores its edits, again if another writer came first.
    pub fn update<T, E: From<Error> + From<SyncError>>(
        &self,
        mut edit: impl FnMut(&mut Ledger<'r>) -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, Ledger<'r>), E> {
        self.swap(|asked| {
            let mut ledger = self.with_remote_refs(match asked {
                Some((remote, tip)) => self.reconcile(remote, *tip)?,
                None => self.cached()?,
            });
            Ok((edit(&mut ledger)?, ledger))
        })
    }

    pub(super) fn swap<T, E: From<Error>>(
        &self,
        mut decide: impl FnMut(Option<&(String, Option<Id>)>) -> std::result::Result<(T, Ledger<'r>), E>,
    ) -> std::result::Result<(T, Ledger<'r>), E> {
        let _lock = files::lock(&self.mutex())?;
        let started = Instant::now();
        let (mut lost_at, mut losses, mut declines, mut backoff) = (None, 0, 0, 20);
        let mut just_asked = self.answer_if_current()?;
        loop {
            let asked = just_asked.take().map_or_else(|| self.ask(), |asked| Ok(Some(asked)))?;
            let (outcome, mut ledger) = decide(asked.as_ref())?;
            let Some(cause) = self.store(&mut ledger, asked.as_ref())? else { return Ok((outcome, ledger)) };
            declines = if lost_at == asked { declines + 1 } else { 0 };
            lost_at = asked;
            losses += 1;
            if declines == MAX_DECLINES || (losses >= MAX_LOSSES && started.elapsed() > RETRY_TIMEOUT) {
                let remote = lost_at.unwrap_or_default().0;
                return Err(Error::LedgerDeclined { remote, name: self.name.clone(), cause }.into());
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(backoff / 4..=backoff)));
            backoff = (backoff * 2).min(1500);
        }
    }

    /// The remote's last answer, unless this clone has seen another ledger since. It saves a round trip.
    fn answer_if_current(&self) -> Result<Option<(String, Option<Id>)>> {
        let seen = self.repo.refs().resolve(SEEN_REF)?;
        let answer =
            self.answer.borrow().as_ref().map(|refs| (refs.remote.clone(), refs.listing.refs.get(&self.name).copied()));
        Ok(answer.filter(|(_, tip)| *tip == seen))
    }

    /// Makes `ledger` the authority's. Returns the remote's words if it would not have it.
    fn store(&self, ledger: &mut Ledger, asked: Option<&(String, Option<Id>)>) -> Result<Option<String>> {
        if ledger.is_edited() {
            ledger.write(None)?;
        }
        match (ledger.commit, asked) {
            (Some(commit), None) => {
                files::remove(&self.local.source_file())?;
                self.repo.refs().set(SEEN_REF, commit)?;
            }
            (Some(commit), Some((remote, tip))) if *tip != Some(commit) => {
                match self.repo.remote(remote)?.compare_and_swap(&self.name, *tip, commit)? {
                    PushOutcome::Accepted => self.confirm(remote, Some(commit))?,
                    PushOutcome::Rejected(cause) => return Ok(Some(cause)),
                }
            }
            _ => {}
        }
        Ok(None)
    }

    /// Finds the ledger's remote and fetches its ledger, without moving a ref.
    fn ask(&self) -> Result<Option<(String, Option<Id>)>> {
        let Some((name, listing)) = self.locate()? else { return Ok(None) };
        let tip = listing.refs.get(&self.name).copied();
        if let Some(tip) = tip.filter(|tip| self.repo.refs().resolve(SEEN_REF).ok().flatten() != Some(*tip)) {
            let remote = self.repo.remote(&name)?;
            remote.fetch_whole(&self.name)?;
            remote.fill_in(tip)?;
        }
        self.answer.replace(Some(Rc::new(RemoteRefs { remote: name.clone(), listing })));
        Ok(Some((name, tip)))
    }

    /// Verifies the remote's ledger, and remembers it as the newest that this clone has seen.
    fn reconcile(&self, remote: &str, tip: Option<Id>) -> SyncResult<Ledger<'r>> {
        let ledger = self.verify(remote, tip)?;
        if ledger.commit == tip {
            self.confirm(remote, tip)?;
        }
        Ok(ledger)
    }

    /// Checks the remote's ledger against what this clone has seen. A ledger that was kept
    /// elsewhere until now is merged into it, to be stored by the next update.
    fn verify(&self, remote: &str, tip: Option<Id>) -> SyncResult<Ledger<'r>> {
        let lacking = match (tip, self.repo.refs().resolve(SEEN_REF)?) {
            (Some(tip), Some(seen)) => (!contains(self.repo, tip, seen)?).then_some(seen),
            (_, seen) => seen,
        };
        if let Some(seen) = lacking {
            if self.local.source()?.is_some_and(|source| source.remote == remote && source.name == self.name) {
                let (remote, name) = (remote.to_owned(), self.name.clone());
                let rewritten = LedgerViolation::Rewritten { remote, name, gone: tip.is_none() };
                return Err(SyncError::Refused(Box::new(rewritten.into())));
            }
            match self.displaced_by(remote)? {
                None => {
                    let mut ledger = Ledger::at(self.repo, tip.or(Some(seen)))?;
                    tip.map(|_| ledger.absorb(seen, &self.policy)).transpose()?;
                    return Ok(ledger);
                }
                // The two may be different teams', so neither is uploaded to the other unasked.
                Some(previous)
                    if !Ledger::at(self.repo, Some(seen))?.live_tasks(&crate::now(), |_| true)?.is_empty() =>
                {
                    let why = format!("`{remote}` has a ledger, and `{previous}` has another with live tasks");
                    return Err(Error::WhichRemote { why, likely: previous }.into());
                }
                Some(_) => {}
            }
        }
        Ok(Ledger::at(self.repo, tip)?)
    }

    pub(super) fn mutex(&self) -> PathBuf {
        self.local.shared.join("ledger.mutex")
    }
}
