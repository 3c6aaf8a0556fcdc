//! Contracts and chains of lease events.

use serde_json::{Value, json};

use super::case::sorted_text;
use super::{Random, scopes};
use crate::sha256_hex;

/// A task's events, each with the state that it leads to. Every prefix of this list is a valid chain.
const LIFECYCLE: [(&str, &str); 8] = [
    ("CLAIM", "CLAIMED"),
    ("TRANSITION", "EXECUTING"),
    ("RENEW", "EXECUTING"),
    ("EXPIRE", "ABORTED"),
    ("RECLAIM", "CLAIMED"),
    ("RELEASE", "CLAIMED"),
    ("RECLAIM", "CLAIMED"),
    ("TRANSITION", "SUPERSEDED"),
];

/// `template` with other text, scopes and order, none of which changes its risk.
pub fn contract(rng: &mut Random, template: &Value) -> String {
    let mut contract = template.clone();
    for field in ["objective", "requester", "accountable_human"] {
        contract[field] = json!(label(rng));
    }
    for field in ["read_scopes", "write_scopes"] {
        contract[field] = rng.several(1..=4, scopes::valid);
    }
    contract["budgets"]["diff_lines"] = json!(rng.number(1..=800));
    for list in ["/operations", "/tools/0/subcommands"] {
        if let Some(names) = contract.pointer_mut(list).and_then(Value::as_array_mut) {
            names.sort_by_cached_key(|_| rng.number(0..=99));
        }
    }
    as_file(rng, format!("{contract:#}\n"))
}

pub fn chain(rng: &mut Random) -> String {
    let events: Vec<_> = unsealed_events(rng).into_iter().map(sealed).collect();
    as_lines(rng, &events)
}

/// A chain whose last event is wrong in just one way.
pub fn broken_chain(rng: &mut Random) -> String {
    let mut events = unsealed_events(rng);
    let mut last = events.pop().unwrap_or_default();
    let (field, wrong) = rng.pick([
        ("sequence", json!(LIFECYCLE.len() + 1)),
        ("fencing_token", json!(LIFECYCLE.len() + 1)),
        ("scope_digest", json!(sha256_hex("[]"))),
        ("event_digest", json!(sha256_hex("{}"))),
    ]);
    last[field] = wrong;
    events.push(last);
    as_lines(rng, &Vec::from_iter(events.into_iter().map(sealed)))
}

fn unsealed_events(rng: &mut Random) -> Vec<Value> {
    let scopes: Vec<_> = rng.several(1..=5, scopes::normalized);
    let mut lowered: Vec<_> = scopes.iter().map(|scope| scope.to_lowercase()).collect();
    lowered.sort_by_key(|scope| Vec::from_iter(scope.encode_utf16()));
    let scope_digest = sha256_hex(json!(lowered).to_string());
    let (actor, worktree) = (label(rng), format!("C:\\work\\{}", label(rng)));

    let (mut token, mut state) = (0, None);
    let steps = LIFECYCLE.into_iter().take(rng.number(1..=LIFECYCLE.len() as u64) as usize).zip(1..);
    let event = |((event_type, next_state), sequence): ((&str, &'static str), u32)| {
        token += u32::from(event_type.ends_with("CLAIM"));
        json!({
            "schema_version": 1,
            "event_id": label(rng),
            "sequence": sequence,
            "event_type": event_type,
            "task_id": "TASK-20270104-PARITY",
            "lease_id": format!("LEASE-{token}"),
            "actor": actor,
            "worktree_id": worktree,
            "scope_prefixes": scopes,
            "occurred_at": format!("2027-01-04T0{sequence}:00:00Z"),
            "authority_run_url": rng.pick([None, Some("https://example.invalid/runs/1")]),
            "scope_digest": scope_digest,
            "fencing_token": token,
            "previous_state": state.replace(next_state),
            "next_state": next_state,
            "expires_at": format!("2027-01-04T0{sequence}:30:00Z"),
        })
    };
    steps.map(event).collect()
}

/// Adds the event's digest, unless it has one.
fn sealed(mut event: Value) -> Value {
    if event.get("event_digest").is_none() {
        event["event_digest"] = json!(sha256_hex(sorted_text(event.clone())));
    }
    event
}

pub fn label(rng: &mut Random) -> String {
    format!("({})", rng.text(0..=10))
}

fn as_lines(rng: &mut Random, events: &[Value]) -> String {
    as_file(rng, events.iter().map(|event| format!("{event}\n")).collect())
}

pub fn as_file(rng: &mut Random, text: String) -> String {
    rng.pick(["", "\u{feff}"]).to_owned() + &text.replace('\n', rng.pick(["\n", "\r\n"]))
}
