//! A clone and a server whose state was written by saf 0b2500e go on working under today's binary.
//!
//! `tests/upgrade/make-fixture` made the state, and shows what is in it.

use std::fs::File;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{Run, SAF, Sandbox, Worktree, write_program};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/upgrade/state.tar.gz");
/// The directory in which the fixture was made.
const OLD_ROOT: &str = "/tmp/saf-upgrade";
const PAGING: &str = "TASK-20270101-PAGING";
const LOGIN: &str = "TASK-20270101-LOGIN";

/// Ana's clone and the server, just after the old hooks have copied the newly installed saf over themselves.
fn upgraded() -> (Worktree, Worktree) {
    let sandbox = Sandbox::new();
    let root = sandbox.directory("");
    Run::of(root.command("tar").args(["--no-same-owner", "-xzf", FIXTURE])).ok();
    for path in root.out(&format!("grep -rl {OLD_ROOT} .")).lines() {
        let moved = root.read(path).replace(&format!("{OLD_ROOT}/bin/saf"), SAF);
        root.write(path, moved.replace(OLD_ROOT, root.dir.to_str().unwrap().trim_end_matches('/')));
    }
    for git_dir in ["ana/.git", "origin.git"] {
        write_program(&sandbox.path(git_dir).join("safrs-control-plane/bin/saf"), File::open(SAF).unwrap());
    }
    (sandbox.directory("ana"), sandbox.directory("origin.git"))
}

/// One field of each record in a JSON list.
fn column(records: &Value, field: &str) -> Value {
    records.as_array().unwrap().iter().map(|record| record[field].clone()).collect()
}

/// The id in `field` of the one record in a JSON list whose `key` is `value`.
fn find_id(records: &Value, key: &str, value: &str, field: &str) -> String {
    let found = Vec::from_iter(records.as_array().unwrap().iter().filter(|record| record[key] == value));
    assert_eq!(found.len(), 1, "{key} {value} in {records:#}");
    found[0][field].as_str().unwrap().to_owned()
}

#[test]
fn the_tasks_counters_mode_approval_and_evidence_are_read() {
    let (ana, _) = upgraded();
    let status = ana.sh("saf status --json").ok().json();
    let task = &status["task"];
    assert_eq!(
        json!([task["task_id"], task["state"], task["scopes"], task["fencing_token"]]),
        json!([PAGING, "EXECUTING", ["src/orders/"], 1])
    );
    assert_eq!(
        column(&ana.sh("saf task show --json").ok().json()["events"], "event_type"),
        json!(["CLAIM", "TRANSITION"])
    );
    ana.sh("saf task list").ok().says(LOGIN).never_says("DOCS");
    ana.sh("saf task list --all").ok().says("TASK-20270101-DOCS");

    let used = ana.sh("saf budget show --json").ok().json()["used"].take();
    assert_eq!([&used["retries"], &used["tool_calls"], &used["diff_lines"]], [2, 2, 2]);
    assert_eq!(ana.out("saf mode"), "mode execute, approval per-step");
    assert_eq!([ana.claude_writes("src/orders/new.py"), ana.claude_writes("README.md")], ["ask", "deny"]);

    let approvals = ana.sh("saf approval verify origin/login --json").ok().json()["approvals"].take();
    assert_eq!(column(&approvals, "reviewer_identity"), json!(["rita@example.com"]));
    ana.sh(&format!("saf evidence show {LOGIN}")).ok().says("EVD-20270101-LOGIN");
    ana.sh("saf gate --all --head origin/login").ok();
}

#[test]
fn the_audit_logs_verify_and_grow() {
    let (ana, server) = upgraded();
    let logs = [(&ana, ".git/safrs-control-plane/audit.jsonl"), (&server, "safrs-control-plane/audit.jsonl")];
    let before = logs.map(|(repository, log)| repository.read(log));
    for ((repository, _), old) in logs.iter().zip(&before) {
        repository.sh("saf log --verify").ok().says(&format!("{} entr", old.lines().count()));
    }

    ana.commit("README.md").refused("OUT_OF_SCOPE");
    ana.sh_without_hooks("git commit -qm Stray -m \"$(git log -1 --format=%b)\"").ok();
    ana.sh("git push --no-verify").exits(1).says("OUT_OF_SCOPE");
    for ((repository, log), old) in logs.iter().zip(&before) {
        let added = repository.read(log).strip_prefix(old).unwrap().to_owned();
        assert!(added.contains("OUT_OF_SCOPE"), "{added}");
        repository.sh("saf log --verify").ok();
    }
}

