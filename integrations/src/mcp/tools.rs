//! A toolbox in MCP's terms.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use minga_core::ports::brain::{ToolReply, ToolSpec, Toolbox};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

/// On this mark Claude Code makes the answer's remaining calls and then ends, without calling its model again.
/// A client that does not know it only spends one more call.
const END_TURN: &str = "claude/endTurn";
/// Without this mark Claude Code puts a long result into a file, which a turn has no tool to read.
const LONGEST_RESULT: &str = "anthropic/maxResultSizeChars";

pub(super) struct Tools {
    toolbox: Arc<dyn Toolbox>,
    /// A toolbox takes one call at a time, and a client may send several at once.
    queue: Mutex<()>,
    turn_ended: AtomicBool,
    revoked: CancellationToken,
}

impl Tools {
    pub fn new(toolbox: Arc<dyn Toolbox>) -> Self {
        Self { toolbox, queue: Mutex::new(()), turn_ended: AtomicBool::new(false), revoked: CancellationToken::new() }
    }

    pub fn turn_ended(&self) -> bool {
        self.turn_ended.load(Ordering::SeqCst)
    }

    pub fn revoke(&self) {
        self.revoked.cancel();
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(super::SERVER_NAME, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.toolbox.specs().iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = async {
            let _first_in_line = self.queue.lock().await;
            self.toolbox.call(&request.name, Value::Object(request.arguments.unwrap_or_default())).await
        };
        let reply = tokio::select! {
            biased;
            () = self.revoked.cancelled() => return Err(ErrorData::invalid_request("This turn is over.", None)),
            reply = call => reply,
        };
        self.turn_ended.fetch_or(reply.ends_turn, Ordering::SeqCst);
        Ok(CallToolResponse::Complete(result(reply)))
    }
}

fn tool(spec: &ToolSpec) -> Tool {
    Tool::new(spec.name, spec.description.clone(), spec.schema.as_object().cloned().unwrap_or_default())
        .with_meta(mark(LONGEST_RESULT, 500_000))
}

fn result(reply: ToolReply) -> CallToolResult {
    let content = vec![ContentBlock::text(reply.text)];
    let mut result = if reply.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
    if reply.ends_turn {
        result.meta = Some(mark(END_TURN, true));
    }
    result
}

fn mark(name: &str, value: impl Into<Value>) -> MetaObject {
    MetaObject([(name.to_owned(), value.into())].into_iter().collect())
}
