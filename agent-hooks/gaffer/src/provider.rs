//! The provider protocol: one JSON request on stdin, one JSON object on stdout.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use saf_engine::process;
use saf_rules::document;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::built_in::BuiltIn;

const SHOWN_LINES: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Planner,
    Worker,
    Reviewer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provider {
    pub name: String,
    /// For a built-in, its program and the model's flag.
    pub argv: Vec<String>,
    pub built_in: Option<BuiltIn>,
}

pub struct Answer {
    pub fields: Value,
    pub usage: BTreeMap<String, u64>,
}

impl Provider {
    /// Returns the answer, or how the provider failed, as a line and then the end of its output.
    pub fn call(&self, role: Role, request: &Value, directory: &Path, timeout: Duration) -> Result<Answer, String> {
        let (argv, input) = match self.built_in {
            Some(built_in) => (built_in.command_line(&self.argv, role), crate::built_in::prompt(role, request)),
            None => (self.argv.clone(), format!("{request}\n")),
        };
        let name = &self.name;
        let finished = process::run(process::command(&argv, directory), input.into_bytes(), timeout);
        let finished = finished.map_err(|error| format!("the provider `{name}` could not start: {error}"))?;
        let read = || {
            finished.failure().map_or(Ok(()), Err)?;
            let fields: Value = match self.built_in {
                Some(built_in) => built_in.answer_in(&finished.stdout)?,
                None => document::from_bytes(finished.stdout.as_bytes())
                    .ok()
                    .filter(Value::is_object)
                    .ok_or("printed no JSON object")?,
            };
            let usage = serde_json::from_value::<Option<_>>(fields["usage"].clone());
            Ok(Answer {
                usage: usage.map_err(|_| "gave a `usage` that is not whole numbers")?.unwrap_or_default(),
                fields,
            })
        };
        read().map_err(|how: String| format!("the provider `{name}` {how}\n{}", finished.last_lines(SHOWN_LINES)))
    }
}
