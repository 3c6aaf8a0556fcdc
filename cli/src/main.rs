//! The `saf` binary, which is also each of its Git hooks.

mod commands;
#[cfg(static_glibc)]
mod glibc;
mod input;
mod ui;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::FromArgMatches;
use saf_git_hooks::chain::Invocation;
use saf_git_hooks::protocol::{self, Hook};

use self::commands::Cli;
use self::ui::Ui;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    match args.split_first().and_then(|(program, rest)| Some((Invocation::from_program(program)?, rest))) {
        Some((invocation, args)) => run_as_hook(&invocation, args),
        None => run_command(&args),
    }
}

fn run_as_hook(invocation: &Invocation, args: &[OsString]) -> ExitCode {
    let ui = Ui { json: false };
    let hook = Hook::named(invocation.hook()).filter(|_| !invocation.is_only_forwarded());
    let _progress = (hook == Some(Hook::PrePush)).then(|| ui.progress("checking the push"));
    let ran =
        hook.map_or_else(|| protocol::run_previous(invocation, args, None), |hook| hook.run_chained(invocation, args));
    match ran {
        Ok(code) => u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from),
        Err(error) => ui.fail(hook.map_or(invocation.hook(), |hook| hook.action()), &error),
    }
}

fn run_command(args: &[OsString]) -> ExitCode {
    // An agent runs this before every action, so it does not wait for the whole command line to be set up.
    if let [_, command, flag, name] = args
        && command == "guard"
        && flag == "--agent"
        && let Some(agent) = name.to_str().and_then(|name| name.parse().ok())
    {
        return commands::answer_agent(agent);
    }
    #[cfg(static_glibc)]
    glibc::use_built_in_name_services();
    let parsed = commands::command_line()
        .try_get_matches_from(args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    match parsed {
        Ok((cli, matches)) => {
            let ui = Ui { json: cli.json || cli.command.always_prints_json() };
            let names =
                std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand()).map(|(name, _)| name);
            let action = cli.command.hook_action().map_or_else(|| Vec::from_iter(names).join(" "), str::to_owned);
            cli.command.run(&ui).unwrap_or_else(|error| ui.fail(&action, &error))
        }
        Err(error) => Ui { json: args.iter().any(|arg| arg == "--json") }.wrong_usage(&error),
    }
}
