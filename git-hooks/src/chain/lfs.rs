//! Git LFS installs its hooks only where `pre-push` is free, and says nothing otherwise. Without that
//! hook a push sends pointers and no content. So saf does for LFS what its own hooks would have done.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use saf_repo::{Git, Repo};

use super::process;
use crate::install::hooks_path::active_directory;
use crate::install::layout::HooksDir;
use crate::install::{files, managers};

/// These keep lockable files read-only.
const OTHER_HOOKS: [&str; 3] = ["post-checkout", "post-commit", "post-merge"];

/// Whether LFS has handled files in this clone. Merely asking it something leaves an empty store too.
fn has_run(repo: &Repo) -> bool {
    let store = repo.common_dir().join(repo.config().get("lfs.storage").as_deref().unwrap_or("lfs"));
    let attributes = || std::fs::read_to_string(repo.work_dir()?.join(".gitattributes")).ok();
    store.is_dir()
        && (store.join("objects").read_dir().is_ok_and(|mut objects| objects.next().is_some())
            || attributes().is_some_and(|text| text.contains("filter=lfs")))
}

fn is_installed() -> bool {
    // Git puts its own directory of programs on a hook's `PATH`.
    which::which("git-lfs").is_ok()
}

/// Uploads the content that a push points to, unless one of the `other_hooks` does. Returns the exit code.
pub fn upload(repo: &Repo, other_hooks: &[PathBuf], args: &[OsString], input: &[u8]) -> io::Result<i32> {
    // With the filter set and the program missing, LFS's own hook would stop the push too.
    let is_in_use = has_run(repo) && (is_installed() || repo.config().get("filter.lfs.clean").is_some());
    if !is_in_use || other_hooks.iter().any(|hook| uploads(hook)) {
        return Ok(0);
    }
    process::run_command(Command::new("git").args(["lfs", "pre-push"]), args, Some(input))
}

/// Whether `hook` is LFS's own, and can only fail. `git lfs uninstall` does not find a hook that saf has moved.
pub fn is_left_over(hook: &Path) -> bool {
    managers::code_behind(hook).contains("configured for Git LFS") && !is_installed() && {
        let filter = Git::as_configured(["config", "filter.lfs.clean"]).look_up();
        filter.is_ok_and(|filter| filter.is_empty())
    }
}

/// Has LFS write its other hooks, and puts each where it will run, unless there is one already.
pub fn install_other_hooks(repo: &Repo, dir: &HooksDir) -> io::Result<()> {
    // In saf's own directory every name is taken by a hook that forwards.
    let place = if dir.forwards() { dir.kept() } else { dir.path().to_owned() };
    let is_complete = || OTHER_HOOKS.iter().all(|hook| files::is_present(&place.join(hook)));
    if repo.config().get("filter.lfs.clean").is_none() || !has_run(repo) || is_complete() || !is_installed() {
        return Ok(());
    }
    let scratch = tempfile::tempdir_in(dir.layout().bin())?;
    let mut setting = OsString::from("core.hooksPath=");
    setting.push(scratch.path());
    Git::as_configured(["-c".into(), setting]).args(["lfs", "update"]).run().map_err(io::Error::other)?;
    saf_store::create_directory(&place).map_err(io::Error::other)?;
    for hook in OTHER_HOOKS.iter().filter(|hook| !files::is_present(&place.join(hook))) {
        std::fs::rename(scratch.path().join(hook), place.join(hook))?;
    }
    Ok(())
}

/// Lets LFS install its own hooks, now that saf's are out of the way. Returns a note if another hook is in its way.
pub fn hand_back(repo: &Repo) -> Option<String> {
    let top = repo.work_dir().filter(|_| has_run(repo) && is_installed())?;
    // It replaces nobody else's hook.
    let _ = Git::as_configured(["lfs", "update"]).inside(top).run();
    let note = "saf has been uploading Git LFS's content, and nothing does now. Add `git lfs pre-push \"$@\"` to your pre-push hook";
    (!uploads(&active_directory()?.join("pre-push"))).then(|| note.to_owned())
}

fn uploads(hook: &Path) -> bool {
    managers::code_behind(hook).contains("lfs pre-push")
}
