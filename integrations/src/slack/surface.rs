//! Sending, editing and finding posts.

use std::{
    sync::atomic::Ordering,
    time::{Duration, UNIX_EPOCH},
};

use async_trait::async_trait;
use minga_core::{
    ids::{AccountId, SurfaceKind},
    ports::surface::{Post, SendError, Surface},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Slack,
    faults::Fault,
    render::{self, Format},
};

/// Slack ignores metadata whose type holds a period.
const METADATA_TYPE: &str = "minga_post";
/// How far this machine's clock may run ahead of Slack's.
const CLOCK_SKEW: Duration = Duration::from_secs(300);
/// A name is a nicety, and someone is waiting for it.
const NAME_DEADLINE: Duration = Duration::from_secs(2);
const INVITE_HINT: &str = "Minga is not in this conversation, so it cannot read or post here. To use it in a channel, \
                           type `/invite @Minga` there.";

#[async_trait]
impl Surface for Slack {
    fn kind(&self) -> SurfaceKind {
        SurfaceKind::Slack
    }

    fn connected(&self) -> bool {
        self.open_sockets.load(Ordering::Relaxed) > 0
    }

    fn limit(&self) -> usize {
        render::POST_LIMIT
    }

    async fn send(&self, post: &Post) -> Result<String, SendError> {
        let sent = match &post.only_for {
            Some(reader) => self.whisper(post, reader).await,
            None => self.publish(post).await,
        };
        let sent = match (sent, &post.reply_token) {
            (Err(Fault::Refused(refusal)), Some(response_url)) if refusal.is_outside_channel() => {
                self.answer_from_outside(post, response_url).await.ok_or(Fault::Refused(refusal))
            }
            (sent, _) => sent,
        };
        sent.map_err(|fault| fault.in_channel(&post.place.channel))
    }

    /// Slack cannot change a message that only one person sees, so that one stays as it was.
    async fn edit(&self, id: &str, post: &Post) -> Result<(), SendError> {
        if post.only_for.is_none() {
            let edited = self.write("chat.update", post, json!({ "ts": id })).await;
            edited.map_err(|fault| fault.in_channel(&post.place.channel))?;
        }
        Ok(())
    }

    /// Slack keeps no history of messages that only one person sees.
    async fn find(&self, post: &Post) -> Result<Option<String>, SendError> {
        if post.only_for.is_some() {
            return Ok(None);
        }
        self.search_history(post).await.map_err(|fault| fault.in_channel(&post.place.channel))
    }

    async fn name_of(&self, account: &AccountId) -> Option<String> {
        let query = [("user", Some(account.id.as_str()))];
        let reply: Value = tokio::time::timeout(NAME_DEADLINE, self.api.get("users.info", &query)).await.ok()?.ok()?;
        let user = &reply["user"];
        let names = [&user["profile"]["display_name"], &user["real_name"], &user["name"]];
        names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty()).map(Into::into)
    }
}

impl Slack {
    async fn publish(&self, post: &Post) -> Result<String, Fault> {
        let address = json!({
            "thread_ts": post.place.thread,
            "metadata": { "event_type": METADATA_TYPE, "event_payload": { "key": post.key } },
            // For a preview, Slack would fetch whatever address a model was talked into writing.
            "unfurl_links": false,
            "unfurl_media": false,
        });
        let reply = self.write("chat.postMessage", post, merged(address, speaker(post))).await?;
        reply["ts"].as_str().map(Into::into).ok_or_else(|| Fault::Unknown("Slack's reply named no message".into()))
    }

    async fn whisper(&self, post: &Post, reader: &AccountId) -> Result<String, Fault> {
        let address = json!({ "user": reader.id, "thread_ts": self.started_thread(post).await });
        let reply = self.write("chat.postEphemeral", post, merged(address, speaker(post))).await?;
        Ok(reply["message_ts"].as_str().unwrap_or(&post.key).to_owned())
    }

