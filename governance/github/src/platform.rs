//! Seals what GitHub is seen to enforce, and finds where an older attestation no longer holds.

use saf_engine::{CommandError, CommandResult, Context};
use saf_rules::review::{Attestation, Gate, Record};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::address::escape;
use crate::client::Client;
use crate::protection::Protection;
use crate::pull_request::Account;
use crate::variable;

const ATTESTATION_SECONDS: i64 = 30 * 24 * 3600;

pub struct Observation {
    pub attestation: Attestation,
    /// What the token may not see, and what would keep a pull request from being published.
    pub notes: Vec<String>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
    default_branch: String,
    #[serde(default)]
    security_and_analysis: Value,
}

pub fn attest(cx: &Context) -> CommandResult<Observation> {
    observe(&Client::new(cx)?)
}

pub(crate) fn observe(client: &Client) -> CommandResult<Observation> {
    let repository: Repository = client.get(&client.in_repository(""))?;
    let protection = Protection::read(client, &repository.default_branch)?;
    let user: Option<Account> = client.get_if_shown("/user")?;
    let observer = user.and_then(|user| user.login).or_else(|| variable("GITHUB_ACTOR"));
    // An empty list would say that nobody can bypass the rules.
    let unseen = protection.unseen.iter().map(|what| format!("unseen: {what}"));
    let now = saf_store::now();
    let mut record = json!({
        "schema_version": 1,
        "repository_id": repository.full_name,
        "default_branch": repository.default_branch,
        "observed_at": now,
        "observer_identity": observer.as_deref().unwrap_or("unknown"),
        "ruleset_digest": protection.ruleset_digest,
        "required_checks": protection.required_checks,
        "code_owner_review": protection.code_owner_review,
        "stale_review_dismissal": protection.stale_review_dismissal,
        "force_push_blocked": protection.force_push_blocked,
        "bypass_actors": Vec::from_iter(protection.bypass_actors.iter().cloned().chain(unseen)),
        "negative_test_evidence": [],
        "expires_at": now.plus(ATTESTATION_SECONDS),
    });
    let mut notes = Vec::from_iter(protection.unseen.iter().map(|what| format!("the token may not see {what}")));
    for (field, is_on) in security_settings(client, &repository)? {
        record[field] = json!(is_on == Some(true));
        if is_on.is_none() {
            notes.push(format!("`{field}` is recorded as false: it is off, or the token may not see it"));
        }
    }
    let attestation = Attestation::seal_value(record)
        .map_err(|faults| CommandError::cannot_check(format!("cannot seal the attestation: {}", faults.join("; "))))?;
    notes.extend(attestation.drift(&now));
    let optional =
        Gate::ALL.map(|gate| gate.to_string()).into_iter().filter(|id| !protection.required_checks.contains(id));
    let optional = Vec::from_iter(optional).join(", ");
    notes.extend((!optional.is_empty()).then(|| format!("not seen among the required checks: {optional}")));
    Ok(Observation { attestation, notes })
}

/// Each setting's field, and whether it is on; `None` if that cannot be told.
fn security_settings(client: &Client, repository: &Repository) -> CommandResult<[(&'static str, Option<bool>); 5]> {
    let status =
        |name: &str| repository.security_and_analysis[name]["status"].as_str().map(|status| status == "enabled");
    let probe = |rest: &str| client.get_if_shown::<Value>(&client.in_repository(rest));
    let branch = escape(&repository.default_branch);
    let analyses = probe("/code-scanning/analyses?per_page=1")?;
    Ok([
        ("secret_scanning", status("secret_scanning")),
        ("push_protection", status("secret_scanning_push_protection")),
        // The setting cannot be read, but a comparison is refused while it is off.
        ("dependency_graph", probe(&format!("/dependency-graph/compare/{branch}...{branch}"))?.map(|_| true)),
        ("dependabot_alerts", probe("/vulnerability-alerts")?.map(|_| true)),
        ("code_scanning", analyses.map(|analyses| analyses.get(0).is_some())),
    ])
}

/// Where GitHub is now seen to differ from `attested`. For what this token may not see, `attested` stands.
pub(crate) fn drift_since(client: &Client, attested: &Attestation) -> CommandResult<Vec<String>> {
    let repository: Repository = client.get(&client.in_repository(""))?;
    if !repository.full_name.eq_ignore_ascii_case(attested.repository_id.as_str()) {
        return Ok(vec![format!("the attestation is for {}, not {}", attested.repository_id, repository.full_name)]);
    }
    let live = Protection::read(client, attested.default_branch.as_str())?;
    let mut drift = Vec::new();
    if live.ruleset_digest != attested.ruleset_digest.as_str() {
        drift.push("the rulesets have changed since the attestation".to_owned());
    }
    drift.extend(live.bypass_actors.iter().map(|actor| format!("the rules can now be bypassed by {actor}")));
    if !live.may_be_stricter {
        let settings = [
            (attested.force_push_blocked && !live.force_push_blocked, "force pushes are now allowed"),
            (attested.code_owner_review && !live.code_owner_review, "code-owner review is no longer required"),
            (attested.stale_review_dismissal && !live.stale_review_dismissal, "stale reviews are no longer dismissed"),
        ];
        drift.extend(settings.into_iter().filter(|(is_so, _)| *is_so).map(|(_, what)| what.to_owned()));
        let dropped = attested.required_checks.iter().filter(|check| !live.required_checks.contains(*check));
        drift.extend(dropped.map(|check| format!("`{check}` is no longer a required check")));
    }
    Ok(drift)
}
