//! Tells a worker that the protected branch has changed the paths that it has just claimed.

use std::fmt;

use saf_rules::path::RepoPath;
use saf_rules::quote::shell;
use saf_rules::refs::short_branch;
use saf_rules::secrets::without_tokens;
use serde::Serialize;

use crate::fix::PushFixes;

const MAX_NAMED: usize = 5;

/// Its field names are a stable format.
#[derive(Clone, Debug, Serialize)]
pub struct Outdated {
    branch: String,
    paths: Vec<String>,
    fix: String,
}

impl Outdated {
    /// `branch` is the protected one's full name.
    pub fn new(remote: Option<&str>, branch: &str, paths: &[RepoPath]) -> Self {
        let fix = match remote {
            Some(remote) => PushFixes::new(remote, String::new()).pull(branch),
            None => PushFixes::rebase(&shell(short_branch(branch))),
        };
        let paths = paths.iter().map(|path| without_tokens(path.to_string())).collect();
        Self { branch: short_branch(branch).to_owned(), paths, fix }
    }
}

impl fmt::Display for Outdated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { branch, paths, fix } = self;
        let mut named = Vec::from_iter(paths.iter().take(MAX_NAMED).map(|path| format!("`{path}`"))).join(", ");
        named.extend((paths.len() > MAX_NAMED).then(|| format!(" and {} more", paths.len() - MAX_NAMED)));
        write!(f, "`{branch}` has changed {named} since this branch's base. Commit what you have, then run `{fix}`.")
    }
}
