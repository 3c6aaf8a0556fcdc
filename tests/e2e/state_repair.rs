//! Damaged local state: `saf doctor` reports it, and `--repair` loses nothing.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::gaffer_kit::GafferProject;
use crate::kit::{Team, Worktree};
use crate::workspace_kit::{batch, write};

const STATE: &str = ".git/safrs-control-plane";
const LINKED_STATE: &str = ".git/worktrees/linked/safrs-control-plane";

/// A clone and a linked worktree of it, each with a task.
fn two_worktrees() -> (Worktree, Worktree, [Value; 2]) {
    let ana = Team::new().member("ana");
    ana.sh("git worktree add -q ../linked").ok();
    let linked = ana.cd("../linked");
    let tasks = [ana.claim("Paging", "--scope src/orders"), linked.claim("Docs", "--scope docs")];
    (ana, linked, tasks.map(Value::from))
}

fn task_of(worktree: &Worktree) -> Value {
    worktree.sh("saf status --json").ok().json()["task"]["task_id"].take()
}

#[test]
fn each_worktree_keeps_its_task() {
    let (ana, linked, tasks) = two_worktrees();
    let both = format!("{STATE}/worktree.* {LINKED_STATE}/worktree.*");
    for (damage, is_in_the_way) in [
        (format!("truncate -s 0 {STATE}/clone.json"), true),
        (format!("rm {STATE}/clone.json"), false),
        (format!("truncate -s 30 {LINKED_STATE}/worktree.json"), true),
        (format!("rm {LINKED_STATE}/worktree.json"), false),
        (format!("rm {LINKED_STATE}/worktree.backup"), true),
        (format!("echo junk | tee {STATE}/clone.json {both} {STATE}/ledger-source.json"), true),
        (format!("rm {STATE}/audit.jsonl"), true),
        (format!("echo junk | tee {STATE}/audit-head.json {STATE}/*.v1 {STATE}/*.mutex"), false),
    ] {
        ana.sh(&damage).ok();
        ana.sh("saf doctor").exits(is_in_the_way.into());
        if is_in_the_way {
            ana.sh("saf doctor --repair").ok().says("sound");
        }
        assert_eq!([task_of(&ana), task_of(&linked)], tasks, "{damage}");
    }
    for worktree in [ana, linked] {
        worktree.sh("saf task renew && saf log --verify").ok();
    }
}

#[test]
fn a_joined_task_and_a_mode_outlast_their_files() {
    let (ana, linked, [paging, _]) = two_worktrees();
    linked.sh(&format!("saf task close && saf task join {paging} && saf mode observe")).ok();
    ana.sh(&format!("cd {LINKED_STATE} && truncate -s 0 worktree.json guard.json")).ok();
    ana.sh("saf doctor").exits(1).says("worktree.json").says("guard.json");
    ana.sh("saf doctor --repair").ok().says("Paused");
    ana.sh(&format!("rm {LINKED_STATE}/guard.json")).ok();
    assert_eq!(task_of(&linked), paging);
    linked.sh("saf mode").ok().says("observe, approval auto, paused");
}

#[test]
fn a_repair_says_what_it_cannot_recover() {
    let (ana, linked, _) = two_worktrees();
    ana.sh(&format!(
        "rm {STATE}/audit* && truncate -s 0 {STATE}/clone.json {STATE}/worktree.* {LINKED_STATE}/worktree.*"
    ))
    .ok();
    linked.sh("saf doctor --repair").ok().says("a new id").says("has no task now");
}

#[test]
fn a_repaired_copy_does_not_take_the_originals_task() {
    let (ana, _, _) = two_worktrees();
    ana.sh("cp -Rp . ../copy").ok();
    let copy = ana.cd("../copy");
    assert_eq!(task_of(&copy), Value::Null);
    copy.write(&format!("{STATE}/clone.json"), "").sh("saf doctor --repair").says("Recovered");
    assert_eq!(task_of(&copy), Value::Null);
}

