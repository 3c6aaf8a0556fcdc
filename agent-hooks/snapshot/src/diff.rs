//! The unified diff of a change, redacted.

use std::io::{self, Read};
use std::time::Duration;

use saf_rules::budget::is_binary;
use saf_rules::quote::git_path;
use saf_rules::secrets::{redact, scan};
use similar::TextDiff;

use crate::state::PathState;
use crate::transition::Transition;

/// For a larger file, the diff only says that it differs.
const MAX_SHOWN_BYTES: u64 = 2 << 20;
/// After this long the search for the shortest diff stops. The result is still correct.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// The diff of the content, which is read from `before` and `after`.
pub fn diff(change: Transition, before: impl Read, after: impl Read) -> io::Result<String> {
    if change.before.sha256() == change.after.sha256() {
        return Ok(String::new());
    }
    let (old_name, new_name) = names(change);
    if change.before.bytes().max(change.after.bytes()) > MAX_SHOWN_BYTES {
        return Ok(redact(&format!("Large files {old_name} and {new_name} differ\n")));
    }
    let (Some(mut old), Some(mut new)) = (text(before)?, text(after)?) else {
        return Ok(redact(&format!("Binary files {old_name} and {new_name} differ\n")));
    };
    // Redact the whole files first: a hunk may show only the middle of a key, which `redact` would not recognise.
    if [&old, &new].iter().any(|side| side.contains("PRIVATE") || !scan(side.as_bytes()).is_empty()) {
        (old, new) = (redact(&old), redact(&new));
    }
    let hunks = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new).unified_diff().to_string();
    let hunks = if hunks.is_empty() && !old.is_empty() { "Only redacted text differs\n" } else { &hunks };
    Ok(redact(&format!("--- {old_name}\n+++ {new_name}\n{hunks}")))
}

pub(crate) fn diff_without_content(change: Transition) -> String {
    let (old_name, new_name) = names(change);
    let is_same =
        change.before.sha256() == change.after.sha256() && !change.before.is_unread() && !change.after.is_unread();
    if is_same { String::new() } else { redact(&format!("Files {old_name} and {new_name} differ\n")) }
}

/// A line for a change that the content does not show: of the type, the mode or a link's target.
pub(crate) fn diff_of_attributes(change: Transition) -> String {
    let describe = |state: &PathState| match state {
        PathState::Absent => "absent".to_owned(),
        PathState::File { mode, .. } | PathState::Unread { mode, .. } => format!("a file with mode {mode:04o}"),
        PathState::Directory { mode: Some(mode) } => format!("a directory with mode {mode:04o}"),
        PathState::Directory { mode: None } => "a directory".to_owned(),
        PathState::Link { target } => format!("a link to {}", git_path(target.as_bytes())),
        PathState::Special => "a special file".to_owned(),
    };
    let (old, new) = (describe(change.before), describe(change.after));
    if old == new { String::new() } else { redact(&format!("{}: {old} -> {new}\n", git_path(change.path.as_bytes()))) }
}

fn names(change: Transition) -> (String, String) {
    let name = |side: &str, state: &PathState| match state {
        PathState::Absent => "/dev/null".to_owned(),
        _ => git_path(format!("{side}/{}", change.path).as_bytes()),
    };
    (name("a", change.before), name("b", change.after))
}

fn text(source: impl Read) -> io::Result<Option<String>> {
    let mut content = Vec::new();
    source.take(MAX_SHOWN_BYTES).read_to_end(&mut content)?;
    Ok(String::from_utf8(content).ok().filter(|text| !is_binary(text.as_bytes())))
}
