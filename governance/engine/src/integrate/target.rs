//! The branch that work lands on.

use saf_repo::Id;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::{PolicyFile, VerifyCommand};
use saf_rules::refs::short_branch;

use crate::fetched::tracking_ref;
use crate::policy::require_readable;
use crate::protected::{Fetched, Protected, fetch_tip};
use crate::{CommandResult, Context, Result};

#[derive(Clone)]
pub struct Target {
    /// Its full name, on the remote if there is one.
    pub name: String,
    pub tip: Id,
    pub remote: Option<String>,
    /// The same branch, unless the user has named another.
    pub protected: Protected,
}

impl Target {
    /// Fetches the protected branch, and the one that the user has `named`.
    pub fn fetch(cx: &Context, named: Option<&str>) -> CommandResult<Self> {
        let Fetched { protected, remote, unreachable } = Protected::fetch(cx)?;
        unreachable.map_or(Ok(()), Err)?;
        let missing = |what: &str| {
            let place = remote.as_ref().map_or("this clone".to_owned(), |remote| format!("`{remote}`"));
            Problem::new(Code::NotFound, format!("{place} has no {what} to land on"))
        };
        let protected = protected.ok_or_else(|| missing("protected branch"))?;
        // Nobody knows then what `verify` is.
        if let Some(policy) = protected.policy.as_ref().filter(|it| it.fault_in(PolicyFile::Settings).is_some()) {
            require_readable(policy)?;
        }
        let name = named.map_or(protected.name.clone(), |named| {
            let short = remote.as_ref().and_then(|remote| named.strip_prefix(&format!("{remote}/")));
            format!("refs/heads/{}", short.unwrap_or(short_branch(named)))
        });
        let refs = cx.repo().refs();
        let tip = match &remote {
            Some(remote) if name != protected.name => {
                fetch_tip(cx, remote, &cx.repo().remote(remote)?.list(&name)?, &name)?
            }
            // `protected` is the clone's own branch if the remote has none.
            Some(remote) => refs.resolve(&tracking_ref(remote, &name))?.map(|_| protected.tip),
            None if name != protected.name => refs.resolve(&name)?,
            None => Some(protected.tip),
        };
        let tip = tip.ok_or_else(|| missing(&format!("branch `{}`", short_branch(&name))))?;
        Ok(Self { name, tip, remote, protected })
    }

    /// The protected branch's.
    pub fn verify_commands(&self) -> &[VerifyCommand] {
        self.protected.policy.as_ref().map_or(&[], |policy| &policy.settings.verify)
    }

    /// The ref that stands for it in this clone.
    pub fn local_ref(&self) -> String {
        self.remote.as_ref().map_or(self.name.clone(), |remote| tracking_ref(remote, &self.name))
    }

    /// Whether `old`, which a remote's `branch` is at, may be replaced by `head`: it has nothing but commits that were
    /// made in this clone, or that `head` or the target have.
    pub fn is_own_push(&self, cx: &Context, remote: &str, branch: &str, old: Id, head: Id) -> Result<bool> {
        let (refs, history, tracking) = (cx.repo().refs(), cx.repo().history(), tracking_ref(remote, branch));
        if !refs.reflog("HEAD")?.contains(&old) && !refs.reflog(branch)?.contains(&old) {
            return Ok(false);
        }
        let fetched = refs.resolve(&tracking)?.map(|tip| refs.fetched_tips(&tracking, tip)).transpose()?;
        let dropped = history.new_commits(old, &[head, self.tip])?;
        let never_fetched = history.new_commits(old, &[vec![head, self.tip], fetched.unwrap_or_default()].concat())?;
        let user = cx.committer_email().unwrap_or_default();
        Ok(never_fetched.len() == dropped.len()
            && dropped.iter().all(|commit| commit.committer_email.eq_ignore_ascii_case(user.as_bytes())))
    }
}
