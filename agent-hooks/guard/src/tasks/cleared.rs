//! After `/clear` a client goes on in a new conversation. The one before it has ended, so its task passes to this one.
//!
//! Its uncommitted changes do not: the new conversation knows nothing of them, and must ask before it discards them.

use saf_engine::Result;
use saf_engine::agent::pass_task_on;
use saf_repo::ancestors;
use saf_rules::acting::Start;
use saf_rules::action::ACTIVE_SECONDS;
use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use crate::event::Event;

const PART: &str = "client";
/// A client starts its hooks through a shell or two at most.
const MAX_DEPTH: usize = 4;

/// The payload does not name the conversation that was cleared, and several may be open in one worktree.
#[derive(PartialEq, Serialize, Deserialize)]
struct ClientProcess {
    version: Version1,
    client: String,
    start: Start,
}

/// For the start of a conversation.
pub fn take_over(&Event { cx, call, agent, .. }: &Event) -> Result<()> {
    let parents = ancestors::describe(&Vec::from_iter(ancestors::starts().skip(1).take(MAX_DEPTH)));
    let Some(client) = parents.iter().find(|process| !process.is_shell()) else { return Ok(()) };
    let process = ClientProcess { version: Version1, client: call.client.name().to_owned(), start: client.start };
    let (agents, lock) = (cx.local().agents(), cx.local().lock_guard()?);
    // The same start may arrive by a second route.
    let is_known = agents.part::<ClientProcess>(agent, PART).as_ref() == Some(&process);
    agents.save_part(agent, PART, &process)?;
    if is_known || !call.follows_clear {
        return Ok(());
    }
    let mut earlier = agents.all();
    earlier.retain(|it| it.name != *agent && agents.part::<ClientProcess>(&it.name, PART).as_ref() == Some(&process));
    let Some(ended) = earlier.into_iter().max_by_key(|it| it.last_active) else { return Ok(()) };
    // So that its files are not taken for those of an agent that is still at work.
    agents.set_last_active(&ended, saf_store::now().unix() - ACTIVE_SECONDS - 1)?;
    drop(lock);
    pass_task_on(cx.local(), &ended.name, agent)
}
