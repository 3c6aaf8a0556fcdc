//! Where the installer's files are.

use std::fs::File;
use std::path::{Path, PathBuf};

use saf_engine::Result;
use saf_store::STATE_DIRECTORY;

use super::names::{self, LEGACY, OLD};

pub const HOOKS_DIR: &str = "hooks";

/// The installer's files in one clone.
#[derive(Clone)]
pub struct Layout {
    common_dir: PathBuf,
}

impl Layout {
    pub fn new(common_dir: &Path) -> Self {
        Self { common_dir: common_dir.to_owned() }
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn config(&self) -> PathBuf {
        self.common_dir.join("config")
    }

    pub fn state(&self, name: &str) -> PathBuf {
        self.common_dir.join(STATE_DIRECTORY).join(name)
    }

    pub fn bin(&self) -> PathBuf {
        self.state("bin")
    }

    /// The copy of the program that every hook starts.
    pub fn copy(&self) -> PathBuf {
        names::program(&self.bin().join("saf"))
    }

    /// `.git/hooks`.
    pub fn standard_hooks(&self) -> HooksDir {
        HooksDir { path: self.common_dir.join(HOOKS_DIR), layout: self.clone(), forwards: false }
    }

    /// saf's own hooks directory. Its hooks run saf, and then forward to the directory that the user has configured.
    pub fn forwarding_hooks(&self) -> HooksDir {
        HooksDir { path: self.state(HOOKS_DIR), layout: self.clone(), forwards: true }
    }

    /// Takes the lock that lets one install run at a time. Dropping the file releases it.
    pub fn lock(&self) -> Result<File> {
        Ok(saf_store::lock(&self.state("install.mutex"))?)
    }

    /// `path` for a message, shortened to start at `.git` where that is possible.
    pub fn show(&self, path: &Path) -> String {
        let top = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        top.and_then(|top| path.strip_prefix(top).ok()).unwrap_or(path).display().to_string()
    }
}

/// One of the two directories that saf puts hooks into.
pub struct HooksDir {
    path: PathBuf,
    layout: Layout,
    forwards: bool,
}

impl HooksDir {
    /// Recognizes either directory by its path, without reading anything. `None` for any other path.
    pub fn recognize(path: &Path) -> Option<Self> {
        let parent = path.parent().filter(|_| path.ends_with(HOOKS_DIR))?;
        if parent.ends_with(STATE_DIRECTORY) {
            Some(Layout::new(parent.parent()?).forwarding_hooks())
        } else {
            Some(Layout::new(parent).standard_hooks())
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether this is saf's forwarding directory, and not `.git/hooks`.
    pub fn forwards(&self) -> bool {
        self.forwards
    }

    /// Every name that the file of `hook` may have here, including those that hook managers rename it to.
    pub fn files_of(&self, hook: &str) -> Vec<PathBuf> {
        let file = self.path.join(hook);
        let mut all = vec![file.clone(), names::program(&file), file.with_extension(LEGACY), file.with_extension(OLD)];
        all.dedup();
        all
    }

    /// Where the hooks that saf replaced are kept. It is beside this directory, so that `..` means the same in both.
    pub fn previous_hooks_dir(&self) -> PathBuf {
        self.path.with_extension("before-saf")
    }
}
