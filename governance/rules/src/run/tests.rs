//! The rules of a run as tables.

use serde_json::{Value, json};

use super::*;
use crate::capsule::Capsule;
use crate::code::Code;
use crate::contract::{Claim, Contract};
use crate::lease::{Action, Holder, Request, State, decide};
use crate::policy::{Policy, PolicyFile};
use crate::spending::Counters;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::{ItemFault, PlanFault, RunViolation};

const CLAIMED: i64 = 1_800_000_000;

fn policy(gaffer: &Value) -> Policy {
    let settings = json!({"gaffer": gaffer, "verify": [{"id": "test", "run": ["true"]}]});
    Policy::from_files(&[(PolicyFile::Settings, settings.to_string().into_bytes())])
}

/// Settings whose strong worker is `a`, with the fields of `more` added or replaced.
fn with_worker(more: &Value) -> Policy {
    let mut gaffer = json!({"providers": {"a": {"command": ["a"]}}, "workers": {"STRONG": "a"}});
    gaffer.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    policy(&gaffer)
}

fn settings(policy: &Policy) -> Result<RunSettings, RunViolation> {
    RunSettings::new(policy, None, |name| (name != "absent").then(|| format!("/bin/{name}")))
}

fn contract(scope: &str) -> Contract {
    let now = Timestamp::from_unix(CLAIMED);
    let claim = Claim {
        task_id: &"TASK-20270115-A".parse().unwrap(),
        title: "A",
        actor: "ana@example.com",
        scopes: &[scope.parse().unwrap()],
        risk: None,
        created_at: &now,
        expires_at: &now.plus(3600),
        base_ref: "HEAD",
        base_sha: &"1".repeat(40),
    };
    let (limits, policy) = ([("attempts".into(), 2), ("model_calls".into(), 5)].into(), Policy::from_files(&[]));
    claim.compile(&policy).unwrap().limited(&limits, &policy).unwrap()
}

#[test]
fn a_fault_in_the_settings_stops_a_run_and_no_commit() {
    let provider = || "a".to_owned();
    for (more, expected) in [
        (json!({"workers": {}}), RunViolation::NoStrongWorker),
        (json!({"budgets": {"coffee": 1}}), RunViolation::BudgetInvalid("coffee".into())),
        (json!({"budgets": {"attempts": 0}}), RunViolation::BudgetInvalid("attempts".into())),
        (json!({"planner": "b"}), RunViolation::ProviderUnknown("b".into())),
        (json!({"providers": {"a": {"command": []}}}), RunViolation::ProviderMalformed(provider())),
        (
            json!({"providers": {"a": {"command": ["absent"]}}}),
            RunViolation::ProgramMissing { provider: provider(), program: "absent".into() },
        ),
    ] {
        assert_eq!(settings(&with_worker(&more)).unwrap_err(), expected);
    }
    let misspelt = with_worker(&json!({"reviewers": "a"}));
    assert!(misspelt.faults.is_empty());
    assert!(
        matches!(settings(&misspelt), Err(RunViolation::SettingsUnreadable(cause)) if cause.0.contains("reviewers"))
    );
}

#[test]
fn head_may_lower_a_limit_and_add_a_reviewer_but_not_replace_a_worker() {
    let protected = with_worker(&json!({"max_parallel": 2, "budgets": {"diff_lines": 10}}));
    let head = with_worker(&json!({
        "providers": {"a": {"command": ["other"]}}, "reviewer": "a",
        "max_parallel": 9, "max_attempts": 1, "budgets": {"diff_lines": 20},
    }));
    let both = settings(&protected.stricter(&head)).unwrap();
    assert_eq!((both.max_parallel, both.max_attempts, both.budgets["diff_lines"]), (2, 1, 10));
    assert_eq!([&both.economy.argv[0], &both.reviewer.unwrap().argv[0]], ["/bin/a", "/bin/other"]);
    assert_eq!(settings(&policy(&json!({})).stricter(&head)).unwrap().strong.argv, ["/bin/other"]);
}

fn item(id: &str, scope: &str, depends_on: &[&str]) -> Value {
    json!({"id": id, "objective": id, "scopes": [scope], "depends_on": depends_on})
}

#[test]
fn a_bad_plan_is_refused() {
    let capsule = Capsule::read("p", "p".into(), b"{}").unwrap();
    let of = |id: &str, fault| PlanFault::Item { id: id.into(), fault };
    for (items, expected) in [
        (vec![], PlanFault::ItemCount { count: 0, max: 200 }),
        (vec![item("A", "p/a", &[])], of("A", ItemFault::IdInvalid)),
        (vec![item("a", "p/a", &[]), item("a", "p/b", &[])], of("a", ItemFault::IdRepeated)),
        (vec![json!({"id": "a", "objective": " ", "scopes": ["p/a"]})], of("a", ItemFault::NoObjective)),
        (vec![json!({"id": "a", "objective": "A", "scopes": []})], of("a", ItemFault::NoScope)),
        (vec![item("a", "p/a", &["b"])], of("a", ItemFault::UnknownDependency("b".into()))),
        (vec![item("a", "pa/", &[])], of("a", ItemFault::OutsideCapsule("pa/".parse().unwrap()))),
        (
            vec![item("a", "p/a", &["b"]), item("b", "p/b", &["a"]), item("c", "p/c", &[])],
            PlanFault::Cycle(vec!["a".into(), "b".into()]),
        ),
    ] {
        let found = Plan::read(&json!({"items": items}), Some(&capsule), |_| false).err();
        assert_eq!(found, Some(RunViolation::PlanInvalid(vec![expected])));
    }
}

