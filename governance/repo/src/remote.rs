//! Talks to a remote through the user's `git`, so that their credentials and proxies work.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use saf_rules::land::Rejection;

use crate::collisions::retry_on_collision;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::{Git, GitRunner, Output};
use crate::id::{Id, parse_id};

/// A branch may bring much more than the ledger does, and the remote has answered by then.
const BRANCH_FETCH_FACTOR: u32 = 15;

/// How a push is rejected when the ref has moved, or someone is moving it.
const LOST_RACE: [&str; 5] =
    ["[rejected]", "failed to update ref", "failed to lock", "incorrect old value", "reference already exists"];
/// What hosts say to someone who may only fetch.
const NO_WRITE_ACCESS: [&str; 4] = ["error: 403", "denied to", "not allowed to push", "read only"];

/// A remote that exists only on our own command line.
const WRITER_REMOTE: &str = "safrs-ledger-writer";

/// A remote, by its name or its URL.
pub struct Remote<'r> {
    runner: &'r GitRunner,
    config: Config<'r>,
    name: String,
    timeout: Duration,
    /// Relative URLs that lead nowhere from this worktree, each with the path that it has from the main one.
    redirects: Vec<(String, PathBuf)>,
}

/// The refs that a remote has now.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub refs: BTreeMap<String, Id>,
    pub default_branch: Option<String>,
    /// What its tags point at.
    pub tags: Vec<Id>,
}

pub enum PushOutcome {
    Accepted,
    /// Another writer came first, or the remote said no; with Git's words.
    Rejected(String),
}

/// A push of a branch that did not go through.
pub struct RejectedPush {
    pub why: Rejection,
    /// All that Git, the hooks and the remote said.
    pub said: String,
}

impl<'r> Remote<'r> {
    /// `tops` are those of this worktree and of the main one.
    pub(crate) fn new(
        runner: &'r GitRunner,
        config: Config<'r>,
        name: &str,
        tops: Option<(&Path, &Path)>,
    ) -> Result<Self> {
        let timeout = config.network_timeout()?;
        let mut remote = Self { runner, config, name: name.to_owned(), timeout, redirects: Vec::new() };
        if let Some((here, main)) = tops.filter(|(here, main)| here != main) {
            let is_at = |top: &Path, url: &str| top.join(url).exists() || top.join(format!("{url}.git")).exists();
            let urls = [remote.urls("url"), remote.urls("pushurl")].concat().into_iter();
            let lost = urls.filter(|url| is_local(url) && !is_at(here, url) && is_at(main, url));
            remote.redirects = lost.map(|url| (url.clone(), main.join(url))).collect();
        }
        Ok(remote)
    }

    /// The remote's branches and tags, and the ref `extra` if it has it.
    pub fn list(&self, extra: &str) -> Result<Listing> {
        let list = self.git(["ls-remote", "--symref", "--", &self.name, "HEAD", "refs/heads/*", "refs/tags/*", extra]);
        let mut listing = Listing::default();
        for (value, name) in self.succeed(list, self.timeout)?.lines().filter_map(|line| line.split_once_str("\t")) {
            let name = name.to_str_lossy().into_owned();
            if let (Some(target), "HEAD") = (value.strip_prefix(b"ref: "), name.as_str()) {
                listing.default_branch = Some(target.to_str_lossy().into_owned());
            } else if name.starts_with("refs/heads/") || name == extra {
                listing.refs.extend(parse_id(value).map(|id| (name, id)));
            } else if name.starts_with("refs/tags/") {
                listing.tags.extend(parse_id(value));
            }
        }
        Ok(listing)
    }

    /// Every ref that the remote has.
    pub fn all_refs(&self) -> Result<Vec<(String, Id)>> {
        let listed = self.succeed(self.git(["ls-remote", "--refs", "--", &self.name]), self.timeout)?;
        let lines = listed.lines().filter_map(|line| line.split_once_str("\t"));
        Ok(lines.filter_map(|(id, name)| Some((name.to_str_lossy().into_owned(), parse_id(id)?))).collect())
    }

    /// Whether every push to it mirrors this clone.
    pub fn is_mirror(&self) -> bool {
        // Only Git itself sees what `git -c` has set.
        let setting = self.git(["config", "--type=bool", &format!("remote.{}.mirror", self.name)]).look_up();
        setting.is_ok_and(|value| value.trim() == b"true")
    }

    /// Whether `url`, as Git gives it to a hook, names the repository that this remote fetches from.
    pub fn fetches_from(&self, url: &str) -> bool {
        let rewritten = || {
            let printed = self.git(["ls-remote", "--get-url", "--", &self.name]).run().ok()?;
            Some(printed.trim().to_str_lossy().into_owned())
        };
        let is_same =
            |own: String| own == url || host_and_path(&own).is_some_and(|place| Some(place) == host_and_path(url));
        self.urls("url").into_iter().next().is_some_and(is_same) || rewritten().is_some_and(is_same)
    }

