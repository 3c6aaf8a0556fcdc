//! Which reviews of a pull request count as approvals.

use std::collections::BTreeMap;

use super::{APPROVAL_SECONDS, CodeOwners, Owner, Reviewer, Subject, is_same_person};
use crate::path::RepoPath;
use crate::time::Timestamp;

const MAX_PATHS_NAMED: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approved,
    ChangesRequested,
    Dismissed,
}

/// A submitted review that takes a side. A comment takes none, and so undoes nothing.
#[derive(Clone, Debug)]
pub struct HostReview {
    pub id: u64,
    pub login: String,
    pub stance: Stance,
    pub commit: Option<String>,
    pub submitted_at: Timestamp,
    pub url: String,
}

/// An approving review, with what the host knows of its reviewer.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub review: HostReview,
    pub may_write: bool,
    pub email: Option<String>,
    pub teams: Vec<Owner>,
}

/// Each reviewer's latest review if it approves `head`, and why the others do not count.
pub fn standing_approvals(reviews: &[HostReview], head: &str) -> (Vec<HostReview>, Vec<String>) {
    let mut in_order = Vec::from_iter(reviews);
    // A review gets its id, and its place in the list, when it is begun.
    in_order.sort_by_key(|review| (&review.submitted_at, review.id));
    let latest: BTreeMap<_, _> = in_order.into_iter().map(|review| (review.login.to_lowercase(), review)).collect();
    let (mut approvals, mut objections) = (Vec::new(), Vec::new());
    for review @ HostReview { login, .. } in latest.into_values() {
        match review.stance {
            Stance::Approved if review.commit.as_deref() == Some(head) => approvals.push(review.clone()),
            Stance::Approved => objections.push(format!("@{login} approved another commit")),
            Stance::ChangesRequested => objections.push(format!("@{login} requested changes")),
            Stance::Dismissed => objections.push(format!("the review by @{login} was dismissed")),
        }
    }
    (approvals, objections)
}

/// The change that reviews are weighed against.
pub struct UnderReview<'a> {
    pub subject: &'a Subject,
    pub risky_paths: &'a [RepoPath],
    pub code_owners: &'a CodeOwners,
    /// The logins of the pull request's author, and of its commits' authors and committers.
    pub contributors: &'a [String],
}

impl UnderReview<'_> {
    /// The reviewers who together cover every risky path, or why they do not.
    pub fn approvers(&self, candidates: &[Candidate], now: &Timestamp) -> Result<Vec<Reviewer>, Vec<String>> {
        let mut objections = Vec::from_iter(candidates.iter().filter_map(|candidate| self.objection_to(candidate)));
        let qualified = Vec::from_iter(candidates.iter().filter(|candidate| self.objection_to(candidate).is_none()));
        let owners = Vec::from_iter(self.risky_paths.iter().map(|path| self.code_owners.of(path)));

        let uncovered = self.risky_paths.iter().zip(&owners);
        let mut uncovered = uncovered.filter(|(_, owners)| !qualified.iter().any(|candidate| candidate.covers(owners)));
        let mut gaps = Vec::from_iter(uncovered.by_ref().take(MAX_PATHS_NAMED).map(|(path, owners)| match owners {
            [] => format!("`{path}` needs the approval of someone with write access"),
            _ => format!(
                "`{path}` needs the approval of {}",
                Vec::from_iter(owners.iter().map(Owner::to_string)).join(" or ")
            ),
        }));
        gaps.extend(Some(uncovered.count()).filter(|more| *more > 0).map(|more| format!("so do {more} more paths")));
        if gaps.is_empty() && qualified.is_empty() {
            gaps.push("it needs the approval of someone with write access".to_owned());
        }
        if !gaps.is_empty() {
            objections.extend(gaps);
            return Err(objections);
        }
        let helps = |candidate: &&Candidate| owners.is_empty() || owners.iter().any(|owners| candidate.covers(owners));
        let reviewer = |candidate: &Candidate| {
            candidate.reviewer(owners.iter().copied().flatten().any(|owner| candidate.is(owner)), now)
        };
        Ok(qualified.into_iter().filter(helps).map(reviewer).collect())
    }

    fn objection_to(&self, candidate: &Candidate) -> Option<String> {
        let login = &candidate.review.login;
        let took_part = self.contributors.iter().chain(&self.subject.participants).any(|name| candidate.goes_by(name));
        match (took_part, candidate.may_write) {
            (true, _) => Some(format!("@{login} had a part in the change, and cannot approve it")),
            // GitHub too ignores a code owner who lacks it.
            (_, false) => Some(format!("@{login} has no write access")),
            _ => None,
        }
    }
}

impl Candidate {
    /// Whether `name`, a login or an address, is this reviewer's.
    fn goes_by(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        let noreply = name.split_once("@users.noreply.").and_then(|(local, _)| local.rsplit('+').next());
        is_same_person(noreply.unwrap_or(name.trim_start_matches('@')), &self.review.login)
            || self.email.as_deref().is_some_and(|email| is_same_person(email, &name))
    }

    fn is(&self, owner: &Owner) -> bool {
        match owner {
            Owner::User(name) | Owner::Email(name) => self.goes_by(name),
            Owner::Team { .. } => self.teams.contains(owner),
        }
    }

    fn covers(&self, owners: &[Owner]) -> bool {
        owners.is_empty() || owners.iter().any(|owner| self.is(owner))
    }

    fn reviewer(&self, is_code_owner: bool, now: &Timestamp) -> Reviewer {
        let HostReview { id, login, submitted_at, url, .. } = &self.review;
        Reviewer {
            identity: login.clone(),
            is_code_owner,
            approval_id: format!("APR-GH-{id}"),
            source_url: if url.starts_with("https://") { url.clone() } else { format!("urn:saf:github-review:{id}") },
            issued_at: submitted_at.clone(),
            // A review stands until it is withdrawn, and it is read afresh at every use.
            expires_at: now.max(submitted_at).plus(APPROVAL_SECONDS),
        }
    }
}
