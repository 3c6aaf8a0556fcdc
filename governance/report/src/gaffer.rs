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

/// `unreviewed` says whose unmerged commits the run starts from.
pub fn may_copy_question(unreviewed: &str) -> String {
    format!("{unreviewed}. Copy the files that `.worktreeinclude` names?")
}

pub fn copies_nothing(unreviewed: &str) -> String {
    format!("{unreviewed}. So this run copies no ignored file; that takes a person's yes at a terminal")
}
