//! The one way out. A post is stored in the transaction that causes it, and delivered from there.

mod delivery;

pub(crate) use delivery::run;
use serde::{Deserialize, Serialize};

use crate::{
    ctx::Ctx,
    error::Result,
    ids::{AccountId, ChannelId, MessageId, Name, ProjectId, SurfaceKind, Thing},
    ports::surface::{Button, Ping, Place, Speaker},
    store::{
        Db, Packed,
        agents::Agent,
        channels::{Channel, Purpose},
        messages::Message,
        outbox::Outgoing,
    },
    time::Time,
};

/// A message before it is masked and split for a surface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// Minga itself speaks if there is none.
    pub speaker: Option<Speaker>,
    pub text: String,
    pub buttons: Vec<Button>,
    /// The only accounts that an `@name` in the text may notify.
    pub pings: Vec<Ping>,
    pub only_for: Option<AccountId>,
    pub reply_token: Option<String>,
    /// What the message shows, if it is to be kept up to date in place.
    pub subject: Option<Thing>,
}

impl Draft {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Default::default() }
    }

    pub fn by(agent: &Agent, text: impl Into<String>) -> Self {
        Self { speaker: Some(agent.speaker()), ..Self::new(text) }
    }

    pub fn only_for(account: &AccountId, text: impl Into<String>) -> Self {
        Self { only_for: Some(account.clone()), ..Self::new(text) }
    }
}

/// Stores a post that may belong to no project, such as the answer to a stranger's command.
pub async fn enqueue(db: &Db, now: Time, project: Option<ProjectId>, place: &Place, draft: Draft) -> Result<()> {
    db.add_post(outgoing(now, project, place, draft, None)).await
}

fn outgoing(at: Time, project: Option<ProjectId>, place: &Place, draft: Draft, message: Option<MessageId>) -> Outgoing {
    Outgoing {
        key: uuid::Uuid::new_v4().simple().to_string(),
        project,
        channel: place.channel.clone(),
        thread: place.thread.clone(),
        subject: draft.subject.clone(),
        draft: Packed(draft),
        message,
        at,
        ..Default::default()
    }
}

impl Ctx {
    pub async fn post(&self, place: &Place, draft: Draft) -> Result<()> {
        let mut begins_thread = None;
        if let Some(speaker) = &draft.speaker {
            let (channel, thread) = (place.channel.clone(), place.thread.clone());
            let (author, text) = (speaker.name.clone(), draft.text.clone());
            let message =
                Message { project: self.id(), channel, thread, author, text, by_agent: true, ..Default::default() };
            let id = self.db.insert(message).await?;
            if place.thread.is_none() && self.db.channel(&place.channel).await?.is_some() {
                begins_thread = Some(id);
            }
        }
        self.db.add_post(outgoing(self.now, Some(self.id()), place, draft, begins_thread)).await
    }

    /// Posts in an agent's chat.
    pub async fn tell(&self, agent: &Name, draft: Draft) -> Result<()> {
        self.post_or_tell(None, agent, draft).await
    }

    /// Posts in a place or, without one, in an agent's chat.
    pub async fn post_or_tell(&self, place: Option<&Place>, agent: &Name, draft: Draft) -> Result<()> {
        if let Some(place) = place {
            return self.post(place, draft).await;
        }
        for place in self.chat_of(agent).await? {
            self.post(&place, draft.clone()).await?;
        }
        Ok(())
    }

    /// Where an agent writes unprompted: on each surface its own chat, or else the nearest thing to one. The terminal
    /// counts while someone is there, or if there is nowhere else.
    pub async fn chat_of(&self, agent: &Name) -> Result<Vec<Place>> {
        let mut channels = self.db.channels(self.id()).await?;
        channels.retain(|channel| channel.purpose != Purpose::Public);
        let distance = |channel: &Channel| {
            let its_agent = self.team.agent_or_lead(channel.agent.as_ref());
            (channel.purpose != Purpose::Chat, its_agent.name != *agent, !its_agent.lead)
        };
        channels.sort_by_key(|channel| (channel.id.surface, distance(channel)));
        channels.dedup_by_key(|channel| channel.id.surface);

        let mut chats: Vec<ChannelId> = channels.into_iter().map(|channel| channel.id).collect();
        let terminal = ChannelId::terminal(self.id());
        if chats.is_empty()
            || self.engine.surface(SurfaceKind::Terminal).is_some_and(|surface| surface.reaches(&terminal))
        {
            chats.push(terminal);
        }
        Ok(chats.into_iter().map(|channel| Place { channel, thread: None }).collect())
    }
}
