//! A claim that is killed leaves no lock, and no lease that its worktree cannot see and close.

use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Instant;

use crate::kit::{LEDGER, SAF, Team, Worktree};

/// Whether or not the claim landed, the worktree sees what it holds, and can close it.
fn assert_recovers(ana: &Worktree, observer: &Worktree) {
    let held = ana.sh("saf status --json").ok().json()["task"].clone();
    if held.is_null() {
        // Git may still be finishing a push that outlived the claim.
        let _ = ana.sh("saf task close");
    } else {
        ana.sh("saf task close").ok();
    }
    let retry = ana.sh("saf task claim --title Again --scope src/orders");
    if retry.code != Some(0) {
        retry.refused("WORKTREE_BOUND");
    }
    ana.sh("saf task close && git fetch -q && saf log --verify").ok();
    assert_eq!(observer.tasks(), Vec::<serde_json::Value>::new());
    assert_eq!(ana.out("find .git ../origin.git -name '*.lock'"), "");
}

#[test]
fn a_claim_killed_around_each_run_of_git() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let git = ana.out("command -v git");
    let count = "n=$(($(cat ../count) + 1)); echo $n > ../count; [ $n = $KILL_AT ] && kill -9 $PPID && exit 1";
    ana.write("../bin/git", format!("#!/bin/sh\n{count}\n'{git}' \"$@\"; code=$?\n{count}\nexit $code\n"))
        .sh("chmod +x ../bin/git")
        .ok();
    let mut landed = 0;
    for point in 1.. {
        let claim = ana.write("../count", "0").sh(&format!(
            "KILL_AT={point} PATH=\"$PWD/../bin:$PATH\" saf task claim --title Killed --scope src/orders"
        ));
        if claim.code == Some(0) {
            break;
        }
        if let [task] = &bob.tasks()[..] {
            landed += 1;
            assert_eq!(ana.sh("saf status --json").ok().json()["task"]["task_id"], task["task_id"], "at {point}");
        }
        assert_recovers(&ana, &bob);
    }
    assert!(landed > 2, "no kill came between the push and the binding");
}

#[test]
fn a_claim_killed_with_its_process_group_at_any_moment() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let started = Instant::now();
    ana.claim("Timed", "--scope src/orders");
    let whole = started.elapsed();
    ana.sh("saf task close").ok();
    let mut killed = 0;
    for step in 0..20 {
        let mut claim = ana.command(SAF);
        claim.args(["task", "claim", "--title", "Killed", "--scope", "src/orders"]).process_group(0);
        let mut child = claim.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * step / 20);
        let _ = ana.sh(&format!("kill -9 -{}", child.id()));
        killed += usize::from(child.wait().unwrap().code().is_none());
        assert_recovers(&ana, &bob);
    }
    assert!(killed > 0, "every claim finished before its kill");
}

#[test]
fn a_lock_left_on_the_local_ledger_is_cleared() {
    let ana = Team::new().member("ana");
    ana.write(&format!(".git/{LEDGER}.lock"), "");
    ana.claim("Paging", "--scope src/orders");
    assert_eq!(ana.out("find .git -name '*.lock'"), "");
}