#[test]
fn the_task_goes_on_to_its_merge_and_the_hooks_convert_themselves() {
    let (ana, server) = upgraded();
    ana.commit("src/orders/list.py").passes();
    assert_eq!(ana.out("git log -3 --format=%b").matches(&format!("Safrs-Lease: {PAGING}#1")).count(), 3);
    ana.sh("git push -q").passes();
    ana.sh("saf doctor").passes();

    ana.sh("saf task amend --scope docs/").ok();
    ana.commit("docs/api.md").passes();
    ana.sh("git push -q && git push -q origin HEAD:main && saf task sweep").passes().says(PAGING);
    assert_eq!(server.out("git rev-parse main"), ana.head());
    ana.commit("src/billing/invoice.py").refused("SCOPE_HELD").says(LOGIN);
}

#[test]
fn doctor_is_clean_after_init() {
    let (ana, server) = upgraded();
    let before = ana.out("git status --porcelain");
    ana.sh("saf init && saf doctor").passes();
    server.sh("saf init --server && saf doctor").passes();
    assert_eq!(ana.out("git status --porcelain"), before, "the policy or the guard's hook was rewritten");
    assert_eq!(ana.out("find .git ../origin.git -name '*.damaged*'"), "");
}

#[test]
fn the_server_accepts_and_refuses_by_the_old_ledger() {
    let (ana, server) = upgraded();
    let push = |line: &str| ana.sh_without_hooks(line);
    push("git push -q origin paging").ok();
    // Rita has approved `login`, and no risky change that is added to it.
    push("git fetch -q && git stash -q && git switch -q login").ok();
    ana.edit("deploy/production/app.yml");
    push("git commit -qm Deploy && git push -q origin HEAD:main").exits(1).says("APPROVAL_REQUIRED");
    push("git push -q origin origin/login:main").ok();
    assert_eq!(server.out("git rev-parse main"), server.out("git rev-parse login"));

    push("git reset -q --hard HEAD~").ok();
    ana.edit("src/billing/invoice.py");
    push("git commit -qm Stray && git push -q origin HEAD:refs/heads/stray").exits(1).says("SCOPE_HELD").says(LOGIN);
    push("git push -q origin :refs/safrs/ledger").exits(1).says("LEDGER_REWRITTEN");
}

#[test]
fn one_transaction_rolls_back_and_the_other_commits() {
    let (ana, _) = upgraded();
    let transactions = ana.workspace("transactions").ok().json()["transactions"].take();
    let [applied, proposed] = ["confirmed", "proposed"].map(|stage| find_id(&transactions, "stage", stage, "id"));
    let shown = ana.workspace(&format!("transaction inspect {applied}")).ok().json();
    assert_eq!(column(&shown["changes"], "path"), json!(["src/orders/list.py"]));
    assert_eq!(ana.workspace(&format!("checkpoint inspect {applied}")).ok().json()["valid"], true);

    assert_eq!(ana.read("src/orders/list.py"), "applied\n");
    ana.workspace(&format!("rollback {applied} --confirm {applied}")).ok();
    assert_eq!(ana.out("git status --porcelain"), "");
    ana.workspace(&format!("commit {proposed} --approve")).ok();
    assert_eq!(ana.read("src/orders/sort.py"), "proposed\n");
}

#[test]
fn the_gaffer_runs_are_listed_and_the_interrupted_one_resumes() {
    let (ana, _) = upgraded();
    let runs = ana.sh("saf gaffer status --json").ok().json()["runs"].take();
    let [finished, interrupted] = ["READY", "INTERRUPTED"].map(|status| find_id(&runs, "status", status, "run_id"));
    let result = ana.sh(&format!("saf gaffer status {finished} --json")).ok().json();
    ana.saf(&["evidence", "verify", result["evidence"].as_str().unwrap()]).ok();

    let resume = format!("saf mode --approval auto >&2 && saf gaffer resume {interrupted} --json");
    assert_eq!(ana.sh(&resume).ok().json()["status"], "READY");
    assert_eq!(ana.read("../home/worked"), "second\n", "the finished item was redone");
    assert_eq!(ana.out(&format!("git diff --name-only main gaffer/{interrupted}")), "first.txt\nsecond.txt");
    assert_eq!(ana.out("git worktree list").lines().count(), 1);
    ana.sh(&format!("git push -q origin gaffer/{finished} gaffer/{interrupted}")).passes();
}
