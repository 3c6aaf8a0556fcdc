//! What `saf init` does besides the hooks: the policy files, and the first look at the ledger.

use std::collections::HashSet;

use saf_report::{Problem, SoloSteps};
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::policy::{PolicyFile, with_solo};
use saf_rules::refs::{USUAL_BRANCHES, short_branch};
use saf_rules::secrets::redact;
use saf_store::ledger::{RemoteRefs, remove_refspecs};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::error::{CommandError, CommandResult, Error, Result};
use crate::facts::Gatherer;
use crate::fetched::{default_branch_of, tracking_ref};
use crate::policy::work_tree_policy;
use crate::protected::{Protected, current_policy};

pub struct Setup {
    /// The policy files that were written, from the repository root.
    pub written: Vec<String>,
    /// The ledger's remote; `None` if the ledger is local.
    pub remote: Option<String>,
    /// What is left to do, if `solo` was asked for and the protected branch has a policy without it.
    pub solo_steps: Option<SoloSteps>,
    /// What is wrong with the ledger or the policy. That does not stop the setup.
    pub faults: Vec<Problem>,
}

/// Whether the policy is yet to be written, and the history has one author at most.
pub fn may_be_solo(cx: &Context) -> Result<bool> {
    if cx.work_dir()?.join(PolicyFile::Settings.path()).exists() || branch_predates_policy(cx)? {
        return Ok(false);
    }
    let mut authors = HashSet::new();
    cx.repo().history().walk(&Vec::from_iter(cx.repo().refs().head()?), |commit| {
        authors.insert(commit.author_email.to_ascii_lowercase());
        authors.len() < 2
    })?;
    Ok(authors.len() < 2)
}

pub fn init(cx: &Context, solo: bool) -> CommandResult<Setup> {
    let root = cx.work_dir()?;
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    let ledger = ledger_remote.fresh().map_err(CommandError::from);
    let remote = cx.home_remote();
    let mut default_branch = ledger.iter().find_map(|ledger| ledger.remote_refs()?.listing.default_branch.clone());
    if let Some(remote) = &remote {
        ledger_remote.add_refspec(remote)?;
        default_branch = default_branch.or(default_branch_of(cx, remote)?);
    }
    // No remote names one, and there is neither `main` nor `master`.
    if default_branch.is_none()
        && Protected::local(cx)?.is_none()
        && cx.repo().refs().under("refs/remotes/")?.is_empty()
    {
        default_branch = cx.repo().refs().branch()?;
    }

    let tree = cx.repo().objects().tree_of(cx.repo().refs().head()?)?;
    let mut written = Vec::new();
    for file in PolicyFile::ALL {
        let path = root.join(file.path());
        // A tracked file may be absent from a sparse checkout.
        let committed = cx.repo().objects().file_at(tree, &file.path())?;
        let is_missing = committed.is_none() && path.symlink_metadata().is_err() && !branch_predates_policy(cx)?;
        let sets_solo = solo && file == PolicyFile::Settings;
        if !is_missing && !sets_solo {
            continue;
        }
        let before = std::fs::read(&path).ok().or(committed).unwrap_or_else(|| file.default_text().into());
        file.check(&before).map_err(|fault| Problem::new(Code::PolicyInvalid, fault).at(file.path()))?;
        let mut keys: Map<String, Value> = document::from_bytes(&before).map_err(Error::new)?;
        if is_missing {
            fit_to_repository(cx, file, &mut keys, remote.as_deref(), default_branch.as_deref())?;
        }
        let becomes_solo = sets_solo && keys.insert("solo".to_owned(), json!(true)) != Some(json!(true));
        if is_missing || becomes_solo {
            let edited = if is_missing { None } else { with_solo(&before) };
            saf_store::replace_file(&path, &edited.unwrap_or_else(|| format!("{:#}\n", Value::Object(keys)).into()))?;
            written.push(file.path());
        }
    }
    let mut faults = ledger.err().map(|error| error.problems).unwrap_or_default();
    if let Err(error) = work_tree_policy(root) {
        faults.extend_from_slice(error.problems());
    }
    // A ledger that cannot be read is among the faults already.
    let solo_steps = solo.then(|| solo_steps(cx, ledger_remote.last_answer().as_deref()).ok()?).flatten();
    Ok(Setup { written, remote: remote.as_deref().map(redact), solo_steps, faults })
}

fn solo_steps(cx: &Context, answer: Option<&RemoteRefs>) -> Result<Option<SoloSteps>> {
    let Some(protected) = Protected::newest(cx, answer)? else { return Ok(None) };
    let Some(policy) = protected.policy.filter(|policy| !policy.settings.solo) else { return Ok(None) };
    let (gatherer, refs) = (Gatherer::offline(cx)?, cx.repo().refs());
    let is_there = refs.head()? == Some(protected.tip)
        && (cx.home_remote().is_some() || refs.branch()?.as_ref() == Some(&protected.name));
    Ok(Some(SoloSteps {
        remote: cx.home_remote(),
        elsewhere: (!is_there).then(|| saf_repo::short(protected.tip)),
        branch: protected.name,
        task: gatherer.binding().map(|binding| binding.lease.task.clone()),
        has_live_lease: gatherer.lease_violation()?.is_none(),
        requires_task: policy.settings.require_task,
        has_reviewer: gatherer.has_reviewer(Some(protected.tip))?,
    }))
}

/// Stops `git fetch` from bringing the ledger. The ledger and the audit log stay.
pub fn uninstall(cx: &Context) -> Result<()> {
    remove_refspecs(cx.repo())?;
    cx.audit("uninstall", json!({}))
}

/// Whether the protected branch has a policy and `HEAD` has none. New policy files would conflict at the next merge.
fn branch_predates_policy(cx: &Context) -> Result<bool> {
    Ok(cx.policies().at(cx.repo().refs().head()?)?.is_none()
        && Protected::as_fetched(cx)?.is_some_and(|protected| protected.policy.is_some()))
}

/// Puts this repository's default branch into a new policy file.
fn fit_to_repository(
    cx: &Context,
    file: PolicyFile,
    keys: &mut Map<String, Value>,
    remote: Option<&str>,
    default_branch: Option<&str>,
) -> Result<()> {
    match (file, keys.get_mut("protected_refs")) {
        (PolicyFile::Settings, Some(Value::Array(protected))) => {
            protected.extend(default_branch.map(Value::from).filter(|branch| !protected.contains(branch)));
        }
        (PolicyFile::SensitivePaths, _) => {
            for branch in default_branch.into_iter().chain(USUAL_BRANCHES) {
                let name = remote.map_or_else(|| branch.to_owned(), |remote| tracking_ref(remote, branch));
                if cx.repo().refs().resolve(&name)?.is_some() {
                    let short = name.strip_prefix("refs/remotes/").unwrap_or(short_branch(&name));
                    keys.shift_insert(1, "review_base_ref".to_owned(), json!(short));
                    break;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
