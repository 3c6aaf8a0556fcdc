//! Which names the workspace may touch. Windows' rules hold on every system.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use saf_rules::code::Code;
use saf_rules::path::RepoPath;
use saf_rules::pattern::{Pattern, any_matches};
use saf_rules::secrets::{SECRET_LIKE_PATTERNS, is_credential_path};
use saf_store::STATE_DIRECTORY;

use crate::settings::{IGNORES_CASE, segments};
use crate::tree::{DRAFT, Tree};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct PathRules {
    pub case_sensitive: bool,
    /// Patterns that replace the guard's table of credential paths.
    pub secret_patterns: Option<Vec<Pattern>>,
    /// A state directory that lies in the root under another name than the usual one.
    pub state_directory: Option<PathBuf>,
}

impl Default for PathRules {
    fn default() -> Self {
        Self { case_sensitive: !IGNORES_CASE, secret_patterns: None, state_directory: None }
    }
}

/// Where the file `target` is in `root`, if the workspace may touch it.
pub fn resolve_safe_path(root: &Path, target: &str, rules: &PathRules) -> Result<PathBuf> {
    let tree = Tree::open(root)?;
    let path = rules.check(tree.root(), target)?;
    tree.check_boundary(&path, false).map(|()| tree.root().join(path))
}

/// `target` from the root, with `/` between its parts and no `.` or `..`.
pub(crate) fn normalize(root: &Path, target: &str) -> Result<String> {
    let refuse = |code, why| Err(Error::at(code, target, why));
    if target.is_empty() || target.contains('\0') {
        return refuse(Code::PathInvalid, "the path is empty, or holds a NUL");
    }
    if [r"\\?\", r"\\.\", "//?/", "//./"].iter().any(|start| target.starts_with(start)) {
        return refuse(Code::PathWindowsNamespace, "it is in a Windows namespace");
    }
    let root = root.to_string_lossy();
    let top = Vec::from_iter(segments(&root));
    let is_absolute = matches!(target.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    let mut parts = if is_absolute { Vec::new() } else { top.clone() };
    for part in segments(target) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts
        .strip_prefix(&top[..])
        .map_or_else(|| refuse(Code::PathOutsideRoot, "it is outside the root"), |below| Ok(below.join("/")))
}

impl PathRules {
    /// The normalized `target`, if its name is allowed.
    pub(crate) fn check(&self, root: &Path, target: &str) -> Result<String> {
        let path = normalize(root, target)?;
        // Each new parent is a change of its own, so the work grows with the square of the depth.
        let (code, why) = if path.split('/').count() > 128 {
            (Code::PathInvalid, "it is more than 128 levels deep")
        } else if path.split('/').any(|part| part.len() > 255) {
            (Code::PathInvalid, "a name in it is longer than 255 bytes")
        } else if path.contains(':') {
            (Code::PathWindowsAds, "on Windows, `:` names a stream of another file")
        } else if path.split('/').any(is_device) {
            (Code::PathWindowsDevice, "on Windows it names a device, or loses its last dot or space")
        } else if self.is_reserved(root, &path) {
            (Code::PathReservedInternal, "it belongs to Git, or to saf's own state")
        } else if self.is_secret_like(&path) {
            (Code::PathSecretLike, "it is named like a credential file")
        } else if path.is_empty() {
            (Code::PathNotFile, "it is the root itself")
        } else {
            return Ok(path);
        };
        Err(Error::at(code, target, why))
    }

    pub(crate) fn is_reserved(&self, root: &Path, path: &str) -> bool {
        let compared = if self.case_sensitive { path.to_owned() } else { path.to_lowercase() };
        let is_ours =
            |part: &str| part.starts_with(DRAFT) || matches!(part.strip_prefix('.'), Some("git" | STATE_DIRECTORY));
        // Windows also knows them by their short names.
        let is_short = |part: &str| !self.case_sensitive && ["git~1", "safrs-~1"].contains(&part);
        compared.split('/').any(|part| is_ours(part) || is_short(part))
            || self.state_directory.as_ref().is_some_and(|state| root.join(path).starts_with(state))
    }

    pub(crate) fn is_secret_like(&self, path: &str) -> bool {
        let name = RepoPath::new(path);
        match &self.secret_patterns {
            Some(patterns) => any_matches(patterns, &name),
            None if is_credential_path(path) => true,
            None => {
                let by_name = RepoPath::new(name.folded().trim_end_matches(".env.example"));
                any_matches(&USUAL_SECRETS, &by_name)
            }
        }
    }
}

/// Built once: masking a command's output asks about every file under the root.
static USUAL_SECRETS: LazyLock<Vec<Pattern>> =
    LazyLock::new(|| SECRET_LIKE_PATTERNS.iter().map(|pattern| (*pattern).to_owned().into()).collect());

fn is_device(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    part.ends_with(['.', ' '])
        || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || port.is_some_and(|number| number.chars().count() == 1 && "123456789¹²³".contains(number))
}
