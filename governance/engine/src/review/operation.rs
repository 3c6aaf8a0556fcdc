//! R3 operations: sealed, approved, and checked just before a person's own tooling runs them.

use saf_repo::parse_id;
use saf_rules::review::{APPROVAL_SECONDS, Approval, Operation, Record, Subject, holders, task_keys};
use saf_rules::violation::RecordViolation;
use saf_store::ledger::Ledger;
use serde_json::{Value, json};

use super::approvals::{check_approvals, mark_now};
use super::approve::{Signing, sign};
use super::proposal::Proposal;
use super::reviewers::Reviewers;
use super::revisions::{current_protected, find_commit};
use crate::facts::Gatherer;
use crate::{CommandError, CommandResult, Context, current_policy};

/// Seals `request`. By default it is for `HEAD` and this worktree's task, and lasts a day.
pub fn prepare_operation(cx: &Context, request: &Value) -> CommandResult<Operation> {
    let (gatherer, now, random) = (Gatherer::offline(cx)?, saf_store::now(), saf_store::random_hex());
    let task = match request["task_id"].as_str().and_then(|id| id.parse().ok()) {
        Some(id) => gatherer.ledger().task(&id)?,
        None => gatherer.bound_task()?,
    };
    let (task_id, contract_digest) = task_keys(task.as_deref());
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
    Ok(Operation::prepare(request, &defaults)?)
}

pub fn approve_operation(cx: &Context, sealed: &Value, signing: &Signing) -> CommandResult<Approval> {
    let operation = Operation::read(sealed)?;
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    let (subject, reviewers) = check_operation(cx, ledger_remote.peek()?, &operation)?;
    sign(cx, &ledger_remote, &reviewers, &subject, signing)
}

/// Checks the operation and its approval, and uses up its idempotency key. Of two concurrent calls, only one succeeds.
pub fn use_operation(cx: &Context, sealed: &Value) -> CommandResult<(Operation, Approval)> {
    let operation = Operation::read(sealed)?;
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    let used = ledger_remote.update(|ledger| {
        let (mut subject, reviewers) = check_operation(cx, ledger.clone(), &operation)?;
        if ledger.live_tasks(&saf_store::now(), |task| task.is(&subject.task_id))?.is_empty() {
            // No live lease says whose operation it is, so whoever runs it counts as a participant.
            subject.participants.extend(cx.actor().into_iter().chain(cx.committer_email()));
        }
        let mut checked = check_approvals(ledger, &reviewers, &subject, &[])?;
        let Some(approval) = checked.valid.pop() else {
            checked.violations.insert(0, RecordViolation::UnapprovedOperation(operation.operation_id.clone()));
            return Err(CommandError::from(checked.violations));
        };
        ledger.use_key(operation.idempotency_key.as_str(), &mark_now(cx))?;
        Ok(approval)
    });
    let (approval, _) = used.inspect_err(|error| cx.audit_refusal("operation", error))?;
    let details = json!({"task_id": operation.task_id, "operation_id": operation.operation_id, "approval_id": approval.approval_id});
    cx.audit("operation", details)?;
    Ok((operation, approval))
}

/// Refuses an operation that may not run. Returns what its approval must be bound to, and who may give it.
fn check_operation<'c>(
    cx: &'c Context,
    ledger: Ledger<'c>,
    operation: &Operation,
) -> CommandResult<(Subject, Reviewers)> {
    let key_use = ledger.use_of_key(operation.idempotency_key.as_str())?.map(|mark| (mark.by, mark.at));
    let task = ledger.task(&operation.task_id)?;
    let violations = operation.check(task.as_deref(), key_use, &saf_store::now());
    if !violations.is_empty() {
        return Err(RecordViolation::all(violations).into());
    }

    let (protected, remote_refs) = current_protected(cx)?;
    let base = protected.as_ref().map(|protected| protected.tip);
    let gatherer = Gatherer::without_worktree(cx, ledger, protected);
    let sha = operation.subject_sha.to_string();
    let mut participants = Vec::from_iter(task.iter().flat_map(|task| holders(task)));
    if parse_id(&sha).is_some() {
        let commit = find_commit(cx, remote_refs.as_deref(), &sha)?;
        participants.extend(Proposal::read(&gatherer, base, commit)?.subject.participants);
    }
    let (task_id, contract_digest) = task_keys(task.as_deref());
    let subject = Subject { task_id, contract_digest, sha, target: operation.target(), participants };
    Ok((subject, Reviewers::of_operation(&gatherer, base)?))
}
