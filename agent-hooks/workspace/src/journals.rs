//! The journals of one root: making one, finding one, and saving its next stage.

use std::rc::Rc;

use saf_engine::{CommandError, CommandResult, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::Version1;

use crate::entry::Entry;
use crate::journal::{Journal, RollbackCapability, Stage};
use crate::lock;
use crate::store::Store;
use crate::view::Transaction;

pub(crate) struct Journals {
    store: Store,
    /// The `Journal::root` of this root's transactions.
    prefix: String,
    clock: Rc<dyn Fn() -> u64>,
    proposal_ttl_ms: u64,
}

impl Journals {
    pub fn new(store: Store, prefix: String, clock: Rc<dyn Fn() -> u64>, proposal_ttl_ms: u64) -> Self {
        Self { store, prefix, clock, proposal_ttl_ms }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn now_ms(&self) -> u64 {
        (self.clock)()
    }

    /// The journal of a new proposal. It is not saved yet.
    pub fn new_journal(&self, entries: Vec<Entry>) -> Journal {
        let now = self.now_ms();
        Journal {
            version: Version1,
            id: format!("TX-{}-{:.12}", saf_store::now().compact_date(), saf_store::random_hex().to_uppercase()),
            root: self.prefix.clone(),
            stage: Stage::Proposed,
            created_at_ms: now,
            updated_at_ms: now,
            expires_at_ms: now.saturating_add(self.proposal_ttl_ms).min(saf_canon::MAX_SAFE_INTEGER),
            was_confirmed: false,
            capability: RollbackCapability::Full,
            entries,
            checkpoint: None,
            validate: Vec::new(),
            validation: Vec::new(),
            command: None,
            before_command: None,
            ignored: None,
            displaced: Vec::new(),
            not_restored: Vec::new(),
            watched: None,
            ceiling: None,
            is_restore: false,
        }
    }

    /// The transaction `id`, if it is one of this root's.
    pub fn load(&self, id: &str) -> Result<Option<Journal>> {
        Ok(self.store.load(id)?.filter(|journal| journal.root == self.prefix))
    }

    /// This root's transactions, oldest first.
    pub fn load_all(&self) -> Result<Vec<Journal>> {
        Ok(self.store.load_all()?.into_iter().filter(|journal| journal.root == self.prefix).collect())
    }

    pub fn find(&self, id: &str) -> CommandResult<Journal> {
        self.load(id)?.ok_or_else(|| not_found(id))
    }

    pub fn find_under_any_root(&self, id: &str) -> CommandResult<Journal> {
        self.store.load(id)?.ok_or_else(|| not_found(id))
    }

    /// The transaction, under any root, that needs a recovery. One whose process still holds the lock is just running.
    pub fn interrupted(&self) -> Result<Option<Journal>> {
        // Check the lock before and after reading, because a transaction may end or begin in between.
        let was_locked = lock::is_held(&self.store);
        let is_running = || was_locked || lock::is_held(&self.store);
        Ok(self.store.in_progress()?.filter(|journal| journal.stage == Stage::RecoveryRequired || !is_running()))
    }

    /// Saves `journal` at the next stage. If that fails, it keeps the stage that it had.
    pub fn advance(&self, journal: &mut Journal, stage: Stage) -> Result<()> {
        let before = (journal.stage, journal.was_confirmed);
        (journal.stage, journal.updated_at_ms) = (stage, self.now_ms());
        journal.was_confirmed |= stage == Stage::Confirmed;
        // A validator's words may hold a secret, and a finished transaction no longer needs them.
        let is_finished = matches!(stage, Stage::Confirmed | Stage::RolledBack);
        let dropped = if is_finished { std::mem::take(&mut journal.validate) } else { Vec::new() };
        self.store.save(journal).inspect_err(|_| {
            (journal.stage, journal.was_confirmed) = before;
            journal.validate.extend(dropped);
        })
    }

    /// The stored stage, or `Expired` for a proposal that is too old. That stage is never saved.
    pub fn stage_of(&self, journal: &Journal) -> Stage {
        let is_expired = journal.stage == Stage::Proposed && self.now_ms() >= journal.expires_at_ms;
        if is_expired { Stage::Expired } else { journal.stage }
    }

    pub fn view(&self, journal: &Journal) -> Transaction {
        Transaction::of(journal, self.stage_of(journal), &self.prefix)
    }
}

fn not_found(id: &str) -> CommandError {
    Problem::new(Code::NotFound, format!("there is no transaction `{id}`")).fix("saf workspace transactions").into()
}
