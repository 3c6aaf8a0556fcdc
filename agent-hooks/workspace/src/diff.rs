//! The unified diff of a change, redacted.

use std::io::{self, Read};
use std::time::Duration;

use saf_rules::budget::is_binary;
use saf_rules::quote::git_path;
use saf_rules::secrets::{redact, scan};
use similar::TextDiff;

use crate::entry::{Entry, PathState};

/// For a larger file, the diff only says that it differs.
const MAX_SHOWN_BYTES: u64 = 2 << 20;
/// After this long the search for the shortest diff stops. The result is still correct.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn of(entry: &Entry, before: impl Read, after: impl Read) -> io::Result<String> {
    if entry.before.sha256() == entry.after.sha256() {
        return Ok(String::new());
    }
    let name = |side: &str, state: &PathState| match state {
        PathState::Absent => "/dev/null".to_owned(),
        _ => git_path(format!("{side}/{}", entry.path).as_bytes()),
    };
    let (old_name, new_name) = (name("a", &entry.before), name("b", &entry.after));
    if entry.before.bytes().max(entry.after.bytes()) > MAX_SHOWN_BYTES {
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

fn text(source: impl Read) -> io::Result<Option<String>> {
    let mut content = Vec::new();
    source.take(MAX_SHOWN_BYTES).read_to_end(&mut content)?;
    Ok(String::from_utf8(content).ok().filter(|text| !is_binary(text.as_bytes())))
}
