//! Gathers what an agent should know before it works.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use saf_engine::{Context, Labels, Result, WorktreeStatus, status};
use saf_report::{Briefing, Editor};
use saf_rules::ids::AgentName;

use crate::adapters::Phase;
use crate::controls::Controls;
use crate::event::Event;
use crate::guard::Guard;
use crate::undo::Authors;

/// Two seconds, less the time that it takes to end a `git` that hangs.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(1700);
/// A briefing that comes with an action holds that up, so it goes by a ledger of up to this age.
const FRESH_SECONDS: i64 = 300;

/// The lines of the briefing. It never fails: if saf cannot read its state, it says that.
pub fn briefing(event: &Event) -> Vec<String> {
    gather(event).unwrap_or_else(|error| vec![Briefing::unavailable(&error.to_string())])
}

fn gather(&Event { cx, call, agent, directory }: &Event) -> Result<Vec<String>> {
    let max_age = (call.phase != Phase::Start).then_some(FRESH_SECONDS);
    let is_fresh = status::refresh_ledger(cx, max_age, REFRESH_TIMEOUT)?;
    let status = WorktreeStatus::of(cx)?;
    let (guard, controls) = (Guard::new(cx, &status, directory)?, Controls::of(cx)?);
    let (other_tasks, labels) = (status.other_tasks()?, Labels::new(cx));
    let briefing = Briefing {
        agent,
        task: status.task(),
        claimed_by: status.claimed_by(),
        lease_problem: status.lease_violation()?.map(|violation| status.to_problem(&violation)),
        requires_task: status.policy().settings.require_task,
        controls: controls.facts(None, None),
        is_ledger_fresh: is_fresh,
        other_tasks: other_tasks.iter().map(|task| (&**task, labels.of(task.lease()))).collect(),
        editors: editors(cx, agent),
    };
    Ok(briefing.lines(|command| guard.may_run(command)))
}

/// The other agents with uncommitted work in this clone: those in this worktree first, then the most recently active.
fn editors(cx: &Context, reader: &AgentName) -> Vec<Editor> {
    let others = cx.other_worktrees().unwrap_or_default();
    let mut editors = Vec::new();
    for (index, worktree) in [cx].into_iter().chain(&others).enumerate() {
        let mut paths_by_agent = BTreeMap::<_, Vec<_>>::new();
        // One worktree's damaged state must not hide the others.
        for (path, authorship) in Authors::of(worktree).and_then(|authors| authors.edited_paths()).unwrap_or_default() {
            for agent in authorship.agents.into_iter().filter(|agent| agent != reader) {
                paths_by_agent.entry(agent).or_default().push(path.clone());
            }
        }
        let elsewhere = worktree.work_dir().ok().filter(|_| index > 0).map(|top| top.display().to_string());
        let editor = |(agent, paths)| Editor { agent, worktree: elsewhere.clone(), paths };
        editors.extend(paths_by_agent.into_iter().map(editor));
    }
    let agents = cx.local().agents();
    editors.sort_by_cached_key(|editor| {
        (editor.worktree.is_some(), Reverse(agents.get(&editor.agent).map(|record| record.last_active)))
    });
    editors
}
