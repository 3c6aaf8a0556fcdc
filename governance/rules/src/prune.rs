//! Whether `saf prune` may remove a worktree or a branch that `saf start` made.

use std::collections::BTreeMap;

use crate::action::is_active;
use crate::ids::AgentName;

/// The version of each ignored file that is not build output, by its path.
pub type IgnoredFiles = BTreeMap<String, String>;

/// For a branch without a worktree, only the last two are set.
#[derive(Clone, Debug, Default)]
pub struct PruneFacts {
    pub is_locked: bool,
    pub is_current_directory: bool,
    /// `saf start`, its command or `saf land` runs there.
    pub is_running: bool,
    pub agents: Vec<AgentFacts>,
    /// A rebase or the like has stopped there.
    pub is_in_operation: bool,
    pub has_inner_worktree: bool,
    pub uncommitted: Vec<String>,
    pub ignored: IgnoredFiles,
    pub left_by_start: IgnoredFiles,
    /// The commits and stashes that only a repository inside it has.
    pub inner_work: Vec<String>,
    /// The tips whose work is not on the protected branch.
    pub unlanded: Vec<String>,
    pub has_landed_something: bool,
}

#[derive(Clone, Debug)]
pub struct AgentFacts {
    pub name: AgentName,
    /// When it last acted, if it works in this worktree.
    pub last_active: Option<i64>,
    pub client: Client,
}

/// The process of an agent's client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    RunsHere,
    Exited,
    ElsewhereOrUnknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeepReason {
    Locked,
    CurrentDirectory,
    Running,
    ActiveAgents(Vec<String>),
    InOperation,
    InnerWorktree,
    Uncommitted(Vec<String>),
    Unlanded(Vec<String>),
    NeverLanded,
    Ignored(Vec<String>),
    InnerWork(Vec<String>),
}

/// Every reason to keep it.
#[must_use]
pub fn reasons_to_keep(facts: &PruneFacts, now: i64) -> Vec<KeepReason> {
    let is_at_work = |agent: &&AgentFacts| match agent.client {
        Client::RunsHere => true,
        Client::Exited => false,
        Client::ElsewhereOrUnknown => agent.last_active.is_some_and(|time| is_active(time, now)),
    };
    let agents = facts.agents.iter().filter(is_at_work).map(|agent| agent.name.to_string());
    let changed = facts.ignored.iter().filter(|(path, version)| facts.left_by_start.get(*path) != Some(version));
    let listing =
        |names: Vec<String>, reason: fn(Vec<String>) -> KeepReason| (!names.is_empty()).then(|| reason(names));
    let reasons = [
        facts.is_locked.then_some(KeepReason::Locked),
        facts.is_current_directory.then_some(KeepReason::CurrentDirectory),
        facts.is_running.then_some(KeepReason::Running),
        listing(agents.collect(), KeepReason::ActiveAgents),
        facts.is_in_operation.then_some(KeepReason::InOperation),
        facts.has_inner_worktree.then_some(KeepReason::InnerWorktree),
        listing(facts.uncommitted.clone(), KeepReason::Uncommitted),
        listing(facts.unlanded.clone(), KeepReason::Unlanded),
        (facts.unlanded.is_empty() && !facts.has_landed_something).then_some(KeepReason::NeverLanded),
        listing(changed.map(|(path, _)| path.clone()).collect(), KeepReason::Ignored),
        listing(facts.inner_work.clone(), KeepReason::InnerWork),
    ];
    reasons.into_iter().flatten().collect()
}

/// Adds to `left` what a step of `saf start` has made or changed. A file that someone had touched before stays theirs.
pub fn note_left(left: &mut IgnoredFiles, before: &IgnoredFiles, after: IgnoredFiles) {
    for (path, version) in after {
        if before.get(&path).is_none_or(|earlier| left.get(&path) == Some(earlier)) {
            left.insert(path, version);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(listed: &[(&str, &str)]) -> IgnoredFiles {
        listed.iter().map(|(path, version)| ((*path).to_owned(), (*version).to_owned())).collect()
    }

    fn landed() -> PruneFacts {
        PruneFacts { has_landed_something: true, ..PruneFacts::default() }
    }

    #[test]
    fn only_landed_work_goes() {
        assert_eq!(reasons_to_keep(&landed(), 0), []);
        assert_eq!(reasons_to_keep(&PruneFacts::default(), 0), [KeepReason::NeverLanded]);
        let unlanded = vec!["abc".to_owned()];
        let facts = PruneFacts { unlanded: unlanded.clone(), is_locked: true, ..PruneFacts::default() };
        assert_eq!(reasons_to_keep(&facts, 0), [KeepReason::Locked, KeepReason::Unlanded(unlanded)]);
    }

    #[test]
    fn an_agent_counts_while_its_client_may_act() {
        for (client, last_active, is_kept) in [
            (Client::ElsewhereOrUnknown, Some(9000), true),
            (Client::ElsewhereOrUnknown, Some(0), false),
            (Client::ElsewhereOrUnknown, None, false),
            (Client::Exited, Some(9000), false),
            (Client::RunsHere, Some(0), true),
            (Client::RunsHere, None, true),
        ] {
            let agents = vec![AgentFacts { name: "claude-0001".parse().unwrap(), last_active, client }];
            assert_eq!(!reasons_to_keep(&PruneFacts { agents, ..landed() }, 9000).is_empty(), is_kept, "{client:?}");
        }
    }

    #[test]
    fn a_second_setup_does_not_adopt_the_users_files() {
        let mut left_by_start = files(&[("copied", "1"), ("edited", "1")]);
        let before = files(&[("copied", "1"), ("edited", "2"), ("own", "1")]);
        let ignored = files(&[("copied", "2"), ("edited", "3"), ("own", "1"), ("made", "1")]);
        note_left(&mut left_by_start, &before, ignored.clone());
        let reasons = reasons_to_keep(&PruneFacts { ignored, left_by_start, ..landed() }, 0);
        assert_eq!(reasons, [KeepReason::Ignored(vec!["edited".into(), "own".into()])]);
    }
}
