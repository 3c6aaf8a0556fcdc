//! Seals what really happened into a manifest, and checks manifests against it.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use saf_repo::parse_id;
use saf_report::Problem;
use saf_rules::change::diff_digest;
use saf_rules::code::Code;
use saf_rules::review::{Gate, GateResult, Manifest, Record, Verdict};
use saf_rules::secrets::redact_value;
use saf_store::audit::AGENT_ACTION;
use serde_json::{Value, json};

use super::{AskHost, Review};
use crate::{CommandError, CommandResult};

/// The kinds of audit entry by which a person stepped in.
const INTERVENTIONS: [&str; 5] = ["override_used", "reclaim", "budget_trip", "budget_reset", "join"];

/// What an orchestrator has seen of the run that made the head.
pub struct RunFacts {
    /// It has run the `verify` commands itself.
    pub verification: Verdict,
    /// An object whose fields replace those that saf would write.
    pub fields: Value,
    /// Whether the run's commits are all that a pull request would have. If not, the ledger does not get the manifest.
    pub is_whole_change: bool,
}

pub struct Sealed {
    pub manifest: Manifest,
    /// Whether it was sealed just now, and not found in the ledger.
    pub is_new: bool,
    pub gates: Vec<GateResult>,
}

impl Review<'_> {
    /// The newest manifest of the head, if it verifies.
    pub(super) fn latest_manifest(&self) -> CommandResult<Option<Manifest>> {
        let newest = self.gatherer.ledger().manifests(Some(&self.proposal.subject.sha))?.pop();
        Ok(newest.and_then(|content| Manifest::from_bytes(&content).ok()))
    }

    /// While `resealing`, the ledger's manifest is about to be replaced, and is not looked at.
    pub(super) fn evidence_gate(&self, resealing: bool) -> CommandResult<GateResult> {
        let newest = self.gatherer.ledger().manifests(Some(&self.proposal.subject.sha))?.pop().filter(|_| !resealing);
        let in_ledger = newest.map(|content| ("the ledger's manifest".to_owned(), content));
        let files = self.committed("evidence")?.into_iter().filter(|(path, _)| path.ends_with(".json"));
        let (manifests, mut errors) = (Vec::from_iter(in_ledger.into_iter().chain(files)), Vec::new());
        for (name, content) in &manifests {
            let faults = match Manifest::from_bytes(content) {
                Ok(manifest) if manifest.head_sha.as_str() == self.proposal.subject.sha => {
                    self.disagreements(&manifest)?
                }
                read => read.err().unwrap_or_default(),
            };
            errors.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
        }
        Ok(GateResult::new(Gate::Evidence, manifests.len(), "manifests", &errors))
    }

    /// Where a manifest of this head disagrees with the real diff or the ledger.
    pub(super) fn disagreements(&self, manifest: &Manifest) -> CommandResult<Vec<String>> {
        let (repo, proposal) = (self.gatherer.cx().repo(), &self.proposal);
        let task = self.gatherer.ledger().task(&manifest.task_id)?;
        let mut faults = manifest.check_against(task.as_deref());
        // The base may since have taken in the first commits of the change.
        let real = match (repo.objects().peel_all(parse_id(manifest.base_sha.as_str()))?.pop(), proposal.merge_base) {
            (Some(sealed), Some(now)) if sealed != now && repo.history().is_ancestor(sealed, now)? => diff_digest(
                &repo.diff_trees(repo.objects().commit(sealed)?.tree, repo.objects().commit(self.head)?.tree)?,
            ),
            _ => proposal.diff_digest.clone(),
        };
        if manifest.diff_digest.as_str() != real {
            faults.push("its `diff_digest` is not that of the real diff".to_owned());
        }
        if manifest.task_id != proposal.subject.task_id && !proposal.tasks.is_empty() {
            faults.push(format!("it names {}, and the change is under {}", manifest.task_id, proposal.subject.task_id));
        }
        if manifest.effective_risk < proposal.risk {
            faults.push(format!("it says {}, and the change is {}", manifest.effective_risk, proposal.risk));
        }
        Ok(faults)
    }

    /// Runs the gates and stores the manifest, whatever they say.
    pub fn seal(&self, ask_host: AskHost, run: Option<&RunFacts>) -> CommandResult<Sealed> {
        self.require_ledger()?;
        let (mut gates, mut verdicts, mut approvals) = (Vec::new(), Vec::new(), Vec::new());
        for gate in Gate::ALL {
            let started = Instant::now();
            let result = match gate {
                Gate::Verification if let Some(run) = run => {
                    GateResult { verdict: run.verification, ..GateResult::new(gate, 1, "runs", &[]) }
                }
                Gate::Evidence => self.evidence_gate(true)?,
                Gate::Review => {
                    let result;
                    (result, approvals) = self.review_gate(ask_host)?;
                    result
                }
                _ => self.gate(gate, ask_host)?,
            };
            let duration_ms = u32::try_from(started.elapsed().as_millis()).unwrap_or(u32::MAX);
            verdicts.push(json!({"check_id": result.check_id, "verdict": result.verdict, "duration_ms": duration_ms}));
            gates.push(result);
        }
        let previous = self.latest_manifest()?;
        let mut draft = self.draft(previous.as_ref())?;
        draft["check_verdicts"] = json!(verdicts);
        draft["approval_ids"] = approvals.iter().map(|approval| json!(approval.approval_id)).collect();
        for (name, field) in run.and_then(|run| run.fields.as_object()).into_iter().flatten() {
            draft[name] = field.clone();
        }
        let invalid = |faults: Vec<String>| {
            CommandError::refused(faults.iter().map(|fault| Problem::new(Code::EvidenceInvalid, fault)))
        };
        let manifest = Manifest::seal_value(redact_value(&draft)).map_err(invalid)?;
        if let Some(manifest) = previous.filter(|previous| previous.says_the_same_as(&manifest)) {
            return Ok(Sealed { manifest, is_new: false, gates });
        }
        if run.is_none_or(|run| run.is_whole_change) {
            self.ledger_remote.update(|ledger| ledger.add_manifest(&manifest).map_err(CommandError::from))?;
        }
        let details = json!({"task_id": manifest.task_id, "commit": manifest.head_sha, "manifest_digest": manifest.manifest_digest});
        self.gatherer.cx().audit("seal", details)?;
        Ok(Sealed { manifest, is_new: true, gates })
    }

    fn draft(&self, previous: Option<&Manifest>) -> CommandResult<Value> {
        let (proposal, task) = (&self.proposal, self.proposal.tasks.first());
        let (subject, events) = (&proposal.subject, task.map_or(&[][..], |task| task.events()));
        let name =
            format!("{}-{:.12}", subject.task_id.as_str().trim_start_matches("TASK-"), subject.sha.to_uppercase());
        let mut usage = BTreeMap::new();
        if let Some(task) = task {
            usage = crate::budget::budget_at(&self.gatherer, task, &[self.head])?.used;
            usage.retain(|_, used| *used > 0);
        }
        let mut draft = json!({
            "schema_version": 1,
            "manifest_id": format!("EVD-{name}-{}", self.gatherer.ledger().manifests(Some(&subject.sha))?.len() + 1),
            "task_id": subject.task_id,
            "run_id": previous.map_or_else(|| format!("RUN-{name}"), |previous| previous.run_id.to_string()),
            "attempt_ids": previous.map_or(json!([1]), |previous| json!(previous.attempt_ids)),
            "contract_digest": subject.contract_digest,
            "lease_event_digests": Vec::from_iter(events.iter().map(|event| &event.event_digest)),
            "base_sha": proposal.merge_base.map(|base| base.to_string()),
            "head_sha": subject.sha,
            "diff_digest": proposal.diff_digest,
            "effective_risk": proposal.risk,
            "risk_reasons": proposal.risk_reasons,
            "budget_usage": usage,
            "publication": null,
            "execution": null,
            "artifact_hashes": previous.map_or(json!({}), |previous| json!(previous.artifact_hashes)),
            "redaction_version": 2,
            "created_at": saf_store::now(),
        });
        let previous = json!(previous);
        for (field, events) in self.logged_events()? {
            // The audit log is in the worker's clone. Sealing again in another one keeps what was sealed.
            draft[field] = json!(united(previous[field].as_array().cloned().unwrap_or_default(), events));
        }
        Ok(draft)
    }

    /// What this clone's audit log has of the change's tasks, by the manifest's field.
    fn logged_events(&self) -> CommandResult<[(&'static str, Vec<Value>); 3]> {
        let log = self.gatherer.cx().local().audit_log().read()?;
        if !log.faults.is_empty() {
            return Err(CommandError::unable(
                log.faults.iter().map(|fault| Problem::new(Code::AuditBroken, fault).fix("saf doctor --repair")),
            ));
        }
        let (mut tools, mut network, mut recovery) = (Vec::new(), Vec::new(), Vec::new());
        let is_ours = |entry: &&Value| self.proposal.tasks.iter().any(|task| entry["task_id"] == task.id().as_str());
        for entry in log.entries.iter().filter(is_ours) {
            let text = |field: &str| entry[field].as_str().filter(|text| !text.trim().is_empty()).unwrap_or("unknown");
            if text("kind") == AGENT_ACTION {
                // An action that was put before a person has a second entry if they let it run.
                let decision = match text("decision") {
                    "ask" if entry["approved"] == true => "allow",
                    "ask" => "stop",
                    other => other,
                };
                tools.push(json!({
                    "sequence": tools.len() + 1,
                    "tool": text("tool"),
                    "decision": decision,
                    "reason_code": text("reason_code"),
                    "duration_ms": 0,
                }));
                for host in entry["hosts"].as_array().into_iter().flatten() {
                    network.push(
                        json!({"sequence": network.len() + 1, "host": host, "method": "UNKNOWN", "decision": decision}),
                    );
                }
            } else if INTERVENTIONS.contains(&text("kind")) {
                let reason = entry["reason"].as_str().map(|reason| format!(": {reason}")).unwrap_or_default();
                recovery.push(json!(format!("{} {} by {}{reason}", text("time"), text("kind"), text("actor"))));
            }
        }
        Ok([("tool_events", tools), ("network_events", network), ("recovery_events", recovery)])
    }
}

/// The `sealed` events, and after them those of `logged` that are not among them. Numbered ones are numbered on.
/// An event does not name its clone, so like events of two clones count as one.
fn united(mut sealed: Vec<Value>, logged: Vec<Value>) -> Vec<Value> {
    let likeness = |event: &Value| {
        let mut event = event.clone();
        event.as_object_mut().map(|fields| fields.shift_remove("sequence"));
        saf_canon::canonicalize(&event).unwrap_or_default()
    };
    let mut unmatched: HashMap<String, usize> = HashMap::new();
    sealed.iter().for_each(|event| *unmatched.entry(likeness(event)).or_default() += 1);
    for mut event in logged {
        match unmatched.get_mut(&likeness(&event)) {
            Some(count @ 1..) => *count -= 1,
            _ => {
                event.get_mut("sequence").into_iter().for_each(|sequence| *sequence = json!(sealed.len() + 1));
                sealed.push(event);
            }
        }
    }
    sealed
}