    /// Brings the commits of these branches, and moves no ref.
    pub fn fetch_branches(&self, names: &[&str]) -> Result<()> {
        if !names.is_empty() {
            let fetch = || self.fetch(&[]).args(["--stdin", "--", &self.name]).input(names.join("\n") + "\n");
            self.despite_collisions(fetch, self.timeout * BRANCH_FETCH_FACTOR)?;
        }
        Ok(())
    }

    /// Brings a branch, and moves the ref `tracking` to its tip.
    pub fn fetch_into(&self, branch: &str, tracking: &str) -> Result<()> {
        let fetch = || self.fetch(&[]).args(["--", &self.name, &format!("+{branch}:{tracking}")]);
        self.despite_collisions(fetch, self.timeout)
    }

    fn despite_collisions(&self, fetch: impl Fn() -> Git, timeout: Duration) -> Result<()> {
        retry_on_collision(|| self.succeed(fetch().in_english(), timeout).map(drop))
    }

    /// Brings a small ref with all its objects, in a partial clone too, and moves no ref.
    pub fn fetch_whole(&self, name: &str) -> Result<()> {
        self.despite_collisions(|| self.fetch(&[]).args(["--no-filter", "--", &self.name, name]), self.timeout)
    }

    /// In a partial clone, brings the trees and blobs of `commit` that a filtered fetch left out.
    pub fn fill_in(&self, commit: Id) -> Result<()> {
        let mut asked = Vec::new();
        while self.config.is_partial_clone() {
            let objects =
                self.git(["rev-list", "--objects", "--missing=print", "--no-walk", &commit.to_string()]).run()?;
            let missing = bstr::concat(objects.lines_with_terminator().filter_map(|line| line.strip_prefix(b"?")));
            if missing.is_empty() || missing == asked {
                break;
            }
            let fetch = self.fetch(&["-c", "fetch.negotiationAlgorithm=noop"]).args([
                "--filter=blob:none",
                "--stdin",
                "--",
                &self.name,
            ]);
            self.succeed(fetch.input(missing.clone()), self.timeout)?;
            asked = missing;
        }
        Ok(())
    }

    /// Moves the remote's ref `name` to `new`, if it is still at `expected`.
    pub fn compare_and_swap(&self, name: &str, expected: Option<Id>, new: Id) -> Result<PushOutcome> {
        self.push(name, expected, Some(new))
    }

    /// The same for a branch, through the hooks, as the user would push it. `None` if it went through.
    pub fn push_branch(&self, name: &str, expected: Option<Id>, new: Id) -> Result<Option<RejectedPush>> {
        let lease = format!("--force-with-lease={name}:{}", expected.map(|id| id.to_string()).unwrap_or_default());
        let push = self
            .runner
            .git_with_hooks(self.redirected([
                "-c",
                &format!("remote.{}.mirror=false", self.name),
                "push",
                "--porcelain",
            ]))
            .args(["--no-follow-tags", &lease, "--", &self.name, &format!("{new}:{name}")])
            .in_own_process_group_unless(!is_local(&self.push_url()));
        let output = self.attempt(push, self.timeout * BRANCH_FETCH_FACTOR)?;
        let (reason, said) = (rejection_in(&output).map(<[u8]>::to_str_lossy), output.stderr.to_str_lossy());
        let has = |text: &str, words: &[&str]| words.iter().any(|words| text.contains(words));
        let why = match (output.code, reason.as_deref()) {
            (Some(0), _) => return Ok(None),
            (_, Some(reason)) if has(reason, &LOST_RACE) || said.contains("cannot lock ref") => Rejection::Race,
            (_, Some(reason)) if reason.starts_with("[remote rejected]") => Rejection::Remote,
            (Some(1), None) => Rejection::LocalHook,
            (_, None) if has(&said, &NO_WRITE_ACCESS) => Rejection::Remote,
            _ => return Err(self.unreachable(output.complaint)),
        };
        Ok(Some(RejectedPush { why, said: format!("{said}{}", reason.unwrap_or_default()) }))
    }

    /// Where a push by this remote's name goes first.
    pub fn push_url(&self) -> String {
        self.urls("pushurl").into_iter().chain(self.urls("url")).next().unwrap_or_else(|| self.name.clone())
    }

    /// Asks to delete a ref that no remote has. That changes nothing, but runs the remote's `pre-receive`.
    pub fn probe(&self, name: &str) -> Result<PushOutcome> {
        self.push(name, None, None)
    }

