//! Many claims at once, and takeovers.

use crate::kit::{Run, Sandbox, Team, Worktree};

fn claim_at_once(workers: &[Worktree], scope_of: impl Fn(usize) -> String) -> Vec<Run> {
    let lines: Vec<_> =
        (0..workers.len()).map(|number| format!("saf task claim --title Race --scope {}", scope_of(number))).collect();
    std::thread::scope(|threads| {
        let running: Vec<_> =
            workers.iter().zip(&lines).map(|(worker, line)| threads.spawn(|| worker.sh(line))).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn race(workers: &[Worktree]) {
    let (won, lost): (Vec<_>, Vec<_>) =
        claim_at_once(workers, |_| "src/orders/".into()).into_iter().partition(|run| run.code == Some(0));
    assert_eq!((won.len(), workers[0].tasks().len()), (1, 1));
    for run in lost {
        run.exits(1).refused("SCOPE_HELD");
    }
    let closed = workers.iter().filter(|worker| worker.sh("saf task close").code == Some(0));
    assert_eq!(closed.count(), 1);

    for run in claim_at_once(workers, |number| format!("part{number}/")) {
        run.ok();
    }
    assert_eq!(workers[0].tasks().len(), workers.len());
}

#[test]
fn sixteen_clones() {
    let team = Team::new();
    race(&Vec::from_iter((0..16).map(|number| team.member(&format!("worker{number}")))));
}

#[test]
fn sixteen_worktrees_with_no_remote() {
    let ana = Sandbox::new().repository("ana");
    ana.sh("saf init && git add -A && git commit -qm Start").ok();
    let add = |number| {
        ana.sh(&format!("git worktree add -q ../tree{number}"))
            .passes()
            .code
            .map(|_| ana.cd(&format!("../tree{number}")))
    };
    race(&Vec::from_iter((0..16).filter_map(add)));
}

#[test]
fn a_holder_whose_lease_was_taken_over_cannot_push() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let id = ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    bob.sh(&format!("saf task reclaim {id}")).exits(1).refused("TASK_HELD");
    let taken = bob.sh(&format!("saf task reclaim {id} --force --reason Stuck --json")).ok().json();
    assert_eq!((&taken["fencing_token"], &taken["actor"]), (&2.into(), &"bob@example.com".into()));

    let park = ana.sh("git push").fix("LEASE_LOST");
    ana.sh("saf task renew").refused("LEASE_LOST");
    ana.sh(&ana.commit("src/orders/list.py").fix("LEASE_LOST")).ok();
    ana.sh("git push").refused("LEASE_LOST");
    ana.sh(&park).passes();
    assert_eq!(bob.tasks()[0]["actor"], "bob@example.com");

    bob.sh("git pull -q origin wip/main").passes();
    bob.sh(&bob.sh("git push").fix("LEASE_LOST")).ok();
    bob.sh("git push -q").passes();
}

#[test]
fn an_expired_lease_is_anyones_to_take() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.let_lease_expire();
    bob.claim("Sorting", "--scope src/orders/list.py");
    assert_eq!(ana.sh("git push").refused("SCOPE_HELD").fixes("LEASE_EXPIRED"), ["saf task leave"]);
    ana.sh("saf task reclaim").refused("SCOPE_HELD");
}
