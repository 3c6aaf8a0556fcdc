//! Finds other people's unmerged commits, beside which nothing is copied or run without a person's yes.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use saf_repo::{Id, parse_id, short};
use saf_rules::start::Provenance;

use super::place::{Place, source_checkout};
use super::record::{Record, Stage};
use crate::context::Context;
use crate::error::Result;
use crate::fetched::ever_fetched;
use crate::landed::has_landed_on;
use crate::prepare::Preparation;
use crate::protected::Protected;

pub struct Unreviewed {
    pub tip: Id,
    /// The tip of the protected branch.
    pub base: Id,
    count: usize,
    addresses: Vec<String>,
}

impl Unreviewed {
    /// In the history of `tip`, leaving out what a person has approved for the worktree of `record`.
    pub fn find(cx: &Context, protected: Id, tip: Id, record: Option<&Record>) -> Result<Option<Self>> {
        let (repo, refs) = (cx.repo(), cx.repo().refs());
        let approved = repo.objects().peel_all(record.and_then(|record| parse_id(record.approved.as_ref()?)))?;
        let known = [vec![protected], approved].concat();
        let unmerged = repo.history().new_commits(tip, &known)?;
        if unmerged.is_empty() {
            return Ok(None);
        }
        let mut in_reflog = HashSet::<Id>::from_iter(refs.committed_on("HEAD")?);
        let mut fetched = [ever_fetched(cx)?, refs.ids_in_file("FETCH_HEAD")?].concat();
        for (name, tip) in refs.under("refs/heads/")? {
            in_reflog.extend(refs.committed_on(&name)?);
            fetched.extend(refs.fetched_tips(&name, tip)?);
        }
        let fetched = repo.history().likely_new_commits(&fetched, &known)?;
        let fetched = HashSet::<Id>::from_iter(fetched.iter().map(|commit| commit.id));
        let noted = HashSet::<Id>::from_iter(cx.local().commit_notes().owners()?.iter().map(|noted| noted.id));

        let configured = ["user.email", "author.email"].map(|key| repo.config().get(key));
        let own = configured.into_iter().chain([cx.committer_email(), std::env::var("GIT_AUTHOR_EMAIL").ok()]);
        let own = Vec::from_iter(own.flatten());
        let (mut count, mut addresses) = (0, BTreeSet::new());
        for commit in unmerged {
            let mut named = [&commit.author_email, &commit.committer_email].into_iter();
            let other = named.find(|email| !own.iter().any(|own| email.eq_ignore_ascii_case(own.as_bytes())));
            let provenance = Provenance {
                names_the_user: other.is_none(),
                is_in_reflog: in_reflog.contains(&commit.id),
                is_noted: noted.contains(&commit.id),
                was_fetched: fetched.contains(&commit.id),
            };
            if !provenance.is_own() {
                count += 1;
                addresses.insert(other.unwrap_or(&commit.author_email).to_string());
            }
        }
        let is_unreviewed = count > 0 && !has_landed_on(cx, protected, tip)?;
        Ok(is_unreviewed.then(|| Self { tip, base: protected, count, addresses: addresses.into_iter().collect() }))
    }

    /// What `saf start` would ask about, as far as is known without a fetch.
    pub fn foresee(cx: &Context, place: &Place, from: Option<&str>) -> Result<Option<Self>> {
        let record = place.record.as_ref();
        let tip = match (place.is_present(), place.tip, from) {
            (true, ..) if record.is_some_and(|record| record.stage == Stage::Ready) => None,
            (true, ..) => Context::open(&place.top)?.repo().refs().head()?,
            (false, None, Some(from)) => resolve_from(cx, from)?,
            (false, tip, _) => tip,
        };
        let (Some(tip), Some(protected)) = (tip, Protected::as_fetched(cx)?) else { return Ok(None) };
        let Some(found) = Self::find(cx, protected.tip, tip, record)? else { return Ok(None) };
        let source = source_checkout(cx, Some(&protected.name)).unwrap_or_else(|| place.top.clone());
        Ok((!Preparation::at(cx, protected.tip)?.is_empty(&source)?).then_some(found))
    }
}

impl fmt::Display for Unreviewed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&saf_report::start::unreviewed(&short(self.tip), self.count, &self.addresses))
    }
}

/// The commit that `--from` names. As in `git switch`, a bare name may be a branch of the home remote.
pub fn resolve_from(cx: &Context, from: &str) -> Result<Option<Id>> {
    let refs = cx.repo().refs();
    Ok(match (refs.revision(from)?, cx.home_remote()) {
        (None, Some(remote)) => refs.resolve(&format!("refs/remotes/{remote}/{from}"))?,
        (found, _) => found,
    })
}
