//! The Slack adapter against the fake workspace.

mod connection;
mod receiving;
mod sending;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use minga_core::{
    ids::{AccountId, ChannelId, ProjectId, SurfaceKind},
    ports::surface::{Button, ButtonStyle, Event, Inbound, Inbox, NotStored, Place, Post},
};
use minga_fakes::slack::{APP_TOKEN, BOT_TOKEN, Channel, FakeSlack, User};
use minga_integrations::slack::{Error, Settings, Slack, Timing};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

/// Ana, `#general`, and an adapter that is not listening yet.
struct Scene {
    fake: FakeSlack,
    ana: User,
    general: Channel,
    slack: Arc<Slack>,
    inbox: Arc<Recorder>,
    stop: CancellationToken,
}

impl Scene {
    async fn new() -> Self {
        Self::with_timing(Timing::default()).await
    }

    async fn with_timing(timing: Timing) -> Self {
        let fake = FakeSlack::start().await;
        let slack = Slack::with_timing(settings(&fake, BOT_TOKEN, APP_TOKEN), timing).expect("good settings");
        let (ana, general) = (fake.user("ana"), fake.channel("general"));
        Self { fake, ana, general, slack, inbox: Arc::default(), stop: CancellationToken::new() }
    }

    async fn listening() -> Self {
        let scene = Self::new().await;
        scene.listen();
        scene.fake.wait_for_connection().await;
        scene
    }

    fn listen(&self) -> JoinHandle<Result<(), Error>> {
        tokio::spawn(self.slack.clone().listen(self.inbox.clone(), self.stop.clone()))
    }

    /// Everything stored, once all that Slack has sent is acknowledged.
    async fn received(&self) -> Vec<Inbound> {
        self.fake.wait_for_acks().await;
        self.inbox.0.borrow().commits.concat()
    }

    async fn texts(&self) -> Vec<String> {
        let text = |inbound: Inbound| match inbound.event {
            Event::Message { text, .. } => text,
            other => format!("{other:?}"),
        };
        self.received().await.into_iter().map(text).collect()
    }

    fn post(&self, text: &str) -> Post {
        Post {
            key: uuid::Uuid::new_v4().to_string(),
            created_at: SystemTime::now(),
            place: place(&self.general, None),
            project: Some(ProjectId(7)),
            speaker: None,
            text: text.into(),
            buttons: Vec::new(),
            pings: Vec::new(),
            only_for: None,
            reply_token: None,
        }
    }
}

/// An inbox that keeps duplicates, and can be slow or broken.
#[derive(Default)]
struct Recorder(watch::Sender<Record>);

#[derive(Default)]
struct Record {
    commits: Vec<Vec<Inbound>>,
    attempts: usize,
    held: bool,
    failures_left: usize,
}

impl Recorder {
    async fn wait_for_attempts(&self, count: usize) {
        let mut record = self.0.subscribe();
        soon(record.wait_for(|record| record.attempts >= count)).await.map(drop).expect("the inbox is alive");
    }
}

#[async_trait]
impl Inbox for Recorder {
    async fn store(&self, events: Vec<Inbound>) -> Result<(), NotStored> {
        self.0.send_modify(|record| record.attempts += 1);
        self.0.subscribe().wait_for(|record| !record.held).await.map(drop).expect("the inbox is alive");
        if self.0.borrow().failures_left > 0 {
            self.0.send_modify(|record| record.failures_left -= 1);
            return Err(NotStored("the disk is full".into()));
        }
        self.0.send_modify(|record| record.commits.push(events));
        Ok(())
    }
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("it happens")
}

fn settings(fake: &FakeSlack, bot_token: &str, app_token: &str) -> Settings {
    Settings {
        api_url: fake.api_url().parse().expect("a URL"),
        bot_token: bot_token.into(),
        app_token: app_token.into(),
    }
}

fn place(channel: &Channel, thread: Option<&str>) -> Place {
    Place { channel: ChannelId::new(SurfaceKind::Slack, &channel.id), thread: thread.map(Into::into) }
}

fn account(user: &User) -> AccountId {
    AccountId::new(SurfaceKind::Slack, &user.id)
}

fn button(label: &str, command: &str) -> Button {
    Button { label: label.into(), command: command.into(), style: ButtonStyle::Primary }
}
