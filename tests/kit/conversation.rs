//! An agent of any client: it calls the hooks as that client does, and really acts in between.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::{Run, Worktree};

pub const CLIENTS: [&str; 6] = ["claude", "codex", "cursor", "droid", "gemini", "copilot"];

static CALLS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone)]
pub struct Agent {
    client: &'static str,
    session: String,
    started_in: Worktree,
    here: Worktree,
}

/// One use of a tool.
#[derive(Clone)]
pub struct ToolCall {
    id: String,
    tool: &'static str,
    input: Value,
}

/// How an action went.
#[must_use = "say how it should have ended"]
pub struct Acted {
    /// `allow`, `ask`, `deny` or `stop`, as the client takes the answer.
    pub verdict: String,
    /// All the text of the hooks' answers.
    pub heard: String,
    /// `None` unless a command ran.
    pub run: Option<Run>,
}

impl Worktree {
    /// The conversation `session` of `client`, started here.
    pub fn agent(&self, client: &'static str, session: &str) -> Agent {
        Agent { client, session: session.to_owned(), started_in: self.clone(), here: self.clone() }
    }
}

impl Agent {
    /// The same conversation, after it has moved to another directory.
    pub fn at(&self, directory: &Worktree) -> Self {
        Self { here: directory.clone(), ..self.clone() }
    }

    pub fn name(&self) -> String {
        format!("{}-{}", self.client, &saf_canon::sha256_hex(self.session.as_bytes())[..4])
    }

    /// Calls the hook at the start of the conversation, and returns the text for the model.
    pub fn start(&self) -> String {
        let mut payload = self.payload(if self.client == "cursor" { "sessionStart" } else { "SessionStart" });
        payload["source"] = json!("startup");
        context(&self.send(payload))
    }

    /// Runs a command line, if the guard allows it.
    pub fn run(&self, line: &str) -> Acted {
        self.act(&self.command_call(line), "allow", || Some(self.here.sh(line)))
    }

    /// Runs a command line about which the guard asks, as if a person said yes at the client's prompt.
    pub fn run_approved(&self, line: &str) -> Acted {
        self.act(&self.command_call(line), "ask", || Some(self.here.sh(line)))
    }

    /// Writes a file with the client's own tool, if the guard allows it.
    pub fn write(&self, path: &str, content: &str) -> Acted {
        self.act(&self.write_call(path, content), "allow", || {
            self.here.write(path, content);
            None
        })
    }

    fn act(&self, call: &ToolCall, goes_ahead_on: &str, act: impl FnOnce() -> Option<Run>) -> Acted {
        let mut acted = self.before(call);
        if acted.verdict == goes_ahead_on {
            acted.run = act();
            acted.heard += &self.after(call);
        }
        acted
    }

    pub fn command_call(&self, line: &str) -> ToolCall {
        let tool = match self.client {
            "cursor" => "Shell",
            "droid" => "Execute",
            "gemini" => "run_shell_command",
            "copilot" => "bash",
            _ => "Bash",
        };
        ToolCall::new(tool, json!({"command": line}))
    }

    pub fn write_call(&self, path: &str, content: &str) -> ToolCall {
        let path = self.here.dir.join(path);
        let input = json!({"file_path": path, "content": content});
        match self.client {
            "codex" => {
                let patch = format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch\n", path.display());
                ToolCall::new("apply_patch", json!({"command": patch}))
            }
            "droid" => ToolCall::new("Create", input),
            "gemini" => ToolCall::new("write_file", input),
            "copilot" => ToolCall::new("create", json!({"path": path, "file_text": content})),
            _ => ToolCall::new("Write", input),
        }
    }

