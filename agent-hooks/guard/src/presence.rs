//! For `saf board`: which client was started in a worktree, whether an agent's client still runs, and which held paths
//! the agent waits for.

use std::path::PathBuf;

use saf_engine::tasks::wanted;
use saf_engine::{Result, WorktreeStatus};
use saf_repo::ancestors;
use saf_rules::acting::Start;
use saf_rules::action::{ActionFacts, Target};
use saf_rules::code::Code;
use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::scope::Scope;
use saf_rules::violation::ViolationKind;
use saf_store::{Agents, Local};
use serde::{Deserialize, Serialize};

use crate::adapters::Client;
use crate::event::Event;
use crate::verdict::{Decision, Verdict};

const PART: &str = "client";
const STARTED_NOTE: &str = "started-client.json";
/// A client starts its hooks through a shell or two at most.
const MAX_DEPTH: usize = 4;
/// These are enough to name whom the agent waits for.
const MAX_WANTED: usize = 20;

#[derive(Serialize, Deserialize)]
struct Started {
    version: Version1,
    client: String,
}

/// Remembers that `saf start` runs `client` in this worktree. Without the guard, it would leave no other trace.
pub fn note_started(local: &Local, client: Client) {
    let _ = local.set_note(STARTED_NOTE, Some(&Started { version: Version1, client: client.name().to_owned() }));
}

pub fn last_started(local: &Local) -> Option<Client> {
    local.note::<Started>(STARTED_NOTE)?.client.parse().ok()
}

/// The process in which a conversation was started.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct ClientProcess {
    version: Version1,
    client: String,
    start: Start,
    /// The process table in which `start` has a meaning.
    #[serde(default)]
    table: String,
}

impl ClientProcess {
    pub fn of_this_hook(client: Client) -> Option<Self> {
        let parents = ancestors::describe(&Vec::from_iter(ancestors::starts().skip(1).take(MAX_DEPTH)));
        let start = parents.iter().find(|process| !process.is_shell())?.start;
        Some(Self { version: Version1, client: client.name().to_owned(), start, table: ancestors::table_id() })
    }

    pub fn of(agents: &Agents, agent: &AgentName) -> Option<Self> {
        agents.part(agent, PART)
    }

    pub fn save(&self, agents: &Agents, agent: &AgentName) -> Result<()> {
        Ok(agents.save_part(agent, PART, self)?)
    }
}

/// `false` where that cannot be known, as for a client in another container.
pub fn client_has_exited(agents: &Agents, agent: &AgentName) -> bool {
    ClientProcess::of(agents, agent)
        .is_some_and(|it| ancestors::has_ended(it.start) && it.table == ancestors::table_id())
}

/// The current directory of the agent's client, while that is known to run.
pub fn client_directory(agents: &Agents, agent: &AgentName) -> Option<PathBuf> {
    let process = ClientProcess::of(agents, agent).filter(|it| it.table == ancestors::table_id())?;
    ancestors::describe(&[process.start]).pop().filter(|_| !ancestors::has_ended(process.start))?.directory
}

/// Notes what the verdict on an action that would change something shows of its agent. It can block nothing.
pub(crate) fn note(&Event { cx, agent, .. }: &Event, status: &WorktreeStatus, facts: &ActionFacts, verdict: &Verdict) {
    let agents = cx.local().agents();
    if client_has_exited(&agents, agent) {
        // The agent still acts, so that process was only a wrapper around the hook.
        let _ = agents.remove_part(agent, PART);
    }
    let scopes = match verdict.reason_code {
        _ if verdict.decision == Decision::Allow => Vec::new(),
        Code::ScopeHeld => held_paths(facts).take(MAX_WANTED).collect(),
        Code::LeaseExpired => status.task().map(|task| task.lease().scope_prefixes.clone()).unwrap_or_default(),
        _ => return,
    };
    wanted::note_for_agent(cx.local(), agent, scopes);
}

fn held_paths(facts: &ActionFacts) -> impl Iterator<Item = Scope> {
    facts.changes.iter().filter_map(|change| {
        let Target::File(entry) = &change.target else { return None };
        let ViolationKind::ScopeHeld { path, .. } = &entry.scope_violation.as_ref()?.kind else { return None };
        Scope::covering(path)
    })
}
