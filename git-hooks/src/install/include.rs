//! Points Git at the forwarding hooks through an `[include]`, and leaves the user's own lines alone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_store::STATE_DIRECTORY;

use super::configured::git_config;
use super::files::{self, OrCannot};
use super::hooks_path::{HooksPath, Scope};
use super::layout::{HOOKS_DIR, Layout};
use super::names::WORKTREE_CONFIG;

const INCLUDED: &str = "hooks.config";
const INCLUDED_UNTIL_MOVED: &str = "hooks-here.config";

/// The files that are included, with their content.
///
/// Only an absolute path serves every worktree, but after a move it would turn off all hooks, the user's too.
/// So it is in a file that is itself included by its absolute path, which Git skips once that is gone.
/// `includeIf` would say the same, but Claude Code makes no worktree in a repository that has one.
fn settings(layout: &Layout) -> [(PathBuf, Vec<u8>); 2] {
    let here = layout.state(INCLUDED_UNTIL_MOVED);
    let mut text = b"# Written by `saf init`.\n".to_vec();
    if layout.common_dir().ends_with(".git") {
        text.extend(format!("[core]\n\thooksPath = .git/{STATE_DIRECTORY}/{HOOKS_DIR}\n").bytes());
    }
    text.extend([b"[include]\n\tpath = ", &*value(&here)].concat());
    let absolute = [b"[core]\n\thooksPath = ", &*value(layout.forwarding_hooks().path())].concat();
    [(here, absolute), (layout.state(INCLUDED), text)]
}

pub fn write_settings(layout: &Layout) -> Result<()> {
    Ok(settings(layout).iter().try_for_each(|(file, text)| saf_store::replace_file(file, text))?)
}

pub fn remove_settings(layout: &Layout) -> Result<()> {
    settings(layout).iter().try_for_each(|(file, _)| files::remove(file))
}

/// Whether the settings were written in another place, or by an older saf.
pub fn is_outdated(layout: &Layout) -> bool {
    settings(layout).iter().any(|(file, text)| fs::read(file).is_ok_and(|written| written != *text))
}

/// Whether a configuration file seems to set `core.hooksPath` with no include of ours after it.
pub fn is_needed_in(config: &Path) -> bool {
    let text = fs::read(config).unwrap_or_default();
    text.lines().rev().take_while(|line| !is_our_line(line)).any(|line| line.to_lowercase().contains_str("hookspath"))
}

pub fn add_for_clone(layout: &Layout, git_dir: &Path) -> Result<()> {
    add(&layout.config(), "", git_dir, Scope::Clone)
}

pub fn add_for_worktree(layout: &Layout, git_dir: &Path) -> Result<()> {
    let to_common_dir = if files::same_place(git_dir, layout.common_dir()) { "" } else { "../../" };
    add(&git_dir.join(WORKTREE_CONFIG), to_common_dir, git_dir, Scope::Worktree)
}

pub fn remove(config: &Path) -> Result<()> {
    if fs::read(config).is_ok_and(|text| text.lines().any(is_our_line)) {
        git_config(config).args(["--unset-all", "include.path", &format!("{STATE_DIRECTORY}/{INCLUDED}$")]).run()?;
    }
    Ok(())
}

/// Puts the include last, unless it already has the last word.
fn add(config: &Path, to_common_dir: &str, git_dir: &Path, scope: Scope) -> Result<()> {
    let is_in_effect = || HooksPath::read(git_dir).map(|configured| configured.ends_with_ours(scope));
    if is_in_effect()? {
        return Ok(());
    }
    remove(config)?;
    append(config, &format!("[include]\n\tpath = {to_common_dir}{STATE_DIRECTORY}/{INCLUDED}\n"))?;
    if is_in_effect()? {
        Ok(())
    } else {
        Err(io::Error::other("Git ignores it")).or_cannot("set `core.hooksPath` in", config)
    }
}

fn is_our_line(line: &[u8]) -> bool {
    let line = line.trim();
    line.starts_with(b"path") && line.ends_with(format!("{STATE_DIRECTORY}/{INCLUDED}").as_bytes())
}

/// Adds `lines` under Git's own lock. `git config` would put them into an earlier section of the same name.
fn append(config: &Path, lines: &str) -> Result<()> {
    let config = dunce::canonicalize(config).or_cannot("find", config)?;
    let lock_path = config.with_added_extension("lock");
    let mut lock = File::create_new(&lock_path).or_cannot("create", &lock_path)?;
    let rewrite = || {
        let text = fs::read(&config)?;
        let line_end = if text.ends_with(b"\n") { "" } else { "\n" };
        lock.set_permissions(fs::metadata(&config)?.permissions())?;
        lock.write_all(&[&text, line_end.as_bytes(), lines.as_bytes()].concat())?;
        lock.sync_all()?;
        drop(lock);
        fs::rename(&lock_path, &config)
    };
    rewrite().inspect_err(|_| drop(fs::remove_file(&lock_path))).or_cannot("write", &config)
}

/// A path as the rest of a line of Git's configuration.
fn value(path: &Path) -> Vec<u8> {
    let backslash = if cfg!(windows) { "/" } else { r"\\" };
    let escaped =
        path.as_os_str().as_encoded_bytes().replace(r"\", backslash).replace("\"", "\\\"").replace("\n", r"\n");
    [b"\"", &escaped[..], b"\"\n"].concat()
}
