//! Times a guard call beside a program that does nothing, and cc-safety-net. `tests/bench/run` runs it.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a benchmark should stop at its first error")]

#[path = "../kit/mod.rs"]
mod kit;
mod race;

use std::fs::File;
use std::process::Command;

use kit::{Run, SAF, Team, Worktree};
use race::{BUILD_NOTHING, Contender, race};
use serde_json::{Value, json};

const ROUNDS: usize = 200;
const LOGGED: usize = 100_000;
const COMMAND: &str = "git status --short && python3 -m pytest -q tests 2>&1 | tail -20 > src/orders/report.txt";

/// A worktree with a task, in a team where another worker has one too. The payload files are in its parent directory.
fn under_task() -> Worktree {
    let team = Team::new();
    team.member("bob").claim("Invoices", "--scope src/billing");
    let ana = team.member("ana");
    ana.claim("Paging", "--scope src/orders");
    let payload = |tool, input: Value| ana.claude_payload("PreToolUse", tool, input).to_string();
    ana.write("../command", payload("Bash", json!({"command": COMMAND})));
    ana.write("../write", payload("Write", json!({"file_path": ana.dir.join("src/orders/list.py"), "content": "x"})));
    ana.write("../harm", payload("Bash", json!({"command": "git push --force origin main"})));
    ana
}

fn with_payload(worktree: &Worktree, program: &str, args: &[&str], payload: &str) -> Command {
    let mut command = worktree.command(program);
    command.args(args).stdin(File::open(worktree.dir.join("..").join(payload)).unwrap());
    command
}

fn main() {
    let (fresh, long_log) = (under_task(), under_task());
    fresh.sh(&format!("{BUILD_NOTHING} ../nothing")).ok();
    let log = saf_store::Local::at(&long_log.dir.join(".git"), &long_log.dir.join(".git"));
    (0..LOGGED).for_each(|_| {
        log.audit_log().append(saf_store::audit::AGENT_ACTION, &json!({"agent": "claude", "action": COMMAND})).unwrap()
    });

    let nothing = fresh.dir.join("../nothing");
    let (saf, peer) = (["guard", "--agent", "claude"], ["hook", "--claude-code"]);
    let version = Run::of(fresh.command("cc-safety-net").arg("--version")).ok().stdout.trim().to_owned();
    println!("\nA guard call under a task, with its budget and audit entry; cc-safety-net {version}\n");
    let contenders = vec![
        Contender::new("a program that does nothing", || {
            with_payload(&fresh, nothing.to_str().unwrap(), &[], "command")
        }),
        Contender::new("saf, a write", || with_payload(&fresh, SAF, &saf, "write")),
        Contender::new("saf, a command", || with_payload(&fresh, SAF, &saf, "command")),
        Contender::new("saf, a command, 100,000 log entries", || with_payload(&long_log, SAF, &saf, "command")),
        Contender::new("cc-safety-net, a command", || with_payload(&fresh, "cc-safety-net", &peer, "command")),
    ];
    race(contenders, 0, ROUNDS);

    // Make sure that the checks which were timed really work.
    assert!(fresh.agent_entries().iter().filter(|entry| entry["decision"] == "allow").count() >= 2 * ROUNDS);
    long_log.sh("saf log --verify").ok();
    for (program, args) in [(SAF, &saf[..]), ("cc-safety-net", &peer)] {
        assert!(
            String::from_utf8_lossy(&with_payload(&fresh, program, args, "harm").output().unwrap().stdout)
                .contains("deny")
        );
    }
}