    /// `None` stands for a ref that is absent.
    fn push(&self, name: &str, expected: Option<Id>, new: Option<Id>) -> Result<PushOutcome> {
        let [expected, new] = [expected, new].map(|id| id.map(|id| id.to_string()).unwrap_or_default());
        let url = self.urls("url").into_iter().next().unwrap_or_else(|| self.name.clone());
        let push = self
            .git(self.writer_config(&url))
            .args(["push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"])
            .args([&format!("--force-with-lease={name}:{expected}"), WRITER_REMOTE, &format!("{new}:{name}")]);
        let output = self.attempt(if is_local(&url) { push.in_own_process_group() } else { push }, self.timeout)?;
        match (output.code, rejection_in(&output)) {
            (Some(0), _) => Ok(PushOutcome::Accepted),
            (_, Some(reason)) => Ok(PushOutcome::Rejected(format!("{}; {}", reason.as_bstr(), output.complaint))),
            _ => Err(self.unreachable(output.complaint)),
        }
    }

    /// Whether a push by this remote's name goes to several repositories in turn.
    pub fn pushes_to_several(&self) -> bool {
        ["pushurl", "url"].map(|key| self.urls(key).len()).into_iter().find(|count| *count > 0) > Some(1)
    }

    /// Whether a push by this remote's name goes to its fetch URL alone.
    pub fn has_one_address(&self) -> bool {
        self.urls("url").len() == 1 && self.urls("pushurl").is_empty()
    }

    /// Settings for a remote that pushes to the repository that `url` reads, and to no fork or mirror of it.
    /// It has no refspec, so its push moves no ref here under a fetch of the user's.
    fn writer_config(&self, url: &str) -> Vec<String> {
        let push_url = self.urls("pushurl").into_iter().find(|other| host_and_path(other) == host_and_path(url));
        let copied = ["receivepack", "proxy", "proxyAuthMethod", "vcs"]
            .map(|key| (key, self.config.get(&format!("remote.{}.{key}", self.name))));
        let settings = [("url", Some(url.to_owned())), ("pushurl", push_url)].into_iter().chain(copied);
        settings
            .filter_map(|(key, value)| Some(["-c".to_owned(), format!("remote.{WRITER_REMOTE}.{key}={}", value?)]))
            .flatten()
            .collect()
    }

    fn fetch(&self, config: &[&str]) -> Git {
        let quiet =
            ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-write-commit-graph", "--no-auto-gc"];
        self.git(config.iter().chain(&["fetch", "--recurse-submodules=no", "--refmap="]).chain(&quiet))
    }

    fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Git {
        self.runner.git(self.redirected(args))
    }

    /// Git follows a relative URL from the top of the worktree, and saf's checkouts are far from the user's.
    fn redirected<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Vec<OsString> {
        let settings = self.redirects.iter().map(|(url, path)| format!("url.{}.insteadOf={url}", path.display()));
        let options = settings.flat_map(|setting| ["-c".into(), setting.into()]);
        options.chain(args.into_iter().map(|arg| arg.as_ref().to_owned())).collect()
    }

    fn urls(&self, key: &str) -> Vec<String> {
        self.config.values(&format!("remote.{}.{key}", self.name))
    }

    fn attempt(&self, git: Git, timeout: Duration) -> Result<Output> {
        let time_left = self.runner.network_deadline.get().map(|end| end.saturating_duration_since(Instant::now()));
        git.timeout(time_left.map_or(timeout, |left| left.min(timeout))).output().map_err(|error| match error {
            Error::Failed { cause, .. } => self.unreachable(cause),
            other => other,
        })
    }

    fn succeed(&self, git: Git, timeout: Duration) -> Result<Vec<u8>> {
        match self.attempt(git, timeout)? {
            Output { code: Some(0), stdout, .. } => Ok(stdout),
            Output { complaint, .. } => Err(self.unreachable(complaint)),
        }
    }

    fn unreachable(&self, cause: String) -> Error {
        Error::Unreachable { remote: self.name.clone(), cause }
    }
}

/// A remote on this machine asks for no password, and its locks are held by our own children.
fn is_local(url: &str) -> bool {
    url.starts_with("file://") || !url.contains(':')
}

/// The summary of the ref that `git push --porcelain` could not push.
fn rejection_in(output: &Output) -> Option<&[u8]> {
    output.stdout.lines().filter(|line| line.starts_with(b"!")).find_map(|line| line.rsplit_str("\t").next())
}

/// A URL's host and path, which the HTTPS and the SSH address of a repository share.
fn host_and_path(url: &str) -> Option<(Option<String>, String)> {
    let url = gix::Url::try_from(url).ok()?;
    Some((
        url.host().map(str::to_lowercase),
        url.path.to_str_lossy().trim_matches('/').trim_end_matches(".git").to_owned(),
    ))
}
