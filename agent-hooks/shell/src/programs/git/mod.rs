//! Git: its own options, its aliases, and a table of subcommands.

mod content;
mod push;
mod settings;
mod worktree;

use saf_rules::code::Code;

use super::call::Call;
use super::rule::{self, Rule};
use super::shells::run_line;
use super::{Does, Program, credentials, hooks, read_only};
use crate::shell::Shell;
use crate::text::{is_known, listed, quote, unknown};

pub const PROGRAMS: &[Program] = &[("git hub", Does::Runs(git))];

pub const FORCED_ELSEWHERE: &[Rule] = &[
    ("gh", "api .. *git/refs/* -x=delete|--method=delete", "deletes a ref on the remote"),
    ("gh", "api .. *git/refs/* -f=force=true|--field=force=true", "forces a ref on the remote"),
];

const GLOBAL_OPTIONS: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const HARMLESS_GLOBALS: &str =
    "-C -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version";
/// The subcommands that run hooks.
const HOOKED: &str = "commit push merge pull rebase am cherry-pick revert";
const COMMIT_OPTIONS: &str = "-m --message -F --file -C -c -t --template --author --date --fixup --squash --trailer \
    --reuse-message --reedit-message --cleanup -X --strategy -x --exec --push-option";

type Subcommand = (&'static str, fn(&mut Shell, &Call));

const SUBCOMMANDS: &[Subcommand] = &[
    ("push", push::push),
    ("send-pack http-push receive-pack", |shell, _| {
        shell.hazard(Code::HookBypass, "Git's plumbing pushes without hooks")
    }),
    ("update-ref symbolic-ref", push::update_ref),
    ("fetch pull clone ls-remote", push::fetch),
    ("config", settings::config),
    ("checkout", worktree::checkout),
    ("restore", worktree::restore),
    ("switch", worktree::switch),
    ("rm", worktree::rm),
    ("mv", worktree::mv),
    ("worktree", worktree::worktree),
    ("add stage hash-object blame annotate", content::read_operands),
    ("show diff log cat-file archive format-patch whatchanged diff-tree difftool", content::show),
    ("stash", content::stash),
    ("grep", content::grep),
    ("commit tag notes", content::message),
    ("apply am", content::apply),
    ("rebase bisect submodule", content::run_inner),
];

/// Git takes no alias for these.
const BUILT_IN: &str = "status branch reset clean merge remote rev-parse rev-list ls-files ls-tree \
    merge-base describe shortlog reflog gc cherry-pick revert init check-ignore show-ref for-each-ref help version";

fn git(shell: &mut Shell, call: &Call) -> String {
    let globals = call.leading_options(GLOBAL_OPTIONS);
    if globals.flags.iter().any(|(flag, _)| !listed(HARMLESS_GLOBALS, flag)) {
        shell.may_change_things();
    }
    shell.subshell(|shell| {
        globals.values("-C").iter().for_each(|directory| shell.change_directory(directory));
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
        shell.opaque("which command of Git runs is not known until it does");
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
    worktree::check_discards(shell, &inner);
    if let Some((_, handle)) = handler {
        handle(shell, &inner);
    }
    content::output(shell, &inner).unwrap_or_else(unknown)
}

fn check_hooks(shell: &mut Shell, call: &Call) {
    hooks::check_variables(shell, true);
    shell.runs_hooks(call.name == "push");
    // The letters after `-u` or `-S` are a value, as in `-uno`.
    let args: Vec<String> = call
        .args
        .iter()
        .map(|arg| if arg.starts_with("-u") || arg.starts_with("-S") { "-u" } else { arg }.to_owned())
        .collect();
    let options = call.with_args(&args).options(COMMIT_OPTIONS);
    let is_long = options.flags.iter().any(|(flag, _)| flag.len() >= "--no-v".len() && "--no-verify".starts_with(flag));
    if is_long || listed("commit am", call.name) && options.has("-n") {
        shell.hazard(Code::HookBypass, format!("`git {} --no-verify` skips the hooks", call.name));
    }
}
