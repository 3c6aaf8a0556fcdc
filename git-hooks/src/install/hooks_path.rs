//! What `core.hooksPath` is set to, and where. Git itself is asked, since only it knows every file it reads.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_repo::Git;
use saf_store::STATE_DIRECTORY;

use super::layout::HOOKS_DIR;

/// Which configuration a value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConfigScope {
    /// The system's, the user's or the repository's configuration.
    Clone,
    Worktree,
    /// `git -c`, or the environment.
    Command,
}

/// One value of `core.hooksPath`.
pub struct ConfigValue {
    pub scope: ConfigScope,
    pub file: Option<PathBuf>,
    /// A relative path starts at the directory that the hook runs in.
    pub directory: PathBuf,
}

impl ConfigValue {
    pub fn new(scope: ConfigScope, value: PathBuf) -> Self {
        // Git appends `/NAME` to the value, so an empty one means the root.
        Self { scope, file: None, directory: if value.as_os_str().is_empty() { "/".into() } else { value } }
    }

    pub fn is_ours(&self) -> bool {
        self.directory.ends_with(Path::new(STATE_DIRECTORY).join(HOOKS_DIR))
    }
}

/// Every value of `core.hooksPath` that one worktree sees, in the order that Git reads them. Git uses the last.
pub struct HooksPath(Vec<ConfigValue>);

impl HooksPath {
    pub fn read(git_dir: &Path) -> Result<Self> {
        let mut location = OsString::from("--git-dir=");
        location.push(git_dir);
        let query = ["-z", "--show-scope", "--show-origin", "--type=path", "--get-all", "core.hooksPath"];
        let listing = Git::as_configured([location, "config".into()]).args(query).look_up()?;
        let fields: Vec<_> = listing.split_str(b"\0").collect();
        let settings = fields.as_chunks().0.iter().map(|&[scope, origin, value]| {
            let scope = match scope {
                b"worktree" => ConfigScope::Worktree,
                b"command" => ConfigScope::Command,
                _ => ConfigScope::Clone,
            };
            let file = origin.strip_prefix(b"file:").map(|file| file.to_path_lossy().into_owned());
            ConfigValue { file, ..ConfigValue::new(scope, value.to_path_lossy().into_owned()) }
        });
        Ok(Self(settings.collect()))
    }

    /// The value that Git uses now.
    pub fn effective(&self) -> Option<&ConfigValue> {
        self.0.last()
    }

    /// The value that Git would use without saf.
    pub fn without_saf(&self) -> Option<&ConfigValue> {
        self.0.iter().rfind(|setting| setting.scope != ConfigScope::Command && !setting.is_ours())
    }

    /// Whether the user has set it for all worktrees.
    pub fn is_set_for_clone(&self) -> bool {
        self.0.iter().any(|setting| setting.scope == ConfigScope::Clone && !setting.is_ours())
    }

    /// Whether the last value in `scope` is saf's directory.
    pub fn ends_with_ours(&self, scope: ConfigScope) -> bool {
        self.0.iter().rfind(|setting| setting.scope == scope).is_some_and(ConfigValue::is_ours)
    }
}

/// The directory in which Git looks for hook files, as seen from the current directory and environment.
pub fn active_directory() -> Option<PathBuf> {
    let printed = Git::as_configured(["rev-parse", "--git-path", "hooks"]).run().ok()?;
    std::path::absolute(printed.strip_suffix(b"\n")?.to_path().ok()?).ok()
}
