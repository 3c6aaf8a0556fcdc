//! After `/clear` a client goes on in a new conversation. The one before it has ended, so its task passes to this one.
//!
//! Its uncommitted changes do not: the new conversation knows nothing of them, and must ask before it discards them.

use saf_engine::Result;
use saf_engine::agent::pass_task_on;
use saf_rules::action::ACTIVE_SECONDS;

use crate::event::Event;
use crate::presence::ClientProcess;

/// For the start of a conversation.
pub fn take_over(&Event { cx, call, agent, .. }: &Event) -> Result<()> {
    // The payload does not name the conversation that was cleared, and several may be open in one worktree.
    let Some(process) = ClientProcess::of_this_hook(call.client) else { return Ok(()) };
    let (agents, lock) = (cx.local().agents(), cx.local().lock_guard()?);
    // The same start may arrive by a second route.
    let is_known = ClientProcess::of(&agents, agent).as_ref() == Some(&process);
    process.save(&agents, agent)?;
    if is_known || !call.follows_clear {
        return Ok(());
    }
    let mut earlier = agents.all();
    earlier.retain(|it| it.name != *agent && ClientProcess::of(&agents, &it.name).as_ref() == Some(&process));
    let Some(ended) = earlier.into_iter().max_by_key(|it| it.last_active) else { return Ok(()) };
    // So that its files are not taken for those of an agent that is still at work.
    agents.set_last_active(&ended, saf_store::now().unix() - ACTIVE_SECONDS - 1)?;
    drop(lock);
    pass_task_on(cx.local(), &ended.name, agent)
}
