//! Finds tasks that wait for each other.
//!
//! A task that starts to wait puts a notice into the ledger. Each waiting task that holds what a notice asks for passes
//! it on, with what it waits for itself. If the notice comes back to the first task, none of them can go on. Only a
//! running process passes a notice on, so one that was killed misleads nobody, and nothing has to expire.

use serde::{Deserialize, Serialize};

use super::Lease;
use crate::document::Version1;
use crate::ids::TaskId;
use crate::scope::{Scope, any_overlap};

/// Every hook reads the ledger's newest message, so a notice must stay short.
const MAX_SCOPES: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitNotice {
    version: Version1,
    /// It stays the same as the notice is passed on.
    pub id: String,
    /// Each task waits for the next.
    pub tasks: Vec<TaskId>,
    /// What the last one waits for.
    scopes: Vec<Scope>,
}

/// What a waiting task does about a notice.
#[derive(Debug, PartialEq, Eq)]
pub enum Reaction {
    Nothing,
    PassOn,
    /// The notice is its own, and has come back. Another task waits for these of its scopes.
    GiveWay(Vec<Scope>),
    /// It is one of the tasks that wait for each other, and another is being told to give way.
    WaitOn,
}

impl WaitNotice {
    pub fn new(id: String, task: &TaskId, wanted: &[Scope]) -> Self {
        Self { version: Version1, id, tasks: Vec::new(), scopes: Vec::new() }.passed_on(task, wanted)
    }

    #[must_use]
    pub fn passed_on(mut self, task: &TaskId, wanted: &[Scope]) -> Self {
        self.tasks.push(task.clone());
        Self { scopes: wanted.iter().take(MAX_SCOPES).cloned().collect(), ..self }
    }

    /// `own` is the lease of the task that reads this, and `first` that of the notice's first task. `later` are
    /// the tasks that started to wait after the reader. Several notices may go round, and only the last task gives way.
    pub fn reaction(&self, own: &Lease, first: &Lease, later: &[TaskId]) -> Reaction {
        let is_wanted = |scope: &&Scope| any_overlap(std::slice::from_ref(scope), &self.scopes);
        let wanted_of = |lease: &Lease| Vec::from_iter(lease.scope_prefixes.iter().filter(is_wanted).cloned());
        let is_back = self.tasks.len() > 1 && !wanted_of(first).is_empty();
        match self.tasks.iter().position(|task| *task == own.task_id) {
            Some(0) if is_back && !self.tasks.iter().any(|task| later.contains(task)) => {
                Reaction::GiveWay(wanted_of(own))
            }
            Some(_) if is_back => Reaction::WaitOn,
            None if !wanted_of(own).is_empty() => Reaction::PassOn,
            _ => Reaction::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lease::{Action, Holder, Request, decide};
    use crate::time::Timestamp;

    /// The task `NAME` holds the directory `NAME/`.
    fn lease(name: char) -> Lease {
        let now = Timestamp::from_unix(0);
        let action = Action::Claim {
            again: false,
            holder: Holder { actor: "ana".parse().unwrap(), worktree_id: "clone/main".parse().unwrap() },
            lease_id: "LEASE-1".parse().unwrap(),
            scopes: vec![format!("{name}/").parse().unwrap()],
            expires_at: now.plus(60),
        };
        let task_id = format!("TASK-20270104-{name}").parse().unwrap();
        Lease::after(&decide(&Request { task_id, action, authority_run_url: None }, None, [], |_| false, &now).unwrap())
    }

    #[test]
    fn a_notice_goes_round_a_cycle_once() {
        let give_way = || Reaction::GiveWay(lease('A').scope_prefixes);
        for (tasks, wanted, reader, expected) in [
            ("A", "B/x", 'A', Reaction::Nothing),
            ("A", "B/x", 'B', Reaction::PassOn),
            ("A", "B/x", 'C', Reaction::Nothing),
            ("AB", "A/x", 'A', give_way()),
            ("AB", "A/x", 'B', Reaction::WaitOn),
            ("AB", "C/x", 'A', Reaction::Nothing),
            ("ABC", "A/", 'A', give_way()),
            ("ABC", "A/", 'B', Reaction::WaitOn),
            ("ABC", "B/x", 'A', Reaction::Nothing),
            ("ABC", "B/x", 'B', Reaction::Nothing),
        ] {
            let notice = WaitNotice {
                tasks: tasks.chars().map(|name| lease(name).task_id).collect(),
                ..WaitNotice::new(String::new(), &lease('A').task_id, &[wanted.parse().unwrap()])
            };
            assert_eq!(
                notice.reaction(&lease(reader), &lease('A'), &[]),
                expected,
                "{reader} reads {tasks} for {wanted}"
            );
            assert_ne!(notice.reaction(&lease(reader), &lease('A'), &[lease('B').task_id]), give_way());
        }
    }
}
