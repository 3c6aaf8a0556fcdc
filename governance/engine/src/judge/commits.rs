//! Judges commits that exist, each by itself.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use saf_repo::Commit;
use saf_rules::change::Change;
use saf_rules::ids::TaskId;
use saf_rules::judge::{CommitFacts, Owner, Refusal, check_commit, check_fence, check_policy, is_within_lease};
use saf_rules::path::RepoPath;
use saf_rules::policy::Policy;
use saf_rules::trailer::Trailer;
use saf_store::Noted;

use super::content::find_secrets;
use super::{Finding, Judge, Vantage};
use crate::Result;
use crate::worktree::current_trailer;

/// Where commits are met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Site<'a> {
    /// They reach this local branch. `replayed` says that a rebase brings them.
    Branch {
        name: &'a str,
        replayed: bool,
    },
    /// They are named to `saf check`.
    Range,
    Push,
}

#[derive(Default)]
pub(crate) struct Verdict {
    pub findings: Vec<Finding>,
    /// Whose each judged commit is, parents first.
    pub owners: Vec<Noted>,
}

pub(super) struct Subject<'a> {
    pub changes: &'a [Change],
    pub is_merge: bool,
    pub policy: &'a Policy,
    pub replayed_from: Option<i64>,
}

/// The task that a commit names, and the one that it belongs to. They differ without a trailer, or with a copied one.
struct Ownership {
    named: Option<Trailer>,
    owner: Option<Trailer>,
}

