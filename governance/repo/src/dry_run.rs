//! Asks Git which files a command with the user's pathspecs would reach.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_rules::path::RepoPath;

use crate::error::Result;
use crate::git::{Git, GitRunner};

const STATUS: [&str; 7] =
    ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignore-submodules=none"];

/// A path that is not as `HEAD` has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirtyPath {
    /// Without the `/` that Git puts after a directory.
    pub path: RepoPath,
    pub state: DirtyState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DirtyState {
    /// `index` and `file` are Git's status letters, with `.` for no change.
    Tracked {
        index: u8,
        file: u8,
        staged_id: String,
        is_submodule: bool,
    },
    Conflicted,
    /// A file, or a nested repository.
    Untracked,
    /// A file, or a directory with all that is in it.
    Ignored,
}

/// Git, as if it were run in one directory of a work tree.
pub struct DryRun<'r> {
    runner: &'r GitRunner,
    directory: &'r Path,
}

impl<'r> DryRun<'r> {
    pub(crate) fn new(runner: &'r GitRunner, directory: &'r Path) -> Self {
        Self { runner, directory }
    }

    fn git(&self) -> Git {
        self.runner.git(["-C".as_ref(), self.directory.as_os_str()])
    }

    /// With no pathspecs, it is of the whole work tree. `None` if Git does not accept them.
    pub fn status(&self, pathspecs: &[String], with_ignored: bool) -> Result<Option<Vec<DirtyPath>>> {
        let status = self.git().args(STATUS).args(with_ignored.then_some("--ignored=matching"));
        let lines = match status.args(["--"]).args(pathspecs).run() {
            Err(_) if !pathspecs.is_empty() => return Ok(None),
            lines => lines?,
        };
        Ok(Some(lines.split_str(b"\0").filter_map(parse_status).collect()))
    }

    /// What `git clean` with these arguments would remove. `None` if Git does not accept them.
    pub fn clean(&self, args: &[String]) -> Result<Option<Vec<PathBuf>>> {
        let output = self.git().args(["-c", "core.quotePath=true", "clean", "-n"]).args(args).in_english().output()?;
        let names = output.stdout.lines().filter_map(|line| line.strip_prefix(b"Would remove "));
        let paths = names.map(|name| self.directory.join(unquote(name).to_path_lossy()).components().collect());
        Ok((output.code == Some(0)).then(|| paths.collect()))
    }

    /// The paths that have a conflict, or had one that has been resolved since the last merge or checkout.
    pub fn conflicts(&self) -> Result<Vec<RepoPath>> {
        let lines = self.git().args(["ls-files", "-z", "--full-name", "--unmerged", "--resolve-undo"]).run()?;
        Ok(lines.split_str(b"\0").filter_map(|line| Some(RepoPath::new(line.split_once_str("\t")?.1))).collect())
    }

    /// The submodules that are checked out, nested ones too. The directory must be the top of a work tree.
    pub fn submodules(&self) -> Result<Vec<PathBuf>> {
        let (mut found, mut pending) = (Vec::new(), vec![self.directory.to_owned()]);
        while let Some(top) = pending.pop() {
            let file = top.join(".gitmodules");
            if !file.is_file() {
                continue;
            }
            let config = self.git().args(["config", "-z", "-f"]).args([file]).args(["--get-regexp", r"\.path$"]);
            let listed = config.look_up()?;
            for (_, name) in listed.split_str(b"\0").filter_map(|entry| entry.split_once_str("\n")) {
                let path = dunce::canonicalize(top.join(name.to_path_lossy())).unwrap_or_default();
                if path.starts_with(&top) && path != top && path.join(".git").exists() {
                    found.push(path.clone());
                    pending.push(path);
                }
            }
        }
        Ok(found)
    }
}

fn parse_status(line: &[u8]) -> Option<DirtyPath> {
    let field = |count: usize, index: usize| line.splitn_str(count, " ").nth(index);
    let (state, path) = match line.first()? {
        b'1' => {
            let &[index, file] = field(9, 1)? else { return None };
            let staged_id = field(9, 7)?.to_str_lossy().into_owned();
            (DirtyState::Tracked { index, file, staged_id, is_submodule: field(9, 2)?.starts_with(b"S") }, field(9, 8)?)
        }
        b'u' => (DirtyState::Conflicted, field(11, 10)?),
        b'?' => (DirtyState::Untracked, field(2, 1)?),
        b'!' => (DirtyState::Ignored, field(2, 1)?),
        _ => return None,
    };
    Some(DirtyPath { path: RepoPath::new(path.strip_suffix(b"/").unwrap_or(path)), state })
}

/// Reads a name that Git may have quoted as C does.
fn unquote(name: &[u8]) -> Vec<u8> {
    let Some(quoted) = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")) else { return name.to_vec() };
    let mut bytes = quoted.iter().copied();
    let next = || match bytes.next()? {
        b'\\' => match bytes.next()? {
            first @ b'0'..=b'3' => Some(bytes.by_ref().take(2).fold(first & 7, |value, digit| value << 3 | digit & 7)),
            letter => Some(b"abtnvfr".find_byte(letter).map_or(letter, |at| 7 + at as u8)),
        },
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}
