//! Pushes and merges that a person has approved. Both are safe to repeat, so a crash only repeats them.

use std::sync::Arc;

use super::{
    commit_message,
    delivery::{self, Delivery},
    ending::{Ending, item_and_worker},
};
use crate::{
    Engine,
    ctx::Ctx,
    error::Result,
    ids::{ItemRef, ProjectId, Thing},
    journal::Actor,
    outbox::Draft,
    ports::git::{Commit, GitError, Merge, Repo},
    scheduler::Start,
    store::{
        items::{Approval, Errand, ItemState},
        journal::COMMENT,
        leases::{Job, Lease},
    },
    text::escape,
    time::HOUR,
    views::{joined, titled},
};

pub async fn begin_errand(engine: &Arc<Engine>, project: ProjectId, id: ItemRef) -> Result<Start> {
    let mut ctx = Ctx::write(engine, project, Actor::Minga).await?;
    let agent = ctx.team.agent_of(&ctx.get(id).await?).name.clone();
    let mut lease =
        Lease { project, job: Job::Errand, agent, item: Some(id), deadline: ctx.now + HOUR, ..Default::default() };
    let (item, worker) = item_and_worker(&ctx, &lease).await?;
    let Some(errand) = item.errand.as_deref().cloned() else { return Ok(Start::Later(None)) };
    let Some(repo) = ctx.project.git() else {
        ctx.update(id, |item| item.block("The project has no repository any more.")).await?;
        return ctx.commit().await.map(|()| Start::Later(None));
    };
    lease.id = ctx.db.insert(lease.clone()).await?;
    ctx.commit().await?;

    let trip = Trip { engine: engine.clone(), lease, repo, branch: worker.branch };
    let message = format!("Merge {}", commit_message(&item));
    Ok(Start::Now(
        Box::new(trip.lease.clone()),
        Box::pin(async move {
            match (errand, item.approval) {
                (Errand::Push(commit), _) => trip.push(commit).await,
                (Errand::Merge, Some(approval)) => trip.merge(approval.0, &message).await,
                (Errand::Merge, None) => Err(crate::Error::fault("a merge has no approval")),
            }
        }),
    ))
}

struct Trip {
    engine: Arc<Engine>,
    lease: Lease,
    repo: Repo,
    branch: String,
}

impl Trip {
    async fn push(self, commit: Commit) -> Result<()> {
        let delivery = delivery::push(&self.engine, &self.repo, &self.branch, Some(commit)).await;
        let Some(mut ending) = Ending::open(&self.engine, &self.lease).await? else { return Ok(()) };
        let wanted = ending.item.errand.is_some();
        match delivery {
            Delivery::Complete(branch) => {
                ending.set_branch(branch);
                if wanted {
                    ending.hand_in();
                }
            }
            Delivery::Refused(why) if wanted => ending.setback(&format!("Its work could not be pushed. {why}")).await?,
            Delivery::Refused(_) | Delivery::NeedsCard { .. } => {}
        }
        ending.commit().await
    }

    async fn merge(self, approval: Approval, message: &str) -> Result<()> {
        let merged = self.engine.parts.git.merge(&self.repo, &self.branch, &approval.commit, message).await;
        let moved_to = match &merged {
            Ok(Merge::Moved(head)) => Some(delivery::describe(&self.engine, &self.repo, head.clone()).await),
            _ => None,
        };
        let Some(mut ending) = Ending::open(&self.engine, &self.lease).await? else { return Ok(()) };
        let label = titled(ending.item.id, &ending.item.title);
        let news = match (merged, moved_to) {
            // What has been merged is done, whatever was asked for meanwhile.
            (Ok(Merge::Merged { base }), _) => {
                (ending.ctx.actor, ending.ctx.why) =
                    (Actor::Person { name: approval.by, via: approval.via }, "Approved and merged.".into());
                ending.item.enter(ItemState::Done);
                format!("Merged {label} into {}.", escape(&base))
            }
            _ if ending.item.errand.is_none() => return ending.commit().await,
            (Err(GitError(why)), _) | (_, Some(Err(GitError(why)))) => {
                ending.setback(&format!("It could not be merged. {why}")).await?;
                return ending.commit().await;
            }
            (Ok(Merge::Conflict(paths)), _) => {
                let paths = joined(paths.iter().map(|path| escape(path)));
                let note = format!("The branch conflicts with the base branch in {paths}.");
                ending.ctx.note(&Thing::Item(ending.item.id), COMMENT, note.into()).await?;
                ending.item.behind = true;
                ending.item.queue();
                format!(
                    "{label} conflicts with newer work in {paths}. Its worker resolves that, and then it is reviewed again."
                )
            }
            (Ok(Merge::Moved(_)), branch) => {
                ending.set_branch(branch.and_then(Result::ok).flatten());
                ending.hand_in();
                format!(
                    "The branch of {label} has changed since its review, so nothing was merged. It is reviewed again."
                )
            }
        };
        ending.tell(Draft::new(news)).await?;
        ending.commit().await
    }
}
