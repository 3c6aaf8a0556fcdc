//! Bad input gives the right exit code, and a message that names the cause.

use crate::kit::{LEDGER, Sandbox, Team, Worktree, fake_token};

/// Commits `content` at `path` on top of the ledger that `repository` has.
fn tamper(repository: &Worktree, path: &str, content: &str) {
    repository.write("../tampered", content);
    let entry = format!("100644,$(git hash-object -w ../tampered),{path}");
    let commit =
        format!("git -c user.name=x -c user.email=x@example.com commit-tree -m x -p {LEDGER} $(git write-tree)");
    let steps = format!(
        "git read-tree {LEDGER} && git update-index --add --cacheinfo {entry} && git update-ref {LEDGER} $({commit})"
    );
    repository.sh(&format!("export GIT_INDEX_FILE=\"$PWD/../tampered.index\" && {steps}")).ok();
}

#[test]
fn flags() {
    let ana = Team::new().member("ana");
    for (args, exit, cause) in [
        ("task claim --title T --scope docs --ttl soon", 2, "soon"),
        ("task claim --title T --scope docs --ttl 1h --expires-at 2099-01-01T00:00:00Z", 2, "cannot be used with"),
        ("task claim --title T --scope docs --expires-at 2027-02-30T00:00:00Z", 2, "2027-02-30"),
        ("task claim --title T --scope docs --risk R9", 2, "R9"),
        ("task claim --title T --scope docs --id task-1", 2, "task-1"),
        ("task claim --title T --scope docs --id TASK-20270104-$(printf %0187d 0)", 2, "200 characters"),
        ("task claim --title T", 2, "--scope"),
        ("task claim --title T --scope docs --ttl 73h", 1, "max_expiry_hours"),
        ("task claim --title T --scope docs --expires-at 2020-01-01T00:00:00Z", 1, "expires_at"),
        ("task claim --title T --scope docs --risk R0", 1, "read-only"),
        ("task claim --title ' ' --scope docs", 1, "objective"),
        ("task claim --title T --scope ../x", 1, "../x"),
        ("task claim --title T --scope 'src/*.py'", 1, "src/*.py"),
        ("task claim --title T --scope .", 1, "whole repository"),
        ("task claim --contract absent.json", 3, "absent.json"),
        ("task amend", 2, "--scope"),
        ("task renew", 1, "NO_TASK"),
        ("task state DONE", 2, "DONE"),
        ("task close TASK-20270104-NONE", 1, "not in the ledger"),
        ("task close TASK-20270104-NONE --force", 2, "--reason"),
        ("check --base=--all", 3, "names no commit"),
        ("override --reason ''", 2, "--reason"),
        ("explain NOPE", 2, "NOPE"),
        ("schema nope", 2, "task-contract"),
        ("hook post-nothing", 2, "pre-commit"),
        ("hook pre-push", 2, "remote"),
        ("lease authority-apply", 2, "SAFRS_LEASE_ACTION"),
        ("nope", 2, "nope"),
    ] {
        ana.sh(&format!("saf {args}")).exits(exit).says(cause);
        assert_eq!(ana.sh(&format!("saf {args} --json")).exits(exit).says(cause).json()["ok"], false, "{args}");
    }
    assert!(ana.tasks().is_empty());
}

#[test]
fn a_secret_in_a_flag_is_neither_printed_nor_stored() {
    let team = Team::new();
    let (ana, token) = (team.member("ana"), fake_token());
    for flags in [
        "--title 'Use @' --scope docs",
        "--title T --scope @",
        "--title T --scope docs --owner-id @",
        "--title T --scope docs --ttl @",
    ] {
        assert_ne!(ana.sh(&format!("saf task claim {}", flags.replace('@', &token))).never_says(&token).code, Some(0));
    }
    ana.claim("Docs", "--scope docs");
    ana.sh(&format!("saf task close --force --reason 'Leaked {token}'")).ok();
    ana.sh(&format!("cat .git/safrs-control-plane/audit.jsonl && git log -p {LEDGER}"))
        .ok()
        .says("Leaked")
        .never_says(&token);
}

#[test]
fn outside_a_repository_and_with_no_name() {
    let sandbox = Sandbox::new();
    for command in ["init", "status", "check", "doctor", "task list", "hook pre-commit"] {
        sandbox.directory("plain").sh(&format!("saf {command}")).exits(3).says("not a Git repository");
    }
    sandbox.bare("bare.git").sh("saf init").exits(3).says("bare repository");
    sandbox.directory("unnamed").sh("git init -q && saf task claim --title T --scope a").exits(3).says("user.email");
}

#[test]
fn json_past_the_limits() {
    let here = Sandbox::new().directory("here");
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    here.write("deep.json", nested(128)).sh("saf canon deep.json").ok();
    here.write("deep.json", nested(100_000)).sh("saf canon deep.json").exits(1).says("128");
    std::fs::File::create(here.dir.join("huge.json")).unwrap().set_len(257 << 20).unwrap();
    here.sh("saf canon huge.json").exits(1).says("256 MiB");
}

