//! Gathers who uses a worktree, and what is in it.

use std::path::Path;

use saf_engine::agent::AgentsTask;
use saf_engine::started::Record;
use saf_engine::{Context, Result};
use saf_guard::presence::{client_directory, client_has_exited};
use saf_repo::{DirtyState, Id, LinkedWorktree, ancestors};
use saf_rules::action::LossKind;
use saf_rules::prune::{AgentFacts, Client, PruneFacts};
use saf_store::{AgentRecord, Local};

use super::work::Work;
use crate::land::{Progress, progress};
use crate::start::marks::ignored_files;

/// The files in a Git directory that tell of an operation that has stopped.
const OPERATIONS: [&str; 7] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply", "sequencer"];

/// `there` is the worktree, unless its directory has been deleted. `linked` are all of the clone's.
pub fn gather(
    cx: &Context,
    there: Option<&Context>,
    protected: Option<Id>,
    worktree: &LinkedWorktree,
    record: &Record,
    linked: &[LinkedWorktree],
) -> Result<PruneFacts> {
    let (top, local) = (&worktree.top, Local::at(cx.repo().common_dir(), &worktree.git_dir));
    let work = Work::of_worktree(there.unwrap_or(cx), protected, record, &local, there.is_some())?;
    // The user's shell may be there, though this command was started elsewhere.
    let lineage = ancestors::describe(&Vec::from_iter(ancestors::starts()));
    let mut facts = PruneFacts {
        is_locked: worktree.lock.is_some(),
        is_current_directory: cx.repo().work_dir() == Some(top)
            || lineage.iter().any(|process| process.directory.as_ref().is_some_and(|it| it.starts_with(top))),
        is_running: record.commands.iter().any(|command| !ancestors::has_ended(*command))
            || there.and_then(progress) == Some(Progress::Landing),
        agents: cx.local().agents().all().into_iter().map(|agent| agent_facts(cx, &local, top, agent)).collect(),
        is_in_operation: OPERATIONS.iter().any(|name| worktree.git_dir.join(name).exists()),
        has_inner_worktree: linked.iter().any(|it| it.top != *top && it.top.starts_with(top) && it.is_present()),
        left_by_start: record.left.clone(),
        unlanded: work.unlanded()?,
        has_landed_something: work.has_landed_something(Some(record))?,
        ..PruneFacts::default()
    };
    let Some(there) = there else { return Ok(facts) };
    let losses = saf_guard::losses_in_worktree(there)?;
    facts.ignored = ignored_files(&losses, top, &record.copied);
    for loss in losses {
        match loss.kind {
            LossKind::Ignored => {}
            LossKind::File => facts.uncommitted.push(loss.name),
            LossKind::Commit | LossKind::Stash | LossKind::Repository => facts.inner_work.push(loss.name),
        }
    }
    // A deleted file is a change too, though no loss.
    let dirty = there.repo().dry_run(top).status(&[], false)?.unwrap_or_default();
    let tracked = dirty.into_iter().filter(|dirty| dirty.state != DirtyState::Untracked);
    facts.uncommitted.extend(tracked.map(|dirty| dirty.path.to_string()));
    facts.uncommitted.sort_unstable();
    facts.uncommitted.dedup();
    Ok(facts)
}

fn agent_facts(cx: &Context, local: &Local, top: &Path, agent: AgentRecord) -> AgentFacts {
    let client = if client_has_exited(&local.agents(), &agent.name) {
        Client::Exited
    } else if client_directory(&local.agents(), &agent.name).is_some_and(|directory| directory.starts_with(top)) {
        Client::RunsHere
    } else {
        Client::ElsewhereOrUnknown
    };
    // An agent may have taken the worktree's task along to another one. The one that prunes is done with it.
    let has_its_task = cx.agent().is_none_or(|caller| *caller.name() != agent.name)
        && AgentsTask::of(local, &agent.name).is_some_and(|task| task.worktree.is_same_worktree(local));
    let works_here = Path::new(&agent.worktree) == top || has_its_task;
    AgentFacts { name: agent.name, last_active: works_here.then_some(agent.last_active), client }
}
