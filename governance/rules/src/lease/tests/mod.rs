//! The lease rules as tables. The worktree `ana/main` claimed `src/orders/` at `CLAIMED`, for an hour.

mod upkeep;

use std::fmt::Debug;

use super::access::{Target, check_free, check_reclaim, decide_close, held_task};
use super::*;
use crate::binding::Binding;
use crate::check::WorktreeFacts;
use crate::contract::Claim;
use crate::policy::Policy;
use crate::risk::Risk;
use crate::spending::Counters;
use crate::task::Task;
use crate::time::Timestamp;

const CLAIMED: i64 = 1_800_000_000;
const NOW: i64 = CLAIMED + 60;
const EXPIRED: i64 = CLAIMED + 7200;
const ANA: &str = "ana/main";
const BOB: &str = "bob/main";

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_unix(seconds)
}

fn holder(worktree: &str) -> Holder {
    Holder { actor: "ana@example.com".parse().unwrap(), worktree_id: worktree.parse().unwrap() }
}

fn claim(worktree: &str, again: bool) -> Action {
    let (lease_id, scopes) = ("LEASE-1".parse().unwrap(), vec!["src/orders/".parse().unwrap()]);
    Action::Claim { again, holder: holder(worktree), lease_id, scopes, expires_at: at(CLAIMED + 3600) }
}

fn request(id: &str, action: Action) -> Request {
    Request { task_id: id.parse().unwrap(), action, authority_run_url: None }
}

fn claimed(id: &str, risk: Risk) -> Task {
    let terms = Claim {
        task_id: &id.parse().unwrap(),
        title: "Orders",
        actor: "ana@example.com",
        scopes: &["src/orders/".parse().unwrap()],
        risk: Some(risk),
        created_at: &at(CLAIMED),
        expires_at: &at(CLAIMED + 3600),
        base_ref: "refs/heads/main",
        base_sha: &"1".repeat(40),
    };
    let event = decide(&request(id, claim(ANA, false)), None, [], |_| false, &at(CLAIMED)).unwrap();
    Task::new(terms.compile(&Policy::from_files(&[])).unwrap(), vec![event]).unwrap()
}

fn task() -> Task {
    claimed("TASK-20270115-ORDERS", Risk::R1)
}

/// `task` after `action`, as a clock at `time` would allow it.
fn after(mut task: Task, action: Action, time: i64) -> Task {
    task.push(decide(&request(task.id().as_str(), action), Some(task.lease()), [], |_| false, &at(time)).unwrap());
    task
}

fn ended(to: State) -> Task {
    after(task(), Action::Release { holder: holder(ANA), token: 1, to }, CLAIMED)
}

fn taken_by_bob() -> Task {
    after(ended(State::Superseded), claim(BOB, true), CLAIMED)
}

fn unbound(id: &str) -> WorktreeFacts {
    WorktreeFacts { id: id.into(), binding: None, task: None }
}

/// A worktree that was bound to the task's first lease. The ledger now has `current`.
fn bound(id: &str, current: Task) -> WorktreeFacts {
    let binding = Binding::given(task().trailer(), at(CLAIMED), id != ANA);
    WorktreeFacts { id: id.into(), binding: Some(binding), task: Some(current.into()) }
}

#[track_caller]
fn assert_starts(found: impl Debug, expected: &str) {
    let found = format!("{found:?}");
    assert!(found.starts_with(expected), "expected {expected}, found {found}");
}

#[test]
fn only_a_worktree_without_a_live_task_takes_another() {
    let id = task().id().clone();
    for (worktree, wanted, now, expected) in [
        (unbound(ANA), None, NOW, "Ok"),
        (bound(ANA, task()), None, NOW, "Err(WorktreeBound"),
        (bound(BOB, task()), None, NOW, "Err(WorktreeBound"),
        (bound(ANA, task()), Some(&id), NOW, "Ok"),
        (bound(ANA, task()), None, EXPIRED, "Ok"),
        (bound(ANA, taken_by_bob()), None, NOW, "Ok"),
    ] {
        assert_starts(check_free(&worktree, wanted, &at(now)), expected);
    }
}

#[test]
fn only_the_holder_changes_a_lease() {
    for (worktree, now, expected) in [
        (bound(ANA, task()), NOW, "Ok"),
        (unbound(ANA), NOW, "Err(Task(NoTask"),
        (bound(BOB, task()), NOW, "Err(Task(OnlyJoined"),
        (bound(ANA, task()), EXPIRED, "Err(LeaseExpired"),
        (bound(ANA, taken_by_bob()), NOW, "Err(LeaseLost(Replaced"),
        (WorktreeFacts { task: None, ..bound(ANA, task()) }, NOW, "Err(LeaseLost(NotInLedger"),
    ] {
        assert_starts(held_task(&worktree, &at(now)), expected);
    }
}

