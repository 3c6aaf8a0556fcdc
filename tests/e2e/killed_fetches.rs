//! A small fetch writes its objects one by one, newest commit first. One that is killed, or still
//! running in another worktree, leaves a tip without its tree and its parents.

use crate::kit::{Team, Worktree};

/// Ana has a commit to push, and of Bob's newest work on `branch` nothing but the tip.
fn half_fetched(branch: &str) -> Worktree {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    bob.claim("Invoices", "--scope src/billing");
    bob.commit("src/billing/invoice.py").passes();
    bob.commit("src/billing/invoice.py").passes();
    bob.sh(&format!("git push -q origin HEAD:refs/heads/{branch}")).passes();
    ana.sh("git -C ../bob cat-file commit HEAD | git hash-object -t commit -w --stdin").ok();
    ana
}

#[test]
fn a_push_goes_through() {
    for branch in ["main", "invoices"] {
        half_fetched(branch).sh("git push -q origin HEAD:refs/heads/paging").passes();
    }
}

#[test]
fn a_sweep_goes_through() {
    for branch in ["main", "invoices"] {
        half_fetched(branch).sh("saf task sweep").ok();
    }
}

#[test]
fn a_refusal_keeps_its_reason() {
    let ana = half_fetched("invoices");
    ana.sh("git -C ../bob tag v1 && git -C ../bob push -q origin v1").ok();
    ana.edit("README.md").sh_without_hooks("git commit -qm Stray").ok();
    ana.sh("git push -q origin HEAD:refs/heads/paging").refused("OUT_OF_SCOPE");
    ana.sh("saf task close && saf task claim --title Tax --scope src/billing").refused("SCOPE_HELD");
}
