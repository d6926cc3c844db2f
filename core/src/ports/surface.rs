//! A place where people talk to Minga. A surface translates; it decides nothing.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::ids::{AccountId, ChannelId, Name, ProjectId, SurfaceKind};

/// What a surface writes in a message's text in place of a mention of the bot itself.
/// A mention of any other account is written `<@ID>`.
pub const BOT_MENTION: &str = "@minga";

/// A channel, or a thread in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub channel: ChannelId,
    pub thread: Option<String>,
}

/// Something that a person did on a surface. Bots' messages, Minga's own included, never become one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inbound {
    /// The same however often and in whatever form the event is delivered, and unique among all surfaces.
    pub key: String,
    pub from: AccountId,
    /// Where an answer belongs. For a message that is its thread, which a top-level message starts.
    pub place: Place,
    /// Whether the channel is a direct conversation with the bot.
    pub direct: bool,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    /// `text` is Markdown as the person meant it, with the platform's escapes undone.
    Message {
        id: String,
        text: String,
    },
    Edited {
        id: String,
        text: String,
    },
    Deleted {
        id: String,
    },
    /// A slash command, without its `/minga`.
    Command {
        line: String,
        reply_token: Option<String>,
    },
    /// A press of a [`Button`], with the command and project that it was posted with.
    Press {
        command: String,
        project: ProjectId,
        reply_token: Option<String>,
    },
}

/// The one way in. A surface acknowledges events only after `store` has returned `Ok`.
#[async_trait]
pub trait Inbox: Send + Sync {
    /// Stores the events durably, in order. Those whose key is known already are skipped.
    async fn store(&self, events: Vec<Inbound>) -> Result<(), NotStored>;
}

#[derive(Debug, thiserror::Error)]
#[error("the events were not stored: {0}")]
pub struct NotStored(pub String);

/// One message for a surface to show. Its text is already masked, and within [`Surface::limit`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Post {
    /// Unique to this post. The surface stores it with the message so that [`Surface::find`] can recognise it.
    pub key: String,
    /// No copy of the post can be older than this.
    pub created_at: SystemTime,
    pub place: Place,
    /// Present whenever there are buttons.
    pub project: Option<ProjectId>,
    /// The agent that speaks. Minga itself speaks if there is none.
    pub speaker: Option<Speaker>,
    /// Markdown. Nothing in it may ping anyone, except an `@name` that is listed in `pings`.
    pub text: String,
    pub buttons: Vec<Button>,
    pub pings: Vec<Ping>,
    /// The only account that may see it.
    pub only_for: Option<AccountId>,
    /// From the command or press that this answers.
    pub reply_token: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speaker {
    pub name: Name,
    pub icon: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ping {
    pub name: Name,
    pub account: AccountId,
}

/// A command that takes one tap. A surface without buttons shows the command to type.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// Such as `approve C-1`.
    pub command: String,
    pub style: ButtonStyle,
}

impl Button {
    pub(crate) fn new(label: impl Into<String>, command: String) -> Self {
        Self { label: label.into(), command, style: ButtonStyle::Plain }
    }

    pub(crate) fn primary(label: impl Into<String>, command: String) -> Self {
        Self { style: ButtonStyle::Primary, ..Self::new(label, command) }
    }

    pub(crate) fn danger(label: impl Into<String>, command: String) -> Self {
        Self { style: ButtonStyle::Danger, ..Self::new(label, command) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ButtonStyle {
    Plain,
    Primary,
    Danger,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The platform did nothing, and asks for this wait.
    #[error("rate limited for {0:?}")]
    Wait(Duration),
    /// It may or may not have happened, and trying later may help: a timeout, a dropped connection, a server error.
    #[error("{0}")]
    Unknown(String),
    /// The platform did nothing, and trying again will not help. The text names the cause and the fix.
    #[error("{0}")]
    Rejected(String),
}

/// The far end of the one way out. Order, retries, masking and splitting are the outbox's work: a surface makes each
/// call once.
#[async_trait]
pub trait Surface: Send + Sync {
    fn kind(&self) -> SurfaceKind;

    /// Whether events can arrive now.
    fn connected(&self) -> bool;

    /// The most characters of Markdown that one post may hold.
    fn limit(&self) -> usize;

    /// Whether a post to this channel could be seen now. Posts wait until it could.
    fn reaches(&self, _channel: &ChannelId) -> bool {
        true
    }

    /// Returns the platform's id for the new message, which is also the id of the thread under it.
    async fn send(&self, post: &Post) -> Result<String, SendError>;

    async fn edit(&self, id: &str, post: &Post) -> Result<(), SendError>;

    /// The id of the message that an earlier `send` of this post made, if it made one.
    async fn find(&self, post: &Post) -> Result<Option<String>, SendError>;

    /// What the platform calls this account, if it will say.
    async fn name_of(&self, _account: &AccountId) -> Option<String> {
        None
    }
}
