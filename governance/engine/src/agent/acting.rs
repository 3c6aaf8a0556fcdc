//! Tells whether this process is an agent's.

use std::cell::LazyCell;

use saf_repo::ancestors;
use saf_rules::acting::{ProcessFacts, acting_agent, short_digest};
use saf_rules::code::Code;
use saf_rules::ids::AgentName;
use saf_store::Local;

/// The agent that this process works for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActingAgent {
    name: AgentName,
    approved: Vec<Code>,
}

impl ActingAgent {
    /// For the guard, which has the name from the client's payload.
    pub fn named(name: AgentName) -> Self {
        Self { name, approved: Vec::new() }
    }

    /// The agent whose command this process, or one of its ancestors, runs. It needs no open repository.
    pub fn of_this_process(local: &Local) -> Option<Self> {
        let starts = LazyCell::new(|| Vec::from_iter(ancestors::starts()));
        let commands = local.allowed_commands().during(|span| starts.iter().any(|start| span.covers(*start)));
        if commands.is_empty() {
            return None;
        }
        let facts = ProcessFacts { lineage: ancestors::describe(&starts), sessions: sessions_in_environment() };
        acting_agent(&facts, &commands).map(|(name, approved)| Self { name: name.clone(), approved: approved.to_vec() })
    }

    pub fn name(&self) -> &AgentName {
        &self.name
    }

    /// Whether the guard asked about the running command with this code. As it is running, a person has said yes.
    pub fn is_approved(&self, code: Code) -> bool {
        self.approved.contains(&code)
    }
}

/// Clients pass their conversation's id on to commands, in variables such as `CODEX_THREAD_ID`.
fn sessions_in_environment() -> Vec<String> {
    const ENDINGS: [&str; 3] = ["_SESSION_ID", "_THREAD_ID", "_CONVERSATION_ID"];
    let names_one = |name: &str| ENDINGS.iter().any(|ending| name.ends_with(ending));
    let found = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(names_one));
    found.map(|(_, value)| short_digest(value.as_encoded_bytes())).collect()
}
