//! The workspace as an MCP server. No tool sets the mode, approves or releases.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use saf_guard::tool_effects::{ToolEffect, WORKSPACE_TOOLS};
use saf_rules::code::Code;
use saf_rules::document;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Batch, Confirm, Error, Level, Options, Result, Workspace, answer};

/// Each tool's name, what it does, and its required and optional arguments.
const TOOLS: [(&str, &str, &[&str], &[&str]); 8] = [
    ("status", "Show the root, the mode, and the pending and interrupted transactions.", &[], &[]),
    (
        "read",
        "Read a file. Secrets are redacted, so do not write back content that has `redacted: true`.",
        &["path"],
        &[],
    ),
    (
        "propose",
        "Preview a write (path and content) or a batch, with its diff and risk. Nothing changes.",
        &[],
        &["path", "content", "batch"],
    ),
    ("commit", "Apply a proposal. List each MEDIUM or HIGH path in confirm.", &["id"], &["confirm"]),
    (
        "apply",
        "Apply a batch of edits, all or none. List each MEDIUM or HIGH path in confirm.",
        &["batch"],
        &["confirm"],
    ),
    ("rollback", "Undo a transaction. List its id, or each of its paths, in confirm.", &["id", "confirm"], &[]),
    ("run", "Run a declared or read-only command without a shell. Its changes are undone if it fails.", &["argv"], &[]),
    ("transactions", "List the transactions.", &[], &[]),
];

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
    content: Option<String>,
    batch: Option<Value>,
    #[serde(default)]
    id: String,
    #[serde(default)]
    confirm: Vec<String>,
    #[serde(default)]
    argv: Vec<String>,
}

/// Each call opens the workspace anew, and so goes by the policy of the moment.
pub struct Server {
    pub root: PathBuf,
    pub wait: Duration,
    pub confirm_up_to: Level,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let name = Implementation::new("saf-workspace", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(name)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(json!(TOOLS.map(describe)));
        tools.map(ListToolsResult::with_all_items).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|(name, ..)| request.name == *name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        let result = self.call(tool, &request.arguments.unwrap_or_default().into());
        let wrap = if result.is_ok() { CallToolResult::structured } else { CallToolResult::structured_error };
        Ok(wrap(answer(&result)).into())
    }
}

impl Server {
    /// Answers on stdio until the input ends. It has one thread, so calls are carried out in their order.
    pub fn serve(self) -> Result<()> {
        let failed =
            |error: &dyn std::fmt::Display| Error::new(Code::IoError, format!("the MCP session failed: {error}"));
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(|error| failed(&error))?;
        let served = runtime.block_on(async {
            match ServiceExt::serve(self, rmcp::transport::stdio()).await {
                Ok(session) => session.waiting().await.map(drop).map_err(|error| failed(&error)),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(failed(&error)),
            }
        });
        // A thread may still be waiting for input.
        runtime.shutdown_background();
        served
    }

    fn call(&self, (name, _, required, optional): &(&str, &str, &[&str], &[&str]), given: &Value) -> Result<Value> {
        let invalid =
            |why: String| Error::new(Code::InputInvalid, format!("the arguments of `{name}` are invalid: {why}"));
        let Arguments { path, content, batch, id, confirm, argv } =
            document::from_value(given).map_err(|error| invalid(error.0))?;
        let keys = given.as_object().into_iter().flat_map(|fields| fields.keys());
        let unknown = keys
            .filter(|key| !required.iter().chain(*optional).any(|known| known == key))
            .map(|key| format!("it takes no `{key}`"));
        let missing = required.iter().filter(|key| given[**key].is_null()).map(|key| format!("`{key}` is missing"));
        Error::gather::<()>(unknown.chain(missing).map(|why| Err(invalid(why))))?;

        let workspace = Workspace::open(&self.root, Options { wait: self.wait, ..Options::default() })?;
        let confirm = Confirm { up_to: self.confirm_up_to, ..Confirm::paths(confirm) };
        let batch = batch.map(|batch| Batch::from_json(batch.to_string().as_bytes())).transpose()?;
        Ok(match (*name, path, content, batch) {
            ("status", ..) => workspace.status()?,
            ("read", Some(path), ..) => workspace.read(&path)?,
            ("propose", Some(path), Some(content), None) => json!(workspace.propose_write(&path, content)?),
            ("propose", None, None, Some(batch)) => json!(workspace.propose(&batch)?),
            ("commit", ..) => json!(workspace.commit(&id, &confirm)?),
            ("apply", .., Some(batch)) => json!(workspace.apply(&batch, &confirm)?),
            ("rollback", ..) => json!(workspace.rollback(&id, &confirm)?),
            ("run", ..) => json!(workspace.run(&argv, &confirm)?),
            ("transactions", ..) => json!({"transactions": workspace.transactions()?}),
            _ => return Err(invalid("give `path` and `content`, or `batch`".to_owned())),
        })
    }
}

fn describe((name, description, required, optional): (&str, &str, &[&str], &[&str])) -> Value {
    let properties = Value::from_iter(required.iter().chain(optional).map(|argument| (*argument, schema_of(argument))));
    let only_reads = WORKSPACE_TOOLS.contains(&(name, &[ToolEffect::ReadsWorkspace]));
    json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required, "additionalProperties": false},
        "annotations": {"readOnlyHint": only_reads, "openWorldHint": false},
    })
}

fn schema_of(argument: &str) -> Value {
    let (text, texts) = (json!({"type": "string"}), json!({"type": "array", "items": {"type": "string"}}));
    let kinds = [
        "create_file",
        "replace_file",
        "write_file",
        "move_file",
        "delete_file",
        "create_directory",
        "delete_directory",
    ];
    let list_of = |properties, required| json!({"type": "array", "items": {"type": "object", "properties": properties, "required": required}});
    match argument {
        "confirm" | "argv" => texts,
        "batch" => {
            let mut edit = Value::from_iter(
                ["path", "to", "content", "content_base64", "expected_sha256"].map(|key| (key, text.clone())),
            );
            edit["kind"] = json!({"type": "string", "enum": kinds});
            let validate = list_of(json!({"argv": texts, "timeout_seconds": {"type": "integer"}}), json!(["argv"]));
            let version = json!({"type": "integer", "minimum": 1, "maximum": 1});
            let properties =
                json!({"version": version, "edits": list_of(edit, json!(["kind", "path"])), "validate": validate});
            json!({"type": "object", "properties": properties, "required": ["version", "edits"]})
        }
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_tool_declares_its_effects() {
        let declared = super::WORKSPACE_TOOLS.iter().filter(|(_, effects)| !effects.is_empty()).map(|(name, _)| *name);
        assert_eq!(Vec::from_iter(declared), super::TOOLS.map(|(name, ..)| name));
    }
}
