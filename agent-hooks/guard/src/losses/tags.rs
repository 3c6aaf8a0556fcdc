//! Whether a push would send a tag, where its words alone do not tell. `pre-push` refuses those that this misses.

use std::collections::HashSet;
use std::time::Duration;

use saf_engine::Result;
use saf_repo::Repo;
use saf_shell::Revision;

use super::repository::Repository;

/// The guard must answer well before a client gives up on it.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Push<'a> {
    pub remote: Option<&'a str>,
    pub sources: &'a [Revision],
    pub follows_tags: Option<bool>,
}

impl Push<'_> {
    /// `made` are the tags that the command has made before, with an empty name for one that is not known.
    pub fn sends_tag(&self, repository: Option<&Repository>, made: &[String], is_after_unknown: bool) -> Result<bool> {
        let git = repository.map(Repository::git);
        for source in self.sources {
            let is_tag = match (source, git) {
                (Revision::Unknown, _) => !made.is_empty(),
                (Revision::Named(name), _) if made.contains(name) => true,
                (Revision::Named(name), Some(git)) if name.contains('*') => {
                    !name.starts_with("refs/heads/") && !git.refs().under("refs/tags/")?.is_empty()
                }
                (Revision::Named(name), Some(git)) => {
                    git.refs().resolve(&format!("refs/tags/{}", name.trim_start_matches("refs/tags/")))?.is_some()
                }
                (Revision::Named(_), None) => false,
            };
            if is_tag {
                return Ok(true);
            }
        }
        let configured = || git.is_some_and(|git| git.config().boolean("push.followTags") == Some(true));
        if !self.follows_tags.unwrap_or_else(configured) {
            return Ok(false);
        }
        Ok(is_after_unknown || !made.is_empty() || git.map_or(Ok(false), |git| self.has_tag_to_follow(git))?)
    }

    /// Git sends the annotated tags on what it pushes that the remote lacks. Only the remote knows which those are.
    fn has_tag_to_follow(&self, git: &Repo) -> Result<bool> {
        let mut tips = Vec::new();
        for source in self.sources {
            if let Revision::Named(name) = source {
                tips.extend(git.refs().revision(name)?);
            }
        }
        tips.extend(git.refs().head()?.filter(|_| tips.is_empty() || tips.len() < self.sources.len()));
        let list = git.git(["for-each-ref", "--format=%(objecttype) %(refname)"]);
        let listed = list.args(tips.iter().map(|tip| format!("--merged={tip}"))).args(["refs/tags/"]).run()?;
        let listed = String::from_utf8_lossy(&listed);
        let annotated = Vec::from_iter(listed.lines().filter_map(|line| line.strip_prefix("tag ")));
        if annotated.is_empty() {
            return Ok(false);
        }
        // An address in the command has not been allowed yet, so only a configured remote is asked.
        if self.remote.is_some_and(|remote| !git.config().remote_names().iter().any(|name| name == remote)) {
            return Ok(true);
        }
        let ask = git.git(["-c", "credential.interactive=false", "ls-remote", "--tags", "--"]).args(self.remote);
        let Ok(there) = ask.timeout(REMOTE_TIMEOUT).run() else { return Ok(false) };
        let there = String::from_utf8_lossy(&there);
        let there = HashSet::<_>::from_iter(there.lines().filter_map(|line| Some(line.split_once('\t')?.1)));
        Ok(annotated.iter().any(|name| !there.contains(name)))
    }
}
