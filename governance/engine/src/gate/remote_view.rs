//! What the remote of a push has now, and so which commits are new to it.

use std::cell::RefCell;
use std::collections::HashSet;

use saf_repo::{Id, Listing};
use saf_rules::judge::is_wip;
use saf_rules::policy::Policy;
use saf_store::ledger::Authority;

use crate::policy::Protected;
use crate::{Context, Result};

pub(super) struct RemoteView<'c> {
    cx: &'c Context,
    /// The remote's name in this clone, or else its URL.
    pub name: String,
    /// What to ask so as to reach the repository that is pushed to.
    address: String,
    pub listing: Listing,
    pub protected: Option<Protected>,
    tracking: Vec<(String, String, Id)>,
    /// The listed tips that this clone has.
    here: RefCell<HashSet<Id>>,
}

/// From what Git gives the hook: the remote's name in this clone, and what to ask so as to reach it.
pub(super) fn address_of(cx: &Context, name: &str, url: &str) -> Result<(String, String)> {
    let remotes = cx.repo.remote_names();
    let has_url =
        |remote: &&String| cx.repo.config_values(&format!("remote.{remote}.url")).iter().any(|own| own == url);
    let name = remotes
        .iter()
        .find(|remote| *remote == name)
        .or_else(|| remotes.iter().find(has_url))
        .map_or(name, String::as_str);
    Ok((name.to_owned(), if cx.repo.remote(name)?.has_one_address() { name } else { url }.to_owned()))
}

impl<'c> RemoteView<'c> {
    /// `name` and `url` are what Git gives the hook. The ledger's remote is not asked twice.
    pub fn ask(cx: &'c Context, authority: &Authority, name: &str, url: &str) -> Result<Self> {
        let (name, address) = &address_of(cx, name, url)?;
        let home = authority.last_answer();
        let listing = match &home {
            Some((remote, listing)) if remote == address => listing.clone(),
            _ => cx.repo.remote(address)?.list(authority.ref_name())?,
        };
        let mut protected = match home {
            Some((remote, listing)) => cx.protected_on(&remote, &listing)?,
            // The ledger's remote was not asked, or did not answer. A backup's branches must not set the policy.
            None if cx.home_remote().is_some_and(|home| home != *name) => cx.protected()?,
            None => None,
        };
        if protected.as_ref().is_none_or(|protected| protected.policy.is_none()) {
            protected = cx.protected_on(address, &listing)?.or(protected);
        }
        Ok(Self {
            cx,
            name: name.to_owned(),
            address: address.to_owned(),
            here: RefCell::new(cx.repo.whole(listing.refs.values().copied())?),
            listing,
            protected,
            tracking: cx.tracking_branches()?,
        })
    }

    /// Fetches the remote's protected branches, where this clone is behind them.
    pub fn fetch_protected(&self, policy: &Policy) -> Result<()> {
        let absent = self.listing.refs.iter().filter(|(name, tip)| policy.protects(name) && !self.has(**tip));
        let (names, tips): (Vec<_>, Vec<_>) = absent.map(|(name, tip)| (name.as_str(), *tip)).unzip();
        self.cx.repo.remote(&self.address)?.fetch_branches(&names)?;
        self.here.borrow_mut().extend(self.cx.repo.whole(tips)?);
        Ok(())
    }

    fn has(&self, tip: Id) -> bool {
        self.here.borrow().contains(&tip)
    }

    /// The tips of the branches whose commits have been accepted, here or on another remote.
    pub fn accepted(&self) -> Result<Vec<Id>> {
        self.tips(|_, name| !is_wip(name))
    }

    /// The tips of the branches that `policy` protects, here or on the project's own remotes.
    /// The `main` of an agent's clone or of a contributor's fork vouches for nothing.
    pub fn reviewed(&self, policy: &Policy) -> Result<Vec<Id>> {
        let home = self.cx.home_remote();
        let is_trusted = |remote: &str| {
            [self.name.as_str(), "origin", "upstream"].contains(&remote) || Some(remote) == home.as_deref()
        };
        let mut tips = self.tips(|remote, name| is_trusted(remote) && policy.protects(name))?;
        // A remote without such a branch has just moved to a new host.
        if !self.listing.refs.keys().any(|name| policy.protects(name)) {
            let moved = self.tracking.iter().filter(|(remote, name, _)| *remote == self.name && policy.protects(name));
            tips.extend(moved.map(|(.., tip)| *tip));
        }
        Ok(tips)
    }

    /// The tips of the branches that are `wanted` by their remote and their name.
    pub fn tips(&self, wanted: impl Fn(&str, &str) -> bool) -> Result<Vec<Id>> {
        let repo = &self.cx.repo;
        let listed = self.listing.refs.iter().filter(|(name, tip)| wanted(&self.name, name) && self.has(**tip));
        // A tracking ref of this remote may be stale, so it only stands in for a tip that is not here.
        let tracked = self.tracking.iter().filter(|(remote, name, _)| {
            let stands_in = || self.listing.refs.get(name).is_some_and(|tip| !self.has(*tip));
            wanted(remote, name) && (*remote != self.address || stands_in())
        });
        Ok(repo.present(listed.map(|(_, tip)| *tip).chain(tracked.map(|(.., tip)| *tip)))?)
    }
}
