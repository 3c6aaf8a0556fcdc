//! Signals, and providers that misbehave.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::gaffer_kit::{Crew, states, text};
use crate::kit::{SAF, eventually, is_running};

const HANG: &str = "sleep 300 & echo $! > ~/pid.new; mv ~/pid.new ~/pid; wait";

fn assert_the_worker_ends(crew: &Crew) {
    eventually(|| !is_running(&crew.home.read("pid")));
}

/// Starts a run, and returns it and its id once one item is integrated and the other hangs.
fn hanging_run(crew: &Crew) -> (Child, String) {
    crew.plan(&[("a", "a", &[], "echo a > a"), ("b", "b", &["a"], HANG)]);
    // If a shell started the tests in the background, they ignore SIGINT, and saf would inherit that.
let mut saf = crew.command("perl");
saf.args(["-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV", SAF]);
    saf.args(["gaffer", "run", "Work"]).env("TMPDIR", crew.team.directory("home/tmp").dir).process_group(0);
    let child = saf.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| crew.home.dir.join("pid").exists());
    crew.home.write("b.sh", "echo b > b");
    (child, text(&crew.gaffer("status").ok().json()["runs"][0]["run_id"]).to_owned())
}

#[test]
fn resume_finishes_an_interrupted_run_without_redoing_its_work() {
    for signal in ["INT", "KILL"] {
        let crew = Crew::new();
        let (mut child, id) = hanging_run(&crew);
        let status = || crew.gaffer(&format!("status {id}")).ok().json();
        assert_eq!(
            (&status()["status"], states(&status())),
            (&json!("RUNNING"), vec!["VERIFIED".to_owned(), "RUNNING".to_owned()])
        );
        crew.sh(&format!("saf gaffer resume {id}")).exits(1).refused("RUN_ACTIVE");

        crew.sh(&format!("kill -s {signal} -- -{}", child.id())).ok();
        child.wait().unwrap();
        assert_the_worker_ends(&crew);
        assert_eq!(status()["status"], "INTERRUPTED");
        let result = crew.gaffer(&format!("resume {id}")).ok().json();
        assert_eq!(
            (crew.changed(&result), crew.requests("planner").len(), crew.requests("worker").len()),
            ("a b".into(), 1, 3)
        );
        crew.assert_tidy();
        crew.sh(&format!("git push -q origin gaffer/{id}")).passes();
        crew.team.ci(&format!("gaffer/{id}")).sh("saf gate --all").ok();
    }
}

#[test]
fn the_next_run_clears_what_a_killed_one_left() {
    let crew = Crew::new();
    let (mut child, id) = hanging_run(&crew);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(crew.changed(&crew.solo("b", "echo other > b").ready()), "b");
    assert_eq!(crew.changed(&crew.gaffer(&format!("resume {id}")).ok().json()), "a b");
}

#[test]
fn a_kill_at_any_moment_can_be_resumed() {
    let crew = Crew::new();
    crew.plan(&[("a", "a", &[], "echo a > a"), ("b", "b", &[], "echo b > b")]);
    // Each call of Git is a moment.
    let git = crew.out("command -v git");
    let counting = format!(
        "#!/bin/sh\necho >> ~/count\n[ $(wc -l < ~/count) -lt $MOMENT ] || {{ kill -s KILL $RUN; exit 1; }}\nexec {git} \"$@\"\n"
    );
    crew.home.write("bin/git", counting).sh("chmod +x bin/git && mkdir tmp").ok();
    for moment in (2..).step_by(3) {
        let run = crew
            .sh(&format!(": > ~/count; MOMENT={moment} RUN=$$ TMPDIR=~/tmp PATH=~/bin:$PATH exec saf gaffer run Work"));
        if run.code == Some(0) {
            assert!(moment > 10);
            break;
        }
        let id = text(&crew.gaffer("status").ok().json()["runs"][0]["run_id"]).to_owned();
        assert_eq!(crew.changed(&crew.gaffer(&format!("resume {id}")).ok().json()), "a b");
        crew.assert_tidy();
    }
}

#[test]
fn a_provider_that_hangs_floods_or_talks_nonsense_is_an_environment_failure() {
    let crew = Crew::with(json!({"timeout_seconds": 3, "max_attempts": 1}), &[]);
    crew.solo("a", HANG).blocked("ENVIRONMENT_FAILURE");
    assert_the_worker_ends(&crew);
    let nonsense = [
        "printf '\\377{'; exit",
        "echo '[]'; exit",
        r#"echo '{"status": "great"}'; exit"#,
        "exit 9",
        "rm -rf \"$PWD\"",
        "rm .git",
    ];
    for script in ["yes & yes >&2"].into_iter().chain(nonsense) {
        crew.solo("a", &format!("echo a > a; {script}")).blocked("ENVIRONMENT_FAILURE");
    }
    crew.solo("a", "echo a > a; sleep 300 & echo $! > ~/pid").ready();
    assert_the_worker_ends(&crew);
}

#[test]
fn an_unreachable_ledger_leaves_the_run_resumable() {
    let crew = Crew::new();
    crew.solo("a", "echo a > a; [ -e ~/was-away ] || mv ~/../origin.git ~/away; touch ~/was-away");
    let result = crew.gaffer("run Work").exits(3).json();
    assert_eq!(
        (&result["status"], &result["problems"][0]["code"]),
        (&json!("INTERRUPTED"), &json!("LEDGER_UNREACHABLE"))
    );
    crew.sh("mv ~/away ../origin.git").ok();
    crew.sh(text(&result["problems"][0]["alternatives"][0])).ok().says("READY");
    crew.assert_tidy();
}
