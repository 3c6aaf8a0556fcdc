//! What a claim does about work that has reached the protected branch.

use serde_json::{Value, json};

use crate::kit::{Sandbox, Team};

const CLAIM: &str = "saf task claim --title Next --scope src/orders";

#[test]
fn a_claim_ends_a_merged_task_unless_its_worktree_has_more_work() {
    let team = Team::new().check_on_server();
    let ana = team.member("ana");
    ana.sh("git worktree add -q -b work ../work").ok();
    let work = ana.cd("../work");
    let id = work.claim("Paging", "--scope src/orders");
    work.commit("src/orders/a").passes();
    work.sh("git push -q origin work").passes();
    ana.sh(CLAIM).refused("SCOPE_HELD");
    let squash = "git update-ref refs/heads/main $(git -c user.name=host -c user.email=host commit-tree -p main -m Squashed work^{tree})";
    team.origin.sh_without_hooks(squash).ok();

    work.write("src/orders/b", "more");
    ana.sh(CLAIM).refused("SCOPE_HELD").never_says("sweep");
    work.commit("src/orders/b").passes();
    ana.sh(CLAIM).refused("SCOPE_HELD");
    work.sh("git reset -q --hard HEAD~").ok();
    ana.sh(CLAIM).passes();
    assert_eq!(ana.saf(&["task", "show", &id, "--json"]).json()["state"], "CLOSED");
}

#[test]
fn a_push_straight_to_the_protected_branch_ends_no_task() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh("git switch -qc work").ok();
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/a").passes();
    ana.sh("git push -q origin HEAD:main").passes();
    team.member("bob").sh(CLAIM).refused("SCOPE_HELD");

    ana.commit("src/orders/a").passes();
    ana.sh("git push -q origin work").passes();
    team.origin.sh_without_hooks("git branch -f main work").ok();
    ana.sh("saf task claim --title Docs --scope docs").passes();
    assert_eq!(ana.tasks().len(), 1);
}

#[test]
fn without_a_remote_a_local_merge_counts() {
    let ana = Sandbox::new().repository("ana");
    ana.sh("saf init && git add -A && git commit -qm Start && git worktree add -q -b work ../work").ok();
    let work = ana.cd("../work");
    work.claim("Paging", "--scope src/orders/");
    ana.sh(&format!("{CLAIM}/")).refused("SCOPE_HELD");
    work.commit("src/orders/a").passes();
    ana.sh(&format!("{CLAIM}/")).refused("SCOPE_HELD");
    ana.sh(&format!("git merge -q work && {CLAIM}")).passes();
}

#[test]
fn a_claim_says_that_the_protected_branch_has_changed_its_paths() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    bob.edit("docs/api.md").edit("README.md").commit("src/orders/list.py").passes();
    bob.sh("git push -q").passes();
    assert_eq!(ana.sh("saf task claim --json --title A --scope src/billing").ok().json()["outdated"], Value::Null);
    ana.sh("saf task amend --scope docs").passes().says("`main` has changed `docs/api.md` since");
    let outdated = ana.sh("saf task amend --json --scope src/orders").ok().json()["outdated"].take();
    assert_eq!(outdated["paths"], json!(["docs/api.md", "src/orders/list.py"]));
    ana.sh(&format!("{} && saf task amend --scope README.md", outdated["fix"].as_str().unwrap()))
        .ok()
        .never_says("has changed");
}
