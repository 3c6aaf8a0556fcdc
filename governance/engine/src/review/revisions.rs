//! Finds commits and the protected branch, on the remote if this clone lacks them.

use std::rc::Rc;

use saf_repo::{Id, parse_id};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::DEFAULT_LEDGER_REF;
use saf_store::ledger::RemoteRefs;

use crate::protected::{Protected, fetch_tip};
use crate::{Context, Error, Result};

/// The full name of the branch that `NAME` or `REMOTE/NAME` would be on `remote`.
pub(super) fn remote_branch(remote: &str, revision: &str) -> String {
    format!("refs/heads/{}", revision.strip_prefix(&format!("{remote}/")).unwrap_or(revision))
}

/// The protected branch as the remote has it now, or else as this clone knows it.
///
/// The remote is asked because a single-branch clone has only the change's own policy, and a change must not choose
/// its base or its ledger.
pub(super) fn current_protected(cx: &Context) -> Result<(Option<Protected>, Option<Rc<RemoteRefs>>)> {
    let Some(remote) = cx.home_remote() else { return Ok((Protected::as_fetched(cx)?, None)) };
    let listing = cx.repo().remote(&remote)?.list(DEFAULT_LEDGER_REF)?;
    let protected = match Protected::on_remote(cx, &remote, &listing)? {
        None => Protected::as_fetched(cx)?,
        found => found,
    };
    Ok((protected, Some(Rc::new(RemoteRefs { remote, listing }))))
}

/// The commit that `revision` names here, or else on the remote as a branch or a branch's tip.
pub(super) fn find_commit(cx: &Context, remote_refs: Option<&RemoteRefs>, revision: &str) -> Result<Id> {
    if let Some(commit) = cx.repo().refs().revision(revision)? {
        return Ok(commit);
    }
    let mut found = None;
    if let Some(RemoteRefs { remote, listing }) = remote_refs {
        let branch = remote_branch(remote, revision);
        let is_tip = |tip: &Id| revision.len() >= 7 && tip.to_string().starts_with(revision);
        if let Some((name, _)) = listing.refs.iter().find(|(name, tip)| **name == branch || is_tip(tip)) {
            found = fetch_tip(cx, remote, listing, name)?;
        }
    }
    let fix = if parse_id(revision).is_some() { "git fetch --all" } else { "git branch --all" };
    found.ok_or_else(|| {
        Error::with_problems([Problem::new(Code::CannotCheck, format!("`{revision}` names no commit")).fix(fix)])
    })
}
