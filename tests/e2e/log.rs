//! `saf log`: its filters, and `--follow`.

use crate::kit::{Team, Worktree};

const LOG: &str = ".git/safrs-control-plane/audit.jsonl";

#[track_caller]
fn actions(worktree: &Worktree, flags: &str) -> String {
    let log = worktree.sh(&format!("saf log --json {flags}")).ok().json();
    Vec::from_iter(log["entries"].as_array().unwrap().iter().filter_map(|entry| entry["action"].as_str())).join(" ")
}

#[test]
fn entries_are_chosen_by_agent_time_and_number_and_all_are_verified() {
    let ana = Team::new().member("ana");
    let [one, two, codex] = [("claude", "one"), ("claude", "two"), ("codex", "one")].map(|(it, id)| ana.agent(it, id));
    for (agent, command) in [(&one, "ls"), (&two, "pwd"), (&one, "date"), (&codex, "true")] {
        agent.before(&agent.command_call(command)).ok();
    }
    for (flags, expected) in [
        (format!("--agent {}", one.name()).as_str(), "ls date"),
        ("--agent claude -n 2", "pwd date"),
        ("--agent cla", ""),
        ("-n 0", ""),
        ("--since 1h --agent codex --verify", "true"),
        ("--since 2999-01-01", ""),
    ] {
        assert_eq!(actions(&ana, flags), expected, "{flags}");
    }
    ana.sh("saf log -n 1 --verify").ok().says("true").never_says("date").says("verifies");
    ana.sh("saf log --since soon").exits(2).says("such as 10m");

    let aged =
        |line: &str| if line.contains("\"ls\"") { line.replace("\"time\":\"20", "\"time\":\"19") } else { line.into() };
    ana.write(LOG, String::from_iter(ana.read(LOG).lines().map(|line| aged(line) + "\n")));
    assert_eq!(actions(&ana, "--since 1d --agent claude"), "pwd date");
    ana.sh("saf log -n 1").ok().says("AUDIT_BROKEN");
    ana.sh("saf log -n 1 --verify").exits(1).refused("AUDIT_BROKEN");
    ana.sh("saf log --follow --verify").exits(1).refused("AUDIT_BROKEN");
}

#[cfg(unix)]
#[test]
fn following_survives_a_repair_and_ends_with_its_reader() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    use serde_json::Value;

    let ana = Team::new().member("ana");
    let act = |client, command| {
        let agent = ana.agent(client, "one");
        agent.before(&agent.command_call(command)).ok();
    };
    act("codex", "ls");
    act("codex", "pwd");
    let mut command = ana.command("saf");
    command
        .args(["log", "--follow", "--json", "-n", "1", "--agent", "codex"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut follower = command.spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["action"].clone();
    assert_eq!(next(), "pwd");
    act("claude", "true");
    act("codex", "date");
    assert_eq!(next(), "date");

    ana.sh(&format!("echo damage >> {LOG} && saf doctor --repair")).ok();
    act("codex", "whoami");
    assert_eq!(next(), "whoami");
    drop(lines);
    assert!(follower.wait().unwrap().success());
}
