//! Writes commits through Git, which knows who the user is and how they sign. No ref moves, and no hook runs.

use std::cell::OnceCell;

use bstr::ByteSlice;

use crate::error::{Context, Error, Result};
use crate::git::{Git, GitRunner};
use crate::id::{Id, parse_id};

pub struct Committer<'r> {
    gix: &'r gix::Repository,
    runner: &'r GitRunner,
    signs: OnceCell<bool>,
}

impl<'r> Committer<'r> {
    pub(crate) fn new(gix: &'r gix::Repository, runner: &'r GitRunner) -> Self {
        Self { gix, runner, signs: OnceCell::new() }
    }

    /// Whether `commit.gpgSign` is set.
    pub fn signs(&self) -> bool {
        let setting = || self.runner.git(["config", "--type=bool", "commit.gpgSign"]).look_up();
        *self.signs.get_or_init(|| setting().is_ok_and(|value| value.trim() == b"true"))
    }

    pub fn commit(&self, tree: Id, parents: &[Id], message: &str) -> Result<Id> {
        run(self.commit_tree("UTF-8", tree, parents).input(message))
    }

    /// A commit with the author, date and message of `original`.
    pub fn commit_like(&self, original: Id, tree: Id, parent: Id) -> Result<Id> {
        let action = || format!("read commit {original}");
        let original = self.gix.find_commit(original).with_context(action)?;
        let original = original.decode().with_context(action)?;
        let author = original.author().with_context(action)?;
        let encoding = original.encoding.map_or("UTF-8".into(), |name| name.to_str_lossy());
        run(self
            .commit_tree(&encoding, tree, &[parent])
            .env("GIT_AUTHOR_NAME", author.name.to_os_str_lossy())
            .env("GIT_AUTHOR_EMAIL", author.email.to_os_str_lossy())
            .env("GIT_AUTHOR_DATE", format!("@{}", author.time))
            .input(original.message.to_vec()))
    }

    fn commit_tree(&self, encoding: &str, tree: Id, parents: &[Id]) -> Git {
        let git = self.runner.git(["-c", &format!("i18n.commitEncoding={encoding}"), "commit-tree", &tree.to_string()]);
        git.args(parents.iter().flat_map(|id| ["-p".to_owned(), id.to_string()])).args(self.signs().then_some("-S"))
    }
}

fn run(git: Git) -> Result<Id> {
    let id = parse_id(git.run()?.trim());
    id.ok_or_else(|| Error::Failed { action: "write a commit".to_owned(), cause: "Git gave no id".to_owned() })
}
