//! Points Git at the forwarding hooks through an `[include]`, and leaves the user's own lines alone.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use bstr::ByteSlice;
use saf_store::STATE_DIRECTORY;

use super::error::{Error, OrCannot, Result};
use super::files;
use super::hooks_path::{HooksPath, Scope};
use super::layout::{HOOKS_DIR, Layout};
use super::names::WORKTREE_CONFIG;

const INCLUDED: &str = "hooks.config";
const INCLUDED_UNTIL_MOVED: &str = "hooks-here.config";

/// Writes the files that are included.
///
/// Only an absolute path serves every worktree, but after a move it would turn off all hooks, the
/// user's too. So it counts only while the repository is where it was.
pub fn write_settings(layout: &Layout) -> Result<()> {
    saf_store::replace_file(&layout.state(INCLUDED_UNTIL_MOVED), &absolute_setting(layout))?;
    let mut text = b"# Written by `saf init`.\n".to_vec();
    if layout.common_dir().ends_with(".git") {
        text.extend(format!("[core]\n\thooksPath = .git/{STATE_DIRECTORY}/{HOOKS_DIR}\n").bytes());
    }
    let condition = if cfg!(windows) { "gitdir/i:" } else { "gitdir:" };
    let here = escape(&with_slashes(layout.common_dir()), br"\*?[");
    for below in ["", "/worktrees/"] {
        let pattern = quoted(&[condition.as_bytes(), &here, below.as_bytes()].concat());
        text.extend([b"[includeIf ", &*pattern, b"]\n\tpath = ", INCLUDED_UNTIL_MOVED.as_bytes(), b"\n"].concat());
    }
    Ok(saf_store::replace_file(&layout.state(INCLUDED), &text)?)
}

pub fn remove_settings(layout: &Layout) -> Result<()> {
    files::remove(&layout.state(INCLUDED))?;
    files::remove(&layout.state(INCLUDED_UNTIL_MOVED))
}

pub fn has_moved(layout: &Layout) -> bool {
    fs::read(layout.state(INCLUDED_UNTIL_MOVED)).is_ok_and(|written| written != absolute_setting(layout))
}

pub fn add_for_clone(layout: &Layout, git_dir: &Path) -> Result<()> {
    add(&layout.config(), "", git_dir, Scope::Clone)
}

pub fn add_for_worktree(layout: &Layout, git_dir: &Path) -> Result<()> {
    let to_common_dir = if files::same_place(git_dir, layout.common_dir()) { "" } else { "../../" };
    add(&git_dir.join(WORKTREE_CONFIG), to_common_dir, git_dir, Scope::Worktree)
}

pub fn remove(config: &Path) -> Result<()> {
    let is_included = files::read_if_present(config)?.is_some_and(|text| text.lines().any(is_our_line));
    if is_included { edit(config, without_include) } else { Ok(()) }
}

/// Puts the include last, unless it already has the last word.
fn add(config: &Path, to_common_dir: &str, git_dir: &Path, scope: Scope) -> Result<()> {
    let is_in_effect = || HooksPath::read(git_dir).map(|configured| configured.ends_with_ours(scope));
    if is_in_effect()? {
        return Ok(());
    }
    edit(config, |text| {
        let mut text = without_include(text);
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        text.extend(format!("[include]\n\tpath = {to_common_dir}{STATE_DIRECTORY}/{INCLUDED}\n").bytes());
        text
    })?;
    if is_in_effect()? { Ok(()) } else { Err(Error::IncludeIgnored { config: config.to_owned() }) }
}

fn is_our_line(line: &[u8]) -> bool {
    let line = line.trim();
    line.starts_with(b"path") && line.ends_with(format!("{STATE_DIRECTORY}/{INCLUDED}").as_bytes())
}

/// Drops saf's line, and its section unless `git config` has added another line to it.
fn without_include(text: &[u8]) -> Vec<u8> {
    let mut kept: Vec<&[u8]> = Vec::new();
    let mut lines = text.lines_with_terminator().peekable();
    while let Some(line) = lines.next() {
        if !is_our_line(line) {
            kept.push(line);
        } else if lines.peek().is_none_or(|next| next.trim().starts_with(b"[")) {
            kept.pop_if(|header| header.trim() == b"[include]");
        }
    }
    kept.concat()
}

/// Rewrites a configuration file under Git's own lock.
fn edit(config: &Path, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    let config = dunce::canonicalize(config).or_cannot("find", config)?;
    let lock_path = config.with_added_extension("lock");
    let mut lock = File::create_new(&lock_path).or_cannot("create", &lock_path)?;
    let rewrite = || {
        lock.set_permissions(fs::metadata(&config)?.permissions())?;
        lock.write_all(&change(&fs::read(&config)?))?;
        lock.sync_all()?;
        drop(lock);
        fs::rename(&lock_path, &config)
    };
    rewrite().inspect_err(|_| drop(fs::remove_file(&lock_path))).or_cannot("write", &config)
}

fn absolute_setting(layout: &Layout) -> Vec<u8> {
    [b"[core]\n\thooksPath = ", &*quoted(&with_slashes(layout.forwarding_hooks().path())), b"\n"].concat()
}

fn with_slashes(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if cfg!(windows) { bytes.replace(r"\", "/") } else { bytes.to_vec() }
}

/// A value or a section name. The latter cannot hold a line end, and gets a pattern that fails to match.
fn quoted(text: &[u8]) -> Vec<u8> {
    [b"\"", &*escape(text, b"\\\"").replace("\n", r"\n"), b"\""].concat()
}

fn escape(text: &[u8], special: &[u8]) -> Vec<u8> {
    text.iter().flat_map(|byte| special.contains(byte).then_some(b'\\').into_iter().chain([*byte])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_include_is_removed() {
        let ours = "[include]\n\tpath = safrs-control-plane/hooks.config\n";
        let without = |text: String| String::from_utf8(without_include(text.as_bytes())).unwrap();
        assert_eq!(without(format!("[core]\n{ours}")), "[core]\n");
        assert_eq!(without(format!("{ours}[user]\r\n")), "[user]\r\n");
        assert_eq!(without(format!("{ours}\tpath = mine\n")), "[include]\n\tpath = mine\n");
    }
}
