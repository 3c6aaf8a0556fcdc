//! `saf prune`.

use serde_json::{Value, json};

use crate::kit::{Team, Worktree};
use crate::start::{PROJECT, member_with_env};

/// Starts `name`, and pushes one commit of it to `main`.
fn landed(team: &Team, ana: &Worktree, name: &str, flags: &str) -> Worktree {
    ana.sh(&format!("saf start {name} {flags}")).ok();
    let worktree = team.directory(&format!("ana.{name}"));
    worktree.commit("docs/api.md").passes();
    worktree.sh_without_hooks("git push -q origin HEAD:main").ok();
    worktree
}

fn prune(here: &Worktree) -> Value {
    here.sh("saf prune --json").ok().json()
}

#[test]
fn what_has_landed_goes_and_nothing_else_is_touched() {
    let team = Team::with(&PROJECT);
    let ana = member_with_env(&team);
    ana.sh("git branch before && git worktree add -q ../by-hand").ok();
    landed(&team, &ana, "before", "");
    landed(&team, &ana, "deleted", "").sh("rm -rf ../ana.deleted").ok();
    landed(&team, &ana, "removed", "").sh("git worktree remove .").ok();
    landed(&team, &ana, "task", "--scope docs").write("target/out", "built");
    ana.sh("saf start squashed").ok();
    team.directory("ana.squashed").commit("README.md").passes();
    ana.sh("saf start fresh --from squashed && saf start idle").ok();
    ana.sh_without_hooks(
        "git merge -q origin/main && git merge --squash squashed && git commit -qm All && git push -q",
    )
    .ok();
    team.directory("ana.idle").sh("git merge -q origin/main").ok();

    let entry = |name: &str, branch| json!({"path": team.path(&format!("ana.{name}")), "branch": branch});
    let removed = [
        entry("before", None),
        entry("deleted", Some("deleted")),
        entry("squashed", Some("squashed")),
        entry("task", Some("task")),
        json!({"path": null, "branch": "removed"}),
    ];
    let reason = "it has never landed anything";
    let kept =
        ["fresh", "idle"].map(|it| json!({"path": team.path(&format!("ana.{it}")), "branch": it, "reason": reason}));
    assert_eq!(prune(&ana), json!({"ok": true, "removed": removed, "kept": kept}));
    let branches = ana.out("git for-each-ref --format='%(refname:short)' refs/heads");
    assert_eq!(branches, "before\nby-hand\nfresh\nidle\nmain");
    assert!(ana.tasks().is_empty() && !team.path("ana.task").exists());
}

#[test]
fn a_worktree_is_kept_while_anything_would_be_lost() {
    let team = Team::with(&PROJECT);
    let ana = member_with_env(&team);
    ana.write("build/.env", "B=1\n");
    let x = landed(&team, &ana, "x", "");
    let is_kept =
        |pruned: Value, why| assert!(pruned["kept"][0]["reason"].to_string().contains(why), "{why}: {pruned}");
    for (change, why, undo) in [
        ("echo A=2 > .env", "ignored files: `.env`", "echo A=1 > .env"),
        ("echo B=22 > build/.env", "ignored files: `build/.env`", "rm build/.env"),
        ("echo rows > own.db", "ignored files: `own.db`", "rm own.db"),
        ("touch new && rm README.md", "changes: `README.md`, `new`", "rm new && git restore README.md"),
        ("git worktree lock .", "locked", "git worktree unlock ."),
        ("git bisect start", "under way", "git bisect reset"),
        (
            "git switch -q -d && echo > f && git add f && git commit -qm Stray && git switch -q x",
            "unlanded",
            "git branch stray HEAD@{1}",
        ),
        ("echo > g && git add g && git commit -qm More", "unlanded", "git reset -q --hard HEAD~"),
    ] {
        x.sh_without_hooks(change).ok();
        is_kept(prune(&ana), why);
        x.sh_without_hooks(undo).ok();
    }
    is_kept(prune(&x.cd("docs")), "current directory");
    is_kept(ana.sh("exec saf start x -- sh -c 'cd ../ana; saf prune --json; true'").ok().json(), "still running");
    x.agent("claude", "one").run("ls").ok();
    is_kept(prune(&ana), "active agent");

    // `git` stands in for a client that has exited.
    let payload = x.agent("claude", "one").payload("SessionStart");
    ana.write("../payload", payload.to_string());
    x.sh("git -c 'alias.client=!saf guard --agent claude' client < ../payload").ok();
    ana.sh("saf prune").ok().says("Removed");
}

#[test]
fn a_commit_that_takes_back_part_of_a_squash_has_not_landed() {
    let team = Team::new();
    let (ana, x) = (team.member("ana"), team.directory("ana.x"));
    ana.sh("saf start x").ok();
    x.edit("README.md").commit("docs/new.md").passes();
    ana.sh_without_hooks("git merge --squash x && git commit -qm All && git push -q").ok();
    x.sh("git rm -q docs/new.md && git commit -qm Less").passes();
    ana.sh("saf prune").ok().says("unlanded commits");
    x.sh("git reset -q --hard HEAD~").ok();
    ana.sh("saf prune").ok().says("Removed");
}

#[test]
fn a_submodules_unpushed_commit_is_kept() {
    let team = Team::new();
    let ana = team.member("ana");
    ana.sh_without_hooks("git submodule add -q ../origin.git lib && git commit -qm Lib && git push -q").ok();
    let x = landed(&team, &ana, "x", "");
    x.sh("git submodule update -q --init").ok();
    x.cd("lib").identify("ana");
    x.cd("lib").edit("a").sh("git switch -qc work && git commit -qm Work && git switch -qd HEAD~").ok();
    ana.sh("saf prune").ok().says("unpushed work");
    x.cd("lib").sh("git branch -qD work").ok();
    ana.sh("saf prune").ok().says("Removed");
}
