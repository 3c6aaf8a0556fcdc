//! What an agent is about to do, in terms that are the same for every client.

use std::path::PathBuf;

pub use saf_shell::Dialect;
use serde::{Deserialize, Serialize};

/// Paths are as the agent gave them: absolute, from its directory, or from `~`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Command {
        text: String,
        dialect: Dialect,
    },
    /// Reads or searches the content of files, or of what is under directories.
    Read(Vec<PathBuf>),
    /// Lists names, and shows no content.
    List(Vec<PathBuf>),
    /// Creates, edits, moves or deletes files.
    Write(Vec<PathBuf>),
    /// Reads from these hosts. A web search names none.
    Fetch(Vec<String>),
    /// A known tool that changes nothing outside the agent, such as its list of things to do.
    Inert,
    /// Any other tool, which is taken to change things. It has the strings of its input that may be paths.
    Unknown(Vec<PathBuf>),
}

impl Action {
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command { .. })
    }

    /// Whether only the tool's name tells what it does.
    pub fn is_known_only_by_name(&self) -> bool {
        matches!(self, Self::Inert | Self::Unknown(_))
    }
}
