//! Delivers each stored post once, in order for its place. One place never waits for another.
//!
//! Nothing is written before a send. Instead, a post counts as possibly sent if it is older than this process or if a
//! send of it has ended in doubt, and such a post is looked for before it is sent.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::task::{self, JoinSet};

use super::Draft;
use crate::{
    Engine,
    ctx::Ctx,
    error::{Error, Result},
    ids::{ChannelId, PostId},
    journal::Actor,
    ports::surface::{Place, Post, SendError, Surface},
    store::outbox::{Outgoing, PostState},
    text::{escape, split},
    time::{MINUTE, Time, backoff},
};

/// Posts up to `doubtful` were stored before this process began.
pub async fn run(engine: Arc<Engine>, doubtful: PostId) {
    let mut courier = Courier { engine: engine.clone(), doubtful, sends: JoinSet::new(), busy: HashMap::new() };
    loop {
        let deadline =
            courier.dispatch().await.unwrap_or_else(|fault| Some(engine.after_fault("reading the outbox", &fault)));
        let signal = async {
            tokio::select! {
                () = engine.store.signals.outbox.notified() => {}
                Some(ended) = courier.sends.join_next_with_id() => courier.reap(ended),
            }
        };
        if !engine.idle(signal, deadline).await {
            break;
        }
    }
    let _ = tokio::time::timeout(Duration::from_secs(2), async { while courier.sends.join_next().await.is_some() {} })
        .await;
}

struct Courier {
    engine: Arc<Engine>,
    doubtful: PostId,
    /// Each says whether its outcome was recorded.
    sends: JoinSet<bool>,
    busy: HashMap<task::Id, (Place, PostId)>,
}

impl Courier {
    /// A place stays busy until its send is reaped, which is never between reading the posts and starting them. So
    /// no post is started from a reading that is older than its last send.
    async fn dispatch(&mut self) -> Result<Option<Time>> {
        let posts = self.engine.store.read().await?.next_posts().await?;
        let (now, mut deadline) = (self.engine.clock.now(), None::<Time>);
        for post in posts {
            let (id, place) = (post.id, post.place());
            let surface = self.engine.surface(place.channel.surface).filter(|surface| surface.reaches(&place.channel));
            let Some(surface) = surface.filter(|_| self.busy.values().all(|(busy, _)| *busy != place)) else {
                continue;
            };
            if now < post.not_before {
                deadline = deadline.into_iter().chain([post.not_before]).min();
                continue;
            }
            let in_doubt = id <= self.doubtful || post.tries > 0;
            let delivery = Delivery { engine: self.engine.clone(), surface: surface.clone(), post };
            self.busy.insert(self.sends.spawn(delivery.run(in_doubt)).id(), (place, id));
        }
        Ok(deadline)
    }

    fn reap(&mut self, ended: Result<(task::Id, bool), task::JoinError>) {
        let (task, recorded) = ended.unwrap_or_else(|panic| (panic.id(), false));
        if let Some((_, post)) = self.busy.remove(&task).filter(|_| !recorded) {
            self.doubtful = self.doubtful.max(post);
        }
    }
}

struct Delivery {
    engine: Arc<Engine>,
    surface: Arc<dyn Surface>,
    post: Outgoing,
}

impl Delivery {
    async fn run(self, in_doubt: bool) -> bool {
        let engine = self.engine.clone();
        let delivered = tokio::spawn(async move { self.deliver(in_doubt).await }).await;
        let Err(fault) = delivered.map_err(Error::from).flatten() else { return true };
        engine.clock.sleep_until(Some(engine.after_fault("delivering a post", &fault))).await;
        false
    }

