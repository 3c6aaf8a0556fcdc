//! The result branch, and the commits and patches that are made for it.

use std::io::Read;

use bstr::ByteSlice;

use saf_engine::{CommandError, CommandResult, Context};
use saf_repo::{Id, parse_id};
use saf_rules::change::Entry;
use saf_rules::code::Code;
use saf_rules::secrets::{is_credential_path, redact};
use saf_rules::trailer::Trailer;
use saf_store::CommitOwner;

use crate::item::{Failure, Item};
use crate::lease::title_of;
use crate::run::{Run, Step, id_of};

const LONGEST_SUBJECT: usize = 72;
pub const LARGEST_PATCH: usize = 16 << 20;

fn printed_id(printed: &[u8]) -> CommandResult<Id> {
    id_of(String::from_utf8_lossy(printed).lines().next().unwrap_or_default())
}

/// The tree of all that is in the worktree: the worker's commits, edits and untracked files.
pub fn tree_of_worktree(cx: &Context) -> CommandResult<Id> {
    let written = || printed_id(&cx.repo().git(["write-tree"]).run()?);
    dissolve_nested_repositories(cx)?;
    // A new index drops the marks by which a worker can tell Git to overlook a file.
    cx.repo().git(["add", "--all"]).run()?;
    cx.repo().git(["-c", "core.sparseCheckout=false", "read-tree", &written()?.to_string()]).run()?;
    cx.repo().git(["add", "--all", "--sparse"]).run()?;
    written()
}

/// A scaffolder may have run `git init`. Git would take only a pointer, to commits that go with the worktree.
fn dissolve_nested_repositories(cx: &Context) -> CommandResult<()> {
    loop {
        let untracked = cx.repo().git(["ls-files", "--others", "--exclude-standard", "-z"]).run()?;
        let nested = untracked.split_str(b"\0").filter(|path| path.ends_with(b"/"));
        let top = cx.work_dir()?;
        let markers = Vec::from_iter(nested.map(|path| top.join(path.to_path_lossy()).join(".git")));
        if markers.is_empty() {
            return Ok(());
        }
        for marker in markers {
            if marker.is_dir() { std::fs::remove_dir_all(marker) } else { std::fs::remove_file(marker) }
                .map_err(CommandError::cannot_check)?;
        }
    }
}

/// Fails if the worker has itself staged a pointer to a repository that is no submodule.
pub fn check_submodules(cx: &Context, base_tree: Id, tree: Id) -> Step<()> {
    let is_pointer = |entry: &Option<Entry>| entry.as_ref().is_some_and(|entry| entry.mode == Entry::SUBMODULE);
    let mut pointers = cx.repo().diff_trees(base_tree, tree)?;
    pointers.retain(|change| is_pointer(&change.new));
    if pointers.is_empty() {
        return Ok(());
    }
    let paths = ["config", "-z", "--blob", &format!("{tree}:.gitmodules"), "--get-regexp", r"^submodule\..*\.path$"];
    let listed = cx.repo().git(paths).output()?.stdout;
    let declared = Vec::from_iter(listed.split_str(b"\0").filter_map(|entry| Some(entry.split_once_str("\n")?.1)));
    match pointers.iter().find(|change| declared.iter().all(|path| change.path.as_bytes() != *path)) {
        Some(change) => Err(Failure::new(
            Code::EnvironmentFailure,
            format!("`{}` was staged as a repository of its own; leave it unstaged", change.path),
        )
        .into()),
        None => Ok(()),
    }
}

impl Run<'_> {
    /// Writes the item's commit, on no branch.
    pub fn commit(&self, cx: &Context, item: &Item, lease: &Trailer, tree: Id, parent: Id) -> CommandResult<Id> {
        let (subject, run_id) = (title_of(&item.work.objective, LONGEST_SUBJECT), self.journal().run_id.clone());
        let message = format!("{subject}\n\nItem `{}` of {run_id}.\n\n{lease}\n", item.work.id);
        let signs = cx.repo().git(["config", "--type=bool", "commit.gpgSign"]).output()?.stdout.starts_with(b"true");
        let write =
            cx.repo().git(["commit-tree", &tree.to_string(), "-p", &parent.to_string()]).args(signs.then_some("-S"));
        let id = printed_id(&write.input(message).run()?)?;
        // The hooks did not see it made, and would take its trailer for a copied one.
        cx.local().commit_notes().add_owners(&[CommitOwner {
            id,
            author_time: cx.repo().objects().commit(id)?.author_time,
            owner: Some(lease.clone()),
        }])?;
        Ok(id)
    }

    /// `commit` on top of what other items have brought since its parent. The caller has the turn.
    pub fn rebased(&self, cx: &Context, item: &Item, lease: &Trailer, commit: Id) -> Step<Id> {
        let tip = id_of(&self.journal().head_sha)?;
        if cx.repo().objects().commit(commit)?.parents == [tip] {
            return Ok(commit);
        }
        let merge = cx.repo().git([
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
            _ => Err(CommandError::cannot_check(format!("cannot merge the item: {}", merged.complaint)).into()),
        }
    }

    /// Brings the branch to where the journal has it. It never drops a commit that someone has put there.
    pub fn move_branch(&self) -> CommandResult<()> {
        let (name, head) = {
            let journal = self.journal();
            (format!("refs/heads/{}", journal.branch()), id_of(&journal.head_sha)?)
        };
        let repo = saf_repo::Repo::open(&self.root)?;
        let now = repo.refs().resolve(&name)?;
        if now == Some(head) {
            return Ok(());
        }
        if now.is_some() && repo.worktrees().with_branch(&name)?.is_some() {
            return Err(CommandError::cannot_check(format!(
                "`{name}` is checked out, so it cannot move; switch to another branch"
            )));
        }
        if !now.map_or(Ok(true), |now| repo.history().is_ancestor(now, head))? {
            return Err(CommandError::cannot_check(format!(
                "`{name}` has commits that the run did not make; rename it"
            )));
        }
        let old = now.map(|now| now.to_string()).unwrap_or_default();
        Ok(repo
            .git(["update-ref", "-m", "gaffer", &name, &head.to_string(), &old])
            .in_own_process_group()
            .run()
            .map(drop)?)
    }

    /// The redacted diff between two trees, without credential files; `None` if it is too large.
    /// Binary content cannot be redacted, so it is there only if it `is_free_of_secrets`.
    pub fn patch(&self, from: Id, to: Id, is_free_of_secrets: bool) -> CommandResult<Option<String>> {
        let repo = saf_repo::Repo::open(&self.root)?;
        let changes = repo.diff_trees(from, to)?;
        let credentials = changes.iter().filter(|change| is_credential_path(change.path.folded()));
        let diff = repo.git(["diff-tree", "-r", "-p", "--no-ext-diff"]).args(is_free_of_secrets.then_some("--binary"));
        let diff = diff.args([&from.to_string(), &to.to_string(), "--"]);
        let (mut text, mut beyond) = (Vec::new(), 0);
        diff.args(credentials.map(|change| format!(":(exclude,literal){}", change.path))).stream(|stdout| {
            stdout.take(LARGEST_PATCH as u64).read_to_end(&mut text)?;
            std::io::copy(stdout, &mut std::io::sink()).map(|count| beyond = count)
        })?;
        Ok((beyond == 0).then(|| redact(&text.to_str_lossy())))
    }
}
