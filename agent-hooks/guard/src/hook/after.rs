//! An action has run, with success or not.

use saf_engine::budget::spend_on_action;
use saf_engine::{Result, WorktreeStatus};
use saf_rules::action::ApprovalMethod;

use super::log::log;
use crate::calls::Calls;
use crate::commands;
use crate::controls::advance_plan;
use crate::event::Event;
use crate::notes::Notes;
use crate::requests;
use crate::undo;

pub fn record(event: &Event, _notes: &mut Notes) -> Result<()> {
    commands::end(event);

    let _changed = undo::record(event);

    // [tasks: claim `_changed` for the agent, or note OUT_OF_SCOPE and SCOPE_HELD]

    record_approval(event, &WorktreeStatus::of(event.cx)?)
}

/// If the action was put before a person, they have approved it.
fn record_approval(event: &Event, status: &WorktreeStatus) -> Result<()> {
    let Event { cx, call, .. } = *event;
    let state = cx.local().lock_guard()?;
    let mut calls: Calls = state.calls();
    let asked = calls.take_asked(call);
    // Time spent waiting for a person does not count as the task's runtime.
    spend_on_action(status, &state, &[], asked.is_none())?;
    let Some(asked) = asked else { return Ok(()) };
    state.save_calls(&calls)?;
    requests::withdraw(event, &state)?;
    advance_plan(&state, asked.plan_steps)?;
    log(cx, call.client, Some(call), &asked.verdict, Some(ApprovalMethod::PerStepUser))
}
