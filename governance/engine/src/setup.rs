//! What `saf init` does besides the hooks: the policy files, and the first look at the ledger.

use std::collections::HashSet;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::policy::PolicyFile;
use saf_rules::refs::short_branch;
use saf_store::ledger::remove_refspecs;
use serde_json::{Map, Value, json};

use crate::fetched::tracking_ref;
use crate::{CommandError, CommandResult, Context, work_tree_policy};

pub struct Setup {
    /// The policy files that were written, from the repository root.
    pub written: Vec<String>,
    /// The ledger's remote; `None` if the ledger is local.
    pub remote: Option<String>,
    /// What is wrong with the ledger or the policy. That does not stop the setup.
    pub faults: Vec<Problem>,
}

/// Whether the policy is yet to be written, and the history has one author at most.
pub fn may_be_solo(cx: &Context) -> CommandResult<bool> {
    if cx.work_dir()?.join(PolicyFile::Settings.path()).exists() || is_governed_elsewhere(cx)? {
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
    let ledger_remote = cx.ledger_remote(&crate::protected::current_policy(cx)?);
    let ledger = ledger_remote.fresh().map_err(CommandError::from);
    let remote = cx.home_remote();
    let mut default_branch = ledger.iter().find_map(|ledger| ledger.remote_refs()?.listing.default_branch.clone());
    if let Some(remote) = &remote {
        ledger_remote.add_refspec(remote)?;
        default_branch = default_branch.or(crate::fetched::default_branch_of(cx, remote)?);
    }

    let tree = cx.repo().objects().tree_of(cx.repo().refs().head()?)?;
    let mut written = Vec::new();
    for file in PolicyFile::ALL {
        let path = root.join(file.path());
        // A tracked file may be absent from a sparse checkout.
        let committed = cx.repo().objects().file_at(tree, &file.path())?;
        let is_missing = committed.is_none() && path.symlink_metadata().is_err() && !is_governed_elsewhere(cx)?;
        let sets_solo = solo && file == PolicyFile::Settings;
        if !is_missing && !sets_solo {
            continue;
        }
        let before = std::fs::read(&path).ok().or(committed).unwrap_or_else(|| file.default_text().into());
        file.check(&before).map_err(|fault| Problem::new(Code::PolicyInvalid, fault).at(file.path()))?;
        let mut keys: Map<String, Value> = document::from_bytes(&before).map_err(CommandError::cannot_check)?;
        if is_missing {
            fit_to_repository(cx, file, &mut keys, remote.as_deref(), default_branch.as_deref())?;
        }
        if (sets_solo && keys.insert("solo".to_owned(), json!(true)) != Some(json!(true))) || is_missing {
            saf_store::replace_file(&path, format!("{:#}\n", Value::Object(keys)).as_bytes())?;
            written.push(file.path());
        }
    }
    let faults = ledger
        .err()
        .into_iter()
        .chain(work_tree_policy(root).err().map(CommandError::from))
        .flat_map(|error| error.problems);
    Ok(Setup { written, remote: remote.as_deref().map(saf_rules::secrets::redact), faults: faults.collect() })
}

/// Stops `git fetch` from bringing the ledger. The ledger and the audit log stay.
pub fn uninstall(cx: &Context) -> CommandResult<()> {
    remove_refspecs(cx.repo())?;
    Ok(cx.audit("uninstall", json!({}))?)
}

/// On a branch from before the policy, new files would only be in the way of merging it.
fn is_governed_elsewhere(cx: &Context) -> CommandResult<bool> {
    Ok(cx.policies().at(cx.repo().refs().head()?)?.is_none()
        && crate::protected::Protected::as_fetched(cx)?.is_some_and(|protected| protected.policy.is_some()))
}

fn fit_to_repository(
    cx: &Context,
    file: PolicyFile,
    keys: &mut Map<String, Value>,
    remote: Option<&str>,
    default_branch: Option<&str>,
) -> CommandResult<()> {
    match (file, keys.get_mut("protected_refs")) {
        (PolicyFile::Settings, Some(Value::Array(protected))) => {
            protected.extend(default_branch.map(Value::from).filter(|branch| !protected.contains(branch)));
        }
        (PolicyFile::SensitivePaths, _) => {
            for branch in default_branch.into_iter().chain(saf_rules::refs::USUAL_BRANCHES) {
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
