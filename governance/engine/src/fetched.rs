//! What this clone has had from its remotes.

use saf_repo::Id;
use saf_rules::judge::is_wip;
use saf_store::Gone;

use crate::{Context, Result};

/// The user's own commit is their new work for this long, whatever ref points at it.
const FRESH_SECONDS: i64 = 24 * 3600;

impl Context {
    pub(crate) fn default_branch_of(&self, remote: &str) -> Result<Option<String>> {
        let target = self.repo.symbolic_target(&format!("refs/remotes/{remote}/HEAD"))?;
        Ok(target.and_then(|target| branch_of(remote, &target)))
    }

    /// The remote-tracking branches, each as its remote, its name there, and its tip.
    pub(crate) fn tracking_branches(&self) -> Result<Vec<(String, String, Id)>> {
        let mut branches = Vec::new();
        for remote in self.repo.remote_names() {
            let refs = self.repo.refs(&format!("refs/remotes/{remote}/"))?;
            branches
                .extend(refs.iter().filter_map(|(name, tip)| Some((remote.clone(), branch_of(&remote, name)?, *tip))));
        }
        Ok(branches)
    }

    /// Every tip that a fetch has brought for a branch other than parked work, whether or not it is still there.
    pub(crate) fn ever_fetched(&self) -> Result<Vec<Id>> {
        let mut tips = self.repo.present(self.local.gone(Gone::Fetched)?)?;
        for (remote, name, tip) in self.tracking_branches()?.iter().filter(|(_, name, _)| !is_wip(name)) {
            tips.extend(self.repo.fetched_tips(&tracking_ref(remote, name), *tip)?);
        }
        Ok(tips)
    }

    /// Remembers what a remote-tracking ref had fetched, before it is pruned. Those commits stay accepted.
    pub fn note_pruned(&self, name: &str) -> Result<()> {
        let is_parked =
            self.repo.remote_names().iter().filter_map(|remote| branch_of(remote, name)).any(|branch| is_wip(&branch));
        if let Some(tip) = self.repo.resolve(name)?.filter(|_| !is_parked) {
            self.local.note_gone(Gone::Fetched, &self.repo.fetched_tips(name, tip)?)?;
        }
        Ok(())
    }

    /// Takes in the ledger that a `git fetch` has brought.
    pub fn take_fetched_ledger(&self) -> Result<()> {
        Ok(self.authority(&self.current_policy()?).take_fetched()?)
    }

    /// Fetches the ledger of a remote that was added after `saf init`, at its first fetch.
    pub fn meet_remote(&self) -> Result<()> {
        let authority = self.authority(&self.current_policy()?);
        if authority.remote()?.map(|remote| authority.add_refspec(&remote)).transpose()? == Some(true) {
            authority.peek()?;
        }
        Ok(())
    }

    /// Those of `tips`, which tags or the like point at, that are history and not the user's own new work.
    pub(crate) fn established(&self, tips: impl IntoIterator<Item = Id>) -> Result<Vec<Id>> {
        let email = self.committer_email().unwrap_or_default();
        let recently = saf_store::now().unix() - FRESH_SECONDS;
        let mut established = Vec::new();
        for tip in self.repo.present(tips)? {
            let commit = self.repo.commit(tip)?;
            if commit.commit_time < recently || !commit.committer_email.eq_ignore_ascii_case(email.as_bytes()) {
                established.push(tip);
            }
        }
        Ok(established)
    }
}

pub(crate) fn tracking_ref(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{}", short_branch(branch))
}

pub(crate) fn short_branch(name: &str) -> &str {
    name.strip_prefix("refs/heads/").unwrap_or(name)
}

fn branch_of(remote: &str, tracking_ref: &str) -> Option<String> {
    tracking_ref.strip_prefix(&format!("refs/remotes/{remote}/")).map(|branch| format!("refs/heads/{branch}"))
}
