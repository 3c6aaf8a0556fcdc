//! What saf does for an agent unasked, as tables.

use super::*;
use crate::binding::Extension;
use crate::contract::Limit;
use crate::lease::next_scopes::{ScopeFacts, is_taken, next_scopes};
use crate::lease::upkeep::{Upkeep, UpkeepFacts, Work, decide_upkeep};
use crate::path::RepoPath;
use crate::policy::PolicyFile;
use crate::scope::Scope;
use crate::spending::Counters;

const ME: &str = "codex-aaaa";
const OTHER: &str = "codex-bbbb";
const LATE: i64 = CLAIMED + 3000;

fn scopes(text: &str) -> Vec<Scope> {
    text.split_whitespace().map(|scope| scope.parse().unwrap()).collect()
}

fn names(scopes: &[Scope]) -> String {
    Vec::from_iter(scopes.iter().map(Scope::as_str)).join(" ")
}

/// With no agent's name, a person gave the task.
fn of(claimed_by: &str, task: Task) -> WorktreeFacts {
    let mut worktree = bound(ANA, task);
    worktree.binding.as_mut().unwrap().claimed_by = claimed_by.parse().ok();
    worktree
}

/// `case` has the paths that are written, and words for what else is so. An extension is shown with its minutes left.
fn upkeep(worktree: &WorktreeFacts, now: i64, case: &str) -> String {
    let has = |word| case.split(' ').any(|it| it == word);
    let settings = format!(r#"{{"require_task": {}}}"#, !has("optional"));
    let facts = UpkeepFacts {
        agent: Some(&ME.parse().unwrap()),
        worktree,
        policy: &Policy::from_files(&[(PolicyFile::Settings, settings.into_bytes())]),
        now: &at(now),
        is_done: has("done"),
        is_lifted: has("lifted"),
        has_stranded_task: has("stranded"),
        may_add: !has("unapproved"),
    };
    let paths = case.split(' ').filter(|word| word.contains('.')).map(RepoPath::new).collect();
    match decide_upkeep(&facts, &Work { paths, needs_lease: has("commit"), ..Work::default() }) {
        Upkeep::Extend(Extension { scopes, risk, until }) => {
            format!("[{}] {risk} {}", names(&scopes), (until.unix() - now) / 60)
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn the_table() {
    let mut automatic = of(ME, task());
    automatic.binding.as_mut().unwrap().automatic = true;
    let mut deferred = of(ME, ended(State::Closed));
    deferred.binding.as_mut().unwrap().deferred =
        Some(Extension { scopes: scopes("a.py"), risk: Risk::R2, until: at(0) });
    let (none, own, given, others) = (unbound(ANA), of(ME, task()), of("", task()), of(OTHER, task()));
    let (own_landed, given_landed) = (of(ME, ended(State::Closed)), of("", ended(State::Closed)));
    for (worktree, now, case, expected) in [
        (&none, NOW, "", "Nothing"),
        (&none, NOW, "a.py", "[a.py] R1 30"),
        (&none, NOW, "src/auth/a.py", "[src/auth/a.py] R2 30"),
        (&none, NOW, "a.py optional", "Nothing"),
        (&none, NOW, "a.py unapproved", "Nothing"),
        (&none, NOW, "a.py stranded optional", "MoveHere"),
        (&none, NOW, "Cargo.lock", "Nothing"),
        (&none, NOW, "Cargo.lock commit", "[] R1 30"),
        (&own, NOW, "src/orders/a.py", "Nothing"),
        (&own, NOW, "a.py", "[a.py] R1 59"),
        (&own, NOW, "a.py optional", "Nothing"),
        (&own, NOW, "src/orders/auth/a.py", "[] R2 59"),
        (&own, LATE, "", "[] R1 60"),
        (&own, EXPIRED, "", "[] R1 60"),
        (&own, NOW, "done", "Close"),
        (&own, EXPIRED, "done", "Unbind"),
        (&automatic, NOW, "a.py", "[a.py] R1 59"),
        (&automatic, CLAIMED + 1979, "", "Nothing"),
        (&automatic, CLAIMED + 1979, "a.py", "[a.py] R1 30"),
        (&automatic, CLAIMED + 1980, "", "[] R1 30"),
        (&automatic, LATE, "", "[] R1 30"),
        (&own_landed, NOW, "", "Unbind"),
        (&deferred, NOW, "b.py", "[a.py b.py] R2 60"),
        (&of(ME, ended(State::Aborted)), NOW, "a.py", "Nothing"),
        (&of(ME, taken_by_bob()), EXPIRED, "a.py", "Nothing"),
        (&given, NOW, "a.py src/orders/auth/a.py", "Nothing"),
        (&given, NOW, "done", "Nothing"),
        (&given, LATE, "", "[] R1 60"),
        (&given, EXPIRED, "a.py", "[] R1 60"),
        (&given, EXPIRED, "lifted", "Unbind"),
        (&given_landed, NOW, "", "Nothing"),
        (&given_landed, NOW, "src/orders/a.py", "[src/orders/a.py] R1 60"),
        (&given_landed, NOW, "commit", "[] R1 60"),
        (&others, LATE, "src/orders/a.py unapproved", "Nothing"),
        (&others, NOW, "a.py unapproved", "Nothing"),
        (&others, LATE, "a.py", "[a.py] R1 10"),
        (&others, EXPIRED, "", "Nothing"),
        (&others, EXPIRED, "a.py", "Unbind"),
    ] {
        assert_eq!(upkeep(worktree, now, case), expected, "{case:?} at {} in {:?}", now - CLAIMED, worktree.binding);
    }
}

#[test]
fn a_lease_gets_what_is_free_and_a_long_one_gets_directories() {
    let amended = |times| {
        let again = |task, token| {
            let ended = after(task, Action::Release { holder: holder(ANA), token, to: State::Superseded }, CLAIMED);
            after(ended, claim(ANA, true), CLAIMED)
        };
        (1..=times).fold(task(), again)
    };
    // What another lease has, the scopes that are wanted, and then those of the lease, the contract and the other.
    for (task, is_live, is_given, taken, wanted, expected) in [
        (task(), true, false, "b", "a b a src/orders/c", "src/orders/ a; src/orders/ a; b"),
        (task(), false, false, "src/orders/x", "a", "a; a; src/orders/"),
        (task(), false, true, "src/orders/x", "src/orders/a", "src/orders/a; src/orders/ src/orders/a; src/orders/"),
        (amended(126), true, false, "", "x/y/a", "src/orders/ x/y/a; src/orders/ x/y/a; "),
        (amended(127), true, false, "", "x/y/a x/y/b c", "src/orders/ x/y/ c; src/orders/ x/y/ c; "),
        (amended(127), true, false, "x/y/z", "x/y/a", "src/orders/ x/y/a; src/orders/ x/y/a; "),
    ] {
        let is_free = &|scope: &Scope| !scopes(taken).iter().any(|other| other.overlaps(scope));
        let facts = ScopeFacts { task: Some(&task), is_live, is_given, policy: &Policy::from_files(&[]), is_free };
        let next = next_scopes(&facts, &scopes(wanted));
        assert_eq!([next.lease, next.contract, next.held].map(|scopes| names(&scopes)).join("; "), expected);
    }
}

#[test]
fn one_taken_path_stops_a_given_task_and_not_an_agents_own() {
    let Action::Claim { holder, lease_id, expires_at, .. } = claim(ANA, true) else { return };
    let two = Action::Claim { again: true, holder, lease_id, scopes: scopes("a b"), expires_at };
    let task = after(ended(State::Superseded), two, CLAIMED);
    for (taken, expected) in [("", [false, false]), ("a", [true, false]), ("a b", [true, true])] {
        let is_free = |scope: &Scope| !scopes(taken).contains(scope);
        assert_eq!([true, false].map(|is_given| is_taken(&task, is_given, is_free)), expected, "{taken}");
    }
}

#[test]
fn only_a_limit_that_a_person_chose_stops_an_automatic_task() {
    let policy = Policy::from_files(&[]);
    let mut contract = task().contract;
    for (name, limit) in &policy.automation.budgets.maximums {
        contract.budgets.insert(name.clone(), Limit::Amount(limit.get()));
    }
    contract.budgets.insert("network_requests".into(), Limit::Amount(3));
    for (name, amount, stops) in
        [("tool_calls", 5001, false), ("runtime_seconds", 99_999, false), ("network_requests", 4, true)]
    {
        let mut counters = Counters::default();
        counters.spend_automatically("clone", &[(name, amount)], &contract);
        assert_eq!((counters.stopped.is_some(), counters.excess(&contract)), (stops, None), "{name}");
    }
}
