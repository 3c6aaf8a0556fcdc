//! Hands a pull request to auto-merge, if nothing is missing.

use saf_engine::review::{Range, Review};
use saf_engine::{CommandResult, Context};
use saf_rules::document;
use saf_rules::review::{Attestation, Eligibility, evaluate_publication};
use serde_json::{Value, json};

use crate::client::Client;
use crate::pull_request::PullRequest;
use crate::{platform, reviews};

const MOVED: &str = "pull request: its base or head has moved";

/// `method` is `merge`, `squash` or `rebase`.
pub fn request(cx: &Context, number: u64, method: &str) -> CommandResult<Eligibility> {
    let client = Client::new(cx)?;
    let pull_request = PullRequest::get(&client, number)?;
    let Some(head) = pull_request.fetch_head(cx)? else {
        let known = json!({"head_sha": pull_request.head.sha});
        let eligibility = evaluate_publication(&known, &Value::Null, &Value::Null, &saf_store::now());
        return Ok(Eligibility { missing_gates: Vec::new(), ..eligibility }.lacking([MOVED.to_owned()]));
    };
    let (base, head) = (pull_request.fetch_base(cx, &client)?.to_string(), head.to_string());
    let review = Review::open(cx, Range { base: Some(&base), head: Some(&head), ..Range::default() })?;
    let inputs = review.publication_inputs(&|need| reviews::weigh(&client, &pull_request, need))?;
    let (attestation, drift) = attestation_for(&client, &pull_request, inputs.attestation.as_deref())?;

    // Gathering takes time, and GitHub itself checks only the head.
    let changes = objections(&pull_request, &PullRequest::get(&client, number)?);
    let eligibility = evaluate_publication(&inputs.pull_request, &inputs.evidence, &attestation, &saf_store::now())
        .lacking(inputs.missing)
        .lacking(drift.iter().map(|drift| format!("platform: {drift}")))
        .lacking(changes);
    if eligibility.eligible {
        client.enable_auto_merge(&pull_request.node_id, &head, &method.to_uppercase())?;
    }
    Ok(eligibility)
}

/// The committed attestation, else a live one, and where it does not hold for this pull request now.
fn attestation_for(
    client: &Client,
    pull_request: &PullRequest,
    committed: Option<&[u8]>,
) -> CommandResult<(Value, Vec<String>)> {
    let value = match committed.map(saf_canon::parse) {
        None => json!(platform::observe(client)?.attestation),
        Some(Ok(value)) => value,
        Some(Err(error)) => return Ok((Value::Null, vec![format!("`{}` is invalid: {error}", Attestation::PATH)])),
    };
    // The evaluation says what is wrong with one that lacks its fields.
    let Ok(attested) = document::from_value::<Attestation>(&value) else { return Ok((value, Vec::new())) };
    let mut drift = if committed.is_some() { platform::drift_since(client, &attested)? } else { Vec::new() };
    let (covered, base) = (attested.default_branch.as_str(), &pull_request.base.branch);
    drift.extend((covered != base).then(|| format!("the attestation covers `{covered}`, and the base is `{base}`")));
    Ok((value, drift))
}

fn objections(judged: &PullRequest, now: &PullRequest) -> impl Iterator<Item = String> + use<> {
    let objections = [
        (now.state != "open", "pull request: it is closed"),
        (now.draft, "pull request: it is a draft"),
        (now.head.sha != judged.head.sha || now.base.branch != judged.base.branch, MOVED),
    ];
    objections.into_iter().filter(|(is_so, _)| *is_so).map(|(_, what)| what.to_owned())
}
