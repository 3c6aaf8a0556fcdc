//! One call from an agent: its verdict, its cost, and its entry in the audit log.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use saf_canon::MAX_DOCUMENT_BYTES;
use saf_engine::budget::spend_on_action;
use saf_engine::{Context, Error, Result, WorktreeStatus};
use saf_report::Problem;
use saf_rules::action::ApprovalMethod;
use saf_rules::code::Code;
use saf_store::audit::AGENT_ACTION;
use serde_json::json;

use crate::action::Action;
use crate::adapters::{self, Agent, Call, Phase};
use crate::calls::{Calls, Repeat};
use crate::controls::{Controls, advance_plan};
use crate::describe::describe;
use crate::guard::{Admission, Charge, Guard};
use crate::verdict::{Decision, Verdict};
use crate::{git_hooks, project};

/// Clients go ahead when a hook times out, so it answers well before they give up.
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
        adapters::reply(configured, None, &Verdict::cannot_check(&Problem::new(Code::CannotCheck, what)))
    })
}

fn read_and_answer(configured: Agent, payload: impl Read) -> String {
    let call = match read_call(configured, payload) {
        Ok(call) => call,
        Err(why) => {
            let problem = Problem::new(Code::UnknownEvent, format!("saf cannot read this hook's payload: {why}"));
            let verdict = Verdict::new(Decision::Deny, Some(problem));
            // The refusal holds even if it cannot be logged.
            let _ = Context::discover().and_then(|cx| log(&cx, configured, None, &verdict, None));
            return adapters::reply(configured, None, &verdict);
        }
    };
    let verdict = match project::open(call.cwd.as_deref()) {
        Err(error) => cannot_check(&error),
        Ok((cx, directory)) => handle(&cx, &call, &directory).unwrap_or_else(|error| {
            let verdict = cannot_check(&error);
            let _ = log(&cx, call.agent, Some(&call), &verdict, None);
            verdict
        }),
    };
    adapters::reply(configured, Some(&call), &verdict)
}

fn read_call(configured: Agent, payload: impl Read) -> std::result::Result<Call, String> {
    let mut bytes = Vec::new();
    payload.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20));
    }
    adapters::read(configured, &bytes).map_err(|unreadable| unreadable.0)
}

fn cannot_check(error: &Error) -> Verdict {
    Verdict::cannot_check(error.problems().first().unwrap_or(&Problem::new(Code::CannotCheck, error)))
}

fn handle(cx: &Context, call: &Call, directory: &Path) -> Result<Verdict> {
    let status = WorktreeStatus::of(cx)?;
    match call.phase {
        Phase::Before => before(cx, &Guard::new(cx, &status, directory)?, call),
        Phase::After => after(cx, &status, call).map(|()| Verdict::new(Decision::Allow, None)),
    }
}

/// An action is about to run.
fn before(cx: &Context, guard: &Guard, call: &Call) -> Result<Verdict> {
    let mut request = guard.gather(&call.action)?;
    request.facts.client = Some(call.agent.name());
    if matches!(call.action, Action::Command { .. } | Action::Write(_) | Action::Unknown(_)) {
        request.facts.hook_violation = git_hooks::restore_before(cx, &request.analysis.hooked);
    }

    let state = cx.local().lock_guard()?;
    let mut controls: Controls = state.controls()?;
    let mut calls: Calls = state.calls();
    let now = saf_store::now().unix();
    let repeat = calls.repeat_of(call, now);
    let is_new = repeat.is_none() && !call.is_part_of_counted_call;
    if !is_new && !matches!(repeat, Some(Repeat::NotAllowed(_))) {
        // The call that this repeats or belongs to has been approved, and may have advanced the plan.
        controls.waive_approval();
    }
    let charge = if is_new { Charge::Always } else { Charge::Never };
    let Admission { mut verdict, method, plan_steps } = guard.admit(&request, &state, &controls, charge)?;
    if let Some(Repeat::NotAllowed(first)) = repeat {
        verdict = Verdict { hosts: verdict.hosts, ..first };
    }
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
    drop(state);
    if is_new || (call.is_part_of_counted_call && verdict.decision != Decision::Allow) {
        log(cx, call.agent, Some(call), &verdict, method)?;
    }
    Ok(verdict)
}

/// An action has run. If it was put before a person, they approved it.
fn after(cx: &Context, status: &WorktreeStatus, call: &Call) -> Result<()> {
    let state = cx.local().lock_guard()?;
    let mut calls: Calls = state.calls();
    let asked = calls.take_asked(call);
    // Time spent waiting for a person does not count as the task's runtime.
    spend_on_action(status, &state, &[], asked.is_none())?;
    let Some(asked) = asked else { return Ok(()) };
    state.save_calls(&calls)?;
    advance_plan(&state, asked.plan_steps)?;
    log(cx, call.agent, Some(call), &asked.verdict, Some(ApprovalMethod::PerStepUser))
}

fn log(
    cx: &Context,
    agent: Agent,
    call: Option<&Call>,
    verdict: &Verdict,
    method: Option<ApprovalMethod>,
) -> Result<()> {
    let entry = json!({
        "agent": agent.name(),
        "task_id": cx.bound_task_id(),
        "hosts": verdict.hosts,
        "tool": call.map(|call| &call.tool),
        "action": call.map(|call| describe(&call.action)),
        "decision": verdict.decision,
        "reason_code": verdict.reason_code,
        "read_only": verdict.read_only,
        "approved": method == Some(ApprovalMethod::PerStepUser),
        "approval_method": method,
    });
    cx.audit(AGENT_ACTION, entry)
}
