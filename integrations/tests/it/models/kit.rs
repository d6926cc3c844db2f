//! A turn with three small tools, which records what is done with it.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use minga_core::{
    ids::LeaseId,
    ports::brain::{Brain, Failure, Meter, ToolReply, ToolSpec, Toolbox, Turn, Usage},
};
use serde_json::{Value, json};
use tokio::{sync::Notify, task::JoinHandle};
use tokio_util::sync::CancellationToken;

pub struct Kit {
    specs: Vec<ToolSpec>,
    calls: Mutex<Vec<String>>,
    spent: Mutex<Vec<Usage>>,
    /// Notified when `wait`, which never returns, has been called.
    pub waiting: Notify,
    pub stop: CancellationToken,
}

impl Kit {
    pub fn new() -> Arc<Self> {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        let spec = |name| ToolSpec { name, description: format!("The {name} tool."), schema: schema.clone() };
        Arc::new(Self {
            specs: ["echo", "stay_silent", "wait"].map(spec).into(),
            calls: Mutex::default(),
            spent: Mutex::default(),
            waiting: Notify::new(),
            stop: CancellationToken::new(),
        })
    }

    pub fn turn(self: &Arc<Self>) -> Turn {
        Turn {
            lease: LeaseId(7),
            system: "You are Lea.".into(),
            prompt: "Sam wrote: hello".into(),
            model: None,
            max_steps: 8,
            tools: self.clone(),
            meter: self.clone(),
            stop: self.stop.clone(),
        }
    }

    pub fn calls(&self) -> Vec<String> {
        self.calls.lock().expect("not poisoned").clone()
    }

    /// All usage so far, added up.
    pub fn total(&self) -> Usage {
        self.spent.lock().expect("not poisoned").iter().fold(Usage::default(), |sum, usage| Usage {
            input: sum.input + usage.input,
            cache_write: sum.cache_write + usage.cache_write,
            cache_read: sum.cache_read + usage.cache_read,
            output: sum.output + usage.output,
            dollars: sum.dollars.into_iter().chain(usage.dollars).reduce(|a, b| a + b),
        })
    }
}

#[async_trait]
impl Toolbox for Kit {
    fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    async fn call(&self, name: &str, arguments: Value) -> ToolReply {
        self.calls.lock().expect("not poisoned").push(name.to_owned());
        let reply = |text: &str, is_error| ToolReply { text: text.into(), is_error, ends_turn: name == "stay_silent" };
        match (name, arguments["text"].as_str()) {
            ("echo", Some(text)) => reply(text, false),
            ("stay_silent", _) => reply("Done.", false),
            ("wait", _) => {
                self.waiting.notify_one();
                std::future::pending().await
            }
            _ => reply("Call echo with a text.", true),
        }
    }
}

#[async_trait]
impl Meter for Kit {
    async fn spent(&self, usage: Usage) {
        self.spent.lock().expect("not poisoned").push(usage);
    }
}

/// A turn under way.
pub struct Thinking(JoinHandle<Result<String, Failure>>);

impl Thinking {
    pub fn start(brain: Arc<dyn Brain>, turn: Turn) -> Self {
        Self(tokio::spawn(async move { brain.think(turn).await }))
    }

    pub async fn end(self) -> Result<String, Failure> {
        let end = tokio::time::timeout(std::time::Duration::from_secs(30), self.0).await;
        end.expect("the turn ends").expect("the turn does not panic")
    }

    pub async fn broken(self) -> String {
        match self.end().await {
            Err(Failure::Broken(cause) | Failure::Unfit(cause)) => cause,
            other => panic!("expected a broken turn, got {other:?}"),
        }
    }
}
