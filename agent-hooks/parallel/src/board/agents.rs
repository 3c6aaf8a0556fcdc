//! The clone's agents, and their requests to a person.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use saf_guard::adapters::Client;
use saf_guard::presence::client_has_exited;
use saf_rules::action::is_active;
use saf_rules::action::requests::AllowRequest;
use saf_rules::board::AgentFacts;
use saf_rules::ids::AgentName;
use saf_rules::time::Timestamp;
use saf_store::{AgentRecord, Local};

pub struct Agents {
    store: saf_store::Agents,
    /// The most recently active first.
    records: Vec<AgentRecord>,
    requests: Vec<AllowRequest>,
    run_commands: HashSet<AgentName>,
    now: i64,
}

impl Agents {
    pub fn read(local: &Local, now: &Timestamp) -> Self {
        let (mut records, now) = (local.agents().all(), now.unix());
        records.sort_by_key(|record| (Reverse(record.last_active), record.name.clone()));
        let requests = local.peek_guard().requests(now).waiting().cloned().collect();
        let open = local.allowed_commands().during(|span| span.ended.is_none()).into_iter();
        // A command that was put to a person may have been declined, and then its end never comes.
        let run_commands = open.filter(|(_, it)| it.approved.is_empty()).map(|(_, it)| it.agent).collect();
        Self { store: local.agents(), records, requests, run_commands, now }
    }

    /// Oldest first.
    pub fn requests(&self) -> &[AllowRequest] {
        &self.requests
    }

    /// Those whose last action was in the worktree at `top`, the most recently active first.
    pub fn at(&self, top: &Path) -> Vec<(AgentName, AgentFacts)> {
        let here = self.records.iter().filter(|record| Path::new(&record.worktree) == top);
        here.map(|record| (record.name.clone(), self.facts(record))).collect()
    }

    pub fn has_called(&self, client: Client, top: &Path) -> bool {
        self.records.iter().any(|it| Path::new(&it.worktree) == top && it.name.as_str().starts_with(client.name()))
    }

    fn facts(&self, AgentRecord { name, worktree, last_active, .. }: &AgentRecord) -> AgentFacts {
        let own = self.requests.iter().filter(|it| it.question.agent == *name && it.question.worktree == *worktree);
        AgentFacts {
            last_active: *last_active,
            client_has_exited: is_active(*last_active, self.now) && client_has_exited(&self.store, name),
            runs_command: self.run_commands.contains(name),
            asked_at: own.map(AllowRequest::asked_at).max(),
            held_up_by: Vec::new(),
        }
    }
}
