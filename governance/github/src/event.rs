//! The pull request that a command is about, if there is one.

use saf_engine::review::{HostReviews, Range, ReviewNeed};
use saf_engine::{CommandError, CommandResult, Context};
use serde::Deserialize;

use crate::client::Client;
use crate::pull_request::{End, PullRequest};
use crate::{reviews, variable};

#[derive(Default)]
pub struct AtHand {
    number: Option<u64>,
    base: Option<String>,
    /// The pull request's own head. Actions checks out a trial merge by default, which nobody reviews.
    head: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    pull_request: Option<Announced>,
}

#[derive(Deserialize)]
struct Announced {
    number: u64,
    head: End,
    base: End,
}

impl AtHand {
    /// The pull request `number`, else the one that started this workflow. Only `number` needs the network.
    pub fn find(cx: &Context, number: Option<u64>) -> CommandResult<Self> {
        if let Some(number) = number {
            return Self::from_github(cx, number);
        }
        let remote = || cx.home_remote().unwrap_or_else(|| "origin".to_owned());
        let fetched = |branch: String| format!("refs/remotes/{}/{branch}", remote());
        if let Some(Announced { number, head, base }) = announced()? {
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

    fn from_github(cx: &Context, number: u64) -> CommandResult<Self> {
        let client = Client::new(cx)?;
        let pull_request = PullRequest::get(&client, number)?;
        let moved =
            || CommandError::cannot_check(format!("the head of pull request {number} has just moved; try again"));
        let head = pull_request.fetch_head(cx)?.ok_or_else(moved)?;
        let base = pull_request.fetch_base(cx, &client)?;
        Ok(Self { number: Some(number), base: Some(base.to_string()), head: Some(head.to_string()) })
    }

    /// The revisions that the user names, else the pull request's.
    pub fn range<'a>(&'a self, base: Option<&'a str>, head: Option<&'a str>) -> Range<'a> {
        Range { base: base.or(self.base.as_deref()), head: head.or(self.head.as_deref()), ..Range::default() }
    }

    /// Without a pull request there are no reviews, and GitHub is not asked.
    pub fn reviews(&self, cx: &Context, need: &ReviewNeed) -> CommandResult<HostReviews> {
        let Some(number) = self.number else { return Ok(HostReviews::default()) };
        let client = Client::new(cx)?;
        reviews::weigh(&client, &PullRequest::get(&client, number)?, need)
    }
}

fn announced() -> CommandResult<Option<Announced>> {
    let Some(path) = variable("GITHUB_EVENT_PATH") else { return Ok(None) };
    let unreadable = |cause: String| CommandError::cannot_check(format!("cannot read the event in `{path}`: {cause}"));
    let content = std::fs::read(&path).map_err(|error| unreadable(error.to_string()))?;
    let event: Event = saf_rules::document::from_bytes(&content).map_err(|error| unreadable(error.0))?;
    Ok(event.pull_request)
}
