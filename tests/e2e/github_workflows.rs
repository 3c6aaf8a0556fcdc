//! `saf init --github`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::github_kit::PullRequest;
use crate::kit::{Sandbox, Team, Worktree};

const GATES: &str = ".github/workflows/safrs-pr-gates.yml";
const TASKS: &str = ".github/workflows/safrs-task-control.yml";
const PUBLISH: &str = ".github/workflows/safrs-publish.yml";

fn fresh() -> Worktree {
    let ana = Sandbox::new().repository("ana");
    ana.sh("saf init --github").ok().says("SAF_SOURCE");
    ana
}

/// The script of the step with this name.
#[cfg(unix)]
fn script(workflow: &str, step: &str) -> String {
    let lines = workflow.lines().skip_while(|line| !line.ends_with(step)).skip_while(|line| !line.ends_with("run: |"));
    Vec::from_iter(lines.skip(1).map_while(|line| line.strip_prefix("          "))).join("\n")
}

#[test]
fn this_project_uses_them_and_builds_saf_from_its_own_base() {
    let ana = fresh();
    for path in [GATES, TASKS, PUBLISH] {
        let own = std::fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_eq!(own, ana.read(path).replace("${{ vars.SAF_SOURCE }}", "./cli"), "{path}");
    }
}

#[test]
#[ignore = "needs actionlint, which tests/tools.sh installs"]
fn they_pass_actionlint() {
    fresh().sh("actionlint").ok();
}

#[test]
fn each_write_is_granted_and_the_users_files_are_kept() {
    let settings =
        r#"{"protected_refs": ["refs/heads/trunk"], "checks": {"contents_write": ["own.yml"], "require": []}}"#;
    let ana = Team::with(&[(".safrs/saf.json", settings), (GATES, "name: Mine\n")]).member("ana");
    ana.sh("saf init --github").ok().says(&format!("Kept {GATES}"));
    assert_eq!(ana.read(GATES), "name: Mine\n");
    assert!(ana.read(TASKS).contains(r#"branches: ["trunk"]"#));

    let read = |path| ana.read(path).parse::<Value>().unwrap();
    assert_eq!(
        read(".safrs/saf.json")["checks"],
        json!({"contents_write": ["own.yml", TASKS, PUBLISH], "require": []})
    );
    let grants = &read(".safrs/automation-policy.json")["workflow_write_permissions"];
    let defaults = fresh();
    for path in [GATES, TASKS, PUBLISH] {
        let text = defaults.read(path);
        let asked = Vec::from_iter(text.lines().filter_map(|line| line.trim().strip_suffix(": write")));
        assert_eq!(asked, Vec::from_iter(grants[path].as_object().into_iter().flat_map(|scopes| scopes.keys())));
        assert!(asked.is_empty() || !text.contains("pull_request"), "{path}");
    }
    assert_eq!(ana.sh("saf init --github --json").ok().json()["written"], json!([]));
}

#[test]
#[cfg(unix)]
fn the_build_says_what_to_set() {
    let ana = fresh();
    ana.write("step.sh", script(&ana.read(GATES), "Build saf"));
    ana.sh("SAF_SOURCE= bash -e step.sh").exits(1).says("Set the repository variable SAF_SOURCE");
}

#[test]
#[cfg(unix)]
fn the_gates_read_a_copy_of_the_ledger() {
    let pull = PullRequest::open(&[], &["src/orders/list.py"]);
    let ci = &pull.ci;
    ci.write("../step.sh", script(&fresh().read(GATES), "Copy the branches and the ledger"));
    ci.sh(
        "git fetch -q && git switch -q --detach origin/work && RUNNER_TEMP=$(cd .. && pwd)/runner bash -e ../step.sh",
    )
    .ok();
    ci.sh("mv ../origin.git ../out-of-reach.git && saf gate --all").ok();
    assert_eq!(ci.tasks().len(), 1);
}

#[test]
fn task_control_works_in_a_clone_with_no_hooks_or_identity() {
    let pull = PullRequest::open(&[], &["src/orders/list.py"]);
    pull.team.origin.sh("git update-ref refs/heads/main work").ok();
    pull.ci.sh("git pull -q && SAF_ACTOR=workflow saf task sweep").ok();
    assert!(pull.ana.tasks().is_empty());
}
