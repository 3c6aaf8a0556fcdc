//! The workspace as an MCP server. No tool can set the mode, or pass `--approve` or `--release`: those are for people.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use saf_engine::Result;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::assessment::Level;
use crate::batch::{Batch, Content};
use crate::commit::{apply, commit};
use crate::confirm::Confirm;
use crate::error::{WorkspaceResult, coded_error, refuse_if_any};
use crate::inspect;
use crate::propose::propose;
use crate::rollback::rollback;
use crate::root::{Options, Root};
use crate::run::run;
use crate::tools::{TOOLS, Tool};
use crate::view::answer;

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

/// Each call opens the workspace again, so it always uses the current policy.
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
        let tools = serde_json::from_value(TOOLS.iter().map(describe).collect());
        tools.map(ListToolsResult::with_all_items).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| request.name == tool.name);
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
            |error: &dyn std::fmt::Display| coded_error(Code::IoError, format!("the MCP session failed: {error}"));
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

    fn call(&self, tool: &Tool, given: &Value) -> WorkspaceResult<Value> {
        let invalid = |why: String| {
            Problem::new(Code::InputInvalid, format!("the arguments of `{}` are invalid: {why}", tool.name))
        };
        let Arguments { path, content, batch, id, confirm, argv } =
            document::from_value(given).map_err(|error| invalid(error.0))?;
        let keys = given.as_object().into_iter().flat_map(|fields| fields.keys());
        let unknown = keys.filter(|key| tool.arguments().all(|known| known != *key));
        let unknown = unknown.map(|key| format!("it takes no `{key}`"));
        let missing = tool.required_arguments.iter().filter(|key| given[**key].is_null());
        refuse_if_any(unknown.chain(missing.map(|key| format!("`{key}` is missing"))).map(invalid))?;

        let root = &Root::open(&self.root, Options { wait: self.wait, ..Options::default() })?;
        let confirm = Confirm { up_to: self.confirm_up_to, ..Confirm::paths(confirm) };
        let batch = batch.map(|batch| Batch::from_json(batch.to_string().as_bytes())).transpose()?;
        Ok(match (tool.name, path, content, batch) {
            ("status", ..) => inspect::status(root)?,
            ("read", Some(path), ..) => inspect::read(root, &path)?,
            ("propose", Some(path), Some(content), None) => {
                json!(propose(root, &Batch::write(&path, Content::Bytes(content.into())))?)
            }
            ("propose", None, None, Some(batch)) => json!(propose(root, &batch)?),
            ("commit", ..) => json!(commit(root, &id, &confirm)?),
            ("apply", .., Some(batch)) => json!(apply(root, &batch, &confirm)?),
            ("rollback", ..) => json!(rollback(root, &id, &confirm)?),
            ("run", ..) => json!(run(root, &argv, &confirm)?),
            ("transactions", ..) => json!({"transactions": inspect::transactions(root)?}),
            _ => return Err(invalid("give `path` and `content`, or `batch`".to_owned()).into()),
        })
    }
}

fn describe(tool: &Tool) -> Value {
    let properties = Value::from_iter(tool.arguments().map(|argument| (argument, schema_of(argument))));
    let required = tool.required_arguments;
    json!({
        "name": tool.name,
        "description": tool.description,
        "inputSchema": {"type": "object", "properties": properties, "required": required, "additionalProperties": false},
        "annotations": {"readOnlyHint": tool.only_reads(), "openWorldHint": false},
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
