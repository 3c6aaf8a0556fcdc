//! What `core.hooksPath` is set to, and where. Git itself is asked, since only it knows every file it reads.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_repo::Git;
use saf_store::STATE_DIRECTORY;

use super::layout::HOOKS_DIR;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The system's, the user's or the repository's configuration.
    Clone,
    Worktree,
    /// `git -c`, or the environment.
    Command,
}

pub struct Setting {
    pub scope: Scope,
    pub file: Option<PathBuf>,
    /// If relative, it is taken from where the hook runs.
    pub directory: PathBuf,
}

impl Setting {
    pub fn new(scope: Scope, value: PathBuf) -> Self {
        // Git appends `/NAME` to the value, so an empty one means the root.
        Self { scope, file: None, directory: if value.as_os_str().is_empty() { "/".into() } else { value } }
    }

    pub fn is_ours(&self) -> bool {
        self.directory.ends_with(Path::new(STATE_DIRECTORY).join(HOOKS_DIR))
    }
}

/// Every value that one worktree sees. The last one counts.
pub struct HooksPath(Vec<Setting>);

impl HooksPath {
    pub fn read(git_dir: &Path) -> Result<Self> {
        let mut location = OsString::from("--git-dir=");
        location.push(git_dir);
        let query = ["-z", "--show-scope", "--show-origin", "--type=path", "--get-all", "core.hooksPath"];
        let listing = Git::as_configured([location, "config".into()]).args(query).look_up()?;
        let fields: Vec<_> = listing.split_str(b"\0").collect();
        let settings = fields.as_chunks().0.iter().map(|&[scope, origin, value]| {
            let scope = match scope {
                b"worktree" => Scope::Worktree,
                b"command" => Scope::Command,
                _ => Scope::Clone,
            };
            let file = origin.strip_prefix(b"file:").map(|file| file.to_path_lossy().into_owned());
            Setting { file, ..Setting::new(scope, value.to_path_lossy().into_owned()) }
        });
        Ok(Self(settings.collect()))
    }

    /// The value that Git uses now.
    pub fn effective(&self) -> Option<&Setting> {
        self.0.last()
    }

    /// The value that Git would use without saf.
    pub fn users(&self) -> Option<&Setting> {
        self.0.iter().rfind(|setting| setting.scope != Scope::Command && !setting.is_ours())
    }

    pub fn is_set_for_clone(&self) -> bool {
        self.0.iter().any(|setting| setting.scope == Scope::Clone && !setting.is_ours())
    }

    pub fn ends_with_ours(&self, scope: Scope) -> bool {
        self.0.iter().rfind(|setting| setting.scope == scope).is_some_and(Setting::is_ours)
    }
}

/// Where the Git that started this hook looks for hook files. Only it knows every setting that it has read.
pub fn active_directory() -> Option<PathBuf> {
    let printed = Git::as_configured(["rev-parse", "--git-path", "hooks"]).run().ok()?;
    std::path::absolute(printed.strip_suffix(b"\n")?.to_path().ok()?).ok()
}
