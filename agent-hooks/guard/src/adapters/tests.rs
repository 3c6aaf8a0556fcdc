//! Payloads and answers, without a repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Client::{Claude, Codex, Copilot, Cursor, Droid, Gemini};
use super::{Call, Client, Phase, read, tools};
use crate::action::{Action, Dialect};

const VECTORS: &str = include_str!("../../../../tests/vectors/agent-payloads.jsonl");
const OFFERED_TOOLS: &str = include_str!("../../../../tests/clients/offered-tools.json");

fn call(client: Client, payload: &Value) -> Call {
    read(client, payload.to_string().as_bytes()).unwrap_or_else(|error| panic!("{error}: {payload}"))
}

fn using(tool: &str, input: Value) -> Value {
    json!({ "cwd": "/project", "tool_name": tool, "tool_input": input })
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

fn vectors() -> impl Iterator<Item = (Client, Value)> {
    let rows = VECTORS.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    rows.map(|row| (row["agent"].as_str().unwrap().parse().unwrap(), row))
}

#[test]
fn every_vector_is_understood_as_its_kind() {
    for (client, row) in vectors() {
        let call = call(client, &row["payload"]);
        let kind = match call.action {
            Action::Command { .. } => "command",
            Action::Read(_) | Action::List(_) => "read",
            Action::Write(_) => "write",
            Action::Fetch(_) | Action::Inert | Action::Unknown(_) => "other",
        };
        assert_eq!((call.client, call.phase, Some(kind)), (client, Phase::Before, row["kind"].as_str()), "{row}");
        assert!(call.cwd.is_some() && call.session.is_some(), "{row}");
        assert!(tools::kind_of(client, &call.tool).is_some() || call.tool.ends_with("echo"), "{row}");
        assert_eq!(call.is_part_of_counted_call, row["payload"]["parent_tool_use_id"].is_string());
    }
}

#[test]
fn every_tool_that_a_real_client_offers_declares_one_effect() {
    for (client, offered) in serde_json::from_str::<BTreeMap<String, Vec<String>>>(OFFERED_TOOLS).unwrap() {
        for tool in offered {
            let as_hooks_see_it = if tool == "exec_command" { "Bash" } else { &tool };
            assert!(tools::kind_of(client.parse().unwrap(), as_hooks_see_it).is_some(), "{client}: {tool}");
        }
    }
    for (client, effect, names) in tools::TOOLS {
        for name in *names {
            assert_eq!(tools::kind_of(*client, name), Some(*effect), "{client} has `{name}` twice");
        }
    }
}

#[test]
fn a_caller_is_known_through_claudes_hooks_too() {
    for (client, row) in vectors().filter(|(client, _)| [Copilot, Cursor].contains(client)) {
        let (own, crossed) = (call(client, &row["payload"]), call(Claude, &row["payload"]));
        assert_ne!(own.route, crossed.route);
        assert_eq!(Call { route: crossed.route.clone(), ..own }, crossed);
    }
}

#[test]
fn inputs_become_actions() {
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch\n";
    let command = |text: &str, dialect| Action::Command { text: text.into(), dialect };
    let cases = [
        (Claude, "PowerShell", json!({ "command": "dir" }), command("dir", Dialect::PowerShell)),
        (Claude, "Grep", json!({ "glob": "*.rs" }), Action::Read(paths(&["."]))),
        (Claude, "Grep", json!({ "glob": "**/.env*" }), Action::Read(paths(&[".", ".env"]))),
        (Claude, "Grep", json!({ "glob": "!.env" }), Action::Read(paths(&["."]))),
        (Claude, "MultiEdit", json!({ "edits": [{ "file_path": "a" }] }), Action::Write(paths(&["a"]))),
        (Claude, "WebFetch", json!({ "url": "file:///project/a" }), Action::Read(paths(&["/project/a"]))),
        (Claude, "TodoWrite", json!({}), Action::Inert),
        (Claude, "Agent", json!({ "prompt": ".env" }), Action::Unknown(vec![])),
        (Claude, "mcp__a__b", json!({ "a": [".env"], "b": "not .env", "c": "hi" }), Action::Unknown(paths(&[".env"]))),
        (Codex, "apply_patch", json!({ "command": patch }), Action::Write(paths(&["a", "b"]))),
        (Codex, "write_stdin", json!({ "chars": "" }), Action::Inert),
        (Copilot, "write_bash", json!({ "input": "ls{enter}" }), command("ls\n", Dialect::Posix)),
        (Copilot, "Edit", json!(patch), Action::Write(paths(&["a", "b"]))),
        (Copilot, "view", json!(r#"{"path":"a"}"#), Action::Read(paths(&["a"]))),
        (Copilot, "create", json!({ "path": "a", "file_path": "b" }), Action::Write(paths(&["a", "b"]))),
        (Droid, "LS", json!({}), Action::List(paths(&["."]))),
        (Gemini, "read_many_files", json!({ "include": ["a", "b"] }), Action::Read(paths(&["a", "b"]))),
        (Gemini, "web_fetch", json!({ "prompt": "See (https://a.test/x)." }), Action::Fetch(vec!["a.test".into()])),
    ];
    for (client, tool, input, action) in cases {
        assert_eq!(call(client, &using(tool, input)).action, action, "{client}: {tool}");
    }
}

#[test]
fn a_command_runs_in_the_directory_that_its_agent_heeds() {
    let input = json!({ "command": "ls", "dir_path": "a", "working_directory": "b" });
    for (client, tool, cwd) in
        [(Gemini, "run_shell_command", "/project/a"), (Cursor, "Shell", "/project/b"), (Claude, "Bash", "/project")]
    {
        assert_eq!(call(client, &using(tool, input.clone())).cwd, Some(cwd.into()));
    }
}

#[test]
fn claude_is_asked_only_in_a_mode_with_prompts() {
    for (mode, can_ask) in [("default", true), ("acceptEdits", true), ("bypassPermissions", false), ("new", false)] {
        let payload = json!({ "permission_mode": mode, "tool_name": "TodoWrite" });
        assert_eq!(call(Claude, &payload).can_ask, can_ask, "{mode}");
    }
}

#[test]
fn a_report_after_the_action_is_told_from_a_request() {
    let cases = [
        (Claude, "hook_event_name", json!("PostToolUseFailure")),
        (Codex, "hook_event_name", json!("PostToolUse")),
        (Cursor, "hook_event_name", json!("postToolUse")),
        (Droid, "hook_event_name", json!("PostToolUse")),
        (Gemini, "hook_event_name", json!("AfterTool")),
        (Copilot, "toolResult", json!({ "resultType": "success" })),
        (Copilot, "error", json!("Path does not exist")),
    ];
    for (client, key, value) in cases {
        assert_eq!(call(client, &json!({ "tool_name": "any", key: value })).phase, Phase::After, "{client}");
    }
}

#[test]
fn text_is_sent_only_where_the_real_client_gave_it_to_the_model() {
    let tool = |event: &str| json!({ "hook_event_name": event, "tool_name": "any" });
    let failed = json!({ "hook_event_name": "AfterTool", "tool_name": "any", "tool_response": { "error": {} } });
    let cases = [
        (Claude, tool("PreToolUse"), Phase::Before, true),
        (Claude, tool("PostToolUseFailure"), Phase::After, true),
        (Codex, tool("PreToolUse"), Phase::Before, true),
        (Cursor, tool("preToolUse"), Phase::Before, false),
        (Cursor, tool("postToolUse"), Phase::After, true),
        (Cursor, json!({ "hook_event_name": "afterFileEdit", "file_path": "a" }), Phase::After, false),
        (Cursor, json!({ "hook_event_name": "preCompact" }), Phase::Start, false),
        (Droid, tool("PreToolUse"), Phase::Before, false),
        (Droid, tool("PostToolUse"), Phase::After, true),
        (Gemini, tool("BeforeTool"), Phase::Before, false),
        (Gemini, tool("AfterTool"), Phase::After, true),
        (Gemini, failed, Phase::After, false),
        (Gemini, json!({ "hook_event_name": "PreCompress" }), Phase::Start, false),
        (Copilot, json!({ "source": "new" }), Phase::Start, true),
        (Copilot, json!({ "trigger": "auto" }), Phase::Start, false),
        (Copilot, json!({ "toolName": "any", "source": "new" }), Phase::Before, true),
    ];
    for (client, payload, phase, reaches_model) in cases {
        let call = call(client, &payload);
        assert_eq!((call.phase, call.reaches_model), (phase, reaches_model), "{client}: {payload}");
    }
}

#[test]
fn byte_order_marks_and_fractions_are_fine() {
    assert!(read(Cursor, "\u{feff}\u{feff}{\"tool_name\":\"Task\",\"duration\":0.5}\r\n".as_bytes()).is_ok());
}

#[test]
fn half_a_character_does_not_make_a_payload_unreadable() {
    let payload = br#"{"tool_name": "Bash", "tool_input": {"command": "echo \ud83d\ude00 \\ud83d \ud83d"}, "tool_response": "\ude00"}"#;
    let action = super::read(Client::Claude, payload).unwrap().action;
    assert!(matches!(action, Action::Command { text, .. } if text == "echo 😀 \\ud83d \u{fffd}"));
}
