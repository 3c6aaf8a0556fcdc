//! A pull request as GitHub has it now, and its commits in this clone.

use saf_engine::{CommandError, CommandResult, Context};
use saf_repo::{Id, parse_id};
use saf_rules::ids::GitId;
use serde::Deserialize;

use crate::address::escape;
use crate::client::Client;

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub node_id: String,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub user: Option<Account>,
    pub head: End,
    pub base: End,
    pub commits: usize,
}

#[derive(Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: GitId,
}

/// GitHub gives `null` or `{}` where it knows of no account.
#[derive(Deserialize)]
pub struct Account {
    pub login: Option<String>,
    pub email: Option<String>,
}

#[derive(Deserialize)]
struct Branch {
    commit: Tip,
}

#[derive(Deserialize)]
struct Tip {
    sha: GitId,
}

impl PullRequest {
    pub fn get(client: &Client, number: u64) -> CommandResult<Self> {
        client.get(&client.in_repository(&format!("/pulls/{number}")))
    }

    /// `None` if the head has moved, and the commit is gone.
    pub fn fetch_head(&self, cx: &Context) -> CommandResult<Option<Id>> {
        fetch(cx, &self.head.sha, &format!("refs/pull/{}/head", self.number))
    }

    /// The base branch's tip. `base.sha` lags behind it, and would bring an old policy.
    pub fn fetch_base(&self, cx: &Context, client: &Client) -> CommandResult<Id> {
        let name = &self.base.branch;
        let Branch { commit } = client.get(&client.in_repository(&format!("/branches/{}", escape(name))))?;
        fetch(cx, &commit.sha, &format!("refs/heads/{name}"))?.ok_or_else(|| {
            CommandError::cannot_check(format!("the remote's `{name}` lacks {}, its tip on GitHub", commit.sha))
        })
    }
}

/// Brings objects only: no ref moves, and nothing is checked out.
fn fetch(cx: &Context, commit: &GitId, from_ref: &str) -> CommandResult<Option<Id>> {
    let id = parse_id(commit.as_str().as_bytes());
    if let (true, Some(remote)) = (cx.repo().history().complete(id)?.is_empty(), cx.home_remote()) {
        cx.repo().remote(&remote)?.fetch_branches(&[from_ref])?;
    }
    Ok(id.filter(|id| cx.repo().objects().contains(*id)))
}
