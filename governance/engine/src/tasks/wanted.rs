//! The held paths that a worktree or an agent waits for, as `saf board` learns of them. No check reads this.

use std::fs::File;
use std::time::Duration;

use saf_rules::document::Version1;
use saf_rules::ids::AgentName;
use saf_rules::scope::Scope;
use saf_store::Local;
use serde::{Deserialize, Serialize};

const NOTE: &str = "wanted.json";
/// The note counts while this is locked. It is a file of its own, since on Windows nobody else can read a locked file.
const MUTEX: &str = "wanted.mutex";
const AGENT_PART: &str = "wanted";

#[derive(Serialize, Deserialize)]
struct Wanted {
    version: Version1,
    scopes: Vec<Scope>,
}

/// Shows that this process waits for `scopes`, until the file is dropped. `None` while another in the worktree does.
pub(super) fn announce(local: &Local, scopes: &[Scope]) -> Option<File> {
    let lock = saf_store::hold(&local.own_directory().join(MUTEX), Duration::ZERO).ok()??;
    local.set_note(NOTE, Some(&Wanted { version: Version1, scopes: scopes.to_vec() })).ok()?;
    Some(lock)
}

/// What a `--wait` that runs in this worktree waits for.
pub fn in_worktree(local: &Local) -> Option<Vec<Scope>> {
    let is_waiting = saf_store::is_held(&local.own_directory().join(MUTEX));
    Some(is_waiting.then(|| local.note::<Wanted>(NOTE))??.scopes)
}

/// Notes the scopes that the guard has refused `agent` because others hold them; none once it can go on.
pub fn note_for_agent(local: &Local, agent: &AgentName, scopes: Vec<Scope>) {
    let _ = if scopes.is_empty() {
        local.agents().remove_part(agent, AGENT_PART)
    } else {
        local.agents().save_part(agent, AGENT_PART, &Wanted { version: Version1, scopes })
    };
}

pub fn by_agent(local: &Local, agent: &AgentName) -> Vec<Scope> {
    local.agents().part::<Wanted>(agent, AGENT_PART).map(|wanted| wanted.scopes).unwrap_or_default()
}
