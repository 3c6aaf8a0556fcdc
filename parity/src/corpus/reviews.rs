//! Approvals, manifests, attestations, and run and operation contracts.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::Dice;
use super::records::{as_file, label};

const LARGEST: u64 = (1 << 53) - 1;

/// One valid record of each kind, by the name of its schema.
pub fn templates() -> Result<Map<String, Value>> {
    serde_json::from_str(include_str!("../../../governance/rules/tests/records.json"))
        .context("a template is malformed")
}

/// The field that holds a record's own digest. A run contract has none.
pub fn digest_field(schema: &str) -> Option<&'static str> {
    match schema {
        "approval-record" => Some("approval_digest"),
        "evidence-manifest" => Some("manifest_digest"),
        "platform-attestation" => Some("attestation_digest"),
        "operation-contract" => Some("operation_digest"),
        _ => None,
    }
}

/// `template` with other values, which is valid once its stale digests are replaced.
pub fn record(dice: &mut Dice, schema: &str, template: &Value) -> String {
    let changes = match schema {
        "approval-record" => approval(dice),
        "evidence-manifest" => manifest(dice, template),
        "platform-attestation" => attestation(dice),
        "run-contract" => run(dice),
        _ => operation(dice),
    };
    let mut record = template.clone();
    for (field, value) in changes.as_object().into_iter().flatten() {
        record[field] = value.clone();
    }
    as_file(dice, format!("{:#}\n", json!([schema, record])))
}

fn approval(dice: &mut Dice) -> Value {
    let kind = dice.pick(["R2_CODE_OWNER", "R2_INDEPENDENT", "VERIFICATION_INTEGRITY", "R3_EXECUTION"]);
    let is_operation = kind == "R3_EXECUTION";
    json!({
        "kind": kind,
        "subject_sha": git_id(dice),
        "diff_digest": (!is_operation).then(|| hex(dice, 64)),
        "operation_digest": is_operation.then(|| hex(dice, 64)),
        "target_environment": is_operation.then(|| label(dice)),
        "idempotency_key": is_operation.then(|| label(dice)),
        "reviewer_identity": format!("reviewer {}", label(dice)),
        "author_identity": label(dice),
    })
}

fn manifest(dice: &mut Dice, template: &Value) -> Value {
    let tool_event = |dice: &mut Dice| {
        json!({
            "sequence": dice.roll(1..=LARGEST),
            "tool": label(dice),
            "decision": dice.pick(["allow", "deny", "stop"]),
            "reason_code": label(dice),
            "duration_ms": amount(dice),
        })
    };
    json!({
        "head_sha": git_id(dice),
        "risk_reasons": labels(dice),
        "tool_events": dice.several::<_, Value>(0..=3, tool_event),
        "budget_usage": by_label(dice, amount),
        "publication": dice.pick([&Value::Null, &template["publication"]]),
        "execution": dice.pick([&Value::Null, &template["execution"]]),
        "artifact_hashes": by_label(dice, |dice| json!(hex(dice, 64))),
        "redaction_version": dice.roll(1..=2),
    })
}

fn attestation(dice: &mut Dice) -> Value {
    json!({
        "default_branch": label(dice),
        "required_checks": labels(dice),
        "bypass_actors": labels(dice),
        "code_owner_review": dice.one_in(2),
        "force_push_blocked": dice.one_in(2),
    })
}

fn run(dice: &mut Dice) -> Value {
    json!({
        "head_sha": dice.one_in(2).then(|| git_id(dice)),
        "branch": label(dice),
        "worktree_id": format!("C:\\work\\{}", label(dice)),
        "fencing_token": dice.roll(1..=LARGEST),
        "budget_snapshot": by_label(dice, amount),
        "state": dice.pick(["PROVISIONING", "AWAITING_REVIEW", "COMPLETED", "RECOVERY_REQUIRED"]),
        "stop_reason": dice.one_in(2).then(|| label(dice)),
    })
}

fn operation(dice: &mut Dice) -> Value {
    let mut parameters = by_label(dice, |dice| by_label(dice, labels));
    // Only the record's own `status` is left out of its digest.
    parameters["status"] = amount(dice);
    json!({
        "parameters": parameters,
        "preconditions": dice.several::<_, Value>(1..=3, label),
        "idempotency_key": label(dice),
        "rollback_contract_id": dice.one_in(2).then(|| label(dice)),
        "status": dice.pick(["PREPARED", "PENDING_APPROVAL", "APPROVED", "EXECUTED", "ROLLED_BACK"]),
    })
}

fn labels(dice: &mut Dice) -> Value {
    dice.several(0..=3, label)
}

fn by_label(dice: &mut Dice, value: impl Fn(&mut Dice) -> Value) -> Value {
    Value::Object(dice.several(0..=5, |dice| (label(dice), value(dice))))
}

fn amount(dice: &mut Dice) -> Value {
    let any = dice.roll(0..=LARGEST);
    json!(dice.pick([0, 1 << 32, LARGEST, any]))
}

fn git_id(dice: &mut Dice) -> String {
    let digits = dice.pick([40, 64]);
    hex(dice, digits)
}

fn hex(dice: &mut Dice, digits: u64) -> String {
    dice.several(digits..=digits, |dice| format!("{:x}", dice.roll(0..=15)))
}
