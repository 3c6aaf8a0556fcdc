//! The refspec by which a plain `git fetch` refreshes the cached ledger.

use saf_repo::Repo;

use crate::error::Result;

/// The ledger that the last `git fetch` brought, unverified. saf never moves it: a running fetch would then fail.
pub const FETCHED_REF: &str = "refs/safrs/fetched";

/// Makes `remote`, and no other, fetch the ledger's ref `ref_name`. Returns whether it did not before.
pub(super) fn add_refspec(repo: &Repo, remote: &str, ref_name: &str) -> Result<bool> {
    // It has a `*`, because a fetch fails when a ref that it names exactly does not exist.
    let refspec = format!("+{ref_name}*:{FETCHED_REF}*");
    let key = format!("remote.{remote}.fetch");
    let lacks_it = !repo.config().values(&key).contains(&refspec)
        && repo.config().remote_names().iter().any(|name| name == remote);
    if lacks_it {
        remove_refspecs(repo)?;
        repo.git(["config", "--local", "--replace-all", &key, &refspec, &our_pattern()])
            .in_own_process_group()
            .run()?;
    }
    Ok(lacks_it)
}

pub fn remove_refspecs(repo: &Repo) -> Result<()> {
    for key in repo.config().remote_names().iter().map(|remote| format!("remote.{remote}.fetch")) {
        if repo.config().values(&key).iter().any(|refspec| refspec.contains(FETCHED_REF)) {
            // It fails only if another process has removed it since.
            repo.git(["config", "--local", "--unset-all", &key, &our_pattern()]).in_own_process_group().output()?;
        }
    }
    Ok(())
}

/// The pattern by which `git config` finds our refspec among a remote's.
fn our_pattern() -> String {
    format!(":{FETCHED_REF}")
}
