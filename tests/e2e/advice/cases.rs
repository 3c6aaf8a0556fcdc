//! Fixes for particular states, each checked by running the user's next command too.

use crate::kit::{Team, Worktree, fake_token};

const LAND: &str = "git push -q origin HEAD:main";

#[test]
fn a_refused_first_commit_can_be_pushed_without_its_secret() {
    let ana = Team::new().member("ana");
    for (branch, then) in [("attached", "true"), ("detached", "git switch -q --detach && git branch -qD detached")] {
        ana.sh(&format!("git switch -q --orphan {branch}")).ok();
        ana.write(&format!("{branch}.key"), fake_token()).write("index.html", branch);
        ana.sh_without_hooks(&format!("git add index.html {branch}.key && git commit -qm Site && {then}")).ok();
        let push = format!("git push -q origin HEAD:refs/heads/{branch}");
        let fix = ana.sh(&push).fix("SECRET_FOUND");
        assert_eq!(ana.verdict(&["--command", &fix]), "allow OK");
        ana.sh(&format!("{fix} && git commit -qm Site && {push}")).passes();
        assert_eq!(ana.out("git ls-tree --name-only HEAD"), "index.html");
    }
}

#[test]
fn a_task_is_not_claimed_for_a_file_outside_the_commit() {
    let team = Team::with(&[(".safrs/saf.json", r#"{"require_task": true}"#)]);
    team.member("bob").claim("Docs", "--scope docs");
    let ana = team.member("ana");
    assert!(ana.sh("git commit --allow-empty -m Empty").fixes("TASK_REQUIRED").is_empty());
    assert!(ana.commit("docs/api.md").fixes("TASK_REQUIRED").is_empty());
}

#[test]
fn offline_an_expired_lease_is_left_and_the_work_goes_on() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    ana.commit("src/orders/list.py").passes();
    ana.let_lease_expire();
    ana.sh("mv ../origin.git ../away.git").ok();
    ana.saf(&["guard", "--write", "src/orders/list.py"]).says("A person must run or approve `saf task reclaim`");
    ana.sh(&ana.commit("src/orders/list.py").fixes("LEASE_EXPIRED")[1]).ok();
    ana.sh("git commit -qm More && mv ../away.git ../origin.git && git push -q").passes();
}

#[test]
fn a_conflict_outside_the_task_is_not_put_back_with_its_markers() {
    let ana = Team::new().member("ana");
    let sides = "git switch -qc side && echo a > docs/api.md && git commit -qam A \
                 && git switch -q main && echo b > docs/api.md && git commit -qam B";
    ana.sh(sides).ok();
    // Both sides have landed, so their conflict is not Ana's own to resolve.
    ana.sh_without_hooks("git merge -q -s ours side && git push -q && git switch -qc again main~").ok();
    ana.claim("Paging", "--scope src/orders");
    let refusal = ana.sh("git merge -q side; echo c > docs/api.md && git commit -qam Merge");
    assert_eq!(refusal.says("in conflict").fixes("OUT_OF_SCOPE"), ["saf task amend --scope docs/api.md"]);
}

/// Ana's approved `work` has been rebased onto a newer `main`, after `meanwhile` has run with both clones.
fn rebased_after_approval(meanwhile: impl Fn(&Worktree, &Worktree)) -> (Team, Worktree, Worktree) {
    let team = Team::reviewed_by(&["rita"], &[]);
    let (ana, rita) = (team.member("ana"), team.member("rita"));
    ana.sh("git switch -qc work").ok();
    ana.commit("src/auth/login.py").passes();
    ana.sh("git push -q origin work").passes();
    ana.sh(LAND).refused("APPROVAL_REQUIRED").never_says("voided");
    rita.sh("saf approve work --key ../rita.key --yes").ok();
    rita.edit("README.md").sh("git commit -qm Readme && git push -q").passes();
    meanwhile(&ana, &rita);
    ana.sh("git pull -q --rebase origin main").passes();
    (team, ana, rita)
}

#[test]
fn a_rebase_voids_an_approval_and_the_fix_gets_a_new_one() {
    let (team, ana, rita) = rebased_after_approval(|_, _| {});
    let _team = team.check_on_server();
    ana.sh("saf approval verify HEAD").says("has voided approval APR-").never_says("fix:");
    ana.sh("git push --no-verify origin HEAD:main").says("has voided approval APR-").exits(1);
    let fix = ana.sh(LAND).says("a rebase or amend has voided approval APR-").fix("APPROVAL_REQUIRED");
    assert_eq!(ana.verdict(&["--command", &fix]), "allow OK");
    ana.sh(&fix).passes();
    rita.sh("git fetch -q && saf approve origin/work --key ../rita.key --yes").ok();
    ana.sh(LAND).passes();
}

#[test]
fn the_fix_after_a_rebase_overwrites_nobody_elses_commit() {
    let (team, ana, rita) = rebased_after_approval(|ana, rita| {
        rita.sh("git fetch -q && git switch -q work").ok();
        rita.edit("docs/api.md").sh("git commit -qm Docs && git push -q").passes();
        ana.sh("git pull -q origin work && git reset -q --hard HEAD~").ok();
    });
    ana.sh(&ana.sh(LAND).fix("APPROVAL_REQUIRED")).passes();
    assert_eq!(team.origin.out("git rev-parse work"), rita.head());
    assert_eq!(team.origin.out("git for-each-ref --format='%(objectname)' refs/heads/review"), ana.head());
}
