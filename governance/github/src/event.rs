//! The pull request that a command is about, if there is one.

use saf_engine::review::{HostQuery, HostReviews, Range};
use saf_engine::{Context, Error, Result};
use serde::Deserialize;

use crate::client::Client;
use crate::pull_request::{BranchHead, PullRequest};
use crate::{reviews, variable};

#[derive(Default)]
pub struct CurrentPullRequest {
    number: Option<u64>,
    base: Option<String>,
    /// The pull request's own head. Actions checks out a trial merge by default, which nobody reviews.
    head: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    pull_request: Option<EventPullRequest>,
}

#[derive(Deserialize)]
struct EventPullRequest {
    number: u64,
    head: BranchHead,
    base: BranchHead,
}

impl CurrentPullRequest {
    /// The pull request `number`, else the one that started this workflow. Only `number` needs the network.
    pub fn find(cx: &Context, number: Option<u64>) -> Result<Self> {
        if let Some(number) = number {
            return Self::from_github(cx, number);
        }
        let remote = || cx.home_remote().unwrap_or_else(|| "origin".to_owned());
        let fetched = |branch: String| format!("refs/remotes/{}/{branch}", remote());
        if let Some(EventPullRequest { number, head, base }) = pull_request_of_event()? {
            return Ok(Self {
                number: Some(number),
                base: Some(fetched(base.branch)),
                head: Some(head.sha.to_string()),
            });
        }
        let number =
            variable("GITHUB_REF").and_then(|name| name.strip_prefix("refs/pull/")?.split_once('/')?.0.parse().ok());
        Ok(Self { number, base: variable("GITHUB_BASE_REF").map(fetched), head: None })
    }

    fn from_github(cx: &Context, number: u64) -> Result<Self> {
        let client = Client::new(cx)?;
        let pull_request = PullRequest::get(&client, number)?;
        let moved = || Error::new(format!("the head of pull request {number} has just moved; try again"));
        let head = pull_request.fetch_head(cx)?.ok_or_else(moved)?;
        let base = pull_request.fetch_base(cx, &client)?;
        Ok(Self { number: Some(number), base: Some(base.to_string()), head: Some(head.to_string()) })
    }

    /// The revisions that the user names, else the pull request's.
    pub fn range<'a>(&'a self, base: Option<&'a str>, head: Option<&'a str>) -> Range<'a> {
        Range { base: base.or(self.base.as_deref()), head: head.or(self.head.as_deref()), ..Range::default() }
    }

    /// Without a pull request there are no reviews, and GitHub is not asked.
    pub fn reviews(&self, cx: &Context, query: &HostQuery) -> Result<HostReviews> {
        let Some(number) = self.number else { return Ok(HostReviews::default()) };
        let client = Client::new(cx)?;
        reviews::host_reviews(&client, &PullRequest::get(&client, number)?, query)
    }
}

fn pull_request_of_event() -> Result<Option<EventPullRequest>> {
    let Some(path) = variable("GITHUB_EVENT_PATH") else { return Ok(None) };
    let unreadable = |cause: String| Error::new(format!("cannot read the event in `{path}`: {cause}"));
    let content = std::fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
    let event: Event = saf_rules::document::from_bytes(&content).map_err(|error| unreadable(error.0))?;
    Ok(event.pull_request)
}
