//! Which agent a process works for, and which task goes with it.

mod acting;
mod home;

pub use self::acting::ActingAgent;
pub(crate) use self::home::note_claim;
pub use self::home::{AgentsTask, note_presence, with_agents_task};
