//! The cards that an item's own progress calls for.

use super::{Request, Subject};
use crate::{
    change::gate::Effect,
    ctx::Ctx,
    error::Result,
    ids::Thing,
    ports::git::Unpushed,
    store::{
        items::{CheckResult, Item},
        journal::{ActorKind, COMMENT},
    },
    text::{clip, escape},
    views::{findings, joined, paragraphs, quote, titled},
};

pub(super) fn approval_of(item: &Item) -> Subject {
    let (head, checks) = (item.head.as_deref().cloned(), item.checks.to_vec());
    Subject::Approval {
        item: item.id,
        head,
        owner: item.owner.clone(),
        title: item.title.clone(),
        spec: item.spec.clone(),
        checks,
    }
}

pub async fn ask_approval(ctx: &Ctx, item: &Item) -> Result<()> {
    let mut checks = findings(item);
    checks.sort_by_key(|(result, _)| *result == Some(CheckResult::Passed));
    let mut parts = vec![checks.into_iter().map(|(_, line)| format!("- {line}\n")).collect::<String>()];

    let mut verb = "Accept";
    if let (Some(head), Some(worker)) = (&item.head, ctx.db.worker_of(ctx.id(), item.id).await?) {
        parts.push(format!("Approve merges `{}` at `{}` {}", worker.branch, head.short(), worker.changes));
        verb = "Merge";
    }
    let outputs = ctx.db.output_names(ctx.id(), item.id).await?;
    if !outputs.is_empty() {
        let names = joined(outputs.iter().map(|name| escape(name)));
        parts.push(format!("Outputs: {names}. Read one with `!minga show {} NAME`.", item.id));
    }
    if item.publishes {
        parts.push(
            "This is meant for the public. Minga sends nothing: after you approve, publishing it is up to you.".into(),
        );
    }
    let comments = ctx.db.latest(ctx.id(), Some(&Thing::Item(item.id)), Some(COMMENT), 10).await?;
    if let Some(report) =
        comments.iter().rfind(|comment| comment.actor_kind == ActorKind::Worker).filter(|_| item.review.is_none())
    {
        parts.push(format!(
            "No agent has reviewed it. {} reports:\n{}",
            report.actor,
            quote(&clip(report.text(), 600))
        ));
    }
    let card = about(ctx, item, verb, paragraphs(parts), approval_of(item));
    let notes = comments.last().filter(|comment| comment.seq == ctx.seq() && comment.actor_kind == ActorKind::Agent);
    Request { reason: notes.map(|notes| notes.text().into()).unwrap_or_default(), ..card }.open(ctx).await.map(drop)
}

pub async fn ask_to_push(ctx: &Ctx, item: &Item, work: &Unpushed) -> Result<()> {
    let files = joined(work.workflows.iter().map(|path| escape(path)));
    let body = format!(
        "The work changes {files}. A push may run that with the repository's secrets, before anyone has reviewed it. \
         Read it with `!minga show {} diff`.",
        item.id
    );
    let subject = Subject::Push { item: item.id, commit: work.commit.clone() };
    about(ctx, item, "Push the CI changes of", body, subject).open(ctx).await.map(drop)
}

pub async fn awaits_push(ctx: &Ctx, id: crate::ids::ItemRef) -> Result<bool> {
    Ok(super::open(ctx).await?.iter().any(|card| matches!(*card.subject, Subject::Push { item, .. } if item == id)))
}

pub async fn ask_to_continue(ctx: &Ctx, item: &Item, why: &str) -> Result<()> {
    let body = format!("It is blocked, because {why}. Continue lets a worker try again. Stop leaves it blocked.");
    about(ctx, item, "Go on with", body, Subject::Attempts { item: item.id }).open(ctx).await.map(drop)
}

fn about(ctx: &Ctx, item: &Item, verb: &str, body: String, subject: Subject) -> Request {
    let effect = ctx.team.colleagues_on(item).next().cloned().map_or(Effect::Plan, Effect::Colleague);
    let title = format!("{verb} {}?", titled(item.id, &item.title));
    Request { place: ctx.home.clone(), ..Request::new(&ctx.team.agent_of(item).name, title, body, subject, effect) }
}
