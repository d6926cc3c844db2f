//! A Slack workspace on loopback: the Web API, Socket Mode, and people who type and press buttons.
//!
//! It is kinder than Slack in one way. Slack drops commands and presses that no socket takes; here they wait for the
//! next connection, as events do.

mod blocks;
mod faults;
mod history;
mod people;
mod socket;
mod state;
mod waits;
mod web;

use std::{fmt, sync::Arc};

use axum::{
    Router,
    routing::{any, get, post},
    serve::ListenerExt,
};
use serde_json::Value;
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

pub use self::faults::Fault;
use self::state::State;

pub const BOT_TOKEN: &str = "xoxb-fake-bot-token";
pub const APP_TOKEN: &str = "xapp-fake-app-token";
pub const BOT_USER: &str = "U0MINGA";
const BOT_ID: &str = "B0MINGA";

pub struct FakeSlack {
    workspace: Workspace,
    server: JoinHandle<()>,
}

/// Every change wakes whoever waits.
#[derive(Clone)]
struct Workspace(Arc<watch::Sender<State>>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub id: String,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Channel {
    pub id: String,
    pub name: String,
}

/// A message as its readers see it.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub channel: Channel,
    pub thread: Option<String>,
    pub ts: String,
    /// The name that it appears under, which for the app is `Minga` unless it chose another.
    pub username: String,
    pub icon: Option<String>,
    /// Markdown, with Slack's escapes undone and each mention written `@name`.
    pub text: String,
    pub buttons: Vec<Button>,
    /// The names of those it notifies. `here`, `channel` and `everyone` are among the possible names.
    pub pings: Vec<String>,
    pub only_for: Option<User>,
    pub edits: usize,
    /// The message as the Web API holds it.
    pub raw: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Button {
    pub label: String,
    pub style: Option<String>,
    action_id: String,
    value: String,
}

impl FakeSlack {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let address = listener.local_addr().expect("a bound port has an address");
        let workspace = Workspace(Arc::new(watch::Sender::new(State::new(address))));
        let routes = Router::new()
            .route("/api/{method}", any(web::call))
            .route("/hooks/{id}", post(web::respond))
            .route("/socket/{ticket}", get(socket::open))
            .with_state(workspace.clone());
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server =
            tokio::spawn(async { axum::serve(listener, routes).await.expect("the fake serves until dropped") });
        Self { workspace, server }
    }

    pub fn api_url(&self) -> String {
        format!("http://{}/api", self.workspace.read().address)
    }

    /// The person of this name, who is created at first use and is in every channel.
    pub fn user(&self, name: &str) -> User {
        let user = User { id: format!("U{}", id_from(name)), name: name.into() };
        self.workspace.change(|state| state.users.insert(user.id.clone(), user.clone()));
        user
    }

    /// The channel of this name, with the app invited to it.
    pub fn channel(&self, name: &str) -> Channel {
        self.conversation('C', name, true)
    }

    pub fn channel_without_app(&self, name: &str) -> Channel {
        self.conversation('C', name, false)
    }

    /// This person's direct conversation with the app.
    pub fn dm(&self, user: &User) -> Channel {
        self.conversation('D', &user.name, true)
    }

    /// What the app has posted, oldest first, each as it stands now.
    pub fn posts(&self) -> Vec<Message> {
        self.workspace.read().messages.iter().filter(|message| message.raw["bot_id"] == BOT_ID).cloned().collect()
    }

    /// Every message by anyone, one after another.
    pub fn transcript(&self) -> String {
        self.workspace.read().messages.iter().map(|message| format!("{message}\n")).collect()
    }

    /// How often this Web API method has been called, with whatever outcome.
    pub fn calls(&self, method: &str) -> usize {
        self.workspace.read().calls.iter().filter(|called| *called == method).count()
    }

    /// How many sockets have ever been opened.
    pub fn connections(&self) -> usize {
        self.workspace.read().link.opened
    }

    fn conversation(&self, prefix: char, name: &str, has_app: bool) -> Channel {
        let channel = Channel { id: format!("{prefix}{}", id_from(name)), name: name.into() };
        let room = state::Room { channel: channel.clone(), has_app };
        self.workspace.change(|state| state.rooms.insert(channel.id.clone(), room));
        channel
    }
}

impl Drop for FakeSlack {
    fn drop(&mut self) {
        self.server.abort();
        self.drop_socket();
    }
}

impl Workspace {
    fn read(&self) -> watch::Ref<'_, State> {
        self.0.borrow()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.0.send_modify(|state| outcome = Some(change(state)));
        outcome.expect("the change has run")
    }
}

impl Message {
    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|button| button.label.as_str()).collect()
    }
}

impl Channel {
    fn is_direct(&self) -> bool {
        self.id.starts_with('D')
    }
}

/// Such as `#general (thread) Lea, only for ana: Shall I? [Yes] [No]`. It holds no ids, so it suits a snapshot.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sigil = if self.channel.is_direct() { '@' } else { '#' };
        let thread = if self.thread.is_some() { " (thread)" } else { "" };
        let reader = self.only_for.as_ref().map(|user| format!(", only for {}", user.name)).unwrap_or_default();
        write!(f, "{sigil}{}{thread} {}{reader}: {}", self.channel.name, self.username, self.text)?;
        self.buttons.iter().try_for_each(|button| write!(f, " [{}]", button.label))
    }
}

fn id_from(name: &str) -> String {
    name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "0")
}
