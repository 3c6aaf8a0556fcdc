//! `--wait`, on a claim and on an amend.

use std::process::{Child, Command, Stdio};

use crate::kit::{LEDGER, Run, SAF, Sandbox, Team, Worktree, eventually};

struct Waiter(Command, Child);

impl Waiter {
    /// Starts an amend, and returns once it has said in the ledger that it waits.
    fn amending(team: &Team, here: &Worktree, scope: &str) -> Self {
        let tip = || team.origin.out(&format!("git rev-parse {LEDGER}"));
        let (before, mut command) = (tip(), here.command(SAF));
        command.args(["task", "amend", "--wait=1m", "--scope", scope]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        eventually(|| tip() != before);
        Self(command, child)
    }

    fn finish(self) -> Run {
        Run::ended(&self.0, &self.1.wait_with_output().unwrap())
    }
}

fn wait_fix(refusal: &Run) -> String {
    refusal.fixes("SCOPE_HELD").into_iter().find(|fix| fix.ends_with(" --wait")).unwrap()
}

#[test]
fn every_refusal_offers_a_wait_that_ends_with_the_lease() {
    let ana = Sandbox::new().repository("ana");
    ana.sh("saf init && git add -A && git commit -qm Start && git worktree add -q -b other ../other").ok();
    let other = ana.cd("../other");
    other.claim("Docs", "--scope docs/ src/ README.md");
    let claim = wait_fix(&ana.sh("saf task claim --title \"Ana's\" --ttl 1h --scope docs/a"));
    ana.sh(&format!("{claim}=1s")).exits(1).refused("SCOPE_HELD");
    let from_commit = wait_fix(&ana.commit("src/a"));
    ana.sh("saf guard --write src/a").says(&from_commit);

    ana.sh(&format!("{from_commit}=1m & (cd ../other && saf task amend --drop-scope src/) && wait $!")).passes();
    ana.sh("git commit -qm A").passes();
    let amend = wait_fix(&ana.commit("README.md"));
    other.sh("saf task renew --ttl 2s").ok();
    ana.sh(&format!("{amend}=1m && git commit -qm Readme")).passes();
}

#[test]
fn a_wait_ends_when_the_holders_branch_is_merged() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/a").passes();
    ana.sh("git push -q origin HEAD:refs/heads/work").passes();
    bob.claim("Docs", "--scope docs");
    let waiter = Waiter::amending(&team, &bob, "src/orders");
    bob.sh("saf task renew").passes();
    team.origin.sh_without_hooks("git branch -f main work").ok();
    waiter.finish().passes().says("`main` has changed `src/orders/a`");
}

#[test]
fn workers_that_wait_for_each_other_are_told_so() {
    let team = Team::new().check_on_server();
    let [ana, bob, eve] = ["ana", "bob", "eve"].map(|name| team.member(name));
    ana.claim("A", "--scope a");
    bob.claim("B", "--scope b");
    eve.claim("E", "--scope e other");

    let mut killed = Waiter::amending(&team, &ana, "b");
    killed.1.kill().unwrap();
    assert_ne!(killed.finish().code, Some(0));
    bob.sh("saf task amend --scope a --wait=1s").refused("SCOPE_HELD").never_says("each other");

    let (first, second) = (Waiter::amending(&team, &bob, "e"), Waiter::amending(&team, &ana, "b"));
    let step = eve.sh("saf task amend --scope a --wait=1m").says("wait for each other").fix("SCOPE_HELD");
    assert_eq!(step, "saf task amend --drop-scope e");
    eve.sh(&step).passes();
    first.finish().ok();

    bob.sh("saf task amend --scope a --wait=1m").says("wait for each other").refused("SCOPE_HELD");
    bob.sh("saf task close").passes();
    second.finish().ok().says("wait for each other");
}
