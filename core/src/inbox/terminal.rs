//! What a terminal chat needs besides the inbox: a project to talk to, and to know when its answers are in.

use std::{path::Path, sync::Arc};

use crate::{
    Engine, commands,
    ctx::Ctx,
    error::Result,
    ids::{ChannelId, Name, ProjectId},
    store::inbox::EventState,
    views,
};

impl Engine {
    /// Chooses the project for a terminal in `folder`, making the first one if need be. Returns it with a greeting.
    pub async fn attach(self: &Arc<Self>, named: Option<&Name>, folder: &Path) -> Result<(ProjectId, String)> {
        let made = commands::first_project(self, named, folder).await?;
        let project = commands::project_for_shell(&self.store.read().await?, named, folder).await?;
        Ok((project, views::paragraphs([made, views::greeting(&Ctx::read(self, project).await?).await?])))
    }

    /// Returns when all that was typed in a project's terminal has been answered, or its writer told why not yet.
    pub async fn answered(self: &Arc<Self>, project: ProjectId) -> Result<()> {
        let mut commits = self.store.signals.any.subscribe();
        while owes_terminal(Ctx::read(self, project).await?).await? && self.idle(commits.changed(), None).await {}
        Ok(())
    }
}

async fn owes_terminal(ctx: Ctx) -> Result<bool> {
    let terminal = ChannelId::terminal(ctx.id());
    if ctx.db.count_events(EventState::Waiting).await? > 0
        || ctx.db.next_posts().await?.iter().any(|post| post.channel == terminal)
        || ctx.db.items_with_errands().await?.iter().any(|(project, _)| *project == ctx.id())
    {
        return Ok(true);
    }
    let leases = ctx.db.held_leases().await?;
    for agent in ctx.team.agents.iter().filter(|agent| !agent.paused) {
        let thinking = leases.iter().any(|lease| lease.is_turn_of(ctx.id(), &agent.name));
        let wakes = ctx.db.wakes(ctx.id(), &agent.name).await?;
        let asked = wakes.iter().any(|wake| {
            wake.by_person && !wake.held && wake.cause.place().is_none_or(|place| place.channel == terminal)
        });
        if asked && (thinking || agent.told.iter().all(|(channel, _)| *channel != terminal)) {
            return Ok(true);
        }
    }
    Ok(false)
}