    /// An ephemeral message in a thread that has no replies is never shown.
    async fn started_thread<'a>(&self, post: &'a Post) -> Option<&'a str> {
        let thread = post.place.thread.as_deref()?;
        let query = [("channel", Some(post.place.channel.id.as_str())), ("ts", Some(thread)), ("limit", Some("2"))];
        let page: Page = self.api.get("conversations.replies", &query).await.ok()?;
        page.messages.iter().any(|message| message["ts"] != thread).then_some(thread)
    }

    /// `/minga` works in channels that the app is not in. There only the `response_url` reaches whoever typed it, and
    /// it takes no Markdown block. A post that was meant for everyone still counts as not sent.
    async fn answer_from_outside(&self, post: &Post, response_url: &str) -> Option<String> {
        let with_hint = Post { text: format!("{}\n\n{INVITE_HINT}", post.text), ..post.clone() };
        let address = json!({ "response_type": "ephemeral", "replace_original": false });
        self.api.respond(response_url, merged(render::content(&with_hint, Format::Plain), address)).await.ok()?;
        post.only_for.is_some().then(|| post.key.clone())
    }

    /// Slack turns Markdown into blocks, and refuses the message if they are too many. Plain text is better than none.
    async fn write(&self, method: &str, post: &Post, address: Value) -> Result<Value, Fault> {
        let address = merged(json!({ "channel": post.place.channel.id }), address);
        let attempt = |format| self.api.post(method, merged(render::content(post, format), address.clone()));
        match attempt(Format::Markdown).await {
            Err(Fault::Refused(refusal)) if refusal.is_about_blocks() => attempt(Format::Plain).await,
            outcome => outcome,
        }
    }

    async fn search_history(&self, post: &Post) -> Result<Option<String>, Fault> {
        let bot_id = self.api.identity().await?.bot_id.as_deref();
        // Any app can read a key and post a copy of it.
        let is_post = |message: &&Value| {
            message["metadata"]["event_payload"]["key"] == post.key.as_str() && message["bot_id"].as_str() == bot_id
        };
        let mut cursor = None;
        loop {
            let page = self.history_since(post, cursor.as_deref()).await?;
            if let Some(message) = page.messages.iter().find(is_post) {
                return Ok(message["ts"].as_str().map(Into::into));
            }
            cursor = page.response_metadata["next_cursor"].as_str().filter(|next| !next.is_empty()).map(String::from);
            if cursor.is_none() {
                return Ok(None);
            }
        }
    }

    async fn history_since(&self, post: &Post, cursor: Option<&str>) -> Result<Page, Fault> {
        let oldest = post.created_at.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(CLOCK_SKEW);
        let oldest = format!("{}.000000", oldest.as_secs());
        let thread = post.place.thread.as_deref();
        let query = [
            ("channel", Some(post.place.channel.id.as_str())),
            ("ts", thread),
            ("oldest", Some(&oldest)),
            ("include_all_metadata", Some("true")),
            ("limit", Some("200")),
            ("cursor", cursor),
        ];
        self.api.get(if thread.is_some() { "conversations.replies" } else { "conversations.history" }, &query).await
    }
}

#[derive(Deserialize)]
struct Page {
    messages: Vec<Value>,
    #[serde(default)]
    response_metadata: Value,
}

fn speaker(post: &Post) -> Value {
    let Some(speaker) = &post.speaker else { return json!({}) };
    let icon = speaker.icon.as_deref();
    let icon_field = if icon.is_some_and(|icon| icon.starts_with(':')) { "icon_emoji" } else { "icon_url" };
    json!({ "username": speaker.name.capitalised(), icon_field: icon })
}

/// The fields of both objects, without the nulls, which Slack does not take for absence.
fn merged(first: Value, second: Value) -> Value {
    let objects = [first, second].into_iter().filter_map(|value| match value {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    objects.flatten().filter(|(_, value)| !value.is_null()).collect()
}
