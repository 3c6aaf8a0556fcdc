//! A worktree's two Git directories. A hook can find them without opening the repository, which is quicker.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

pub struct GitDirs {
    git_dir: PathBuf,
    common_dir: PathBuf,
}

impl GitDirs {
    pub(crate) fn new(git_dir: PathBuf, common_dir: PathBuf) -> Self {
        Self { git_dir, common_dir }
    }

    /// Git runs a hook at the top of the work tree, or says where the repository is. `None` anywhere else.
    pub fn of_hook() -> Option<Self> {
        let git_dir = dunce::canonicalize(std::env::var_os("GIT_DIR").unwrap_or_else(|| ".git".into())).ok()?;
        let linked = || Some(git_dir.join(read_to_string(git_dir.join("commondir")).ok()?.trim_end()));
        let elsewhere = std::env::var_os("GIT_COMMON_DIR").map(PathBuf::from).or_else(linked);
        Some(Self { common_dir: elsewhere.map_or(Ok(git_dir.clone()), dunce::canonicalize).ok()?, git_dir })
    }

    /// What belongs to this worktree alone.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// What all worktrees of the clone share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }
}