impl Judge<'_> {
    /// Judges `commits`, which come parents first and end in one tip.
    pub fn judge_commits(&self, commits: &[Rc<Commit>], site: Site) -> Result<Verdict> {
        let old = self.old_history(commits, |commit| Ok(site == Site::Push && self.predates_saf(commit)?))?;
        let mut verdict = Verdict::default();
        let mut judged = Vec::new();
        for commit in commits {
            if !old.contains(&commit.id) {
                judged.push((&**commit, self.ownership(commit, site)?));
            } else if site != Site::Push && self.cx.has_policy(commit.id)? {
                verdict.findings.extend(Finding::all(Some(commit.id), self.check_adoption(&self.changes_of(commit)?)?));
            }
        }
        for (position, (commit, ownership)) in judged.iter().enumerate() {
            // A holder in this clone that builds on a commit has taken it on.
            let later = judged[position + 1..].iter().filter_map(|(_, later)| later.owner.as_ref());
            let refusals =
                self.check_one(commit, ownership, site, || later.map(|lease| lease.task.clone()).collect())?;
            verdict.findings.extend(Finding::all(Some(commit.id), refusals));
            verdict.owners.push(Noted {
                id: commit.id,
                author_time: commit.author_time,
                owner: ownership.owner.clone(),
            });
        }
        verdict.findings.extend(self.check_tasks(&judged, site)?);
        Ok(verdict)
    }

    /// The fence and the budgets, which look at all the commits of a task together.
    fn check_tasks(&self, judged: &[(&Commit, Ownership)], site: Site) -> Result<Vec<Finding>> {
        let mut by_task: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (commit, ownership) in judged {
            for lease in ownership.leases().into_iter().flatten() {
                by_task.entry(&lease.task).or_default().push((*commit, ownership, lease));
            }
        }
        let branch = if let Site::Branch { name, .. } = site { Some(name) } else { None };
        let mut findings = Vec::new();
        for (id, commits) in by_task {
            let task = self.ledger.task(id)?;
            let Some((newest, ownership, lease)) = commits.last() else { continue };
            // The cached ledger may not know a colleague's task yet, so a branch minds only an invented one.
            if branch.is_none() || (task.is_none() && ownership.copied().is_some()) {
                findings.extend(Finding::all(Some(newest.id), check_fence(lease, task.as_deref())));
            }
            if let Some(task) = task {
                let commits: Vec<_> = commits.iter().map(|(commit, ..)| *commit).collect();
                findings.extend(self.first_over_budget(&task, &commits, branch)?);
            }
        }
        Ok(findings)
    }

    /// Judges `commits` for secrets and nothing else.
    pub fn judge_secrets(&self, commits: &[Rc<Commit>]) -> Result<Vec<Finding>> {
        let old = self.old_history(commits, |commit| self.predates_saf(commit))?;
        let mut findings = Vec::new();
        for commit in commits.iter().filter(|commit| !old.contains(&commit.id)) {
            let refusals =
                find_secrets(&self.cx.repo, &self.changes_of(commit)?, &*self.policy_after(&commit.parents)?)?;
            findings.extend(Finding::all(Some(commit.id), refusals));
        }
        Ok(findings)
    }

    /// The lease that a commit was made under, by its trailer, or else by its date or its committer.
    pub fn lease_of(&self, commit: &Commit) -> Result<Option<Trailer>> {
        match self.vantage {
            Vantage::Clone => Trailer::find(&commit.message)
                .map_or_else(|| self.owners.without_trailer(commit), |named| Ok(Some(named))),
            vantage => self.evident_lease(commit, vantage),
        }
    }

    /// The lease that anyone can see a commit to have: the one that it names, or its committer's that it lies within.
    pub fn evident_lease(&self, commit: &Commit, vantage: Vantage) -> Result<Option<Trailer>> {
        if let Some(named) = Trailer::find(&commit.message) {
            return Ok(Some(named));
        }
        let (changes, policy) = (self.changes_of(commit)?, self.policy_after(&commit.parents)?);
        let paths = changes.iter().map(|change| &change.path).filter(|path| !policy.settings.is_shared(path));
        let (paths, committer) = (Vec::from_iter(paths), commit.committer_email.to_string());
        let made_at = (vantage == Vantage::Review).then_some(commit.commit_time);
        let covering = self.ledger.open_tasks(|task| task.covers_any(paths.iter().copied().take(1)))?;
        let mut leases = covering.iter().filter(|task| made_at.is_some() || task.lease().is_live(&self.now));
        Ok(leases.find(|task| is_within_lease(task, &committer, &paths, made_at)).map(|task| current_trailer(task)))
    }

    fn ownership(&self, commit: &Commit, site: Site) -> Result<Ownership> {
        if self.vantage != Vantage::Clone {
            return Ok(Ownership { named: None, owner: self.lease_of(commit)? });
        }
        let named = Trailer::find(&commit.message);
        let made_without_lease =
            matches!(site, Site::Branch { replayed: false, .. }) && self.worktree.binding.is_none();
        let owner = match &named {
            Some(trailer) if !self.owners.is_copied(commit, trailer)? => named.clone(),
            None if made_without_lease => None,
            _ => self.owners.without_trailer(commit)?,
        };
        Ok(Ownership { named, owner })
    }

    fn check_one(
        &self,
        commit: &Commit,
        ownership: &Ownership,
        site: Site,
        builders: impl FnOnce() -> HashSet<TaskId>,
    ) -> Result<Vec<Refusal>> {
        let (changes, policy) = (self.changes_of(commit)?, self.policy_after(&commit.parents)?);
        let (mut refusals, judge_paths) = self.check_content(&changes, &policy)?;
        let replayed_from = match self.vantage {
            // Times have whole seconds. In a tie, a commit's own lease shows that the other came later.
            Vantage::Review => Some(commit.author_time + i64::from(ownership.owner.is_none())),
            _ => matches!(site, Site::Branch { replayed: true, .. }).then_some(commit.author_time),
        };
        let subject = Subject { changes: &changes, is_merge: commit.parents.len() > 1, policy: &policy, replayed_from };
        let check_each = |builders: &HashSet<TaskId>| -> Result<Vec<Refusal>> {
            let checked = ownership.leases().into_iter().map(|lease| self.check_paths(&subject, lease, builders));
            Ok(checked.collect::<Result<Vec<_>>>()?.concat())
        };
        if judge_paths {
            let found = check_each(&HashSet::new())?;
            let is_held = found.iter().any(|refusal| matches!(refusal, Refusal::ScopeHeld { .. }));
            refusals.extend(if is_held { check_each(&builders())? } else { found });
        }
        Ok(refusals)
    }

    /// Checks for secrets and broken policy. Also says whether the policy can judge the paths.
    pub(super) fn check_content(&self, changes: &[Change], policy: &Policy) -> Result<(Vec<Refusal>, bool)> {
        let written = self.cx.policy_files_in(changes)?;
        let broken = written.iter().filter_map(|(file, content)| file.check(content).err()).collect();
        let mut refusals = check_policy(changes, broken, policy);
        refusals.extend(find_secrets(&self.cx.repo, changes, policy)?);
        Ok((refusals, policy.faults.is_empty()))
    }

    /// The commit that adds `.safrs/` needs no task. Where it is made, it is still held to the policy
    /// that it brings, and kept out of others' paths.
    pub(super) fn check_adoption(&self, changes: &[Change]) -> Result<Vec<Refusal>> {
        let policy = &Policy::from_files(&self.cx.policy_files_in(changes)?);
        let subject = Subject { changes, is_merge: false, policy, replayed_from: None };
        let mut held = self.check_paths(&subject, None, &HashSet::new())?;
        held.retain(|refusal| matches!(refusal, Refusal::ScopeHeld { .. }));
        Ok([self.check_content(changes, policy)?.0, held].concat())
    }

    /// What would be wrong with a commit here that changed `path` alone.
    pub fn check_path(&self, path: &RepoPath, policy: &Policy) -> Result<Vec<Refusal>> {
        let changes = &[Change { path: path.clone(), old: None, new: None }];
        let lease = self.worktree.binding.as_ref().map(|binding| &binding.lease);
        self.check_paths(&Subject { changes, is_merge: false, policy, replayed_from: None }, lease, &HashSet::new())
    }

    pub(super) fn check_paths(
        &self,
        subject: &Subject,
        lease: Option<&Trailer>,
        builders: &HashSet<TaskId>,
    ) -> Result<Vec<Refusal>> {
        let task = lease.map(|lease| self.ledger.task(&lease.task)).transpose()?;
        let owner = match (lease, &task) {
            (Some(lease), Some(Some(task))) => Some(Owner { task, token: lease.token }),
            // The fence speaks for a task that the ledger does not have.
            (Some(_), _) => return Ok(Vec::new()),
            (None, _) => None,
        };
        let author = owner.and_then(|owner| owner.task.grant_of(owner.token)).map(|grant| &grant.worktree_id);
        let bound_to = self.worktree.binding.as_ref().map(|binding| &binding.lease.task);
        let holders = self
            .ledger
            .live_tasks(&self.now, |task| task.covers_any(subject.changes.iter().map(|change| &change.path)))?;
        let others = holders.iter().map(|task| &**task).filter(|other| {
            let holder = &other.lease().worktree_id;
            let took_it_on = builders.contains(other.id())
                && (self.vantage != Vantage::Clone || self.worktree.shares_clone_with(holder.as_str()));
            Some(other.id()) != lease.map(|lease| &lease.task)
                && Some(other.id()) != bound_to
                && Some(holder) != author
                && !took_it_on
        });
        let Subject { changes, is_merge, policy, replayed_from } = *subject;
        Ok(check_commit(&CommitFacts {
            changes,
            is_merge,
            policy,
            owner,
            others: &Vec::from_iter(others),
            replayed_from,
        }))
    }
}

impl Ownership {
    fn copied(&self) -> Option<&Trailer> {
        self.named.as_ref().filter(|_| self.named != self.owner)
    }

    /// What the commit is judged under. A copied trailer grants nothing, and still binds.
    fn leases(&self) -> Vec<Option<&Trailer>> {
        [self.owner.as_ref()].into_iter().chain(self.copied().map(Some)).collect()
    }
}