    /// Sends the next piece or, once all are out, brings the last one up to date.
    async fn deliver(&self, in_doubt: bool) -> Result<()> {
        let pieces = split(&self.engine.parts.secrets.mask(&self.post.draft.text), self.surface.limit());
        let index = usize::try_from(self.post.pieces).map_err(Error::fault)?.min(pieces.len() - 1);
        let last = index + 1 == pieces.len();
        let piece = self.piece(index, &pieces[index], last);

        let sent = match &self.post.remote {
            Some(remote) => self.surface.edit(remote, &piece).await.map(|()| (remote.clone(), true)),
            None => self.send(&piece, in_doubt).await,
        };
        let (remote, is_current) = match sent {
            Ok(sent) => sent,
            Err(error) => return self.failed(error).await,
        };
        let db = self.engine.store.write().await?;
        if let Some(message) = self.post.message.filter(|_| last) {
            db.begin_thread(message, &remote).await?;
        }
        let record = |post: &mut Outgoing| {
            (post.pieces, post.tries, post.error) = (index as i64 + 1, 0, None);
            post.remote = last.then_some(remote);
            if last && is_current && post.revision == self.post.revision {
                post.state = PostState::Sent;
            }
        };
        db.amend_post(self.post.id, record).await?;
        db.commit().await
    }

    /// Returns the message's id, and whether it is known to show the present draft.
    async fn send(&self, piece: &Post, in_doubt: bool) -> Result<(String, bool), SendError> {
        if in_doubt {
            match self.surface.find(piece).await {
                Ok(Some(remote)) => return Ok((remote, self.post.revision == 0)),
                // Where looking is not allowed, a possible twin is better than a certain loss.
                Ok(None) | Err(SendError::Rejected(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.surface.send(piece).await.map(|remote| (remote, true))
    }

    fn piece(&self, index: usize, text: &str, last: bool) -> Post {
        let (post, draft) = (&self.post, &self.post.draft);
        Post {
            key: format!("{}-{index}", post.key),
            created_at: post.at.into(),
            place: post.place(),
            project: post.project,
            speaker: draft.speaker.clone(),
            text: text.into(),
            buttons: if last { draft.buttons.clone() } else { Vec::new() },
            pings: draft.pings.iter().filter(|ping| ping.account.surface == self.surface.kind()).cloned().collect(),
            only_for: draft.only_for.clone(),
            reply_token: draft.reply_token.clone(),
        }
    }

    async fn failed(&self, error: SendError) -> Result<()> {
        let (post, now) = (&self.post, self.engine.clock.now());
        tracing::warn!(channel = %post.channel, "a post did not go out: {error}");
        let db = self.engine.store.write().await?;
        // An edit or a private reply that cannot be made is not worth anyone's attention.
        let lost = matches!(error, SendError::Rejected(_)) && post.remote.is_none() && post.draft.only_for.is_none();
        if let Some(project) = post.project.filter(|_| lost) {
            report(&Ctx::enter(&self.engine, &db, project, Actor::Minga).await?, &post.channel, &error).await?;
        }
        let record = |post: &mut Outgoing| {
            post.error = Some(self.engine.parts.secrets.clean(&error.to_string()));
            match error {
                SendError::Wait(wait) => post.not_before = now + wait,
                SendError::Unknown(_) => {
                    post.tries += 1;
                    post.not_before = now + backoff(post.tries, Duration::from_secs(1), MINUTE);
                }
                SendError::Rejected(_) => post.state = if lost { PostState::Failed } else { PostState::Sent },
            }
        };
        db.amend_post(post.id, record).await?;
        db.commit().await
    }
}

/// Tells the project, wherever else it can be reached, of the first post that a channel refuses.
async fn report(ctx: &Ctx, channel: &ChannelId, error: &SendError) -> Result<()> {
    let unsent = ctx.db.unsent_posts(ctx.id()).await?;
    if unsent.iter().any(|post| post.state == PostState::Failed && post.channel == *channel) {
        return Ok(());
    }
    let mut places = ctx.chat_of(&ctx.team.lead().name).await?;
    places.retain(|place| place.channel != *channel);
    if places.is_empty() {
        places.push(Place { channel: ChannelId::terminal(ctx.id()), thread: None });
    }
    let channel = escape(&channel.to_string());
    let text =
        format!("A post to {channel} was refused. {error} It is kept, and goes out when the channel is added again.");
    for place in places {
        ctx.post(&place, Draft::new(&text)).await?;
    }
    Ok(())
}
