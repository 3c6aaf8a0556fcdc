//! Hands a pull request to auto-merge, if nothing is missing.

use saf_engine::review::{Range, Review, publication_inputs};
use saf_engine::{CommandResult, Context, Result};
use saf_rules::document;
use saf_rules::review::{Attestation, Eligibility, evaluate_publication};
use saf_rules::violation::{PlatformViolation, PublicationViolation, RecordSource, RecordViolation};
use serde_json::{Value, json};

use crate::client::Client;
use crate::pull_request::PullRequest;
use crate::{platform, reviews};

/// `method` is `merge`, `squash` or `rebase`.
pub fn request(cx: &Context, number: u64, method: &str) -> CommandResult<Eligibility> {
    let client = Client::new(cx)?;
    let pull_request = PullRequest::get(&client, number)?;
    let Some(head) = pull_request.fetch_head(cx)? else {
        let violations = vec![PublicationViolation::Moved.into()];
        return Ok(Eligibility { head_sha: Some(pull_request.head.sha), risk: None, violations });
    };
    let (base, head) = (pull_request.fetch_base(cx, &client)?.to_string(), head.to_string());
    let review = Review::open(cx, Range { base: Some(&base), head: Some(&head), ..Range::default() })?;
    let inputs = publication_inputs(&review, &|query| reviews::host_reviews(&client, &pull_request, query))?;
    let (attestation, of_platform) = attestation_for(&client, &pull_request, inputs.attestation.as_deref())?;
    // The pull request may have changed while all this was read, and GitHub itself checks only the head.
    let latest = PullRequest::get(&client, number)?;

    let mut eligibility = evaluate_publication(&inputs.pull_request, &inputs.evidence, &attestation, &saf_store::now());
    eligibility.violations.extend(RecordViolation::all(inputs.failed_gates));
    eligibility.violations.extend(RecordSource::Platform.tag(of_platform));
    eligibility.violations.extend(RecordViolation::all(check_state(&pull_request, &latest)));
    if eligibility.violations.is_empty() {
        client.enable_auto_merge(&pull_request.node_id, &head, &method.to_uppercase())?;
    }
    Ok(eligibility)
}

/// The committed attestation, else a new one, and where it does not hold for this pull request now.
fn attestation_for(
    client: &Client,
    pull_request: &PullRequest,
    committed: Option<&[u8]>,
) -> Result<(Value, Vec<PlatformViolation>)> {
    let value = match committed.map(saf_canon::parse) {
        None => json!(platform::observe(client)?.attestation),
        Some(Ok(value)) => value,
        Some(Err(error)) => return Ok((Value::Null, vec![PlatformViolation::NotJson(error.into())])),
    };
    // `evaluate_publication` reports an attestation that lacks its fields.
    let Ok(attested) = document::from_value::<Attestation>(&value) else { return Ok((value, Vec::new())) };
    let mut violations =
        if committed.is_some() { platform::check_against_github(client, &attested)? } else { Vec::new() };
    let base = &pull_request.base.branch;
    if attested.default_branch.as_str() != base {
        violations.push(PlatformViolation::ForAnotherBranch { attested: attested.default_branch, base: base.clone() });
    }
    Ok((value, violations))
}

/// The pull request must still be open, and the same as the one that was `checked`.
fn check_state(checked: &PullRequest, latest: &PullRequest) -> Vec<PublicationViolation> {
    let mut violations = Vec::new();
    if latest.state != "open" {
        violations.push(PublicationViolation::Closed);
    }
    if latest.draft {
        violations.push(PublicationViolation::Draft);
    }
    if latest.head.sha != checked.head.sha || latest.base.branch != checked.base.branch {
        violations.push(PublicationViolation::Moved);
    }
    violations
}