#[test]
fn one_item_or_high_ambiguity_is_solo_unless_the_user_chooses() {
    let items = [item("a", "a", &[]), item("b", "b", &[])];
    for (count, ambiguity, asked, expected) in [
        (1, "low", None, (Route::Solo, 1)),
        (2, "high", None, (Route::Solo, 1)),
        (2, "low", None, (Route::Decompose, 2)),
        (2, "low", Some(Route::Solo), (Route::Solo, 1)),
        (2, "high", Some(Route::Decompose), (Route::Decompose, 2)),
    ] {
        let plan = Plan::read(&json!({"items": items[..count], "ambiguity": ambiguity}), None, |_| false).unwrap();
        let (route, work) = plan.route(asked, "Both");
        assert_eq!((route, work.len()), expected);
    }
}

#[test]
fn r2_needs_a_reviewer_and_r3_a_person() {
    assert_eq!(check_plan_risk(&contract("docs/"), false), None);
    assert_eq!(check_plan_risk(&contract("src/auth/"), true), None);
    assert!(matches!(check_plan_risk(&contract("src/auth/"), false), Some(RunViolation::PlanNeedsReviewer { .. })));
    assert!(matches!(check_plan_risk(&contract("deploy/production/"), true), Some(RunViolation::PlanIsR3 { .. })));
}

#[test]
fn an_attempt_gets_what_the_run_has_left() {
    let (contract, mut counters) = (contract("a"), Counters::default());
    for (attempts, calls, expected) in
        [(1, 2, None), (2, 2, Some(("attempts", 2))), (0, 3, Some(("max_worker_calls", 3)))]
    {
        let expected = expected.map(|(budget, limit)| RunViolation::NoAttemptLeft { budget, limit });
        assert_eq!(check_attempt_left(&contract, attempts, calls, 3), expected);
    }
    counters.charge("run", &[("model_calls", 2), ("attempts", 1)], &contract);
    let left = budgets_left(&contract, &counters);
    assert_eq!((left["model_calls"], left["attempts"]), (3, 2));
}

#[test]
fn an_attempt_needs_the_very_lease_that_it_claimed() {
    let (contract, now) = (contract("a"), Timestamp::from_unix(CLAIMED));
    let holder = Holder { actor: "ana@example.com".parse().unwrap(), worktree_id: "ana/main".parse().unwrap() };
    let claim = |again| Action::Claim {
        again,
        holder: holder.clone(),
        lease_id: "LEASE-1".parse().unwrap(),
        scopes: contract.write_scopes.clone(),
        expires_at: now.plus(3600),
    };
    let after = |task: Option<&Task>, action| {
        let request = Request { task_id: contract.task_id.clone(), action, authority_run_url: None };
        let event = decide(&request, task.map(Task::lease), [], |_| false, &now).unwrap();
        Task::new(contract.clone(), [task.map_or(&[][..], Task::events), &[event]].concat()).unwrap()
    };
    let claimed = after(None, claim(false));
    let aborted = after(Some(&claimed), Action::Release { holder: holder.clone(), token: 1, to: State::Aborted });
    let claimed_again = after(Some(&aborted), claim(true));
    for (current, seconds, holds) in [
        (Some(&claimed), 60, true),
        (Some(&claimed), 7200, false),
        (Some(&aborted), 60, false),
        (Some(&claimed_again), 60, false),
        (None, 60, false),
    ] {
        assert_eq!(check_lease(&claimed, current, &now.plus(seconds)).is_none(), holds, "{current:?}");
    }
}

#[test]
fn a_commit_fails_by_its_most_serious_problem() {
    for (problems, expected) in [
        (&[][..], None),
        (&[Code::RiskExceedsContract], None),
        (&[Code::TaskRequired, Code::RiskExceedsContract], Some(Code::BlockedRequirement)),
        (&[Code::BudgetExceeded, Code::OutOfScope], Some(Code::ScopeViolation)),
        (&[Code::ScopeHeld, Code::SecretFound], Some(Code::SecurityRisk)),
    ] {
        assert_eq!(worst_failure_class(problems), expected, "{problems:?}");
    }
}

#[test]
fn only_complete_and_ship_let_a_run_go_on() {
    for (status, expected) in [
        ("complete", None),
        ("partial", Some(RunViolation::WorkerGaveUp { status: "partial".into(), summary: String::new() })),
        ("blocked", Some(RunViolation::WorkerBlocked { summary: String::new() })),
        ("great", Some(RunViolation::WorkerStatusUnknown)),
    ] {
        assert_eq!(check_worker_answer(&json!({"status": status})), expected);
    }
    for (verdict, passes) in [(json!("SHIP"), true), (json!("FIX_FIRST"), false), (json!(null), false)] {
        assert_eq!(check_review(&json!({"verdict": verdict})).is_none(), passes, "{verdict}");
    }
}
