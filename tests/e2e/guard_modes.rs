//! Modes, approval, plans, the pause, and what the audit log says of each.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::kit::{Team, Worktree, fake_token};

fn logged(worktree: &Worktree) -> Vec<String> {
    let line = |entry: &Value| {
        format!("{} {} {} {}", entry["decision"], entry["reason_code"], entry["approved"], entry["approval_method"])
    };
    worktree.agent_entries().iter().map(|entry| line(entry).replace('"', "")).collect()
}

fn has_run(worktree: &Worktree, command: &str) {
    worktree.call_guard("claude", &worktree.claude_payload("PostToolUse", "Bash", json!({"command": command})));
}

#[test]
fn observe_and_plan() {
    let ana = Team::new().member("ana");
    let actions = || {
        ["git status", "git push --dry-run", "git status > /tmp/status", "make"].map(|command| ana.claude_runs(command))
    };
    assert_eq!(ana.out("saf mode"), "mode execute, approval auto");
    assert_eq!(actions(), ["-", "-", "-", "-"]);
    ana.sh("saf mode plan").ok();
    assert_eq!(actions(), ["-", "-", "deny", "deny"]);
    assert_eq!([ana.claude_writes("../home/.claude/plans/a.md"), ana.claude_writes("a.md")], ["-", "deny"]);
    ana.sh("saf mode observe && git worktree add -q ../second").ok();
    assert_eq!(actions(), ["-", "deny", "deny", "deny"]);
    assert_eq!(ana.claude("mcp__demo__echo", json!({})), "deny");
    assert_eq!(ana.cd("../second").claude_runs("make"), "-");
}

#[test]
fn only_what_a_person_decided_is_logged_as_approved() {
    let ana = Team::new().member("ana");
    assert_eq!([ana.claude_runs("make"), ana.claude_reads("README.md")], ["-", "-"]);
    has_run(&ana, "make");
    ana.sh("saf mode --approval per-step").ok();
    assert_eq!([ana.claude_reads("README.md"), ana.claude_reads(".env")], ["allow", "deny"]);
    assert_eq!([ana.claude_runs("make declined"), ana.claude_runs("make")], ["ask", "ask"]);
    has_run(&ana, "make");
    has_run(&ana, "make");

    // A person declined this command, and now the mode allows it. The log must not call it approved.
    ana.sh("saf mode --approval auto").ok();
    assert_eq!(ana.claude_runs("make declined"), "-");
    has_run(&ana, "make declined");
    let expected = [
        "allow OK false auto_approve_mode",
        "allow OK false read_only_auto",
        "allow OK false read_only_auto",
        "deny CREDENTIAL_READ false null",
        "ask STEP_APPROVAL false null",
        "ask STEP_APPROVAL false null",
        "ask STEP_APPROVAL true per_step_user",
        "allow OK false auto_approve_mode",
    ];
    assert_eq!(logged(&ana), expected);
}

#[test]
fn a_plan_advances_on_reads_too_and_completes() {
    let ana = Team::new().member("ana");
    let steps = json!([{"read": "README.md"}, {"write": "./docs/api.md"}, {"command": "git reset --hard"}, {"read": "docs/api.md"}]);
    ana.write("../plan.json", json!({"steps": steps}).to_string()).sh("saf plan load ../plan.json").ok();
    let done = || ana.sh("saf plan show --json").ok().json()["done"].clone();

    assert_eq!(ana.verdict(&["--read", "README.md"]), "allow OK");
    assert_eq!([ana.claude_reads("docs/api.md"), ana.claude_writes("README.md")], ["ask", "ask"]);
    assert_eq!(done(), 0);
    assert_eq!([ana.claude_reads("README.md"), ana.claude_writes("docs/api.md")], ["-", "-"]);
    // The guard still asks about a planned command if it would ask without a plan.
    ana.edit("README.md");
    assert_eq!((ana.claude_runs("git reset --hard"), done()), ("ask".into(), json!(2)));
    has_run(&ana, "git reset --hard");
    assert_eq!(ana.claude_reads("docs/api.md"), "-");
    ana.sh("saf plan show").ok().says("completed: 4 of 4");
    assert_eq!([ana.claude_reads("README.md"), ana.claude_runs("make")], ["-", "ask"]);
    assert_eq!(
        logged(&ana)[..3],
        ["ask PLAN_DEVIATION false null", "ask PLAN_DEVIATION false null", "allow OK false plan_step"]
    );
}

#[test]
fn an_action_matches_a_plan_step_by_its_effects() {
    let ana = Team::new().member("ana");
    ana.write("../plan.json", r#"{"steps": [{"read": "README.md"}, {"command": "rm -f a.py"}]}"#)
        .sh("saf plan load ../plan.json")
        .ok();
    assert_eq!(ana.claude("Glob", json!({"pattern": "*", "path": "README.md"})), "ask");
    assert_eq!([ana.claude_runs("cat README.md > copy"), ana.claude_runs("sed -n 1,80p README.md")], ["ask", "-"]);
    assert_eq!([ana.cd("src").claude_runs("rm -f a.py"), ana.claude_runs("rm -f a.py")], ["ask", "-"]);
}

#[test]
fn a_bad_plan_is_refused() {
    let ana = Team::new().member("ana");
    let secret = json!({"steps": [{"command": fake_token()}]}).to_string();
    for (plan, cause) in [
        (r#"{"steps": []}"#, "empty"),
        (r#"{"steps": [{"run": "x"}]}"#, "steps[0]"),
        ("{", "line 1"),
        (&secret, "token"),
    ] {
        ana.write("../plan.json", plan)
            .sh("saf plan load ../plan.json")
            .exits(1)
            .says("plan.json")
            .says(cause)
            .never_says(&fake_token());
    }
}

#[test]
fn a_pause_asks_even_for_reads_and_lets_nothing_denied_through() {
    let ana = Team::new().member("ana");
    ana.sh("saf pause").ok();
    assert_eq!(ana.verdict(&["--read", "README.md"]), "ask PAUSED");
    assert_eq!(
        [ana.claude_reads("README.md"), ana.claude_runs("make"), ana.claude_reads(".env")],
        ["ask", "ask", "deny"]
    );
    ana.sh("saf resume").ok();
    assert_eq!(ana.claude_reads("README.md"), "-");
}

#[test]
fn the_log_holds_no_secret_and_no_content() {
    let ana = Team::new().member("ana");
    ana.claude_runs(&format!("{} DB_PASSWORD=hunter2 deploy {}", "x=1 ".repeat(493), fake_token()));
    ana.claude("Write", json!({"file_path": "notes.txt", "content": "my diary"}));
    let state = ana.sh("cat .git/safrs-control-plane/*.json*");
    state.says("notes.txt").never_says("hunter2").never_says("ghp_").never_says("my diary");
}
