//! Providers, capsules and modes.

use serde_json::json;

use crate::gaffer_kit::{GafferProject, text};
use crate::kit::{Team, Worktree};

#[track_caller]
fn assert_refused(worktree: &Worktree, flags: &str, code: &str) {
    let problem = &worktree.sh(&format!("saf gaffer run Work --json {flags}")).exits(1).json()["problems"][0];
    assert!(problem["code"] == code && problem["fix"].is_string(), "{problem}");
    assert_eq!((worktree.out("git branch --list 'gaffer/*'"), worktree.tasks().len()), (String::new(), 0));
}

#[test]
fn what_is_missing_is_said_before_any_provider_starts() {
    let ana = Team::new().member("ana");
    assert_refused(&ana, "", "GAFFER_NO_PROVIDER");
    ana.sh("saf gaffer run Work").says(r#""builtin": "claude""#);
    let settings = json!({"gaffer": {"providers": {"a": {"command": ["true"]}}, "workers": {"STRONG": "a"}}});
    ana.write(".safrs/saf.json", settings.to_string()).sh("git commit -qam Gaffer").passes();
    assert_refused(&ana, "", "GAFFER_NO_VERIFICATION");
    ana.sh("saf gaffer resume RUN-1").exits(1).refused("NOT_FOUND");
    assert_refused(
        &GafferProject::with(json!({"providers": {"script": {"command": ["./absent"]}}}), &[]),
        "",
        "ADAPTER_UNAVAILABLE",
    );

    let project = GafferProject::new();
    assert_refused(&project, "--capsule shop", "CAPSULE_NOT_FOUND");
    assert_refused(&project, "--capsule ../..", "CAPSULE_NOT_FOUND");
    project.sh("saf mode observe").ok();
    assert_refused(&project, "", "MODE_READ_ONLY");
    assert_eq!(project.home.read("requests"), "");

    project.sh("saf mode plan").ok();
    let result = project.solo("docs/", "").gaffer("run Work").ok().json();
    assert_eq!(
        (&result["status"], &result["branch"], project.requests("worker").len()),
        (&json!("PLANNED"), &json!(null), 0)
    );
}

#[test]
fn a_capsule_confines_the_plan_and_adds_its_commands() {
    let contract = json!({"risk": "R1", "commands": {"test": {"program": "test", "args": ["-e", "made"]}}}).to_string();
    let project = GafferProject::with(json!({}), &[("projects/shop/project.contract.json", &contract)]);
    let run = |scope, script| project.solo(scope, script).gaffer("run Work --capsule shop").json();
    assert_eq!(run("projects/shopping/", "")["problems"][0]["code"], "PLAN_INVALID");
    assert_eq!(
        run("projects/shop/src/", "mkdir projects/shop/src; touch projects/shop/src/a")["problems"][0]["code"],
        "TEST_FAILURE"
    );
    let result = run("projects/shop/made", "touch projects/shop/made");
    assert_eq!((&result["status"], &result["capsule"]), (&json!("READY"), &json!("shop")), "{result:#}");
    assert_eq!(project.requests("planner")[0]["capsule"], json!({"id": "shop", "path": "projects/shop"}));
}

#[test]
fn the_built_ins_get_their_documented_arguments() {
    const STUB: &str = r#"#!/bin/sh
echo "${0##*/} $*" >> ~/calls
case $(cat) in
*'"role":"planner"'*) reply='{"items":[{"id":"a","objective":"A","scopes":["a"]}]}' ;;
*'"role":"worker"'*) echo a > a; reply='{"status":"complete"}' ;;
*) reply='{"verdict":"SHIP"}' ;;
esac
[ "$1" = exec ] && echo "Done {}. $reply" || echo "{\"result\": \"Done {}. $(echo "$reply" | sed 's/"/\\"/g')\"}"
"#;
    let claude = "claude -p --output-format json --permission-mode";
    let cases = [
        ("claude", format!("{claude} plan --model m"), format!("{claude} acceptEdits --model m")),
        (
            "codex",
            "codex exec --sandbox read-only --model m -".into(),
            "codex exec --sandbox workspace-write --model m -".into(),
        ),
    ];
    for (name, reading, working) in cases {
        let project = GafferProject::with(
            json!({"providers": {"script": {"builtin": name, "model": "m"}}, "reviewer": "script"}),
            &[],
        );
        project.home.write(&format!("bin/{name}"), STUB);
        let result = project.sh("chmod +x ~/bin/* && PATH=~/bin:$PATH saf gaffer run Work --json").ok().json();
        assert_eq!(
            (project.changed(&result), project.home.read("calls")),
            ("a".into(), format!("{reading}\n{working}\n{reading}\n"))
        );
    }
}

#[test]
fn the_example_provider_finishes_a_run_and_status_lists_the_newest_first() {
    let settings = json!({"providers": {"script": {"command": ["python3", "example.py"]}}, "reviewer": "script"});
    let project = GafferProject::with(settings, &[("example.py", include_str!("../../examples/provider.py"))]);
    let (first, second) = (project.ready(), project.ready());
    assert_eq!(project.out(&format!("git show {}:NOTES.md", text(&first["branch"]))), "- Work");
    let runs = project.gaffer("status").ok().json();
    assert_eq!([&runs["runs"][0]["run_id"], &runs["runs"][1]["run_id"]], [&second["run_id"], &first["run_id"]]);
}
