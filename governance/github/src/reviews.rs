//! Gathers a pull request's reviews, and what decides whether they count.

use std::collections::BTreeSet;

use saf_engine::Result;
use saf_engine::review::{HostQuery, HostReviews};
use saf_rules::review::{
    ApprovingReview, CodeOwners, HostReview, Owner, PullRequestFacts, ReviewState, current_approvals,
};
use saf_rules::time::Timestamp;
use saf_rules::violation::HostReviewViolation;
use serde::Deserialize;
use serde_json::Value;

use crate::address::escape;
use crate::client::Client;
use crate::pull_request::{Account, PullRequest};
use crate::unavailable;

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<Account>,
    state: String,
    commit_id: Option<String>,
    submitted_at: Option<Timestamp>,
    html_url: String,
}

#[derive(Deserialize)]
struct Commit {
    author: Option<Account>,
    committer: Option<Account>,
}

impl Review {
    /// `None` for a comment, or a review that has not been submitted.
    fn into_host_review(self) -> Option<HostReview> {
        let state = match self.state.as_str() {
            "APPROVED" => ReviewState::Approved,
            "CHANGES_REQUESTED" => ReviewState::ChangesRequested,
            "DISMISSED" => ReviewState::Dismissed,
            _ => return None,
        };
        let (login, submitted_at) = (self.user?.login?, self.submitted_at?);
        Some(HostReview { id: self.id, login, state, commit: self.commit_id, submitted_at, url: self.html_url })
    }
}

pub fn host_reviews(client: &Client, pull_request: &PullRequest, query: &HostQuery) -> Result<HostReviews> {
    let path = |list: &str| client.repository_path(&format!("/pulls/{}/{list}", pull_request.number));
    let reviews = Vec::from_iter(client.list(&path("reviews"))?.into_iter().filter_map(Review::into_host_review));
    let (approvals, mut violations) = current_approvals(&reviews, &query.subject.sha);

    let commits: Vec<Commit> = if approvals.is_empty() { Vec::new() } else { client.list(&path("commits"))? };
    if !approvals.is_empty() && commits.len() < pull_request.commits {
        violations.push(HostReviewViolation::CommitsNotListed { listed: commits.len(), total: pull_request.commits });
        return Ok(HostReviews { approvers: Vec::new(), violations });
    }
    let accounts = commits.iter().flat_map(|commit| [&commit.author, &commit.committer]).chain([&pull_request.user]);
    let contributors = Vec::from_iter(accounts.flatten().filter_map(|account| account.login.clone()));

    let code_owners = CodeOwners::parse(query.code_owners.as_deref().unwrap_or_default());
    let owners = query.risky_paths.iter().flat_map(|path| code_owners.of(path)).collect();
    let mut reader = ReviewerReader { client, owners, unseen_teams: BTreeSet::new() };
    let approving = approvals.into_iter().map(|review| reader.read(review)).collect::<Result<Vec<_>>>()?;

    let facts = PullRequestFacts {
        subject: query.subject,
        risky_paths: query.risky_paths,
        code_owners: &code_owners,
        contributors: &contributors,
    };
    match (facts.approvers(&approving, &saf_store::now()), reader.unseen_teams.first()) {
        (Ok(approvers), _) => Ok(HostReviews { approvers, violations: Vec::new() }),
        (Err(_), Some(team)) => Err(unavailable(format!(
            "cannot see who is in {team}: it does not exist, or the token may not read the organization's members"
        ))),
        (Err(found), None) => Ok(HostReviews { approvers: Vec::new(), violations: [violations, found].concat() }),
    }
}

/// Reads a reviewer's access, address and teams.
struct ReviewerReader<'a> {
    client: &'a Client,
    /// The owners of the risky paths.
    owners: BTreeSet<&'a Owner>,
    unseen_teams: BTreeSet<&'a Owner>,
}

impl ReviewerReader<'_> {
    fn read(&mut self, review: HostReview) -> Result<ApprovingReview> {
        let login = escape(&review.login);
        let path = self.client.repository_path(&format!("/collaborators/{login}/permission"));
        let reply = self.client.get_reply(&path)?;
        // `permission` reports the role `maintain` as `write`.
        let may_write = reply.status != 404
            && matches!(
                self.client.parse_body::<Value>(&path, &reply)?["permission"].as_str(),
                Some("admin" | "write")
            );
        if !may_write {
            return Ok(ApprovingReview { review, may_write, email: None, teams: Vec::new() });
        }
        let profile: Option<Account> = self.client.get_if_visible(&format!("/users/{login}"))?;
        Ok(ApprovingReview {
            review,
            may_write,
            email: profile.and_then(|user| user.email),
            teams: self.teams_of(&login)?,
        })
    }

    fn teams_of(&mut self, login: &str) -> Result<Vec<Owner>> {
        let mut teams = Vec::new();
        for &owner in &self.owners {
            let Owner::Team { organization, slug } = owner else { continue };
            let team = format!("/orgs/{organization}/teams/{slug}");
            match self.client.get_if_visible::<Value>(&format!("{team}/memberships/{login}"))? {
                Some(membership) if membership["state"] == "active" => teams.push(owner.clone()),
                // A team that is hidden answers as if nobody were in it.
                None if self.client.get_if_visible::<Value>(&team)?.is_none() => {
                    self.unseen_teams.insert(owner);
                }
                _ => {}
            }
        }
        Ok(teams)
    }
}
