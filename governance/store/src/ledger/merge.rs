//! How two ledgers that have parted become one.

use saf_repo::Id;
use saf_rules::lease::{Action, Request, State, decide, overlaps};
use saf_rules::policy::Policy;
use saf_rules::task::Task;

use super::Ledger;
use super::records::parse_task;
use crate::Result;

impl Ledger<'_> {
    /// Takes in the valid tasks of `other`, as a merge commit. Where two chains of a task have
    /// parted, or two live leases overlap, this ledger's stands.
    pub(super) fn absorb(&mut self, other: Id, policy: &Policy) -> Result<()> {
        let theirs = Ledger::unverified(self.repo, Some(other));
        let now = crate::now();
        // A repair has gone back before the damage, and budgets and branches may have moved on since.
        let is_later = self.commit.map_or(Ok(false), |ours| self.repo.history().is_ancestor(ours, other))?;
        let mut arrivals = Vec::new();
        for id in theirs.task_ids()? {
            let files = theirs.files_of(&id)?;
            let Ok(task) = parse_task(id.as_str(), &files) else { continue };
            let is_longer =
                |ours: &Task| task.events().len() > ours.events().len() && task.events().starts_with(ours.events());
            if self.task(&id)?.is_none_or(|ours| is_longer(&ours)) {
                arrivals.push(task.clone());
                self.put_files(task, files);
            } else if is_later
                && self.task(&id)?.is_some_and(|ours| *ours == task)
                && self.files_of(&id)? != files
                && theirs.counters(&id).and(theirs.branches(&id)).is_ok()
            {
                self.put_files(task, files);
            }
        }
        for mut task in arrivals.into_iter().filter(|task| task.lease().is_live(&now)) {
            let lease = task.lease();
            let others = self.open_tasks(|other| other.overlaps(&lease.scope_prefixes))?;
            let is_in_the_way = !overlaps(lease, others.iter().map(|other| other.lease()), policy, &now).is_empty();
            let action = Action::Release { holder: lease.holder(), token: lease.fencing_token, to: State::Superseded };
            let request = Request { task_id: task.id().clone(), action, authority_run_url: None };
            if let (true, Ok(event)) = (is_in_the_way, decide(&request, Some(lease), [], |_| false, &now)) {
                task.push(event);
                self.put(task)?;
            }
        }
        self.absorb_reviews(&theirs)?;
        self.remark("MERGE two ledgers");
        self.write(Some(other)).map(drop)
    }
}
