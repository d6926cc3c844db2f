//! What a worker did, for its reviewer: each command with the end of its output and its exit code.

use serde_json::Value;

use super::events::{Block, Message};
use crate::process::Tail;

const LONGEST_LOG: usize = 64 * 1024;
const LONGEST_ENTRY: usize = 2 * 1024;

pub(super) struct Log {
    text: Tail,
    /// Results may come in any order, so a call is written down together with its result.
    under_way: Vec<Call>,
}

struct Call {
    id: String,
    is_shell: bool,
    heading: String,
}

impl Log {
    pub fn new() -> Self {
        Self { text: Tail::new(LONGEST_LOG), under_way: Vec::new() }
    }

    /// `details` is the CLI's own record of the tool call whose result is in `message`.
    pub fn add(&mut self, message: Message, details: &Value) {
        for block in message.content {
            match block {
                Block::Text { text } => self.write(&text),
                Block::ToolUse { id, name, input } => self.under_way.push(Call::new(id, &name, &input)),
                Block::ToolResult { tool_use_id, content, is_error } => {
                    let Some(at) = self.under_way.iter().position(|call| call.id == tool_use_id) else { continue };
                    let call = self.under_way.remove(at);
                    self.write_result(&call, content.as_str().unwrap_or_default(), is_error, details);
                }
                Block::Other => {}
            }
        }
    }

    pub fn close(mut self, stderr: &str) -> String {
        for call in std::mem::take(&mut self.under_way) {
            self.write(&call.heading);
            self.write("[did not finish]");
        }
        self.write(stderr);
        self.text.into_text()
    }

    fn write_result(&mut self, call: &Call, text: &str, is_error: bool, details: &Value) {
        self.write(&call.heading);
        if call.is_shell {
            let (output, ending) = shell_result(text, is_error, details);
            self.write(output);
            self.write(&format!("[{ending}]"));
        } else if is_error {
            self.write(text);
            self.write("[failed]");
        }
    }

    fn write(&mut self, entry: &str) {
        if !entry.trim().is_empty() {
            self.text.push(Tail::of(entry.trim_end(), LONGEST_ENTRY).as_bytes());
            self.text.push(b"\n");
        }
    }
}

impl Call {
    fn new(id: String, tool: &str, input: &Value) -> Self {
        let subject = ["command", "file_path", "pattern"].into_iter().find_map(|field| input[field].as_str());
        let is_shell = tool == "Bash";
        Self { id, is_shell, heading: format!("{} {}", if is_shell { "$" } else { tool }, subject.unwrap_or_default()) }
    }
}

/// The output of a command, and how it ended. The CLI gives an exit code only as the first line of an error.
fn shell_result<'a>(text: &'a str, is_error: bool, details: &Value) -> (&'a str, String) {
    if is_error {
        let Some(rest) = text.strip_prefix("Exit code ") else { return (text, "failed".into()) };
        let (code, output) = rest.split_once('\n').unwrap_or((rest, ""));
        return (output, format!("exit {code}"));
    }
    // For programs such as grep and diff, it takes the code 1 for an answer and not for an error.
    let code = u8::from(details["returnCodeInterpretation"].is_string());
    (text, format!("exit {code}"))
}