#[test]
fn the_workspace_works_after_a_repair_and_keeps_its_copies() {
    let ana = Team::new().member("ana");
    let (workspace, before) = (format!("{STATE}/workspace"), ana.read("README.md"));
    let change = |content: &str| ana.apply(&batch(&[write("README.md", content)]), "").ok().id();
    let repair = |damage: String, said: &str| {
        ana.sh(&format!("cd {workspace} && {damage}")).ok();
        ana.sh("saf doctor").exits(1).says("saf doctor --repair");
        ana.sh("saf doctor --repair").ok().says(said);
    };

    let id = change("one");
    repair(format!("truncate -s 9 checkpoints/{id}.json"), "Restored");
    repair(format!("rm blobs/{}", saf_canon::sha256_hex(b"one")), "from the work tree");
    ana.workspace(&format!("rollback {id} --confirm {id}")).ok();

    let id = change("two");
    repair(format!("truncate -s 0 transactions/{id}.json"), "half done");
    let id = change("three");
    repair(format!("rm transactions/{id}.json"), "half done");
    let id = change("four");
    repair(format!("echo junk > blobs/{}", saf_canon::sha256_hex(b"three")), &id);
    ana.sh("saf workspace gc && saf workspace status").ok();
    assert_eq!(ana.read(&format!("{workspace}/blobs/{}", saf_canon::sha256_hex(before.as_bytes()))), before);
}

#[test]
fn an_interrupted_transaction_is_found_without_its_marker() {
    let ana = Team::new().member("ana");
    let before = ana.read("README.md");
    let killer = json!([{"argv": ["sh", "../kill.sh"]}]);
    ana.write("../kill.sh", "kill -9 $PPID");
    ana.apply(&json!({"version": 1, "edits": [write("README.md", "new")], "validate": killer}), "--approve").exits(137);
    ana.write(&format!("{STATE}/workspace/latest"), "");
    ana.apply(&batch(&[write("other", "")]), "").fails(1, "RECOVERY_REQUIRED");
    ana.sh(&ana.sh("saf doctor --repair").never_says("sound").fix("RECOVERY_REQUIRED")).ok();
    assert_eq!(ana.read("README.md"), before);
    ana.sh("saf doctor").ok();
}

#[test]
fn a_damaged_run_does_not_hide_the_others() {
    let project = GafferProject::new();
    project.solo("docs/", "echo more >> docs/api.md").ready();
    let runs = format!("{STATE}/gaffer");
    project.write(&format!("{runs}/RUN-20260101-00000000/run.json"), "{");
    project.gaffer("status").exits(3);
    project.sh(&project.sh("saf doctor").fix("CANNOT_CHECK")).ok().says("cannot be resumed");
    project.gaffer("status").ok().says("READY");
}

#[test]
fn the_guard_goes_on_after_a_short_write() {
    let ana = Team::new().member("ana");
    ana.claim("Paging", "--scope src/orders");
    assert_eq!(ana.claude_runs("wc <<< hunter2\ngit status"), "-");
    assert_eq!(ana.agent_entries()[0]["action"], "wc <<< [REDACTED:HERE_STRING]\ngit status");

    let payload = ana.claude_payload("PreToolUse", "Bash", json!({"command": "ls"}));
    ana.write("../payload.json", payload.to_string());
    let log = format!("{STATE}/audit.jsonl");
    let limited = "import os, resource, signal, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
os.execvp(\"saf\", [\"saf\", \"guard\", \"--agent\", \"claude\"])";
    // The write fails, or kills the process. The small limits cut the counters and the notes short.
    for handler in ["SIG_IGN", "SIG_DFL"] {
        for limit in [Some(10), Some(60), None] {
            let size = limit.unwrap_or(ana.read(&log).len() + 40);
            let _ = ana.sh(&format!("python3 -c '{limited}' {size} {handler} < ../payload.json"));
            assert_eq!(ana.read(&log).ends_with('\n'), limit.is_some());
            ana.sh("saf log --verify").ok();
            assert_eq!(ana.claude_runs("ls"), "-");
        }
    }
    ana.sh("saf doctor").ok();
}
