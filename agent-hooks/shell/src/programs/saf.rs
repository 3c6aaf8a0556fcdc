//! saf's own commands that loosen the checks on an agent.

use super::call::Call;
use super::handler::{Handler, Program};
use super::rule::Rule;
use crate::effect::Effect;
use crate::saf_command::SafCommand;
use crate::shell::Shell;
use crate::text::is_known;

pub const PROGRAMS: &[Program] = &[("saf", Handler::Acts(saf))];

const NEEDS_PERSON: &str = "is a person's to run";

pub const HUMAN_ONLY: &[Rule] = &[
    ("saf", "override|approve|uninstall|resume", NEEDS_PERSON),
    ("saf", "allow *", NEEDS_PERSON),
    ("saf", "budget reset", NEEDS_PERSON),
    ("saf", "plan load", NEEDS_PERSON),
    ("saf", "mode *", NEEDS_PERSON),
    ("saf", "mode --approval", NEEDS_PERSON),
    ("saf", "init --solo", NEEDS_PERSON),
    ("saf", "task join|leave", NEEDS_PERSON),
    ("saf", "task --force", NEEDS_PERSON),
    ("saf", "operation approve|verify", NEEDS_PERSON),
    ("saf", "approval revoke", NEEDS_PERSON),
    ("saf", "workspace restore", NEEDS_PERSON),
    // Whether a path is HIGH or only MEDIUM depends on the stored change, which a command does not show.
    ("saf", "workspace --approve|--release|--confirm|--confirm-up-to=high", NEEDS_PERSON),
];

/// Whether saf with these arguments is a command that only a person may run.
pub fn is_human_only(args: &[String]) -> bool {
    HUMAN_ONLY.iter().any(|(_, pattern, _)| super::rule::matches(pattern, args))
}

fn saf(shell: &mut Shell, call: &Call) {
    let options = call.options("--from --write --batch --command --read --title --reason");
    let action = options.operands.first().copied().unwrap_or_default();
    if !is_known(action) || action == "task" && options.operands.get(1).is_some_and(|word| !is_known(word)) {
        shell.findings.opaque("which command of saf runs is not known until it does");
    }
    if !options.has("-h --help") {
        let directory = shell.scope.is_anchored(".").then(|| shell.scope.cwd.clone());
        shell.findings.add(Effect::Saf(SafCommand::new(directory, call.args)));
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
