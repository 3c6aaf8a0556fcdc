//! Tools that commit and push without running Git's hooks, and whether a server checks their work instead.

use saf_repo::Repo;
use saf_rules::problem::{Code, Problem};

use crate::{Context, Result};

/// A server has this ref while saf's `pre-receive` is installed, since a clone cannot see its hooks.
const SERVER_MARK: &str = "refs/safrs/server";
const WORKFLOWS: &str = ".github/workflows";

pub fn mark_as_server(repo: &Repo) -> Result<()> {
    let blob = repo.git(["hash-object", "-w", "--stdin"]).input("saf checks every push here.\n").run()?;
    Ok(repo.git(["update-ref", SERVER_MARK, String::from_utf8_lossy(&blob).trim()]).run().map(drop)?)
}

pub(crate) fn unmark_as_server(repo: &Repo) -> Result<()> {
    let unmark = |_| repo.git(["update-ref", "-d", SERVER_MARK]).run();
    Ok(repo.resolve(SERVER_MARK)?.map(unmark).transpose().map(drop)?)
}

/// A problem if Jujutsu shares this clone, and nothing on the remote checks what it pushes.
pub fn jujutsu_problem(cx: &Context) -> Result<Option<Problem>> {
    let mut tops = cx.repo.work_trees()?.into_iter().map(|(top, _)| top).chain(cx.repo.work_dir().map(Into::into));
    if !tops.any(|top| top.join(".jj").is_dir()) || has_gates(cx)? || has_server_check(cx)? {
        return Ok(None);
    }
    let message = "jj (Jujutsu) runs no Git hook, so nothing checks its commits and pushes. Run `saf init --server` \
                   on the server, or on GitHub push the workflows that `saf init --github` writes";
    Ok(Some(Problem::new(Code::HooksInactive, message).at(".jj")))
}

/// Whether a workflow on the protected branch runs the gates.
fn has_gates(cx: &Context) -> Result<bool> {
    let tree = cx.repo.tree_of(cx.protected()?.map(|protected| protected.tip))?;
    let Some(directory) = cx.repo.entry_at(tree, WORKFLOWS)?.filter(|entry| entry.is_tree()) else { return Ok(false) };
    for workflow in cx.repo.tree_entries(directory.id)?.iter().filter(|entry| entry.is_blob()) {
        if String::from_utf8_lossy(&cx.repo.blob(workflow.id)?).contains("saf gate") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_server_check(cx: &Context) -> Result<bool> {
    let Some(remote) = cx.home_remote() else { return Ok(false) };
    // A remote that does not answer is reported as that.
    Ok(cx.repo.remote(&remote)?.list(SERVER_MARK).is_ok_and(|listing| listing.refs.contains_key(SERVER_MARK)))
}
