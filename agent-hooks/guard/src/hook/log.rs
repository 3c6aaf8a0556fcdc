//! The audit log's entry for an agent's action.

use saf_engine::{Context, Result};
use saf_rules::action::ApprovalMethod;
use saf_store::audit::AGENT_ACTION;
use serde_json::json;

use crate::adapters::{Call, Client};
use crate::describe::describe;
use crate::verdict::Verdict;

pub fn log(
    cx: &Context,
    client: Client,
    call: Option<&Call>,
    verdict: &Verdict,
    method: Option<ApprovalMethod>,
) -> Result<()> {
    let entry = json!({
        "agent": client.name(),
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
