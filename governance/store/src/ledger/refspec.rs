//! The refspec by which a plain `git fetch` refreshes the cached ledger.

use saf_repo::Repo;

use super::{Authority, FETCHED_REF};
use crate::Result;

impl Authority<'_> {
    /// Gives the refspec to `remote`, and to no other. Returns whether it lacked it.
    pub fn add_refspec(&self, remote: &str) -> Result<bool> {
        let key = format!("remote.{remote}.fetch");
        let lacks_it = !self.repo.config_values(&key).contains(&self.refspec())
            && self.repo.remote_names().iter().any(|name| name == remote);
        if lacks_it {
            remove_refspecs(self.repo)?;
            self.repo
                .git(["config", "--local", "--replace-all", &key, &self.refspec(), &ours()])
                .outliving_us()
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
    for key in repo.remote_names().iter().map(|remote| format!("remote.{remote}.fetch")) {
        if repo.config_values(&key).iter().any(|refspec| refspec.contains(FETCHED_REF)) {
            // It fails only if another process has removed it since.
            repo.git(["config", "--local", "--unset-all", &key, &ours()]).outliving_us().output()?;
        }
    }
    Ok(())
}

/// The pattern by which `git config` finds our refspec among a remote's.
fn ours() -> String {
    format!(":{FETCHED_REF}")
}
