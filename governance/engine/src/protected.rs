//! Finds the protected branch, whose policy applies to every change.

use std::rc::Rc;

use saf_repo::{Id, Listing};
use saf_rules::policy::Policy;
use saf_rules::refs::{USUAL_BRANCHES, is_branch};
use saf_store::ledger::RemoteRefs;

use crate::context::Context;
use crate::error::Result;
use crate::fetched::{default_branch_of, tracking_ref};

#[derive(Clone)]
pub struct Protected {
    /// Its full name, such as `refs/heads/main`.
    pub name: String,
    pub tip: Id,
    /// `None` while it has no `.safrs/`.
    pub policy: Option<Rc<Policy>>,
}

impl Protected {
    /// As this clone last fetched it, or the clone's own branch if it has fetched none.
    pub fn as_fetched(cx: &Context) -> Result<Option<Self>> {
        let refs = cx.repo().refs();
        if let Some(remote) = cx.home_remote() {
            let tip_of = |name: &str| Ok(refs.resolve(&tracking_ref(&remote, name))?);
            if let Some(fetched) = Self::pick(cx, default_branch_of(cx, &remote)?, tip_of)? {
                return Ok(Some(fetched));
            }
        }
        Self::local(cx)
    }

    /// The clone's own branch.
    pub fn local(cx: &Context) -> Result<Option<Self>> {
        Self::pick(cx, None, |name| Ok(cx.repo().refs().resolve(name)?))
    }

    /// As `remote` has it now, fetched if need be.
    pub fn on_remote(cx: &Context, remote: &str, listing: &Listing) -> Result<Option<Self>> {
        Self::pick(cx, listing.default_branch.clone(), |name| fetch_tip(cx, remote, listing, name))
    }

    /// As the ledger's remote had it in its last answer, or else as this clone knows it.
    pub fn newest(cx: &Context, answer: Option<&RemoteRefs>) -> Result<Option<Self>> {
        let on_remote = answer.and_then(|refs| Self::on_remote(cx, &refs.remote, &refs.listing).ok()?);
        on_remote.map_or_else(|| Self::as_fetched(cx), |found| Ok(Some(found)))
    }

    /// The `default` branch and the usual names come first, so that a change cannot choose whose policy applies to it.
    pub fn pick(
        cx: &Context,
        default: Option<String>,
        tip_of: impl Fn(&str) -> Result<Option<Id>>,
    ) -> Result<Option<Self>> {
        let own = cx.policies().at(cx.repo().refs().head()?)?;
        let listed = own.iter().flat_map(|policy| policy.settings.protected_ref_names());
        let names = default.as_deref().into_iter().chain(USUAL_BRANCHES).chain(listed);
        let mut fallback: Option<Self> = None;
        for name in names.filter(|name| is_branch(name)) {
            let Some(tip) = tip_of(name)? else { continue };
            let found = Self { name: name.to_owned(), tip, policy: cx.policies().at(Some(tip))? };
            if found.policy.as_ref().is_some_and(|policy| policy.protects(name)) {
                return Ok(Some(found));
            }
            if fallback.as_ref().is_none_or(|earlier| earlier.policy.is_none() && found.policy.is_some()) {
                fallback = Some(found);
            }
        }
        Ok(fallback)
    }
}

/// The strictest of the protected branch's policy and those at `commits`.
pub(crate) fn strictest(cx: &Context, protected: Option<&Protected>, commits: &[Option<Id>]) -> Result<Rc<Policy>> {
    cx.policies().strictest(protected.and_then(|protected| protected.policy.clone()), commits)
}

/// The policy that applies to the next commit here.
pub fn current_policy(cx: &Context) -> Result<Rc<Policy>> {
    strictest(cx, Protected::as_fetched(cx)?.as_ref(), &[cx.repo().refs().head()?])
}

/// The tree of the protected branch, as this clone knows it; the empty one if there is none.
pub fn protected_tree(cx: &Context) -> Result<Id> {
    Ok(cx.repo().objects().tree_of(Protected::as_fetched(cx)?.map(|protected| protected.tip))?)
}

/// Whether the protected branch, as this clone knows it, contains `commit`.
pub fn has_landed(cx: &Context, commit: Id) -> Result<bool> {
    let Some(protected) = Protected::as_fetched(cx)? else { return Ok(false) };
    Ok(cx.repo().history().is_ancestor(commit, protected.tip)?)
}

/// What a change is compared with: the `given` revision, else `review_base_ref`, else the protected branch.
pub(crate) fn review_base(
    cx: &Context,
    given: Option<&str>,
    policy: &Policy,
    protected_tip: Option<Id>,
    find: impl Fn(&str) -> Result<Id>,
) -> Result<Option<Id>> {
    let named = given.or(policy.sensitive.review_base_ref.as_deref()).map(find).transpose()?;
    Ok(match (given, named, protected_tip) {
        // The usual base may not have been fetched for a while.
        (None, Some(usual), Some(tip)) if cx.repo().history().is_ancestor(usual, tip)? => Some(tip),
        _ => named.or(protected_tip),
    })
}

/// The tip of one of a remote's branches, fetched if this clone lacks it.
pub(crate) fn fetch_tip(cx: &Context, remote: &str, listing: &Listing, name: &str) -> Result<Option<Id>> {
    let tip = listing.refs.get(name).copied();
    if let Some(tip) = tip
        && !cx.repo().history().is_complete(tip)?
    {
        cx.repo().remote(remote)?.fetch_branches(&[name])?;
    }
    Ok(tip)
}
