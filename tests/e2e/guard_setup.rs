//! `saf init --agent`, `saf doctor` and `saf uninstall` on the clients' settings files.

use serde_json::{Value, json};

use crate::guard_adapters::{AGENTS, Action, payload};
use crate::kit::{Run, Team, Worktree};

/// For each of `AGENTS`: its file, and where in it the line that runs before an action is.
const FILES: [(&str, &str); 6] = [
    (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
    (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
    (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
    (".factory/hooks.json", "/PreToolUse/0/hooks/0/command"),
    (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
    (".github/hooks/saf.json", "/hooks/preToolUse/0/bash"),
];
const CLAUDE: &str = FILES[0].0;

fn with_every_agent(team: &Team) -> Worktree {
    let repo = team.member("ada");
    repo.sh(&format!("saf init --agent {}", AGENTS.join(" --agent "))).ok();
    repo
}

fn settings(repo: &Worktree, path: &str) -> Value {
    serde_json::from_str(&repo.read(path)).unwrap()
}

/// Runs each client's configured line on a read of `.env`, after `prelude`.
fn run_configured_lines(repo: &Worktree, prelude: &str) -> Vec<Run> {
    let run = |(agent, (path, pointer)): (&str, (&str, &str))| {
        repo.write("../payload", payload(agent, repo, Action::Read, ".env").to_string());
        let line = settings(repo, path).pointer(pointer).unwrap().as_str().unwrap().to_owned();
        repo.sh(&format!("exec < ../payload; {prelude}\n{line}"))
    };
    AGENTS.into_iter().zip(FILES).map(run).collect()
}

#[test]
fn the_configured_line_gives_the_guards_answer() {
    for run in run_configured_lines(&with_every_agent(&Team::new()), "") {
        run.ok().says("CREDENTIAL_READ").json();
    }
}

#[cfg(unix)]
#[test]
fn the_configured_line_blocks_when_saf_is_missing_or_crashes() {
    let repo = with_every_agent(&Team::new());
    repo.sh("mkdir ../bin && ln -s \"$(command -v git)\" ../bin/git").ok();
    for crash in [None, Some("exit 1"), Some("exit 101"), Some("kill -9 $$")] {
        if let Some(script) = crash {
            repo.write("../bin/saf", format!("#!/bin/sh\n{script}\n")).sh("chmod +x ../bin/saf").ok();
        }
        for run in run_configured_lines(&repo, "PATH=$PWD/../bin") {
            assert!(run.exits(2).stderr.contains("saf doctor"), "{run}");
        }
    }
}

#[test]
fn init_is_safe_to_repeat_and_uninstall_leaves_nothing() {
    let repo = with_every_agent(&Team::new());
    let first = FILES.map(|(path, _)| repo.read(path));
    repo.sh(&format!("saf init --agent {}", AGENTS.join(" --agent "))).ok();
    assert_eq!(FILES.map(|(path, _)| repo.read(path)), first);
    repo.sh("saf doctor").ok();

    repo.sh("saf uninstall").ok();
    for (path, _) in FILES {
        assert!(!repo.dir.join(path).parent().unwrap().exists(), "{path}");
    }
}

#[test]
fn an_older_file_is_sound_and_init_adds_the_start_of_a_conversation() {
    let repo = with_every_agent(&Team::new());
    let current = FILES.map(|(path, _)| settings(&repo, path));
    for ((path, _), mut older) in FILES.into_iter().zip(current.clone()) {
        let events = if older.get("hooks").is_some() { &mut older["hooks"] } else { &mut older };
        assert!(events.get("SessionStart").or(events.get("sessionStart")).is_some(), "{path}");
        events.as_object_mut().unwrap().retain(|event, _| event.contains("Tool"));
        repo.write(path, older.to_string());
    }
    repo.sh("saf doctor").ok();
    repo.sh(&format!("saf init --agent {}", AGENTS.join(","))).ok().says("codex --add-dir");
    assert_eq!(FILES.map(|(path, _)| settings(&repo, path)), current);
    assert!(!repo.dir.join(".codex/config.toml").exists());
}

#[test]
fn init_keeps_what_is_there_and_uninstall_restores_it() {
    let repo = Team::new().member("ada");
    let theirs = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "lint" }] });
    let content = json!({ "zoom": 1.5, "hooks": { "Stop": [], "PreToolUse": [theirs] }, "author": "Zoë" });
    let plain = serde_json::to_string_pretty(&content).unwrap();
    let from_windows = format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n").replace("  ", "\t"));
    for before in [plain, from_windows] {
        repo.write(CLAUDE, &before).sh("saf init --agent claude").ok();
        let after = repo.read(CLAUDE);
        assert!(after.find("lint").unwrap() < after.find("saf guard --agent claude").unwrap());
        repo.sh("saf uninstall").ok();
        assert_eq!(repo.read(CLAUDE), before);
    }
}

