//! The gate before a push: every commit that is new to the remote, against a fresh ledger.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::policy::Policy;
use saf_rules::problem::Code;
use saf_store::ledger::{FETCHED_REF, Ledger, SEEN_REF};

use super::overrides::{Stage, conclude};
use super::push_advice::explain;
use super::push_record::record;
use super::ref_update::{Destination, RefUpdate, judge_update};
use super::remote_view::{RemoteView, address_of};
use crate::judge::{Finding, Judge, Site};
use crate::{Context, Error, Result};

/// A push, as `pre-push` learns of it.
pub struct Push {
    /// The remote's name, or else its URL.
    pub remote: String,
    pub url: String,
    pub updates: Vec<RefUpdate>,
    pub is_mirror: bool,
    pub is_dry_run: bool,
}

/// A push that passes is recorded in the ledger only if `others_agree`, which are the user's other hooks.
pub fn pre_push(cx: &Context, mut push: Push, others_agree: impl FnOnce() -> bool) -> Result<()> {
    if push.is_mirror {
        push.updates.extend(mirrored_deletions(cx, &push)?);
    }
    if push.updates.is_empty() {
        return Ok(());
    }
    conclude(cx, &Stage::Push, judge_push(cx, &push, others_agree))
}

/// A mirroring push deletes every ref that this clone lacks, and Git does not list those for the hook.
fn mirrored_deletions(cx: &Context, push: &Push) -> Result<Vec<RefUpdate>> {
    let mut deletions = Vec::new();
    for (name, old) in cx.repo.remote(&address_of(cx, &push.remote, &push.url)?.1)?.all_refs()? {
        if cx.repo.resolve(&name)?.is_none() && !push.updates.iter().any(|update| update.name == name) {
            deletions.push(RefUpdate { source: "(delete)".to_owned(), new: None, name, old: Some(old) });
        }
    }
    Ok(deletions)
}

fn judge_push(cx: &Context, push: &Push, others_agree: impl FnOnce() -> bool) -> Result<()> {
    let Push { remote, url, updates, .. } = push;
    let policy = cx.current_policy()?;
    let authority = cx.authority(&policy);
    let goes_to_ledgers_remote = || -> Result<bool> {
        let Some(home) = authority.remote()? else { return Ok(false) };
        let ledgers = cx.repo.remote(&home)?;
        Ok((home == *remote && !ledgers.pushes_to_several()) || ledgers.fetches_from(url))
    };
    let (own_refs, updates): (Vec<_>, Vec<_>) = updates
        .iter()
        .partition(|update| [authority.ref_name(), SEEN_REF, FETCHED_REF].contains(&update.name.as_str()));
    let ledger_updates = own_refs.iter().filter(|update| update.name == authority.ref_name());
    let mut problems = Vec::from_iter(ledger_updates.filter_map(|update| update.ledger_rewind(cx)));
    let needs_ledger = updates.iter().any(|update| update.needs_ledger(&policy));
    let asked = needs_ledger.then(|| if push.is_dry_run { authority.peek() } else { authority.fresh() });
    let (ledger, is_fresh) = match asked.transpose().map_err(Error::from) {
        Ok(Some(fresh)) => (fresh, true),
        Ok(None) => (Ledger::empty(&cx.repo), false),
        // A backup is needed most when the usual remote is down.
        Err(error) if error.has(Code::LedgerUnreachable) && !goes_to_ledgers_remote()? => (authority.cached()?, false),
        Err(error) => return Err(error),
    };
    let view = RemoteView::ask(cx, &authority, remote, url)?;
    let judge = Judge::new(cx, ledger, view.protected.clone())?;
    // One walk for all refs, of which there may be hundreds.
    let tips = cx.repo.present(updates.iter().filter_map(|update| update.new))?;
    let unaccepted = cx.repo.new_commits(&tips, &view.accepted()?)?.iter().map(|commit| commit.id).collect();
    let mut note = None;
    for update in &updates {
        let findings = judge_update(&judge, &view, update, &unaccepted)?;
        if !findings.is_empty() {
            let explained = explain(&judge, &view, update, &findings, updates.len() == 1)?;
            note = note.or(explained.note);
            let unsaid = explained.problems.into_iter().filter(|problem| !problems.contains(problem));
            problems.extend(Vec::from_iter(unsaid));
        }
    }
    if !problems.is_empty() {
        return Err(Error { note, ..Error::refused(problems) });
    }
    if is_fresh && !push.is_dry_run && others_agree() {
        // A push renews and records if it can. A contributor may not be allowed to write the ledger.
        let _ = record(&judge, &authority, &view, url, &updates);
    }
    Ok(())
}

impl Destination for RemoteView<'_> {
    fn branch_tips(&self) -> Result<Vec<Id>> {
        self.tips(|_, _| true)
    }

    fn accepted_tips(&self) -> Result<Vec<Id>> {
        self.accepted()
    }

    fn reviewed_tips(&self, policy: &Policy) -> Result<Vec<Id>> {
        self.fetch_protected(policy)?;
        self.reviewed(policy)
    }

    fn judge_new(&self, judge: &Judge, tip: Id, commits: &[Rc<Commit>]) -> Result<Vec<Finding>> {
        let findings = judge.judge_commits(commits, Site::Push)?.findings;
        if findings.is_empty() {
            return Ok(findings);
        }
        // Some may be history that the remote has under a tag, or had when it was fetched.
        let cx = judge.cx;
        let on_remote = [self.accepted()?, cx.established(cx.repo.whole(self.listing.tags.iter().copied())?)?].concat();
        let own = cx.repo.new_commits(&[tip], &[&on_remote[..], &cx.ever_fetched()?].concat())?;
        let mut findings =
            if own.len() == commits.len() { findings } else { judge.judge_commits(&own, Site::Push)?.findings };
        // What the remote has dropped may have been dropped for a secret.
        let own: HashSet<_> = own.iter().map(|commit| commit.id).collect();
        let mut dropped = cx.repo.new_commits(&[tip], &on_remote)?;
        dropped.retain(|commit| !own.contains(&commit.id));
        findings.extend(judge.judge_secrets(&dropped)?);
        Ok(findings)
    }
}
