//! `reference-transaction STATE`, with a line for each ref on stdin.
//!
//! Git runs it many times in one command, so it opens the repository only for a line that matters.
//! Its script does not even start saf for a short input with no such line, so it lists them too.

use std::ffi::OsString;

use saf_engine::{CommandError, CommandResult, Context, hooks};
use saf_repo::{GitDirs, Repo};
use saf_store::Local;
use saf_store::ledger::{FETCHED_REF, has_seen_a_remote};

use super::git_command::GitCommand;
use super::lines;

/// `restore` is called when a branch moves, which is once in a commit and in a pull.
pub(super) fn run(args: &[OsString], input: &[u8], restore: &dyn Fn(&Repo)) -> CommandResult<()> {
    let [state, ..] = args else { return Err(CommandError::usage("`reference-transaction` needs the state")) };
    if state == "prepared" {
        prepared(&lines::reference_transaction(input)?, restore)?;
    } else if state == "committed" {
        // The fetch is done either way. A commit or push will say what is wrong with the ledger.
        let _ = committed(&String::from_utf8_lossy(input));
    }
    Ok(())
}

fn committed(input: &str) -> CommandResult<()> {
    if input.lines().any(|line| line.ends_with(FETCHED_REF)) {
        hooks::take_fetched_ledger(&Context::discover()?)?;
    } else if input.contains(" refs/remotes/") && !local_state().is_some_and(|local| has_seen_a_remote(&local)) {
        hooks::fetch_new_remotes_ledger(&Context::discover()?)?;
    }
    Ok(())
}

/// Where the state is, found without opening the repository.
fn local_state() -> Option<Local> {
    GitDirs::of_hook().map(|here| Local::at(here.common_dir(), here.git_dir()))
}

fn prepared(lines: &[hooks::RefUpdate], restore: &dyn Fn(&Repo)) -> CommandResult<()> {
    let moves = || lines.iter().filter(|line| line.old != line.new || line.new.is_none());
    // Packing deletes loose refs too, but names their old value.
    let pruned: Vec<_> =
        moves().filter(|line| line.old.or(line.new).is_none() && line.name.starts_with("refs/remotes/")).collect();
    if let Some(Ok(cx)) = (!pruned.is_empty()).then(Context::discover) {
        pruned.iter().for_each(|line| drop(saf_engine::fetched::note_pruned(&cx, &line.name)));
    }
    let branches: Vec<_> = moves().filter(|line| line.name.starts_with("refs/heads/")).collect();
    if branches.is_empty() {
        let head = moves().find(|line| line.name == "HEAD").and_then(|line| line.new);
        return head
            .filter(|_| local_state().is_some_and(|local| hooks::commit_is_pending(&local)))
            .map_or(Ok(()), |new| hooks::head_moving(&Context::discover()?, new));
    }
    let cx = Context::discover();
    // A fetch straight into a branch may not have written `FETCH_HEAD` yet, and a push into this clone writes none.
    // Then only Git's command line tells that the commits come from elsewhere.
    let git_is_receiving = || GitCommand::running().is_receiving();
    for line in branches {
        match (line.new, &cx) {
            (Some(new), cx) => {
                hooks::branch_moving(cx.as_ref().map_err(saf_engine::Error::clone)?, &line.name, new, git_is_receiving)?
            }
            // A deletion is never refused.
            (None, Ok(cx)) => drop(hooks::branch_deleted(cx, &line.name, line.old)),
            (None, Err(_)) => {}
        }
    }
    cx.iter().for_each(|cx| restore(cx.repo()));
    Ok(())
}
