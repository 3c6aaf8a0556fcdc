//! The refspec by which a plain `git fetch` refreshes the cached ledger.

use saf_repo::Repo;

use super::{FETCHED_REF, LedgerRemote};
use crate::Result;

impl LedgerRemote<'_> {
    /// Gives the refspec to `remote`, and to no other. Returns whether it lacked it.
    pub fn add_refspec(&self, remote: &str) -> Result<bool> {
        let key = format!("remote.{remote}.fetch");
        let lacks_it = !self.repo.config().values(&key).contains(&self.refspec())
            && self.repo.config().remote_names().iter().any(|name| name == remote);
        if lacks_it {
            remove_refspecs(self.repo)?;
            self.repo
                .git(["config", "--local", "--replace-all", &key, &self.refspec(), &ours()])
                .in_own_process_group()
                .run()?;
        }
        Ok(lacks_it)
    }

    // With a star, because a fetch fails when a ref that it names exactly does not exist.
    fn refspec(&self) -> String {
        format!("+{}*:{FETCHED_REF}*", self.name)
    }
}

pub fn remove_refspecs(repo: &Repo) -> Result<()> {
    for key in repo.config().remote_names().iter().map(|remote| format!("remote.{remote}.fetch")) {
        if repo.config().values(&key).iter().any(|refspec| refspec.contains(FETCHED_REF)) {
            // It fails only if another process has removed it since.
            repo.git(["config", "--local", "--unset-all", &key, &ours()]).in_own_process_group().output()?;
        }
    }
    Ok(())
}

/// The pattern by which `git config` finds our refspec among a remote's.
fn ours() -> String {
    format!(":{FETCHED_REF}")
}
