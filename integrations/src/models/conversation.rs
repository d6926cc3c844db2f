//! The messages of one turn, and where the provider should cache them.

use genai::chat::{CacheControl, ChatMessage, ChatRequest, ChatRole, ContentPart, MessageContent, Tool, ToolResponse};
use minga_core::ports::brain::{ToolReply, ToolSpec, Turn};
use serde_json::json;

use super::Vendor;

pub(super) struct Conversation {
    vendor: Vendor,
    so_far: ChatRequest,
}

impl Conversation {
    pub fn open(vendor: Vendor, turn: &Turn) -> Self {
        let system = (!turn.system.trim().is_empty()).then(|| ChatMessage::system(&turn.system));
        let mut so_far = ChatRequest::new(system.into_iter().chain([ChatMessage::user(&turn.prompt)]).collect());
        if !turn.tools.specs().is_empty() {
            so_far = so_far.with_tools(turn.tools.specs().iter().map(tool));
        }
        Self { vendor, so_far }
    }

    /// Adds an answer, with its reasoning intact, and the replies to its tool calls by their ids.
    pub fn extend(&mut self, answer: MessageContent, replies: Vec<(String, ToolReply)>) {
        // Anthropic sometimes sends a blank text block, and refuses to take it back.
        let is_blank = |part: &ContentPart| matches!(part, ContentPart::Text(text) if text.trim().is_empty());
        let answer: MessageContent = answer.into_iter().filter(|part| !is_blank(part)).collect();
        let results: MessageContent = replies.into_iter().map(|(id, reply)| self.result(id, reply)).collect();
        self.so_far.messages.extend([ChatMessage::assistant(answer), ChatMessage::tool(results)]);
    }

    /// OpenAI caches prefixes unasked. Anthropic takes four marks: the tools and the system prompt, which outlast the
    /// turn, then the end of the previous request, which is read, and the end of this one, which is written.
    pub fn request(&self) -> ChatRequest {
        let mut request = self.so_far.clone();
        if self.vendor == Vendor::Anthropic {
            if let Some(last) = request.tools.iter_mut().flatten().last() {
                last.cache_control = Some(CacheControl::Ephemeral);
            }
            let ours = request.messages.iter_mut().filter(|message| message.role != ChatRole::Assistant);
            let (system, asked): (Vec<_>, Vec<_>) = ours.partition(|message| message.role == ChatRole::System);
            for message in system.into_iter().chain(asked.into_iter().rev().take(2)) {
                message.options = Some(CacheControl::Ephemeral.into());
            }
        }
        request
    }

    fn result(&self, id: String, reply: ToolReply) -> ContentPart {
        if self.vendor == Vendor::Anthropic && reply.is_error {
            // genai has no field for `is_error`.
            let block = json!({"type": "tool_result", "tool_use_id": id, "content": reply.text, "is_error": true});
            return ContentPart::from_custom(block, None);
        }
        ContentPart::ToolResponse(ToolResponse::new(id, reply.text))
    }
}

fn tool(spec: &ToolSpec) -> Tool {
    Tool::new(spec.name).with_description(&spec.description).with_schema(spec.schema.clone())
}
