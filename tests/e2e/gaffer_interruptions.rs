//! Signals, and providers that misbehave.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::gaffer_kit::{GafferProject, states, text};
use crate::kit::{SAF, eventually, is_running};

const HANG: &str = "sleep 300 & echo $! > ~/pid.new; mv ~/pid.new ~/pid; wait";

fn assert_the_worker_ends(project: &GafferProject) {
    eventually(|| !is_running(&project.home.read("pid")));
}

/// Starts a run, and returns it and its id once one item is integrated and the other hangs.
fn hanging_run(project: &GafferProject) -> (Child, String) {
    project.plan(&[("a", "a", &[], "echo a > a"), ("b", "b", &["a"], HANG)]);
    // If a shell started the tests in the background, they ignore SIGINT, and saf would inherit that.
    let mut saf = project.command("perl");
    saf.args(["-e", "$SIG{INT} = 'DEFAULT'; exec @ARGV", SAF]);
    saf.args(["gaffer", "run", "Work"]).env("TMPDIR", project.team.directory("home/tmp").dir).process_group(0);
    let child = saf.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| project.home.dir.join("pid").exists());
    project.home.write("b.sh", "echo b > b");
    (child, text(&project.gaffer("status").ok().json()["runs"][0]["run_id"]).to_owned())
}

#[test]
fn resume_finishes_an_interrupted_run_without_redoing_its_work() {
    for signal in ["INT", "KILL"] {
        let project = GafferProject::new();
        let (mut child, id) = hanging_run(&project);
        let status = || project.gaffer(&format!("status {id}")).ok().json();
        assert_eq!(
            (&status()["status"], states(&status())),
            (&json!("RUNNING"), vec!["VERIFIED".to_owned(), "RUNNING".to_owned()])
        );
        project.sh(&format!("saf gaffer resume {id}")).exits(1).refused("RUN_ACTIVE");

        project.sh(&format!("kill -s {signal} -- -{}", child.id())).ok();
        child.wait().unwrap();
        assert_the_worker_ends(&project);
        assert_eq!(status()["status"], "INTERRUPTED");
        let result = project.gaffer(&format!("resume {id}")).ok().json();
        assert_eq!(
            (project.changed(&result), project.requests("planner").len(), project.requests("worker").len()),
            ("a b".into(), 1, 3)
        );
        project.assert_cleaned_up();
        project.sh(&format!("git push -q origin gaffer/{id}")).passes();
        project.team.ci(&format!("gaffer/{id}")).sh("saf gate --all").ok();
    }
}

#[test]
fn the_next_run_clears_what_a_killed_one_left() {
    let project = GafferProject::new();
    let (mut child, id) = hanging_run(&project);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(project.changed(&project.solo("b", "echo other > b").ready()), "b");
    assert_eq!(project.changed(&project.gaffer(&format!("resume {id}")).ok().json()), "a b");
}

#[test]
fn a_kill_at_any_moment_can_be_resumed() {
    let project = GafferProject::new();
    project.plan(&[("a", "a", &[], "echo a > a"), ("b", "b", &[], "echo b > b")]);
    // This `git` counts its calls, and kills the run at call number `$MOMENT`.
    let git = project.out("command -v git");
    let counting = format!(
        "#!/bin/sh\necho >> ~/count\n[ $(wc -l < ~/count) -lt $MOMENT ] || {{ kill -s KILL $RUN; exit 1; }}\nexec {git} \"$@\"\n"
    );
    project.home.write("bin/git", counting).sh("chmod +x bin/git && mkdir tmp").ok();
    for moment in (2..).step_by(3) {
        let run = project
            .sh(&format!(": > ~/count; MOMENT={moment} RUN=$$ TMPDIR=~/tmp PATH=~/bin:$PATH exec saf gaffer run Work"));
        if run.code == Some(0) {
            assert!(moment > 10);
            break;
        }
        let id = text(&project.gaffer("status").ok().json()["runs"][0]["run_id"]).to_owned();
        assert_eq!(project.changed(&project.gaffer(&format!("resume {id}")).ok().json()), "a b");
        project.assert_cleaned_up();
    }
}

#[test]
fn a_provider_that_hangs_or_gives_bad_output_is_an_environment_failure() {
    let project = GafferProject::with(json!({"timeout_seconds": 3, "max_attempts": 1}), &[]);
    project.solo("a", HANG).blocked("ENVIRONMENT_FAILURE");
    assert_the_worker_ends(&project);
    let nonsense = [
        "printf '\\377{'; exit",
        "echo '[]'; exit",
        r#"echo '{"status": "great"}'; exit"#,
        "exit 9",
        "rm -rf \"$PWD\"",
        "rm .git",
    ];
    for script in ["yes & yes >&2"].into_iter().chain(nonsense) {
        project.solo("a", &format!("echo a > a; {script}")).blocked("ENVIRONMENT_FAILURE");
    }
    project.solo("a", "echo a > a; sleep 300 & echo $! > ~/pid").ready();
    assert_the_worker_ends(&project);
}

#[test]
fn an_unreachable_ledger_leaves_the_run_resumable() {
    let project = GafferProject::new();
    project.solo("a", "echo a > a; [ -e ~/was-away ] || mv ~/../origin.git ~/away; touch ~/was-away");
    let result = project.gaffer("run Work").exits(3).json();
    assert_eq!(
        (&result["status"], &result["problems"][0]["code"]),
        (&json!("INTERRUPTED"), &json!("LEDGER_UNREACHABLE"))
    );
    project.sh("mv ~/away ../origin.git").ok();
    project.sh(text(&result["problems"][0]["alternatives"][0])).ok().says("READY");
    project.assert_cleaned_up();
}
