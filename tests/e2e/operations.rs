//! R3 operations: one approval, one environment, one use.

use serde_json::json;

use crate::kit::{Team, Worktree};

const APPROVE: &str = "saf operation approve ../op.json --key ../rita.key --yes";
const VERIFY: &str = "saf operation verify ../op.json";

fn prepared(claims: bool) -> (Team, Worktree, Worktree) {
    let team = Team::reviewed_by(&["rita", "ana"], &[]).check_on_server();
    let (ana, rita) = (team.member("ana"), team.member("rita"));
    if claims {
        ana.claim("Deploy", "--scope deploy/production/");
    }
    let request = json!({
        "adapter_id": "deploy",
        "target_environment": "staging",
        "parameters": {"release": 7},
        "preconditions": ["tests pass"],
        "postconditions": ["healthy"],
    });
    ana.write("../op.json", request.to_string()).sh("saf operation prepare ../op.json").ok();
    (team, ana, rita)
}

#[test]
fn an_approved_operation_verifies_once() {
    let (_team, ana, rita) = prepared(true);
    ana.sh(VERIFY).refused("APPROVAL_REQUIRED");
    ana.sh("saf operation approve ../op.json --key ../ana.key --yes").refused("APPROVAL_INVALID");
    rita.sh(APPROVE).ok().says("staging");
    ana.edit_record("../op.json", None, |operation| operation["status"] = json!("APPROVED"));
    let outcomes = std::thread::scope(|scope| {
        [&ana, &rita].map(|who| scope.spawn(|| who.sh(VERIFY).code)).map(|run| run.join().unwrap())
    });
    assert_eq!(outcomes.iter().filter(|code| **code == Some(0)).count(), 1, "{outcomes:?}");
    ana.sh(VERIFY).refused("OPERATION_INVALID").says("was used by");
    rita.sh(APPROVE).refused("OPERATION_INVALID");
}

#[test]
fn an_approval_for_another_environment_or_other_parameters_is_refused() {
    for (field, value, why) in [
        ("target_environment", json!("production"), "another environment"),
        ("parameters", json!({"release": 8}), "another operation"),
    ] {
        let (_team, ana, rita) = prepared(true);
        rita.sh(APPROVE).ok();
        ana.edit_record("../op.json", None, |operation| operation[field] = value);
        ana.sh(VERIFY).refused("OPERATION_INVALID").says("does not match");
        ana.sh(&format!("saf operation prepare ../op.json && {VERIFY}")).refused("APPROVAL_INVALID").says(why);
    }
}

#[test]
fn without_a_task_nobody_runs_what_they_approved_themselves() {
    let (_team, ana, rita) = prepared(false);
    rita.sh(APPROVE).ok();
    rita.sh(&format!("SAF_ACTOR=agent {VERIFY}")).refused("APPROVAL_INVALID");
    ana.sh(VERIFY).ok();

    let (_team, ana, rita) = prepared(true);
    ana.sh("saf task close").ok();
    rita.sh(&format!("{APPROVE} && {VERIFY}")).refused("APPROVAL_INVALID");
}

#[test]
fn an_operation_that_has_expired_or_holds_a_secret_is_refused() {
    let (_team, ana, rita) = prepared(true);
    ana.edit_record("../op.json", None, |operation| {
        (operation["requested_at"], operation["expires_at"]) =
            (json!("2020-01-01T00:00:00Z"), json!("2020-01-02T00:00:00Z"));
    });
    rita.sh(&format!("saf operation prepare ../op.json && {APPROVE}")).refused("OPERATION_INVALID").says("expired");
    let token = crate::kit::fake_token();
    ana.edit_record("../op.json", None, |operation| operation["parameters"]["note"] = json!(token));
    ana.sh("saf operation prepare ../op.json").refused("OPERATION_INVALID").never_says(&token);
}
