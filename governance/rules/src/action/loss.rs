//! What an action would lose, and whether that is the agent's to lose.

use std::collections::HashSet;

use super::authorship::Authorship;
use crate::ids::AgentName;

/// For this long after its last action, an agent is taken to be still at work on its files.
pub const ACTIVE_SECONDS: i64 = 30 * 60;

/// One piece of work that an action would lose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// As it is to be shown: a path, `stash@{0}`, or a short commit id.
    pub name: String,
    /// Changes whenever the content does, so that `saf allow` covers only what the person saw.
    pub version: String,
    pub authorship: Authorship,
    pub kind: LossKind,
    /// Whether it could be brought back after the action.
    pub is_saved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LossKind {
    /// A file with uncommitted changes, or an untracked one.
    File,
    /// An ignored file or directory that is not build output.
    Ignored,
    Stash,
    /// A commit that no other branch or tag has.
    Commit,
    /// The Git directory of the guarded clone.
    Repository,
}

/// The uncommitted files that a Git command would stage, commit or stash without naming them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taking {
    pub is_stash: bool,
    /// Each as a pathspec that works in the agent's directory.
    pub files: Vec<(String, Authorship)>,
    /// The agents for which [`is_active`] holds.
    pub active: Vec<AgentName>,
}

pub fn is_active(last_active: i64, now: i64) -> bool {
    now.saturating_sub(last_active) <= ACTIVE_SECONDS
}

/// An agent may discard its own work, if that can be undone. All else that it would lose is put to a person.
pub(super) fn to_ask_about(losses: &[Loss], agent: Option<&AgentName>) -> Vec<Loss> {
    let mut seen = HashSet::new();
    let asked = losses.iter().filter(|loss| !(loss.is_saved && loss.authorship.is_own(agent)));
    asked.filter(|loss| seen.insert((&loss.name, &loss.version))).cloned().collect()
}

impl Taking {
    /// The files in which an active agent other than `agent` has a part.
    pub(super) fn of_others(&self, agent: Option<&AgentName>) -> Vec<(String, Authorship)> {
        let is_other = |author: &AgentName| Some(author) != agent && self.active.contains(author);
        self.files.iter().filter(|(_, by)| by.agents.iter().any(is_other)).cloned().collect()
    }

    pub(super) fn own(&self, agent: Option<&AgentName>) -> Vec<String> {
        self.files.iter().filter(|(_, by)| by.is_own(agent)).map(|(path, _)| path.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> AgentName {
        text.parse().unwrap()
    }

    fn by(agents: &[&str], has_unknown_author: bool) -> Authorship {
        Authorship { agents: agents.iter().map(|agent| name(agent)).collect(), has_unknown_author }
    }

    #[test]
    fn only_own_work_that_is_saved_may_go() {
        let me = name("claude-0001");
        for (authorship, is_saved, agent, asks) in [
            (by(&["claude-0001"], false), true, Some(&me), false),
            (by(&["claude-0001"], false), false, Some(&me), true),
            (by(&["claude-0001"], false), true, None, true),
            (by(&["claude-0001"], true), true, Some(&me), true),
            (by(&["claude-0001", "codex-0002"], false), true, Some(&me), true),
            (by(&[], true), true, Some(&me), true),
        ] {
            let loss = Loss { name: "a".into(), version: "1".into(), authorship, kind: LossKind::File, is_saved };
            let expected = Vec::from_iter(asks.then(|| loss.clone()));
            assert_eq!(to_ask_about(&[loss.clone(), loss], agent), expected);
        }
    }

    #[test]
    fn only_an_active_agents_files_may_not_be_taken() {
        let me = name("claude-0001");
        for (authorship, asks) in [
            (by(&["codex-0002"], false), true),
            (by(&["claude-0001", "codex-0002"], false), true),
            (by(&["gemini-0003"], false), false),
            (by(&["claude-0001"], true), false),
            (by(&[], true), false),
        ] {
            let other = ("b".to_owned(), authorship);
            let files = vec![("a".to_owned(), by(&["claude-0001"], false)), other.clone()];
            let taking = Taking { is_stash: false, files, active: vec![me.clone(), name("codex-0002")] };
            assert_eq!(taking.of_others(Some(&me)), Vec::from_iter(asks.then_some(other)));
            assert_eq!(taking.own(Some(&me)), ["a"]);
        }
        assert!(is_active(0, 1800) && !is_active(0, 1801));
    }
}
