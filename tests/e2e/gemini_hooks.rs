//! Gemini empties `core.hooksPath` in its commands. On Windows saf's answer is for PowerShell, which tests do not run.

use serde_json::json;

use crate::kit::Team;

#[test]
fn gemini_commits_with_the_checks_and_no_other_hook() {
    let ana = Team::with(&[("src/a", "a\n"), ("docs/b", "b\n")]).member("ana");
    ana.sh("git switch -qc work && saf task claim --title Work --scope src/ --risk R2").ok();
    ana.sh("echo 'exit 1' > .git/hooks/commit-msg && chmod +x .git/hooks/commit-msg").ok();
    let agent = ana.agent("gemini", "one");
    let run = |line: &str| {
        let mut payload = agent.payload("BeforeTool");
        (payload["tool_name"], payload["tool_input"]) = (json!("run_shell_command"), json!({"command": line}));
        let answer = agent.send(payload);
        assert!(answer["decision"].is_null(), "{answer}");
        let text = answer["hookSpecificOutput"]["tool_input"]["command"].as_str().unwrap_or(line).to_owned();
        let hooks_off = "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=";
        let ran = ana.sh(&format!("{hooks_off}\n{text}"));
        agent.after(&agent.command_call(&text));
        (ran, text)
    };
    assert_eq!(run("touch src/c").1, "touch src/c");
    run("saf doctor").0.never_says("unset");

    let line = "echo more >> src/a && git commit -qam Work";
    let (ran, text) = run(line);
    ran.ok();
    ana.sh("git log -1 --format=%B").ok().says("Safrs-Lease").says(&format!("Safrs-Agent: {}", agent.name()));
    ana.write("docs/b", "changed\n");
    run("git commit -qam Stray").0.refused("OUT_OF_SCOPE");
    run("git init -q ../other && git -C ../other -c user.name=A -c user.email=a@example.com commit --allow-empty -m A")
        .0
        .ok();

    // From Git 2.54 on the text is left as it is, and the variable does not matter.
    if text != line {
        agent.run(&text).blocked("HOOK_BYPASS");
        agent.run("env -u GIT_CONFIG_PARAMETERS git commit -qam Stray").blocked("HOOK_BYPASS");
    }
}