#[test]
fn who_may_end_or_take_over_a_task() {
    let (close_refused, reclaim_refused) = ("Err(CloseNeedsForce", "Err(ReclaimNeedsForce");
    for (worktree, task, situation, close, reclaim) in [
        (bound(ANA, task()), task(), "", "Ok(Release", "Ok"),
        (unbound(ANA), task(), "", "Ok(Release", "Ok"),
        (unbound(BOB), task(), "", close_refused, reclaim_refused),
        (bound(BOB, task()), task(), "", close_refused, reclaim_refused),
        (unbound(BOB), task(), "forced", "Ok(Abort", "Ok"),
        (unbound(BOB), task(), "holder gone", "Ok(Release", "Ok"),
        (unbound(BOB), task(), "expired", "Ok(Expire", "Ok"),
        (bound(ANA, taken_by_bob()), taken_by_bob(), "", "Ok(OnlyUnbind", reclaim_refused),
        (unbound(ANA), ended(State::Merged), "", "Ok(AfterMerge", "Ok"),
        (unbound(BOB), ended(State::Merged), "", "Ok(Expire", "Ok"),
    ] {
        let (holder_is_gone, is_forced) = (situation == "holder gone", situation == "forced");
        let target = Target { lease: task.lease(), holder_is_gone, is_forced };
        let now = at(if situation == "expired" { EXPIRED } else { NOW });
        assert_starts(decide_close(&worktree, &target, &now), close);
        assert_starts(check_reclaim(&worktree, &target, &now), reclaim);
    }
}

#[test]
fn the_next_event_needs_the_holder_the_token_and_a_live_lease() {
    let renew = |worktree, token, until| Action::Renew { holder: holder(worktree), token, expires_at: at(until) };
    let move_to = |to| Action::Transition { holder: holder(ANA), token: 1, to };
    for (current, action, now, expected) in [
        (Some(task()), renew(ANA, 1, EXPIRED), NOW, "Ok"),
        (Some(task()), renew(ANA, 2, EXPIRED), NOW, "Err([NotHolder"),
        (Some(task()), renew(BOB, 1, EXPIRED), NOW, "Err([NotHolder"),
        (Some(task()), renew(ANA, 1, EXPIRED), EXPIRED, "Err([NotLive"),
        (Some(task()), renew(ANA, 1, CLAIMED), NOW, "Err([ExpiryPassed"),
        (Some(task()), move_to(State::Merged), NOW, "Err([NoTransition"),
        (Some(ended(State::Merged)), move_to(State::Closed), NOW, "Ok"),
        (Some(task()), claim(BOB, true), NOW, "Err([Held"),
        (None, claim(BOB, true), NOW, "Err([NeverClaimed"),
        (Some(task()), Action::Expire, NOW, "Err([Held"),
        (Some(task()), Action::Expire, EXPIRED, "Ok"),
    ] {
        let (request, current) = (request(task().id().as_str(), action), current.as_ref().map(Task::lease));
        assert_starts(decide(&request, current, [], |_| false, &at(now)), expected);
    }
}

#[test]
fn a_server_accepts_only_what_saf_would_have_written() {
    let (live, closed, risky) = (task(), ended(State::Closed), claimed(task().id().as_str(), Risk::R2));
    let (rival, expired_early) = (claimed("TASK-20270115-RIVAL", Risk::R1), after(task(), Action::Expire, EXPIRED));
    let far = after(task(), Action::Renew { holder: holder(ANA), token: 1, expires_at: at(CLAIMED * 2) }, CLAIMED);
    let mut spent = Counters::default();
    spent.charge("ana", &[("attempts", 1)], &live.contract);
    let update = |before, after| TaskUpdate {
        before,
        after,
        counters_before: Counters::default(),
        counters_after: Counters::default(),
        others: Vec::new(),
        is_wrongly_archived: false,
    };
    for (update, expected) in [
        (update(None, &live), "[]"),
        (update(Some(&live), &closed), "[]"),
        (update(Some(&closed), &live), "[EventsRewritten]"),
        (update(Some(&live), &expired_early), "[EventRefused { sequence: 2, reasons: [Held"),
        (update(Some(&live), &far), "[LeaseTooLong"),
        (update(Some(&risky), &live), "[ContractChangedWithoutLease, Refused(RiskLowered"),
        (TaskUpdate { others: vec![rival.lease()], ..update(None, &live) }, "[Refused(Overlap"),
        (TaskUpdate { is_wrongly_archived: true, ..update(None, &live) }, "[WronglyArchived]"),
        (TaskUpdate { counters_after: spent.clone(), ..update(Some(&live), &live) }, "[]"),
        (TaskUpdate { counters_before: spent.clone(), ..update(Some(&live), &live) }, "[CountersLowered]"),
    ] {
        assert_starts(check_task_update(&update, &Policy::from_files(&[]), &at(NOW)), expected);
    }
}
