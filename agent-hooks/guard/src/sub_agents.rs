//! A sub-agent counts as its parent, also in a client that gives it an id of its own.

use saf_engine::Context;
use saf_rules::document::Version1;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::adapters::Call;

const FILE: &str = "sub-agents.json";
const MAX_REMEMBERED: usize = 256;

/// Droid names the parent only once, and Copilot only the nearest one, so each link is remembered.
#[derive(Default, Serialize, Deserialize)]
struct Links {
    version: Version1,
    /// Each sub-agent's client and id, with the id of the conversation that a person started. Oldest first.
    links: Vec<(String, String)>,
}

/// The id of the conversation that `call` belongs to. The guard's state must be locked.
pub fn first_session(cx: &Context, call: &Call) -> String {
    // A sub-agent may work in another worktree, so the file is the main one's.
    let clone = Local::at(cx.repo().common_dir(), cx.repo().common_dir());
    let mut known: Links = clone.note(FILE).unwrap_or_default();
    let key = |session| format!("{}:{session}", call.client);
    let first_of = |session| {
        let key = key(session);
        known.links.iter().find(|(child, _)| *child == key).map(|(_, first)| first.clone())
    };
    let own = call.session.as_deref().unwrap_or_default();
    if let Some(first) = first_of(own) {
        return first;
    }
    let Some(parent) = call.parent_session.as_deref().filter(|parent| *parent != own) else { return own.to_owned() };
    let first = first_of(parent).unwrap_or_else(|| parent.to_owned());
    if !own.is_empty() {
        known.links.push((key(own), first.clone()));
        known.links.drain(..known.links.len().saturating_sub(MAX_REMEMBERED));
        // If this fails, the worst is that the sub-agent gets a name of its own.
        let _ = clone.set_note(FILE, Some(&known));
    }
    first
}
