//! `saf allow`: a person's answer to an `ask` that the agent's client could not put to them.

use saf_engine::{CommandResult, Context, Result};
use saf_report::Problem;
use saf_rules::action::requests::{AllowRequest, Question, Stakes};
use saf_rules::code::Code;
use saf_rules::violation::Violation;
use saf_store::GuardState;
use serde_json::json;

use crate::describe::describe;
use crate::event::Event;
use crate::notes;
use crate::verdict::to_problem;

const ID_LENGTH: usize = 6;

pub(crate) enum Answer {
    /// A person has said yes.
    Allowed,
    /// It waits under this id.
    Waiting(String),
}

/// Looks for a person's yes to all that is `asked` about the event's action, and else lets it wait for one.
/// With `is_second_call`, the guard has just answered for the same action.
pub(crate) fn ask(
    event: &Event,
    state: &GuardState,
    reason_code: Code,
    asked: &[Violation],
    is_second_call: bool,
) -> Result<Answer> {
    let action = describe(&event.call.action);
    let question = Question {
        agent: event.agent.clone(),
        worktree: event.cx.work_dir()?.display().to_string(),
        action_digest: action_digest(event),
        stakes: Stakes::of(asked),
        action: if event.call.action.is_command() { action } else { format!("{} {action}", event.call.tool) },
        reason_code,
        reasons: asked.iter().map(to_problem).map(|problem| format!("{}: {}", problem.code, problem.message)).collect(),
    };
    let now = saf_store::now().unix();
    let mut requests = state.requests(now);
    let earlier = requests.used_grant(&question).filter(|_| is_second_call);
    let answer = match earlier.or_else(|| requests.use_grant(&question, now)) {
        Some(_) => Answer::Allowed,
        None => Answer::Waiting(requests.add(question, || saf_store::random_hex()[..ID_LENGTH].to_owned(), now)),
    };
    state.save_requests(&requests)?;
    Ok(answer)
}

/// Ends the wait of an action that goes ahead without `saf allow`.
pub(crate) fn withdraw(event: &Event, state: &GuardState) -> Result<()> {
    let before = state.requests(saf_store::now().unix());
    if before.is_empty() {
        return Ok(());
    }
    let mut requests = before.clone();
    requests.withdraw(event.agent, &action_digest(event));
    if requests != before {
        state.save_requests(&requests)?;
    }
    Ok(())
}

fn action_digest(&Event { call, directory, .. }: &Event) -> String {
    // Two routes may have two names for one tool, so the name counts only where it is all that is known.
    let tool = call.action.is_known_only_by_name().then_some(&call.tool);
    saf_canon::sha256_hex(json!([tool, call.action, directory.to_string_lossy()]).to_string().as_bytes())
}

/// The clone's requests that nobody has answered, oldest first.
pub fn waiting(cx: &Context) -> Result<Vec<AllowRequest>> {
    Ok(cx.local().read_guard()?.requests(saf_store::now().unix()).waiting().cloned().collect())
}

/// Lets the action of the request `id` pass once.
pub fn allow(cx: &Context, id: &str) -> CommandResult<AllowRequest> {
    let (state, now) = (cx.local().lock_guard()?, saf_store::now().unix());
    let mut requests = state.requests(now);
    let request = requests.grant(id, now).cloned().ok_or_else(|| not_waiting(id))?;
    // Log first: a yes that cannot be logged must not count.
    log_answer(cx, &request, true)?;
    state.save_requests(&requests)?;
    Ok(request)
}

/// Ends the wait of the request `id`, and tells its agent.
pub fn decline(cx: &Context, id: &str) -> CommandResult<AllowRequest> {
    let state = cx.local().lock_guard()?;
    let mut requests = state.requests(saf_store::now().unix());
    let request = requests.decline(id).ok_or_else(|| not_waiting(id))?;
    log_answer(cx, &request, false)?;
    state.save_requests(&requests)?;
    notes::leave(cx, &state, &request.question.agent, saf_report::declined(&request))?;
    Ok(request)
}

fn log_answer(cx: &Context, AllowRequest { id, question, .. }: &AllowRequest, approved: bool) -> Result<()> {
    let Question { agent, action, reason_code, .. } = question;
    let entry =
        json!({"id": id, "agent_name": agent, "action": action, "reason_code": reason_code, "approved": approved});
    cx.audit(if approved { "allow" } else { "decline" }, entry)
}

fn not_waiting(id: &str) -> Problem {
    let message = format!("no request `{id}` waits; it may have run, expired, or been replaced by a newer one");
    Problem::new(Code::NotFound, message).fix("saf allow")
}
