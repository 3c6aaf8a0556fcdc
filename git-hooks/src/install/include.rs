//! Sets `core.hooksPath` to saf's forwarding directory.
//!
//! It appends an `[include]` to the configuration, so the user's own `core.hooksPath` line stays and saf can still read
//! it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use saf_engine::Result;
use saf_store::STATE_DIRECTORY;

use super::configured::git_config;
use super::files::{self, OrCannot};
use super::hooks_path::{ConfigScope, HooksPath};
use super::layout::{HOOKS_DIR, Layout};
use super::names::WORKTREE_CONFIG;

const OUTER_FILE: &str = "hooks.config";
const INNER_FILE: &str = "hooks-here.config";

/// The two included files, with their content.
///
/// Only an absolute `core.hooksPath` works in every worktree, but once the repository is moved it would turn off all
/// hooks, the user's too. So the outer file sets a relative path, and then includes the inner file by its absolute
/// path. The inner file sets the absolute `core.hooksPath`. After a move, Git does not find it and skips it.
///
/// `includeIf` could do the same, but Claude Code makes no worktree in a repository that uses it.
fn settings(layout: &Layout) -> [(PathBuf, Vec<u8>); 2] {
    let inner = layout.state(INNER_FILE);
    let mut text = b"# Written by `saf init`.\n".to_vec();
    if layout.common_dir().ends_with(".git") {
        text.extend(format!("[core]\n\thooksPath = .git/{STATE_DIRECTORY}/{HOOKS_DIR}\n").bytes());
    }
    text.extend([b"[include]\n\tpath = ", &*quoted_value(&inner)].concat());
    let absolute = [b"[core]\n\thooksPath = ", &*quoted_value(layout.forwarding_hooks().path())].concat();
    [(inner, absolute), (layout.state(OUTER_FILE), text)]
}

pub fn write_settings(layout: &Layout) -> Result<()> {
    Ok(settings(layout).iter().try_for_each(|(file, text)| saf_store::replace_file(file, text))?)
}

pub fn remove_settings(layout: &Layout) -> Result<()> {
    settings(layout).iter().try_for_each(|(file, _)| files::remove(file))
}

/// Whether the included files were written before the repository moved, or by an older saf.
pub fn is_outdated(layout: &Layout) -> bool {
    settings(layout).iter().any(|(file, text)| fs::read(file).is_ok_and(|written| written != *text))
}

/// Whether a configuration file seems to set `core.hooksPath` after saf's include, or without one. It is a quick look
/// at the text, which starts no Git.
pub fn is_needed_in(config: &Path) -> bool {
    let text = fs::read(config).unwrap_or_default();
    text.lines().rev().take_while(|line| !is_our_line(line)).any(|line| line.to_lowercase().contains_str("hookspath"))
}

pub fn add_for_clone(layout: &Layout, git_dir: &Path) -> Result<()> {
    add(&layout.config(), "", git_dir, ConfigScope::Clone)
}

pub fn add_for_worktree(layout: &Layout, git_dir: &Path) -> Result<()> {
    let to_common_dir = if files::same_place(git_dir, layout.common_dir()) { "" } else { "../../" };
    add(&git_dir.join(WORKTREE_CONFIG), to_common_dir, git_dir, ConfigScope::Worktree)
}

pub fn remove(config: &Path) -> Result<()> {
    if fs::read(config).is_ok_and(|text| text.lines().any(is_our_line)) {
        git_config(config).args(["--unset-all", "include.path", &format!("{STATE_DIRECTORY}/{OUTER_FILE}$")]).run()?;
    }
    Ok(())
}

/// Puts the include at the end of `config`, unless saf's value is already the last in `scope`.
fn add(config: &Path, to_common_dir: &str, git_dir: &Path, scope: ConfigScope) -> Result<()> {
    let is_in_effect = || HooksPath::read(git_dir).map(|configured| configured.ends_with_ours(scope));
    if is_in_effect()? {
        return Ok(());
    }
    remove(config)?;
    append(config, &format!("[include]\n\tpath = {to_common_dir}{STATE_DIRECTORY}/{OUTER_FILE}\n"))?;
    if is_in_effect()? {
        Ok(())
    } else {
        Err(io::Error::other("Git ignores it")).or_cannot("set `core.hooksPath` in", config)
    }
}

fn is_our_line(line: &[u8]) -> bool {
    let line = line.trim();
    line.starts_with(b"path") && line.ends_with(format!("{STATE_DIRECTORY}/{OUTER_FILE}").as_bytes())
}

/// Appends `lines` while holding Git's lock on the file. `git config` cannot do this: it would add them to an earlier
/// `[include]` section.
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

/// Quotes `path` as a configuration value, and ends the line.
fn quoted_value(path: &Path) -> Vec<u8> {
    let backslash = if cfg!(windows) { "/" } else { r"\\" };
    let escaped =
        path.as_os_str().as_encoded_bytes().replace(r"\", backslash).replace("\"", "\\\"").replace("\n", r"\n");
    [b"\"", &escaped[..], b"\"\n"].concat()
}
