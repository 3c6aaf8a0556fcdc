//! The result branch, and the commits and patches that are made for it.

use std::time::Duration;

use saf_engine::{Context, Error, Result, process};
use saf_repo::{Id, parse_id};
use saf_rules::problem::Code;
use saf_rules::secrets::{is_credential_file, redact};
use saf_rules::trailer::Trailer;
use saf_store::Noted;

use crate::item::{Failure, Item};
use crate::lease::title_of;
use crate::run::{Run, Step, id_of};

const LONGEST_SUBJECT: usize = 72;

fn printed_id(printed: &[u8]) -> Result<Id> {
    id_of(String::from_utf8_lossy(printed).lines().next().unwrap_or_default())
}

/// The tree of all that is in the worktree: the worker's commits, edits and untracked files.
pub fn tree_of_worktree(cx: &Context) -> Result<Id> {
    let written = || printed_id(&cx.repo.git(["write-tree"]).run()?);
    // A new index drops the marks by which a worker can tell Git to overlook a file.
    cx.repo.git(["add", "--all"]).run()?;
    cx.repo.git(["-c", "core.sparseCheckout=false", "read-tree", &written()?.to_string()]).run()?;
    cx.repo.git(["add", "--all", "--sparse"]).run()?;
    written()
}

impl Run<'_> {
    /// Writes the item's commit, on no branch.
    pub fn commit(&self, cx: &Context, item: &Item, lease: &Trailer, tree: Id, parent: Id) -> Result<Id> {
        let (subject, run_id) = (title_of(&item.work.objective, LONGEST_SUBJECT), self.journal().run_id.clone());
        let message = format!("{subject}\n\nItem `{}` of {run_id}.\n\n{lease}\n", item.work.id);
        let id = printed_id(
            &cx.repo.git(["commit-tree", &tree.to_string(), "-p", &parent.to_string()]).input(message).run()?,
        )?;
        // The hooks did not see it made, and would take its trailer for a copied one.
        cx.local.note_owners(&[Noted {
            id,
            author_time: cx.repo.commit(id)?.author_time,
            owner: Some(lease.clone()),
        }])?;
        Ok(id)
    }

    /// `commit` on top of what other items have brought since its parent. The caller has the turn.
    pub fn rebased(&self, cx: &Context, item: &Item, lease: &Trailer, commit: Id) -> Step<Id> {
        let tip = id_of(&self.journal().head_sha)?;
        if cx.repo.commit(commit)?.parents == [tip] {
            return Ok(commit);
        }
        let merge = cx.repo.git([
            "-c",
            "merge.directoryRenames=false",
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
        ]);
        let merged = merge.args([tip.to_string(), commit.to_string()]).output()?;
        let printed = String::from_utf8_lossy(&merged.stdout);
        match (merged.code, printed.lines().next().and_then(parse_id)) {
            (Some(0), Some(tree)) => Ok(self.commit(cx, item, lease, tree, tip)?),
            (_, Some(_)) => {
                let paths = Vec::from_iter(printed.lines().skip(1).take(5)).join(", ");
                Err(Failure::new(
                    Code::BlockedRequirement,
                    format!("its change conflicts with another item's in {paths}"),
                )
                .into())
            }
            _ => Err(Error::cannot_check(format!("cannot merge the item: {}", merged.complaint)).into()),
        }
    }

    /// Brings the branch to where the journal has it. It never drops a commit that someone has put there.
    pub fn move_branch(&self) -> Result<()> {
        let (name, head) = {
            let journal = self.journal();
            (format!("refs/heads/{}", journal.branch()), id_of(&journal.head_sha)?)
        };
        let repo = Context::open(&self.root)?.repo;
        let now = repo.resolve(&name)?;
        if now == Some(head) {
            return Ok(());
        }
        if now.is_some() && repo.worktree_of(&name)?.is_some() {
            return Err(Error::cannot_check(format!(
                "`{name}` is checked out, so it cannot move; switch to another branch"
            )));
        }
        if !now.map_or(Ok(true), |now| repo.is_ancestor(now, head))? {
            return Err(Error::cannot_check(format!("`{name}` has commits that the run did not make; rename it")));
        }
        let old = now.map(|now| now.to_string()).unwrap_or_default();
        Ok(repo.git(["update-ref", "-m", "gaffer", &name, &head.to_string(), &old]).outliving_us().run().map(drop)?)
    }

    /// The redacted diff between two commits or trees, without credential files. Of a long one, the last megabyte.
    pub fn patch(&self, from: Id, to: Id) -> Result<String> {
        let repo = Context::open(&self.root)?.repo;
        let tree =
            |id: Id| repo.peel(id).and_then(|commit| commit.map_or(Ok(id), |commit| Ok(repo.commit(commit)?.tree)));
        let (from, to) = (tree(from)?, tree(to)?);
        let changes = repo.diff_trees(from, to)?;
        let credentials = changes.iter().filter(|change| is_credential_file(change.path.folded()));
        let argv = ["git", "diff-tree", "-r", "-p", "--no-ext-diff", &from.to_string(), &to.to_string(), "--"]
            .map(str::to_owned);
        let argv = Vec::from_iter(
            argv.into_iter().chain(credentials.map(|change| format!(":(exclude,literal){}", change.path))),
        );
        let unable = |why: &dyn std::fmt::Display| Error::cannot_check(format!("cannot make a patch: {why}"));
        let timeout = Duration::from_secs(self.settings.timeout_seconds.max(60));
        let finished =
            process::run(process::command(&argv, &self.root), Vec::new(), timeout).map_err(|error| unable(&error))?;
        finished.failure().map_or_else(|| Ok(redact(&finished.stdout)), |how| Err(unable(&format!("Git {how}"))))
    }
}
