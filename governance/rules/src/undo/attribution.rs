//! Whether what changed while an action ran is the work of its agent.

use serde::{Deserialize, Serialize};

/// A person is unlikely to save a file during an action that is shorter than this.
pub const QUICK_MS: i64 = 5_000;
/// For this long, an action whose end has not been reported is taken to be running. Clients end a command by then.
pub const MAX_RUNNING_MS: i64 = 600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    FileTool,
    /// A command that changes only the files that it names, such as `cp`.
    PlainCommand,
    /// A command or a tool that may change any file.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Reported {
        took_ms: i64,
        overlapped_another_agent: bool,
    },
    /// The action has failed, was declined, was killed or is still running. All that has changed since its start may
    /// be anyone's, so only the time of each change tells.
    Unreported {
        actor: Actor,
        /// Its client reports no end for a call that fails, so it has most likely run.
        hides_failures: bool,
        /// Some path changed within `QUICK_MS` of its start.
        has_early_change: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct PathFacts {
    /// The action names this path, or a directory that it makes or removes above it.
    pub is_named: bool,
    /// The path last changed within `QUICK_MS` of the action's start.
    pub changed_early: bool,
}

/// How sure it is that an action's agent made a change, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attribution {
    /// It is listed under no agent, and only undone by its id.
    Unknown,
    /// It is listed as the agent's, but someone else may have made it.
    Likely,
    /// The agent may undo it, but the file is not its own: a person may have saved it just afterwards.
    Undoable,
    Own,
}

/// `None` if the action cannot have made the change.
pub fn attribute(ending: Ending, PathFacts { is_named, changed_early }: PathFacts) -> Option<Attribution> {
    match ending {
        Ending::Reported { took_ms, overlapped_another_agent } => {
            let is_own = is_named || ((0..QUICK_MS).contains(&took_ms) && !overlapped_another_agent);
            Some(if is_own { Attribution::Own } else { Attribution::Likely })
        }
        Ending::Unreported { actor, hides_failures, has_early_change } => match actor {
            Actor::FileTool => changed_early.then_some(Attribution::Likely),
            Actor::PlainCommand if !is_named => None,
            _ if changed_early && is_named && hides_failures => Some(Attribution::Undoable),
            _ if changed_early => Some(Attribution::Likely),
            // It was slow to change anything.
            Actor::Program if hides_failures && !has_early_change => Some(Attribution::Likely),
            _ => Some(Attribution::Unknown),
        },
    }
}
