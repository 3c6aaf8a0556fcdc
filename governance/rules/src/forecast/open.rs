//! The conflicts that are known in one worktree, and who has been told of each. The field names are a stored format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ids::AgentName;

/// A conflict in a further file is told at each change.
const MAX_FILES: usize = 1024;
const MAX_AGENTS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenConflicts(BTreeMap<String, File>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct File {
    /// Text that changes whenever the file does.
    stamp: String,
    /// For each party, the agents that have been told.
    told: BTreeMap<String, Vec<AgentName>>,
    /// Set if another worktree has caused a conflict: the agents that have looked since.
    announced: Option<Vec<AgentName>>,
}

/// Why a file is compared with the other lines of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    /// It has a conflict, and has changed outside an agent's action.
    Outdated,
    Announced,
    Edited,
}

/// What a comparison of one file has found.
pub struct Found<'a> {
    pub occasion: Occasion,
    pub stamp: &'a str,
    pub conflicts_with: BTreeSet<&'a str>,
    /// Whether there was time for every party.
    pub is_complete: bool,
}

/// Each is a list of parties.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Update {
    pub tell: Vec<String>,
    /// Their agents are to hear of it too.
    pub announce: Vec<String>,
    pub resolved: Vec<String>,
}

impl OpenConflicts {
    /// The files to compare again at an action of `agent`.
    pub fn due(&self, agent: &AgentName, stamp: impl Fn(&str) -> String) -> Vec<(String, Occasion)> {
        let occasion = |path: &str, file: &File| match &file.announced {
            Some(looked) if !looked.contains(agent) => Some(Occasion::Announced),
            _ => (file.stamp != stamp(path)).then_some(Occasion::Outdated),
        };
        self.0.iter().filter_map(|(path, file)| Some((path.clone(), occasion(path, file)?))).collect()
    }

    pub fn has_told(&self, agent: &AgentName, path: &str, party: &str) -> bool {
        self.0.get(path).and_then(|file| file.told.get(party)).is_some_and(|told| told.contains(agent))
    }

    pub fn update(&mut self, agent: &AgentName, path: &str, found: &Found) -> Update {
        let (mut file, mut update) = (self.0.remove(path).unwrap_or_default(), Update::default());
        if found.is_complete {
            update.resolved.extend(file.told.keys().filter(|it| !found.conflicts_with.contains(it.as_str())).cloned());
            file.told.retain(|party, _| found.conflicts_with.contains(party.as_str()));
            found.stamp.clone_into(&mut file.stamp);
        }
        if found.occasion > Occasion::Outdated {
            for party in found.conflicts_with.iter().map(|party| party.to_string()) {
                if found.occasion == Occasion::Edited && !file.told.contains_key(&party) {
                    update.announce.push(party.clone());
                }
                if add(file.told.entry(party.clone()).or_default(), agent) {
                    update.tell.push(party);
                }
            }
            if let Some(looked) = file.announced.as_mut().filter(|_| found.is_complete) {
                add(looked, agent);
            }
        }
        let is_awaited = file.announced.is_some() && (!found.is_complete || !found.conflicts_with.is_empty());
        if (is_awaited || !file.told.is_empty()) && self.0.len() < MAX_FILES {
            self.0.insert(path.to_owned(), file);
        }
        update
    }

    /// Has every agent look at `path` at its next action.
    pub fn announce(&mut self, path: &str) {
        if self.0.len() < MAX_FILES || self.0.contains_key(path) {
            self.0.entry(path.to_owned()).or_default().announced = Some(Vec::new());
        }
    }

    /// `party` has resolved its conflict in `path`, so another one is news.
    pub fn resolve(&mut self, path: &str, party: &str) {
        if let Some(file) = self.0.get_mut(path) {
            file.told.remove(party);
        }
    }
}

/// Whether `agent` was not yet among `agents`.
fn add(agents: &mut Vec<AgentName>, agent: &AgentName) -> bool {
    let is_new = !agents.contains(agent);
    agents.extend(is_new.then(|| agent.clone()));
    agents.drain(..agents.len().saturating_sub(MAX_AGENTS));
    is_new
}

#[cfg(test)]
mod tests {
    use super::Occasion::*;
    use super::*;

    #[test]
    fn a_conflict_is_news_once_until_it_is_resolved() {
        let [one, two] = ["claude-0001", "codex-0002"].map(|name| name.parse::<AgentName>().unwrap());
        let mut open = OpenConflicts::default();
        // Each letter is a party. The last three columns are told, announced and resolved.
        for (case, agent, occasion, parties, is_complete, expected) in [
            ("new", &one, Edited, "a", true, ["a", "a", ""]),
            ("a later edit", &one, Edited, "a", true, ["", "", ""]),
            ("another agent", &two, Edited, "a", true, ["a", "", ""]),
            ("out of time", &one, Edited, "", false, ["", "", ""]),
            ("caused by the other side", &one, Announced, "ab", true, ["b", "", ""]),
            ("a person's edit", &one, Outdated, "bc", true, ["", "", "a"]),
            ("back again", &one, Edited, "a", true, ["a", "a", "b"]),
        ] {
            let conflicts_with = (0..parties.len()).map(|at| &parties[at..=at]).collect();
            let update = open.update(agent, "f", &Found { occasion, stamp: "1", conflicts_with, is_complete });
            assert_eq!([update.tell, update.announce, update.resolved].map(|it| it.concat()), expected, "{case}");
        }
        assert_eq!(open.due(&one, |_| "1".into()), []);
        assert_eq!(open.due(&one, |_| "2".into()), [("f".into(), Outdated)]);
        open.announce("f");
        assert_eq!(open.due(&two, |_| "1".into()), [("f".into(), Announced)]);
    }
}
