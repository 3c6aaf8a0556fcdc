//! What a hook can tell of its repository without opening it.

use std::fs::read_to_string;
use std::path::PathBuf;

/// The same directories as `Repo` has.
pub struct Glance {
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Glance {
    /// Git runs a hook at the top of the work tree, or says where the repository is. `None` anywhere else.
    pub fn here() -> Option<Self> {
        let git_dir = dunce::canonicalize(std::env::var_os("GIT_DIR").unwrap_or_else(|| ".git".into())).ok()?;
        let linked = || Some(git_dir.join(read_to_string(git_dir.join("commondir")).ok()?.trim_end()));
        let elsewhere = std::env::var_os("GIT_COMMON_DIR").map(PathBuf::from).or_else(linked);
        Some(Self { common_dir: elsewhere.map_or(Ok(git_dir.clone()), dunce::canonicalize).ok()?, git_dir })
    }

    /// With reftable, the file names a branch that cannot exist, and does not tell.
    pub fn is_surely_on_a_branch(&self) -> bool {
        let head = read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        head.strip_prefix("ref: refs/heads/").is_some_and(|name| !name.starts_with('.'))
    }
}
