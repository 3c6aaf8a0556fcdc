//! Whose work a file, a stash or a commit is.

use serde::{Deserialize, Serialize};

use crate::ids::AgentName;

/// For a file, this covers every change since it was last clean or absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorship {
    /// The agents that are known to have a part in it.
    pub agents: Vec<AgentName>,
    /// Whether some of it may be from anyone else, such as a person.
    pub has_unknown_author: bool,
}

impl Authorship {
    pub fn unknown() -> Self {
        Self { agents: Vec::new(), has_unknown_author: true }
    }

    pub fn of(agent: AgentName) -> Self {
        Self { agents: vec![agent], has_unknown_author: false }
    }

    /// Of what holds no work at all.
    pub fn nobody() -> Self {
        Self { agents: Vec::new(), has_unknown_author: false }
    }

    /// Of this work and the other together.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.agents.extend(other.agents.iter().cloned());
        self.agents.sort();
        self.agents.dedup();
        Self { has_unknown_author: self.has_unknown_author || other.has_unknown_author, ..self }
    }

    /// Whether it is all the work of `agent`. Without an agent, nothing is one's own.
    pub fn is_own(&self, agent: Option<&AgentName>) -> bool {
        !self.has_unknown_author && matches!(&self.agents[..], [only] if Some(only) == agent)
    }
}
