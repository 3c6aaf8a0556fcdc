//! Commits a stored proposal, or a batch at once.

use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;

use crate::batch::Batch;
use crate::confirm::Confirm;
use crate::error::{WorkspaceError, WorkspaceResult};
use crate::journal::Stage;
use crate::preconditions::recheck;
use crate::propose::{Draft, ResolvedBatch};
use crate::root::Root;
use crate::view::Transaction;
use crate::writer::Writer;
use crate::{admission, audit};

pub fn commit(root: &Root, id: &str, confirm: &Confirm) -> WorkspaceResult<Transaction> {
    admission::require_mode(root, Mode::Execute)?;
    let not_pending =
        || Problem::new(Code::OperationNotPending, format!("`{id}` is not a proposal that waits to be committed"));
    // Look before locking too, so that a wrong id neither waits nor creates the state directory.
    root.journals().load(id)?.ok_or_else(not_pending)?;
    let writer = Writer::lock(root)?;
    let mut journal = root.journals().load(id)?.ok_or_else(not_pending)?;
    let admitted = match root.journals().stage_of(&journal) {
        Stage::Proposed => recheck(root, &mut journal).and_then(|()| admission::admit_changes(root, &journal, confirm)),
        Stage::Expired => {
            let message = "the proposal is older than `operation_ttl_ms`; propose it again";
            Err(Problem::new(Code::OperationExpired, message).into())
        }
        _ => Err(not_pending().into()),
    };
    journal.ceiling = Some(confirm.up_to);
    let outcome = admitted.map_err(WorkspaceError::from).and_then(|()| writer.commit(&mut journal));
    audit::conclude(root, "commit", &journal, outcome)
}

/// Proposes and commits. If only an approval is missing, the proposal is kept for `commit`.
pub fn apply(root: &Root, batch: &Batch, confirm: &Confirm) -> WorkspaceResult<Transaction> {
    admission::require_mode(root, Mode::Execute)?;
    let batch = ResolvedBatch::new(root, batch)?;
    let writer = Writer::lock(root)?;
    let draft = Draft::new(root, &batch)?;
    let admitted = admission::admit_changes(root, draft.journal(), confirm).map_err(WorkspaceError::from);
    // Keep the proposal only if a person can still approve it and commit it.
    if let Err(error) = &admitted
        && !matches!(error.code(), Code::ApprovalRequired | Code::RollbackInsufficient)
    {
        audit::log_problems(root, "apply", draft.journal(), &error.cause.problems);
        return Err(error.clone());
    }
    let mut journal = draft.save(root)?;
    journal.ceiling = Some(confirm.up_to);
    let outcome = admitted.and_then(|()| writer.commit(&mut journal));
    audit::conclude(root, "apply", &journal, outcome)
}
