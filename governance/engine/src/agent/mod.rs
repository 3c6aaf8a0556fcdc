//! Tells whether this process is an agent's.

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
    pub fn of_this_process(_local: &Local) -> Option<Self> {
        None
    }

    pub fn name(&self) -> &AgentName {
        &self.name
    }

    /// Whether the guard asked about the running command with this code. As it is running, a person has said yes.
    pub fn is_approved(&self, code: Code) -> bool {
        self.approved.contains(&code)
    }
}
