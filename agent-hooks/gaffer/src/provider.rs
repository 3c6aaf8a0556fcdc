//! Calls providers. Each reads one JSON request on stdin, and prints one JSON object on stdout.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use saf_engine::prepare::PORT_VARIABLE;
use saf_engine::process::{self, Finished};
use saf_engine::verify::TemporaryCheckout;
use saf_guard::controls::Mode;
use saf_rules::budget::DIMENSIONS;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::run::{NOT_SUMMED, Provider, check_provider, has_verdict};
use saf_rules::spending::RUNTIME_SECONDS;
use saf_rules::violation::{ProviderFault, RunViolation};
use serde_json::{Value, json};

use crate::built_in::{self, Role};
use crate::checks::check_not_paused;
use crate::run::Run;
use crate::step::{StepError, StepResult, fail_on};

const MODEL_CALLS: &str = "model_calls";
const MAX_OUTPUT_LINES: usize = 20;

struct Answer {
    fields: Value,
    usage: BTreeMap<String, u64>,
}

/// Calls a provider in `checkout`, and counts what it used. `fields` are added to those that every request has.
pub fn call(
    run: &Run,
    provider: &Provider,
    role: Role,
    fields: &Value,
    checkout: &TemporaryCheckout,
) -> StepResult<Value> {
    fail_on(check_provider(provider))?;
    run.spend(&[(MODEL_CALLS, 1)])?;
    let (request, started) = (build_request(run, role, fields), Instant::now());
    let timeout = Duration::from_secs(run.settings().timeout_seconds);
    let answer = run_provider(provider, role, &request, checkout, timeout);

    let mut used = vec![(RUNTIME_SECONDS, started.elapsed().as_secs())];
    for (name, &amount) in answer.iter().flat_map(|answer| &answer.usage) {
        if name == MODEL_CALLS {
            // The first one was counted above.
            used.push((MODEL_CALLS, amount.saturating_sub(1)));
        } else if DIMENSIONS.contains(&name.as_str()) && !NOT_SUMMED.contains(&name.as_str()) {
            used.push((name, amount));
        }
    }
    run.charge(&used)?;
    Ok(answer.map_err(StepError::violated)?.fields)
}

/// Calls the planner or the reviewer until it answers, up to `max_attempts` times.
pub fn ask(
    run: &Run,
    provider: &Provider,
    role: Role,
    fields: &Value,
    checkout: &TemporaryCheckout,
) -> StepResult<Value> {
    let mode = if role == Role::Planner { Mode::Plan } else { Mode::Execute };
    let mut tries_left = run.settings().max_attempts;
    loop {
        tries_left -= 1;
        check_not_paused(&run.repo().context()?, mode)?;
        let outcome = call(run, provider, role, fields, checkout).and_then(|answer| {
            let (provider, fault) = (provider.name.clone(), ProviderFault::NoVerdict);
            let no_verdict = RunViolation::ProviderFailed { provider, fault, output: String::new() };
            fail_on((role == Role::Reviewer && !has_verdict(&answer)).then_some(no_verdict)).map(|()| answer)
        });
        match outcome {
            Err(StepError::Failed(failure)) if failure.failure_class == Code::EnvironmentFailure && tries_left > 0 => {}
            outcome => return outcome,
        }
    }
}

fn build_request(run: &Run, role: Role, fields: &Value) -> Value {
    let journal = run.journal();
    let mut request = json!({
        "version": 1,
        "role": role,
        "run_id": journal.run_id,
        "intent": journal.intent,
        "capsule": journal.capsule.as_ref().map(|capsule| json!({"id": capsule.id, "path": capsule.path})),
        "base_sha": journal.base_sha,
    });
    for (name, field) in fields.as_object().into_iter().flatten() {
        request[name] = field.clone();
    }
    request
}

fn run_provider(
    provider: &Provider,
    role: Role,
    request: &Value,
    checkout: &TemporaryCheckout,
    timeout: Duration,
) -> Result<Answer, RunViolation> {
    let (argv, input) = match provider.built_in {
        Some(client) => (built_in::command_line(client, &provider.argv, role), built_in::prompt(role, request)),
        None => (provider.argv.clone(), format!("{request}\n")),
    };
    let failed = |fault, output| RunViolation::ProviderFailed { provider: provider.name.clone(), fault, output };
    let mut command = process::command(&argv, checkout.path());
    command.env(PORT_VARIABLE, checkout.port().to_string());
    let finished = process::run(command, input.into_bytes(), timeout)
        .map_err(|error| failed(ProviderFault::NotStarted(error.to_string()), String::new()))?;
    read_answer(provider, &finished).map_err(|fault| failed(fault, finished.last_lines(MAX_OUTPUT_LINES)))
}

fn read_answer(provider: &Provider, finished: &Finished) -> Result<Answer, ProviderFault> {
    if let Some(how) = finished.failure() {
        return Err(ProviderFault::Process(how));
    }
    let fields = match provider.built_in {
        Some(client) => built_in::find_answer(client, &finished.stdout)?,
        None => document::from_bytes(finished.stdout.as_bytes())
            .ok()
            .filter(Value::is_object)
            .ok_or(ProviderFault::NoJson)?,
    };
    let usage: Option<_> = serde_json::from_value(fields["usage"].clone()).map_err(|_| ProviderFault::UsageInvalid)?;
    Ok(Answer { fields, usage: usage.unwrap_or_default() })
}
