//! A change as `saf undo` shows it.

use std::collections::HashSet;

use saf_rules::ids::AgentName;
use saf_rules::secrets::without_tokens;
use saf_rules::time::Timestamp;
use saf_rules::undo::ChangeId;
use saf_snapshot::{Unsaved, parents_of};
use serde::Serialize;

use super::change::{Change, Entry};
use super::refs::MovedRef;

#[derive(Clone, Debug, Serialize)]
pub struct ChangeView {
    pub id: ChangeId,
    pub agent: Option<AgentName>,
    pub time: Timestamp,
    pub action: String,
    /// A directory is here only if nothing in it is.
    pub paths: Vec<String>,
    /// Those of `paths` that an undo leaves as they are.
    pub not_saved: Vec<NotSaved>,
    pub refs: Vec<MovedRef>,
    pub undoes: Option<ChangeId>,
    pub undone: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct NotSaved {
    pub path: String,
    pub reason: &'static str,
}

impl ChangeView {
    pub(crate) fn of(change: &Change, undone: bool) -> Self {
        let parents = HashSet::<_>::from_iter(change.entries.iter().flat_map(|entry| parents_of(&entry.file.path)));
        let shown = change.entries.iter().filter(|it| !(it.is_directory() && parents.contains(it.file.path.as_str())));
        let path = |entry: &Entry| without_tokens(entry.file.path.clone());
        let not_saved = |entry| Some(NotSaved { path: path(entry), reason: reason(entry.file.unsaved?) });
        Self {
            id: change.id,
            agent: change.agent.clone(),
            time: change.time.clone(),
            action: change.action.clone(),
            paths: shown.clone().map(path).collect(),
            not_saved: shown.filter_map(not_saved).collect(),
            refs: change.refs.clone(),
            undoes: change.undoes,
            undone,
        }
    }
}

fn reason(unsaved: Unsaved) -> &'static str {
    match unsaved {
        Unsaved::Before => "its old content was too large to save, or unreadable",
        Unsaved::After => "its new content is too large to save, or unreadable",
        Unsaved::MovedHere => "it was moved here from a place that saf does not save",
        Unsaved::Repository => "it is a nested repository",
        Unsaved::Name => "its name is not UTF-8",
    }
}
