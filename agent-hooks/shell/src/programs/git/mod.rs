//! Git: its own options, its aliases, and a table of subcommands.

mod content;
mod place;
mod push;
mod refs;
mod settings;
mod staging;
mod worktree;

use saf_rules::code::Code;

use super::call::Call;
use super::handler::{Handler, Program};
use super::rule::{self, Rule};
use super::shells::run_line;
use super::{credentials, hooks, read_only};
use crate::shell::Shell;
use crate::text::{is_known, listed, quote, unknown};

pub const PROGRAMS: &[Program] = &[("git hub", Handler::Runs(git))];

pub const FORCED_ELSEWHERE: &[Rule] = &[
    ("gh", "api .. *git/refs/* -x=delete|--method=delete", "deletes a ref on the remote"),
    ("gh", "api .. *git/refs/* -f=force=true|--field=force=true", "forces a ref on the remote"),
];

const GLOBAL_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const HARMLESS_GLOBALS: &str =
    "-C -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version";
/// The subcommands that run hooks.
const HOOKED: &str = "commit push merge pull rebase am cherry-pick revert";

type Subcommand = (&'static str, fn(&mut Shell, &Call));

const SUBCOMMANDS: &[Subcommand] = &[
    ("push", push::push),
    ("send-pack http-push receive-pack", |shell, _| {
        shell.findings.hazard(Code::HookBypass, "Git's plumbing pushes without hooks")
    }),
    ("update-ref symbolic-ref", push::update_ref),
    ("fetch pull clone ls-remote", push::fetch),
    ("config", settings::config),
    ("init", worktree::init),
    ("reset", worktree::reset),
    ("checkout", worktree::checkout),
    ("checkout-index", worktree::checkout_index),
    ("read-tree", worktree::read_tree),
    ("update-index", worktree::update_index),
    ("restore", worktree::restore),
    ("switch", worktree::switch),
    ("clean", worktree::clean),
    ("rm", worktree::rm),
    ("mv", worktree::mv),
    ("worktree", worktree::worktree),
    ("submodule", worktree::submodule),
    ("branch", refs::branch),
    ("tag", refs::tag),
    ("remote", refs::remote),
    ("merge cherry-pick revert", refs::extend),
    ("reflog prune gc filter-branch filter-repo", refs::expire),
    ("add stage", staging::add),
    ("commit", staging::commit),
    ("stash", staging::stash),
    ("hash-object blame annotate", content::read_operands),
    ("show diff log cat-file archive format-patch whatchanged diff-tree difftool", content::show),
    ("grep", content::grep),
    ("notes", content::message),
    ("apply am", content::apply),
    ("bisect", content::run_inner),
    ("rebase", |shell, call| {
        content::run_inner(shell, call);
        refs::extend(shell, call);
    }),
];

/// Git takes no alias for these.
const BUILT_IN: &str = "status rev-parse rev-list ls-files ls-tree merge-base describe shortlog check-ignore show-ref \
    for-each-ref help version";

fn git(shell: &mut Shell, call: &Call) -> String {
    let globals = call.leading_options(GLOBAL_OPTIONS);
    if globals.flags.iter().any(|(flag, _)| !listed(HARMLESS_GLOBALS, flag)) {
        shell.findings.may_change_things();
    }
    shell.subshell(|shell| {
        for directory in globals.values("-C").into_iter().filter(|directory| !directory.is_empty()) {
            shell.change_directory(directory);
            shell.scope.without_cd.take_if(|_| std::path::Path::new(directory).has_root());
            if let Some((elsewhere, _)) = &mut shell.scope.without_cd {
                elsewhere.push(directory);
            }
        }
        for (option, variable) in [("--git-dir", "GIT_DIR"), ("--work-tree", "GIT_WORK_TREE")] {
            globals.value(option).into_iter().for_each(|path| shell.scope.set(variable, vec![path.to_owned()]));
        }
        settings::set_from_environment(shell);
        for setting in globals.values("-c --config-env") {
            let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
            settings::set(shell, key, Some(value));
        }
        if globals.rest.is_empty() { unknown() } else { subcommand(shell, &call.with_args(globals.rest)) }
    })
}

/// The first argument of `call` is the subcommand.
fn subcommand(shell: &mut Shell, call: &Call) -> String {
    let (name, args) = (call.args[0].as_str(), &call.args[1..]);
    let inner = Call { name, args, ..*call };
    let handler = SUBCOMMANDS.iter().find(|(names, _)| listed(names, name));
    if !is_known(name) {
        shell.findings.opaque("which command of Git runs is not known until it does");
    } else if handler.is_none()
        && !listed(BUILT_IN, name)
        && let Some(alias) =
            shell.git_aliases.get(&name.to_ascii_lowercase()).cloned().or_else(|| shell.world.git_alias(name))
    {
        let line = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned);
        return run_line(shell, &args.iter().fold(line, |line, arg| line + " " + &quote(arg)), call.input);
    }
    read_only::classify(shell, call);
    if args.first().is_some_and(|first| first == "--help" || first == "-h") {
        return unknown();
    }
    if listed(HOOKED, name) {
        check_hooks(shell, &inner);
    }
    rule::apply(credentials::RULES, Code::CredentialAccess, shell, call);
    if let Some((_, handle)) = handler {
        handle(shell, &inner);
    }
    content::output(shell, &inner).unwrap_or_else(unknown)
}

fn check_hooks(shell: &mut Shell, call: &Call) {
    hooks::check_variables(shell, true);
    if !shell.scope.is_remote {
        shell.findings.runs_hooks(&shell.scope.cwd, call.name == "push");
    }
    // The letters after `-u` or `-S` are a value, as in `-uno`.
    let args: Vec<String> = call
        .args
        .iter()
        .map(|arg| if arg.starts_with("-u") || arg.starts_with("-S") { "-u" } else { arg }.to_owned())
        .collect();
    let options = call.with_args(&args).options(content::COMMIT_OPTIONS);
    let is_long = options.flags.iter().any(|(flag, _)| flag.len() >= "--no-v".len() && "--no-verify".starts_with(flag));
    if is_long || listed("commit am", call.name) && options.has("-n") {
        shell.findings.hazard(Code::HookBypass, format!("`git {} --no-verify` skips the hooks", call.name));
    }
}
