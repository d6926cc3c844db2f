//! Carries out an agent's tool calls. Each carries its turn's lease, and does nothing once that has ended.

mod acting;
mod calls;
mod reading;
mod review;
mod schema;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use async_trait::async_trait;
use calls::Call;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::{
    Engine,
    ctx::Ctx,
    error::{Error, Result},
    ids::{LeaseId, Name, ProjectId},
    journal::Actor,
    ports::brain::{ToolReply, ToolSpec, Toolbox},
    store::{Packed, leases::Lease},
    text::clip,
    turns::{Deed, TurnState},
};

#[derive(Clone)]
pub struct Tools {
    engine: Arc<Engine>,
    project: ProjectId,
    lease: LeaseId,
    agent: Name,
    /// The repository is fetched when the turn first looks at it, and no more.
    refreshed: Arc<OnceCell<()>>,
}

#[async_trait]
impl Toolbox for Tools {
    fn specs(&self) -> &[ToolSpec] {
        &schema::SPECS
    }

    async fn call(&self, name: &str, arguments: Value) -> ToolReply {
        // In a task of its own, so that a caller who gives up cannot cut a commit short.
        let (tools, name) = (self.clone(), name.to_owned());
        let reply = tokio::spawn(async move { tools.perform(&name, arguments).await }).await;
        let mut reply = reply.map_err(Error::from).flatten().unwrap_or_else(|error| ToolReply {
            text: error.explain(),
            is_error: true,
            ends_turn: false,
        });
        reply.text = self.engine.parts.secrets.clean(&reply.text);
        reply
    }
}

impl Tools {
    pub fn new(engine: &Arc<Engine>, lease: &Lease) -> Arc<Self> {
        let (engine, agent) = (engine.clone(), lease.agent.clone());
        Arc::new(Self { engine, project: lease.project, lease: lease.id, agent, refreshed: Arc::default() })
    }

    async fn perform(&self, name: &str, arguments: Value) -> Result<ToolReply> {
        let call = schema::parse(name, arguments, &self.engine.parts.secrets)?;
        let reads = matches!(call, Call::Read(_) | Call::Search { .. });
        let actor = Actor::Agent { name: self.agent.clone(), lease: self.lease };
        let ctx = if reads {
            Ctx::read(&self.engine, self.project).await?
        } else {
            Ctx::write(&self.engine, self.project, actor).await?
        };
        let Some(lease) =
            ctx.db.held_lease(self.lease).await?.filter(|lease| lease.stop.is_none() && !lease.turn.silent)
        else {
            return Ok(ToolReply {
                text: "This turn has ended, so nothing was done.".into(),
                is_error: true,
                ends_turn: true,
            });
        };
        let ends_turn = matches!(call, Call::StaySilent {});
        let text = match call {
            Call::Read(read) => self.read(ctx, read).await?,
            Call::Search { text, scope } => self.search(ctx, &text, scope).await?,
            call => act(ctx, lease, call).await?,
        };
        Ok(ToolReply { text, is_error: false, ends_turn })
    }
}

/// Does what a call asks, and records that in the same transaction.
async fn act(mut ctx: Ctx, lease: Lease, call: Call) -> Result<String> {
    let (id, mut turn) = (lease.id, lease.turn.0);
    let fingerprint = fingerprint(&call);
    let speaks = matches!(call, Call::Say { .. });
    let repeated = turn.deeds.iter().find(|deed| deed.inherited && Some(deed.fingerprint) == fingerprint);
    let text = if let Some(deed) = repeated.filter(|_| !is_owed(&call, &turn)) {
        format!("You did that before the interruption, so it was not done again. {}", deed.summary)
    } else {
        ctx.home = turn.home();
        let done = acting::act(&mut ctx, &mut turn, call).await?;
        if let Some(fingerprint) = fingerprint {
            turn.deeds.push(Deed { fingerprint, summary: clip(&done.summary, 1000).into(), inherited: false });
        }
        done.summary + done.advice
    };
    turn.spoke |= speaks;
    if let Some(lease) = ctx.db.held_lease(id).await? {
        ctx.db.save(Lease { turn: Packed(turn), ..lease }).await?;
    }
    ctx.commit().await.map(|()| text)
}

/// Equal for calls that would do the same, if doing it twice would matter.
fn fingerprint(call: &Call) -> Option<u64> {
    let gist = match call {
        Call::StaySilent {} | Call::Remember { .. } => return None,
        Call::Change { steps, .. } => format!("{steps:?}"),
        Call::Say { text, .. } => text.clone(),
        other => format!("{other:?}"),
    };
    let mut hasher = DefaultHasher::new();
    gist.hash(&mut hasher);
    Some(hasher.finish())
}

/// Whether a call answers a message that has had no answer. Words that were said before may be owed to it too.
fn is_owed(call: &Call, turn: &TurnState) -> bool {
    let Call::Say { to, .. } = call else { return false };
    turn.wakes.iter().zip(1..).any(|(wake, number)| wake.awaits_answer && to.is_none_or(|to| to == number))
}
