//! How Gaffer prepares its checkouts, and what it makes of a verification that fails.

use serde_json::json;

use crate::gaffer_kit::{GafferProject, text};

#[test]
fn a_worker_gets_the_included_files_and_is_not_blamed_for_setup() {
    let setup = "test ! -e ~/offline && mkdir tools && git init -q tools/repository && echo $SAF_PORT > tools/port &&
        touch docs/made && echo set-up >> README.md && perl -pi -e 's/^1$/set-up/' docs/list";
    let project = GafferProject::with_settings(
        json!({"setup": [{"id": "install", "run": ["sh", "-c", setup]}]}),
        json!({"max_attempts": 1}),
        &[(".worktreeinclude", ".env"), (".gitignore", ".env"), ("docs/list", "1\n2\n3\n4\n5\n")],
    );
    project.write(".env", "A=1").write(".worktreeinclude", ".env\nmore");
    project.home.write("offline", "").write("verify.sh", "test -e .env && test -d tools/repository/.git");
    let work =
        "[ $(cat tools/port) = $SAF_PORT ] || exit 1; touch tools/log; echo 6 >> docs/list; git add -f .env tools/port";
    let result = project.solo("docs/", work).interrupted(1, "SETUP_FAILED");
    assert_eq!(project.home.read("requests"), "");
    project.sh("rm ~/offline").ok();
    let result = project.resumed(&result);
    assert_eq!(project.changed(&result), "docs/list");
    assert_eq!(project.out(&format!("git show {}:docs/list | xargs", text(&result["branch"]))), "1 2 3 4 5 6");

    project.sh("git commit -q --allow-empty -m Theirs --author 'Eve <eve@example.com>'").ok();
    let run = project.solo("docs/", "[ ! -e .env ] || exit 1").gaffer("run Work");
    run.says("eve@example.com").says("copies no ignored file").says("your change to `.worktreeinclude`");
    assert_eq!(run.json()["problems"][0]["code"], "NO_CHANGE");
}

#[test]
fn a_command_that_cannot_start_costs_no_attempt() {
    for (program, planners, workers) in [("saf-test-absent", 0, 0), ("./absent", 1, 0), ("docs/absent", 1, 1)] {
        let verify = json!({"verify": [{"id": "test", "run": [program]}]});
        let project = GafferProject::with_settings(verify, json!({}), &[]);
        let result = project.solo("docs/", "echo a > docs/a").interrupted(3, "ENVIRONMENT_FAILURE");
        assert_eq!((project.requests("planner").len(), project.requests("worker").len()), (planners, workers));
        assert_eq!(result["usage"]["attempts"], json!(null));
        project.assert_cleaned_up();
        if workers == 1 {
            project.solo("docs/", "echo '#!/bin/sh' > docs/absent; chmod +x docs/absent");
            assert_eq!(project.resumed(&result)["items"][0]["attempts"], 1);
        }
    }
}

#[test]
fn the_base_is_tried_once_and_the_worker_is_told() {
    let project = GafferProject::new();
    project.home.write("verify.sh", "echo ran >> ~/runs; false");
    let result = project.solo("a", "echo a > a").blocked("TEST_FAILURE");
    let feedback = &project.requests("worker")[1]["feedback"];
    assert_eq!([&feedback["fails_on_base"], &result["items"][0]["fails_on_base"]], [true, true]);
    assert!(text(&result["problems"][0]["message"]).contains("also fails on the base"));
    assert_eq!(project.home.read("runs").lines().count(), 3);
}

#[test]
fn a_relative_url_reaches_the_remote_from_a_checkout() {
    let project = GafferProject::new();
    project.sh("git remote set-url origin ../origin.git").ok();
    assert_eq!(project.changed(&project.solo("a", "echo a > a").ready()), "a");
}
