//! Stands in for a client: it sends that client's payloads to the guard, and really acts in between.

use saf_engine::{Error, Result};
use saf_rules::code::Code;
use serde_json::{Value, json};

use super::sandbox::{Sandbox, Step, command_line};

pub struct Agent {
    /// `claude` or `codex`.
    client: &'static str,
    worktree: &'static str,
}

/// One use of a tool.
struct Call {
    tool: &'static str,
    input: Value,
    id: String,
}

impl Agent {
    pub fn start(sandbox: &Sandbox, client: &'static str, worktree: &'static str) -> Result<Self> {
        let agent = Self { client, worktree };
        agent.send(sandbox, "SessionStart", json!({"source": "startup"}))?;
        Ok(agent)
    }

    /// Replaces the line `old` in `path` by `new`, with the client's own tool. With no `old`, the file is new.
    /// The guard must answer with the code `expected`, whether in a note or in a refusal.
    pub fn edit(
        &self,
        sandbox: &mut Sandbox,
        path: &str,
        (old, new): (&str, &str),
        expected: Option<Code>,
    ) -> Result<()> {
        let file = sandbox.path(self.worktree).join(path);
        let patch =
            |change: String| json!({"command": format!("*** Begin Patch\n*** {change}\n+{new}\n*** End Patch\n")});
        let call = match (self.client, old) {
            ("codex", "") => Call::new("apply_patch", patch(format!("Add File: {path}"))),
            ("codex", _) => Call::new("apply_patch", patch(format!("Update File: {path}\n@@\n-{old}"))),
            (_, "") => Call::new("Write", json!({"file_path": file, "content": new})),
            _ => Call::new("Edit", json!({"file_path": file, "old_string": old, "new_string": new})),
        };
        let (is_allowed, mut heard) = self.report(sandbox, "PreToolUse", &call)?;
        if is_allowed {
            let content =
                if old.is_empty() { format!("{new}\n") } else { sandbox.read(self.worktree, path)?.replace(old, new) };
            sandbox.write(self.worktree, path, &content)?;
            heard += &self.report(sandbox, "PostToolUse", &call)?.1;
        }
        if !expected.map_or(is_allowed, |code| heard.contains(code.name())) {
            return Err(Error::new(format!("the edit of `{path}` did not end as the demo expects: {heard}")));
        }
        let command = format!("{} {path}", if old.is_empty() { "writes" } else { "edits" });
        let step = Step { who: self.client, command, accepted: is_allowed, code: expected, output: heard };
        sandbox.record(step, " ")
    }

    /// Runs a command, which must succeed, or with a `refusal` fail with that code.
    pub fn run(&self, sandbox: &mut Sandbox, words: &[&str], refusal: Option<Code>) -> Result<()> {
        let call = Call::new("Bash", json!({"command": command_line(words)}));
        let (is_allowed, heard) = self.report(sandbox, "PreToolUse", &call)?;
        if !is_allowed {
            return Err(Error::new(format!("the guard refused `{}` in the demo: {heard}", words.join(" "))));
        }
        sandbox.step(self.client, self.worktree, words, refusal)?;
        self.report(sandbox, "PostToolUse", &call).map(drop)
    }

    /// Returns whether the guard lets the call run, and its text for the model.
    fn report(&self, sandbox: &Sandbox, event: &str, Call { tool, input, id }: &Call) -> Result<(bool, String)> {
        let mut fields = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        if event == "PostToolUse" {
            fields["tool_response"] = json!({});
        }
        let answer = &self.send(sandbox, event, fields)?["hookSpecificOutput"];
        let texts =
            ["permissionDecisionReason", "additionalContext"].into_iter().filter_map(|key| answer[key].as_str());
        let is_allowed = answer["permissionDecision"].as_str().is_none_or(|decision| decision == "allow");
        Ok((is_allowed, texts.map(|text| format!("{text}\n")).collect()))
    }

    fn send(&self, sandbox: &Sandbox, event: &str, mut payload: Value) -> Result<Value> {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!(format!("demo-{}", self.client));
        payload["cwd"] = json!(sandbox.path(self.worktree));
        payload["permission_mode"] = json!("default");
        let answer =
            sandbox.call_hook(self.worktree, &["saf", "guard", "--agent", self.client], &payload.to_string())?;
        // The guard prints nothing if it has nothing to say.
        Ok(serde_json::from_str(&answer).unwrap_or_default())
    }
}

impl Call {
    fn new(tool: &'static str, input: Value) -> Self {
        Self { tool, input, id: saf_store::random_hex() }
    }
}