#[cfg(target_os = "linux")]
#[test]
fn dense_json_takes_little_memory_or_is_refused() {
    let (here, dense) = (Sandbox::new().directory("here"), format!("[{}0]", "0,".repeat(5_000_000)));
    here.write("dense.json", &dense);
    assert_eq!(here.out("ulimit -v 200000 && saf canon --digest dense.json"), saf_canon::sha256_hex(dense.as_bytes()));
    here.sh("saf evidence verify dense.json").exits(1).says("at most 5000000");
}

#[cfg(target_os = "linux")]
#[test]
fn a_record_that_would_not_fit_in_memory_is_refused() {
    let here = Sandbox::new().repository("here");
    here.write("dense.json", format!(r#"{{"tools": [{}{{}}]}}"#, r#"{"id": "a"},"#.repeat(500_000)));
    for command in ["contract compile", "evidence verify"] {
        here.sh(&format!("ulimit -v 200000 && saf {command} dense.json")).exits(1).says("too large for the memory");
    }
    here.sh("saf task claim --contract dense.json").exits(1).says("4 MiB");
}

#[test]
fn an_event_file() {
    let here = Sandbox::new().directory("here");
    for (content, cause) in
        [(&b"\n{\"a\":\n"[..], "line 2"), (b"{}", "missing field"), (b"[]", "object"), (b"\xff", "utf-8")]
    {
        here.write("events", content).write("local", "{}");
        for command in ["verify events", "replay events", "reconcile events local"] {
            here.sh(&format!("saf lease {command}")).exits(1).says("events").says(cause).json();
        }
    }
    for line in ["{}\n", "x\n"] {
        let run = here.write("events", line.repeat(1000)).sh("saf lease verify events");
        assert_eq!(run.exits(1).says("and 900 more").json()["errors"].as_array().unwrap().len(), 101);
    }
    here.sh("saf lease verify absent").exits(3).says("absent").json();
}

#[test]
fn a_plan_step_that_is_not_one_action() {
    let ana = Team::new().member("ana");
    for step in ["{}", r#""ls""#, r#"{"command": "ls", "note": "first"}"#] {
        ana.write("plan.json", format!(r#"{{"steps": [{{"read": "a"}}, {step}]}}"#));
        ana.sh("saf plan load plan.json").exits(1).says("`steps[1]`: expected one key: `command`, `read` or `write`");
    }
}

#[test]
fn hook_input() {
    let ana = Team::new().member("ana");
    ana.sh("echo nonsense | saf hook pre-push origin url").exits(3).says("nonsense");
    ana.sh("echo nonsense | saf hook reference-transaction prepared").exits(3).says("nonsense");
    ana.sh("echo nonsense | saf hook reference-transaction preparing").passes();
}

#[test]
fn a_policy_in_the_work_tree() {
    let ana = Team::new().member("ana");
    ana.write(".safrs/saf.json", "{\n\"solo\": 1}").write("in.json", "{}");
    ana.sh("saf doctor").exits(1).refused("POLICY_INVALID").says("`solo`").says("line 2");
    ana.sh("saf contract compile in.json").exits(3).says(".safrs/saf.json");
    ana.commit("docs/api.md").passes();
}

#[test]
fn a_damaged_ledger() {
    let team = Team::new();
    let (ana, bob) = (team.member("ana"), team.member("bob"));
    let id = ana.claim("Paging", "--scope src/orders");
    let events = format!("live/{id}/events.jsonl");
    let edited = team.origin.out(&format!("git show {LEDGER}:{events}")).replace("ana@", "eve@");
    for (path, content, cause) in
        [(&*events, &*edited, "event_digest"), ("live/junk", "x", "live/junk"), ("format.json", "{", "format.json")]
    {
        tamper(&team.origin, path, content);
        bob.sh("saf task claim --title Docs --scope docs").exits(3).refused("LEDGER_INVALID").says(cause);
        bob.sh("git fetch -q").passes();
        bob.commit("README.md").refused("LEDGER_INVALID");
        ana.sh(&ana.sh("git push origin HEAD:refs/heads/work").fix("LEDGER_INVALID")).ok();
        bob.sh("git fetch -q && git commit -qm Readme").passes();
        assert_eq!(bob.tasks()[0]["actor"], "ana@example.com");
    }

    tamper(&team.origin, "format.json", r#"{"version": 2}"#);
    ana.sh("saf task list").exits(3).says("upgrade saf");
    ana.sh("saf doctor --repair").exits(3).says("upgrade saf");
}

#[test]
fn a_damaged_local_ledger_or_state_file() {
    let ana = Sandbox::new().repository("ana");
    ana.sh("saf init && git add -A && git commit -qm Start").ok();
    ana.claim("Paging", "--scope src/orders/");
    tamper(&ana, "live/junk", "x");
    ana.sh("saf check").exits(3);
    ana.sh(&ana.commit("src/orders/list.py").fix("LEDGER_INVALID")).ok();

    ana.write(".git/safrs-control-plane/worktree.json", "{");
    ana.sh("git gc -q && git branch other").passes();
    ana.sh(&ana.sh("git commit -qnm Paging").says("worktree.json").fix("CANNOT_CHECK")).ok();
    ana.sh("git commit -qm Paging").passes();
    ana.commit("docs/api.md").refused("OUT_OF_SCOPE");
}
