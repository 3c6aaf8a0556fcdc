//! Gathers a pull request's reviews, and what decides whether they count.

use std::collections::BTreeSet;

use saf_engine::CommandResult;
use saf_engine::review::{HostReviews, ReviewNeed};
use saf_rules::review::{Candidate, CodeOwners, HostReview, Owner, Stance, UnderReview, standing_approvals};
use saf_rules::time::Timestamp;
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
    fn taking_a_side(self) -> Option<HostReview> {
        let stance = match self.state.as_str() {
            "APPROVED" => Stance::Approved,
            "CHANGES_REQUESTED" => Stance::ChangesRequested,
            "DISMISSED" => Stance::Dismissed,
            _ => return None,
        };
        let (login, submitted_at) = (self.user?.login?, self.submitted_at?);
        Some(HostReview { id: self.id, login, stance, commit: self.commit_id, submitted_at, url: self.html_url })
    }
}

pub fn weigh(client: &Client, pull_request: &PullRequest, need: &ReviewNeed) -> CommandResult<HostReviews> {
    let path = |list: &str| client.in_repository(&format!("/pulls/{}/{list}", pull_request.number));
    let reviews = Vec::from_iter(client.list(&path("reviews"))?.into_iter().filter_map(Review::taking_a_side));
    let (approvals, mut objections) = standing_approvals(&reviews, &need.subject.sha);

    let commits: Vec<Commit> = if approvals.is_empty() { Vec::new() } else { client.list(&path("commits"))? };
    if !approvals.is_empty() && commits.len() < pull_request.commits {
        let (listed, all) = (commits.len(), pull_request.commits);
        objections.push(format!("GitHub lists {listed} of the {all} commits, so a reviewer may have made one"));
        return Ok(HostReviews { approvers: Vec::new(), objections });
    }
    let accounts = commits.iter().flat_map(|commit| [&commit.author, &commit.committer]).chain([&pull_request.user]);
    let contributors = Vec::from_iter(accounts.flatten().filter_map(|account| account.login.clone()));

    let code_owners = CodeOwners::parse(need.code_owners.as_deref().unwrap_or_default());
    let owners = need.risky_paths.iter().flat_map(|path| code_owners.of(path)).collect();
    let mut people = People { client, owners, unseen_teams: BTreeSet::new() };
    let candidates = approvals.into_iter().map(|review| people.candidate(review)).collect::<CommandResult<Vec<_>>>()?;

    let change = UnderReview {
        subject: need.subject,
        risky_paths: need.risky_paths,
        code_owners: &code_owners,
        contributors: &contributors,
    };
    match (change.approvers(&candidates, &saf_store::now()), people.unseen_teams.first()) {
        (Ok(approvers), _) => Ok(HostReviews { approvers, objections: Vec::new() }),
        (Err(_), Some(team)) => Err(unavailable(format!(
            "cannot see who is in {team}: it does not exist, or the token may not read the organization's members"
        ))),
        (Err(gaps), None) => Ok(HostReviews { approvers: Vec::new(), objections: [objections, gaps].concat() }),
    }
}

struct People<'a> {
    client: &'a Client,
    /// Those of the risky paths.
    owners: BTreeSet<&'a Owner>,
    unseen_teams: BTreeSet<&'a Owner>,
}

impl People<'_> {
    fn candidate(&mut self, review: HostReview) -> CommandResult<Candidate> {
        let login = escape(&review.login);
        let path = self.client.in_repository(&format!("/collaborators/{login}/permission"));
        let reply = self.client.look(&path)?;
        // `permission` reports the role `maintain` as `write`.
        let may_write = reply.status != 404
            && matches!(self.client.data::<Value>(&path, &reply)?["permission"].as_str(), Some("admin" | "write"));
        if !may_write {
            return Ok(Candidate { review, may_write, email: None, teams: Vec::new() });
        }
        let profile: Option<Account> = self.client.get_if_shown(&format!("/users/{login}"))?;
        Ok(Candidate { review, may_write, email: profile.and_then(|user| user.email), teams: self.teams_of(&login)? })
    }

    fn teams_of(&mut self, login: &str) -> CommandResult<Vec<Owner>> {
        let mut teams = Vec::new();
        for &owner in &self.owners {
            let Owner::Team { organization, slug } = owner else { continue };
            let team = format!("/orgs/{organization}/teams/{slug}");
            match self.client.get_if_shown::<Value>(&format!("{team}/memberships/{login}"))? {
                Some(membership) if membership["state"] == "active" => teams.push(owner.clone()),
                // A team that is hidden answers as if nobody were in it.
                None if self.client.get_if_shown::<Value>(&team)?.is_none() => {
                    self.unseen_teams.insert(owner);
                }
                _ => {}
            }
        }
        Ok(teams)
    }
}
