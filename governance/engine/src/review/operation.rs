//! R3 operations: sealed, approved, and checked just before a person's own tooling runs them.

use saf_repo::parse_id;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::review::{APPROVAL_SECONDS, Approval, Operation, Record, Subject};
use saf_store::ledger::Ledger;
use serde_json::{Value, json};

use super::Signing;
use super::approvals::Cover;
use super::approve::{self, sign};
use super::proposal::{Proposal, holders, task_keys};
use crate::facts::Gatherer;
use crate::{CommandError, CommandResult, Context};

fn invalid(faults: impl IntoIterator<Item = String>) -> CommandError {
    CommandError::refused(faults.into_iter().map(|fault| Problem::new(Code::OperationInvalid, fault)))
}

/// Seals `request`. By default it is for `HEAD` and this worktree's task, and lasts a day.
pub fn prepare_operation(cx: &Context, request: &Value) -> CommandResult<Operation> {
    let (gatherer, now, random) = (Gatherer::offline(cx)?, saf_store::now(), saf_store::random_hex());
    let task = match request["task_id"].as_str().and_then(|id| id.parse().ok()) {
        Some(id) => gatherer.ledger().task(&id)?,
        None => gatherer.bound_task()?,
    };
    let (task_id, contract_digest) = task_keys(task.as_ref());
    let operation_id = format!("OP-{}-{:.8}", now.compact_date(), random.to_uppercase());
    let defaults = json!({
        "idempotency_key": request["operation_id"].as_str().unwrap_or(&operation_id),
        "operation_id": operation_id,
        "task_id": task_id,
        "contract_digest": contract_digest,
        "subject_sha": cx.repo().refs().head()?.map(|head| head.to_string()),
        "expires_at": now.plus(APPROVAL_SECONDS),
        "requested_at": now,
    });
    Operation::prepare(request, &defaults).map_err(invalid)
}

pub fn approve_operation(cx: &Context, sealed: &Value, signing: &Signing) -> CommandResult<Approval> {
    let operation = Operation::read(sealed).map_err(invalid)?;
    let ledger_remote = cx.ledger_remote(&crate::protected::current_policy(cx)?);
    let (subject, signers) = examine(cx, ledger_remote.peek()?, &operation)?;
    sign(cx, &ledger_remote, &signers, &subject, signing)
}

/// Checks the operation and its approval, and uses up its idempotency key. Of two who race, one gets it.
pub fn use_operation(cx: &Context, sealed: &Value) -> CommandResult<(Operation, Approval)> {
    let operation = Operation::read(sealed).map_err(invalid)?;
    let ledger_remote = cx.ledger_remote(&crate::protected::current_policy(cx)?);
    let used = ledger_remote.update(|ledger| {
        let (mut subject, signers) = examine(cx, ledger.clone(), &operation)?;
        if ledger.live_tasks(&saf_store::now(), |task| task.is(&subject.task_id))?.is_empty() {
            // With no live lease to say whose operation it is, it is theirs who runs it.
            subject.participants.extend(cx.actor().into_iter().chain(cx.committer_email()));
        }
        let Cover { mut approvals, objections, .. } = Cover::of(ledger, &signers, &subject)?;
        let Some(approval) = approvals.pop() else {
            let missing =
                Problem::new(Code::ApprovalRequired, format!("no approval holds for {}", operation.operation_id));
            return Err(CommandError::refused([missing].into_iter().chain(approve::invalid(objections).problems)));
        };
        ledger.use_key(operation.idempotency_key.as_str(), &super::approvals::mark(cx))?;
        Ok(approval)
    });
    let (approval, _) = used.inspect_err(|error| cx.audit_refusal("operation", error))?;
    let details = json!({"task_id": operation.task_id, "operation_id": operation.operation_id, "approval_id": approval.approval_id});
    cx.audit("operation", details)?;
    Ok((operation, approval))
}

/// What an approval of `operation` must be bound to, and the reviewers who may give it.
fn examine<'c>(cx: &'c Context, ledger: Ledger<'c>, operation: &Operation) -> CommandResult<(Subject, String)> {
    let mut faults = Vec::from_iter(operation.lapse(&saf_store::now()));
    let used = ledger.use_of_key(operation.idempotency_key.as_str())?;
    faults.extend(used.map(|mark| format!("its idempotency key was used by {} at {}", mark.by, mark.at)));
    let task = ledger.task(&operation.task_id)?;
    let (task_id, contract_digest) = task_keys(task.as_ref());
    if task_id != operation.task_id || contract_digest != operation.contract_digest.as_str() {
        faults.push(format!("the ledger does not have {} with this contract", operation.task_id));
    }
    faults.extend(task.as_ref().filter(|task| task.was_aborted()).map(|task| format!("{} was aborted", task.id())));
    if !faults.is_empty() {
        return Err(invalid(faults));
    }

    let (protected, remote_refs) = super::range::protected_now(cx)?;
    let base = protected.as_ref().map(|protected| protected.tip);
    let gatherer = Gatherer::without_worktree(cx, ledger, protected);
    let sha = operation.subject_sha.to_string();
    let mut participants = Vec::from_iter(task.iter().flat_map(|task| holders(task)));
    if parse_id(&sha).is_some() {
        participants.extend(
            Proposal::of(&gatherer, base, super::range::find_commit(cx, remote_refs.as_deref(), &sha)?)?
                .subject
                .participants,
        );
    }
    Ok((
        Subject { task_id, contract_digest, sha, target: operation.target(), participants },
        super::approvals::signers(&gatherer, base)?,
    ))
}
