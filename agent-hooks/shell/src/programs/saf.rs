//! saf's own commands that loosen the checks on an agent.

use super::call::Call;
use super::rule::Rule;
use super::{Does, Program};
use crate::shell::Shell;
use crate::text::is_known;

pub const PROGRAMS: &[Program] = &[("saf", Does::Acts(saf))];

const PERSONS: &str = "is a person's to run";
const FREES: &str = "changes the task that holds this agent";

pub const HUMAN_ONLY: &[Rule] = &[
    ("saf", "override|approve|uninstall|resume", PERSONS),
    ("saf", "budget reset", PERSONS),
    ("saf", "plan load", PERSONS),
    ("saf", "mode *", PERSONS),
    ("saf", "mode --approval", PERSONS),
    ("saf", "init --solo", PERSONS),
    ("saf", "task join|leave", PERSONS),
    ("saf", "task --force", PERSONS),
    ("saf", "operation approve|verify", PERSONS),
    ("saf", "approval revoke", PERSONS),
    ("saf", "workspace restore", PERSONS),
    // Whether a path is HIGH or only MEDIUM depends on the stored change, which a command does not show.
    ("saf", "workspace --approve|--release|--confirm|--confirm-up-to=high", PERSONS),
];

pub const SCOPE_CHANGES: &[Rule] =
    &[("saf", "task amend|reclaim|close", FREES), ("saf", "task state merged|closed|failed|aborted|superseded", FREES)];

fn saf(shell: &mut Shell, call: &Call) {
    let options = call.options("--from --write --batch --command --read --title --reason");
    let action = options.operands.first().copied().unwrap_or_default();
    if !is_known(action) || action == "task" && options.operands.get(1).is_some_and(|word| !is_known(word)) {
        shell.opaque("which command of saf runs is not known until it does");
    }
    // `saf guard` only shows a verdict on the paths that it is given.
    if action != "guard" {
        options.values("--from --batch").iter().for_each(|file| shell.read(file));
        options.values("--write").iter().for_each(|file| shell.write(file));
    }
    if action == "canon" {
        options.operands_from(1).iter().for_each(|file| shell.read(file));
    }
}
