//! Which agent a process works for, and which task goes with it.

mod acting;
mod home;

pub use self::acting::ActingAgent;
pub use self::home::{AgentsTask, note_presence, pass_task_on, with_agents_task};
pub(crate) use self::home::{last_task, note_claim};
