//! Which remote holds the ledger.

use saf_repo::{Listing, Repo};

use super::LedgerRemote;
use crate::{Error, Local, Result};

const UPSTREAM: &str = "upstream";

impl Local {
    /// The ledger's remote, as far as this clone knows without asking: `saf.remote`, else
    /// `upstream` if it has had a ledger, else `origin`, else the only one.
    pub fn ledger_remote(&self, repo: &Repo) -> Result<Option<String>> {
        let names = repo.config().remote_names();
        let named = |wanted: &str| names.iter().find(|name| *name == wanted).cloned();
        let last_used = self.source()?.and_then(|source| named(&source.remote));
        let upstream = last_used.clone().filter(|name| name == UPSTREAM);
        match (repo.config().get("saf.remote").or(upstream).or(named("origin")).or(last_used), &names[..]) {
            (None, [first, _, ..]) => {
                let why = "this clone has several remotes, and none is `origin`".to_owned();
                Err(Error::WhichRemote { why, likely: first.clone() })
            }
            (chosen, _) => Ok(chosen.or(names.first().cloned())),
        }
    }
}

impl LedgerRemote<'_> {
    pub fn remote(&self) -> Result<Option<String>> {
        self.local.ledger_remote(self.repo)
    }

    /// Asks the remotes, and returns the ledger's with the refs that it has.
    pub(super) fn locate(&self) -> Result<Option<(String, Listing)>> {
        let list = |name: &str| self.repo.remote(name)?.list(&self.name).map(|listing| (name.to_owned(), listing));
        let has_ledger = |(_, listing): &(String, Listing)| listing.refs.contains_key(&self.name);
        let usual = self.remote();
        let upstream_may_have_one = self.repo.config().get("saf.remote").is_none()
            && self.repo.config().remote_names().iter().any(|name| name == UPSTREAM)
            && !matches!(&usual, Ok(Some(name)) if name == UPSTREAM);
        let silence = match upstream_may_have_one.then(|| list(UPSTREAM)) {
            Some(Ok(upstream)) if has_ledger(&upstream) => return Ok(Some(upstream)),
            upstream => upstream.and_then(|answer| answer.err()),
        };
        match (usual?.map(|name| list(&name)).transpose()?, silence) {
            // Starting a ledger here could give out paths that are held there.
            (Some(usual), Some(cause)) if !has_ledger(&usual) => Err(Error::UpstreamSilent { cause, instead: usual.0 }),
            (usual, _) => Ok(usual),
        }
    }

    /// The remote that held the ledger until `remote` turned up with one, if the user did not ask for the move.
    pub(super) fn displaced_by(&self, remote: &str) -> Result<Option<String>> {
        let previous = self.local.source()?.map(|source| source.remote).filter(|previous| previous != remote);
        let is_unasked = remote == UPSTREAM && self.repo.config().get("saf.remote").is_none();
        Ok(previous.filter(|previous| is_unasked && self.repo.config().remote_names().contains(previous)))
    }
}
