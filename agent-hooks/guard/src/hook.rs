//! One call from an agent: its verdict, its cost, and its entry in the audit log.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use saf_canon::MAX_DOCUMENT_BYTES;
use saf_engine::{CommandError, CommandResult, Context, WorktreeStatus};
use saf_rules::budget::{NETWORK_REQUESTS, TOOL_CALLS};
use saf_rules::code::Code;
use saf_store::GuardState;
use saf_store::audit::AGENT_ACTION;
use serde_json::json;

use crate::action::Action;
use crate::adapters::{self, Agent, Call, Phase};
use crate::calls::Calls;
use crate::controls::{Controls, Method};
use crate::describe::describe;
use crate::git_hooks;
use crate::judge::{Guard, Ruling};
use crate::objection::{Objection, weigh};
use crate::project::open;
use crate::verdict::{Decision, Verdict};

/// Agents go ahead when a hook times out, so it answers well before they give up.
const DEADLINE: Duration = Duration::from_secs(20);
const STACK_BYTES: usize = 64 << 20;

/// Reads a payload and answers it. Whatever goes wrong, a panic or a hang too, the answer is a refusal.
pub fn answer(configured: Agent, payload: impl Read + Send + 'static) -> String {
    let (sender, receiver) = mpsc::channel();
    let worker = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sender.send(read_and_answer(configured, payload)));
    worker.ok().and_then(|_| receiver.recv_timeout(DEADLINE).ok()).unwrap_or_else(|| {
        let what = "saf crashed, or did not finish in time; `saf doctor` may say why";
        adapters::reply(configured, None, &weigh(&[Objection::new(Code::CannotCheck, what)], false))
    })
}

fn read_and_answer(configured: Agent, payload: impl Read) -> String {
    let call = match read_call(configured, payload) {
        Ok(call) => call,
        Err(why) => {
            let verdict = weigh(
                &[Objection::new(Code::UnknownEvent, format!("saf cannot read this hook's payload: {why}"))],
                false,
            );
            let _ = Context::discover()
                .map_err(CommandError::from)
                .and_then(|cx| log(&cx, configured, None, &verdict, None));
            return adapters::reply(configured, None, &verdict);
        }
    };
    let verdict = open(call.cwd.as_deref()).and_then(|(cx, directory)| {
        handle(&cx, &call, &directory)
            .inspect_err(|error| drop(log(&cx, call.agent, Some(&call), &unchecked(error), None)))
    });
    adapters::reply(configured, Some(&call), &verdict.unwrap_or_else(|error| unchecked(&error)))
}

fn read_call(configured: Agent, payload: impl Read) -> std::result::Result<Call, String> {
    let mut bytes = Vec::new();
    payload.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20));
    }
    adapters::read(configured, &bytes).map_err(|unreadable| unreadable.0)
}

fn unchecked(error: &CommandError) -> Verdict {
    weigh(
        &Vec::from_iter(error.problems.iter().map(|problem| Objection::from_problem(Code::CannotCheck, problem))),
        false,
    )
}

fn handle(cx: &Context, call: &Call, directory: &Path) -> CommandResult<Verdict> {
    let standing = WorktreeStatus::of(cx)?;
    if call.phase == Phase::After {
        return after(cx, &standing, call).map(|()| weigh(&[], false));
    }
    let guard = Guard::new(cx, &standing, directory)?;
    let mut assessment = guard.assess(&call.action, Some(call.agent.name()))?;
    if matches!(call.action, Action::Command { .. } | Action::Write(_) | Action::Unknown(_)) {
        assessment.objections.extend(git_hooks::restore_before(cx, &assessment.hooked));
    }

    let state = cx.local().lock_guard()?;
    let (mut controls, mut calls, now) =
        (state.controls::<Controls>()?, state.calls::<Calls>(), saf_store::now().unix());
    let echo = calls.echo_of(call, now);
    let is_new = echo.is_none() && !call.is_part_of_counted_call;
    let breaker = match is_new {
        true => saf_engine::budget::spend_on_action(
            &standing,
            &state,
            &[(TOOL_CALLS, 1), (NETWORK_REQUESTS, assessment.network_requests)],
            false,
        )?,
        false => saf_engine::budget::stop_reason(&standing, &state)?,
    };
    if !is_new && echo.as_ref().is_none_or(Option::is_none) {
        // The call that it belongs to has been approved, and may have moved the plan on.
        controls.waive_approval();
    }
    let hosts = assessment.hosts.clone();
    let Ruling { verdict, method, plan_steps } = guard.rule(&call.action, assessment, &controls, breaker)?;
    let mut verdict = Verdict { hosts, ..echo.flatten().unwrap_or(verdict) };
    if is_new {
        calls.note_seen(call, &verdict, now);
    }
    if verdict.decision == Decision::Ask && !call.can_ask {
        verdict.decision = Decision::Deny;
        verdict.message +=
            " This needs a person's approval, and nobody can be asked here: tell the user, who can do it themselves.";
    }
    calls.note_asked(call, (verdict.decision == Decision::Ask).then_some((&verdict, plan_steps)));
    state.save_calls(&calls)?;
    if is_new && method == Some(Method::PlanStep) {
        advance(&state, plan_steps)?;
    }
    drop(state);
    if is_new || (call.is_part_of_counted_call && verdict.decision != Decision::Allow) {
        log(cx, call.agent, Some(call), &verdict, method)?;
    }
    Ok(verdict)
}

/// An action has run. If it was put before a person, they approved it.
fn after(cx: &Context, standing: &WorktreeStatus, call: &Call) -> CommandResult<()> {
    let state = cx.local().lock_guard()?;
    let mut calls: Calls = state.calls();
    let asked = calls.take_asked(call);
    // The wait for a person is not work.
    saf_engine::budget::spend_on_action(standing, &state, &[], asked.is_none())?;
    let Some(asked) = asked else { return Ok(()) };
    state.save_calls(&calls)?;
    advance(&state, asked.plan_steps)?;
    log(cx, call.agent, Some(call), &asked.verdict, Some(Method::PerStepUser))
}

pub(crate) fn advance(state: &GuardState, steps: usize) -> CommandResult<()> {
    let mut controls: Controls = state.controls()?;
    if let Some(plan) = controls.plan.as_mut().filter(|_| steps > 0) {
        plan.done = (plan.done + steps).min(plan.steps.len());
        state.save_controls(&controls)?;
    }
    Ok(())
}

fn log(
    cx: &Context,
    agent: Agent,
    call: Option<&Call>,
    verdict: &Verdict,
    method: Option<Method>,
) -> CommandResult<()> {
    let entry = json!({
        "agent": agent.name(),
        "task_id": cx.bound_task_id(),
        "hosts": verdict.hosts,
        "tool": call.map(|call| &call.tool),
        "action": call.map(|call| describe(&call.action)),
        "decision": verdict.decision,
        "reason_code": verdict.reason_code,
        "read_only": verdict.read_only,
        "approved": method == Some(Method::PerStepUser),
        "approval_method": method,
    });
    Ok(cx.audit(AGENT_ACTION, entry)?)
}
