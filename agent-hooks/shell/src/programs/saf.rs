//! saf's own commands: those that loosen the checks on an agent, and those that run Git or another command.

use super::call::Call;
use super::handler::{Handler, Program};
use super::rule::Rule;
use crate::act::{Act, GitAct, GitPlace};
use crate::effect::Effect;
use crate::saf_command::SafCommand;
use crate::shell::Shell;
use crate::text::{is_known, unknown};

pub const PROGRAMS: &[Program] = &[("saf", Handler::Prints(saf))];

const VALUED: &str = "--from --write --batch --command --read --title --reason --scope --ttl --expires-at";

const NEEDS_PERSON: &str = "is a person's to run";

pub const HUMAN_ONLY: &[Rule] = &[
    ("saf", "override|approve|uninstall|resume", NEEDS_PERSON),
    ("saf", "allow *", NEEDS_PERSON),
    ("saf", "budget reset", NEEDS_PERSON),
    ("saf", "plan load", NEEDS_PERSON),
    ("saf", "mode *", NEEDS_PERSON),
    ("saf", "mode --approval", NEEDS_PERSON),
    ("saf", "init --solo", NEEDS_PERSON),
    ("saf", "start --yes", NEEDS_PERSON),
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

/// Follows `saf start … -- COMMAND` as two commands, so that the words of one are not read as options of the other.
/// `None` for any other call.
pub fn run_started(shell: &mut Shell, call: &Call) -> Option<String> {
    let (own, command) = (call.name == "saf").then(|| call.split_at_dashes())?;
    let operands = call.with_args(own).options(VALUED).operands;
    let ["start", name, ..] = operands[..] else { return None };
    command.first()?;
    shell.run_program(&[&[call.program.to_owned()], own].concat(), None);
    let (worktree, branch) = (worktree_of(shell, name), shell.switched_to.replace(name.to_owned()));
    let output = shell.subshell(|shell| {
        shell.change_directory(&worktree.unwrap_or_else(unknown));
        shell.scope.without_cd = None;
        shell.scope.set("SAF_PORT", vec!["0".to_owned()]);
        shell.run_program(command, call.input)
    });
    shell.switched_to = branch;
    Some(output)
}

fn worktree_of(shell: &mut Shell, name: &str) -> Option<String> {
    // Each answer reads the clone's worktrees.
    let directory = shell.locate(".").filter(|_| is_known(name) && shell.spend(16 << 10))?;
    Some(shell.world.worktree_of_start(&directory, name)?.to_string_lossy().into_owned())
}

/// Notes the worktree that `saf start` makes, and returns its path.
fn start(shell: &mut Shell, call: &Call) -> Option<String> {
    let options = call.options(VALUED);
    if !options.has("--scope") && options.operands_from(2).iter().any(|word| !is_known(word)) {
        shell.findings.opaque("whether `saf start` runs a command is not known until it does");
    }
    let worktree = worktree_of(shell, options.operands.get(1)?)?;
    shell.assume_directory(&worktree);
    let place = GitPlace { directory: shell.scope.cwd.clone(), git_dir: None, work_tree: None };
    shell.findings.act(Act::Git(place, GitAct::AddWorktree(shell.resolve(&worktree))));
    (!options.has("--json")).then(|| worktree + "\n")
}

fn saf(shell: &mut Shell, call: &Call) -> String {
    let options = call.options(VALUED);
    let action = options.operands.first().copied().unwrap_or_default();
    if !is_known(action) || action == "task" && options.operands.get(1).is_some_and(|word| !is_known(word)) {
        shell.findings.opaque("which command of saf runs is not known until it does");
    }
    if !options.has("-h --help") {
        let directory = shell.scope.is_anchored(".").then(|| shell.scope.cwd.clone());
        shell.findings.add(Effect::Saf(SafCommand::new(directory, call.args)));
    }
    // `saf guard` only shows a verdict on the paths that it is given, and `saf start` takes a revision.
    if action != "guard" && action != "start" {
        options.values("--from --batch").iter().for_each(|file| shell.read(file));
        options.values("--write").iter().for_each(|file| shell.write(file));
    }
    if action == "canon" {
        options.operands_from(1).iter().for_each(|file| shell.read(file));
    }
    if action == "land" && !shell.scope.is_remote {
        shell.findings.runs_hooks(&shell.scope.cwd, true);
    }
    (action == "start").then(|| start(shell, call)).flatten().unwrap_or_else(|| call.derived_output())
}
