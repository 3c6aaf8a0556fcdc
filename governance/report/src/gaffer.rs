//! Words what a Gaffer run tells its user and its workers along the way.

use saf_rules::lease::Lease;
use saf_rules::secrets::redact;

pub fn holder(lease: &Lease) -> String {
    redact(&format!("{}{} with {}", lease.actor, lease.label(), lease.task_id))
}

pub fn waiting(item: &str, holders: &[String]) -> String {
    format!("item `{item}` waits for its paths, which are held by {}", holders.join(", and by "))
}

/// The `output` of a failed command, whose first line now says how the same command does on the base.
pub fn compared_with_base(output: &str, fails_on_base: bool) -> String {
    let (how, printed) = output.split_once('\n').unwrap_or((output, ""));
    format!("{how}; it {} on the base\n{printed}", if fails_on_base { "also fails" } else { "passes" })
}

pub fn may_copy_question(authors: &[String]) -> String {
    format!("{}. Run that code beside the ignored files that `.worktreeinclude` names?", unmerged(authors))
}

pub fn copies_nothing(authors: &[String]) -> String {
    format!("{}, so no ignored file is copied; that takes a person's yes at a terminal", unmerged(authors))
}

fn unmerged(authors: &[String]) -> String {
    const MAX_SHOWN: usize = 3;
    let more = if authors.len() > MAX_SHOWN { " and others" } else { "" };
    redact(&format!("`HEAD` has unmerged commits by {}{more}", authors[..authors.len().min(MAX_SHOWN)].join(", ")))
}