#[test]
fn the_hooks_in_droids_settings_are_carried_into_the_file_that_hides_them() {
    let repo = Team::new().member("ada");
    let theirs = json!([{ "hooks": [{ "type": "command", "command": "lint" }] }]);
    repo.write(".factory/settings.json", json!({ "hooks": { "Stop": theirs } }).to_string());
    repo.sh("saf init --agent droid").ok();
    assert_eq!(settings(&repo, ".factory/hooks.json")["Stop"], theirs);
    assert_eq!(repo.out("saf uninstall > /dev/null && ls .factory"), "settings.json");
}

#[test]
fn a_file_that_saf_cannot_understand_is_left_alone() {
    let repo = Team::new().member("ada");
    for text in ["{ // mine\n}", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"PostToolUse": 1}}"#] {
        let run = repo.write(CLAUDE, text).sh("saf init --agent claude");
        assert_ne!(run.says(CLAUDE).code, Some(0));
        assert_eq!(repo.read(CLAUDE), text);
    }
}

#[cfg(unix)]
#[test]
fn a_symlink_is_followed_only_inside_the_work_tree() {
    let repo = Team::new().member("ada");
    repo.write("shared.json", "{}").sh("mkdir .claude && ln -s ../shared.json .claude/settings.json").ok();
    repo.sh("saf init --agent claude && test -L .claude/settings.json && grep -q 'saf guard' shared.json").ok();

    repo.sh("mkdir ../elsewhere && ln -s ../elsewhere .codex && saf init --agent codex").says("out of the work tree");
    assert_eq!(repo.out("ls ../elsewhere"), "");
}

#[test]
fn doctor_finds_a_weakened_hook_and_its_fix_mends_it() {
    let repo = with_every_agent(&Team::new());
    let cases = [
        (CLAUDE, "/hooks/PostToolUse", json!([])),
        (CLAUDE, "/hooks/PreToolUse/0/matcher", json!("Bash")),
        (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command", json!("saf guard --agent codex || true")),
        (".cursor/hooks.json", "/hooks/preToolUse/0/failClosed", json!(false)),
        (".factory/hooks.json", "", json!({ "hooks": settings(&repo, ".factory/hooks.json") })),
    ];
    for (path, pointer, value) in cases {
        let sound = settings(&repo, path);
        let mut weakened = sound.clone();
        *weakened.pointer_mut(pointer).unwrap() = value;
        let fix = repo.write(path, weakened.to_string()).sh("saf doctor").says(path).fix("HOOKS_INACTIVE");
        repo.sh(&fix).ok();
        assert_eq!(settings(&repo, path), sound);
    }
}

#[test]
fn doctor_finds_hooks_that_are_switched_off_or_broken() {
    let repo = with_every_agent(&Team::new());
    repo.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    repo.write(".codex/config.toml", "[features]\nhooks = false\n");
    repo.write(".gemini/settings.json", repo.read(".gemini/settings.json") + ",");
    let doctor = repo.sh("saf doctor");
    doctor.refused("HOOKS_INACTIVE").says("disableAllHooks").says(".codex/config.toml").says(".gemini/settings.json");
    repo.write(".codex/config.toml", "\u{feff}features.hooks = false\r\n").sh("saf doctor").says(".codex/config.toml");
}

#[test]
fn one_unreadable_file_does_not_stop_the_rest_of_an_uninstall() {
    let repo = with_every_agent(&Team::new());
    repo.write(CLAUDE, format!("// mine\n{}", repo.read(CLAUDE))).sh("saf uninstall").exits(3).says("by hand");
    assert!(!repo.dir.join(".git/hooks/pre-commit").exists());
    assert!(FILES.iter().all(|(path, _)| repo.dir.join(path).exists() == (*path == CLAUDE)));
}