    /// Calls only the hook that comes before the action.
    pub fn before(&self, call: &ToolCall) -> Acted {
        let event = match self.client {
            "cursor" => "preToolUse",
            "gemini" => "BeforeTool",
            _ => "PreToolUse",
        };
        let answer = self.send(self.tool_payload(event, call));
        let places = [&answer["hookSpecificOutput"], &answer];
        let keys = ["permissionDecision", "decision", "permission"];
        let decision = places.iter().find_map(|place| keys.iter().find_map(|key| place[key].as_str()));
        let verdict = if answer["continue"] == false { "stop" } else { decision.unwrap_or("allow") };
        Acted { verdict: verdict.to_owned(), heard: texts(&answer), run: None }
    }

    /// Calls only the hook that comes after the action, and returns the text of its answer.
    pub fn after(&self, call: &ToolCall) -> String {
        let (event, key, result) = match self.client {
            "cursor" => ("postToolUse", "tool_output", json!("")),
            "gemini" => ("AfterTool", "tool_response", json!({})),
            "copilot" => ("", "toolResult", json!({"resultType": "success"})),
            _ => ("PostToolUse", "tool_response", json!({})),
        };
        let mut payload = self.tool_payload(event, call);
        payload[key] = result;
        texts(&self.send(payload))
    }

    /// The fields that every payload of this client has.
    pub fn payload(&self, event: &str) -> Value {
        let (session, cwd) = (&self.session, &self.here.dir);
        match self.client {
            "copilot" => json!({"sessionId": session, "cwd": cwd, "timestamp": 1}),
            "cursor" => json!({
                "conversation_id": session, "cwd": cwd, "hook_event_name": event,
                "cursor_version": "2", "workspace_roots": [self.started_in.dir],
            }),
            _ => json!({"session_id": session, "cwd": cwd, "hook_event_name": event, "permission_mode": "default"}),
        }
    }

    fn tool_payload(&self, event: &str, call: &ToolCall) -> Value {
        let mut payload = self.payload(event);
        let (name, input) =
            if self.client == "copilot" { ("toolName", "toolArgs") } else { ("tool_name", "tool_input") };
        (payload[name], payload[input]) = (json!(call.tool), call.input.clone());
        if matches!(self.client, "claude" | "codex" | "cursor") {
            payload["tool_use_id"] = json!(call.id);
        }
        payload
    }

    pub fn send(&self, payload: Value) -> Value {
        self.started_in.call_guard(self.client, &payload)
    }
}

impl ToolCall {
    pub fn new(tool: &'static str, input: Value) -> Self {
        Self { id: format!("call-{}", CALLS.fetch_add(1, Ordering::Relaxed)), tool, input }
    }
}

/// The text for the model in an answer that blocks nothing.
pub fn context(answer: &Value) -> String {
    let places = [
        &answer["hookSpecificOutput"]["additionalContext"],
        &answer["additionalContext"],
        &answer["additional_context"],
    ];
    places.into_iter().filter_map(Value::as_str).collect()
}

fn texts(answer: &Value) -> String {
    match answer {
        Value::String(text) => format!("{text}\n"),
        Value::Object(fields) => fields.values().map(texts).collect(),
        _ => String::new(),
    }
}

impl Acted {
    /// The guard allowed it, and a command succeeded.
    #[track_caller]
    pub fn ok(&self) -> &Self {
        assert_eq!(self.verdict, "allow", "{}", self.heard);
        self.run.iter().for_each(|run| _ = run.ok());
        self
    }

    /// The guard did not allow it, for this reason.
    #[track_caller]
    pub fn blocked(&self, code: &str) -> &Self {
        assert_ne!(self.verdict, "allow", "expected {code}: {}", self.heard);
        self.hears(code)
    }

    #[track_caller]
    pub fn hears(&self, text: &str) -> &Self {
        assert!(self.heard.contains(text), "expected {text:?}: {}", self.heard);
        self
    }

    #[track_caller]
    pub fn never_hears(&self, text: &str) -> &Self {
        assert!(!self.heard.contains(text), "did not expect {text:?}: {}", self.heard);
        self
    }

    /// The command, which the guard let run.
    #[track_caller]
    pub fn ran(&self) -> &Run {
        self.run.as_ref().unwrap_or_else(|| panic!("it did not run: {} {}", self.verdict, self.heard))
    }
}
