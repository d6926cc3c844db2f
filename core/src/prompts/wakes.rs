//! Each wake in words: what happened, who did it, and what is wanted.

use super::capped;
use crate::{
    cards,
    ctx::Ctx,
    error::Result,
    ids::{ItemRef, SurfaceKind, Thing},
    ports::surface::Place,
    stalls,
    store::{
        items::{Item, ItemState},
        journal::{ActorKind, COMMENT},
    },
    text::clip,
    time::MINUTE,
    views::{self, paragraphs, quote, titled},
    wakes::Cause,
};

use super::turn::MOST_LISTED;

pub(super) async fn describe(ctx: &Ctx, cause: &Cause, places: &mut Vec<Place>) -> Result<String> {
    Ok(match cause {
        Cause::Message { message, by, place, .. } => {
            let text =
                ctx.db.message(*message).await?.map(|message| message.text).filter(|text| !text.trim().is_empty());
            let text = text.map_or("It has no text. Minga cannot read attached files.".into(), |text| quote(&text));
            format!("@{by} wrote in {}:\n{text}", place_name(place, places))
        }
        Cause::Mention { about, by, text } => {
            format!(
                "@{by} mentioned you in a comment on {}. If it needs an answer, use `say`.\n{}",
                views::label(ctx, about).await?,
                quote(text)
            )
        }
        Cause::Ask { about, by, text } => {
            let about = views::label(ctx, about).await?;
            format!(
                "The agent @{by} wrote to you about {about}. If it needs an answer, use `say` with this number.\n{}",
                quote(text)
            )
        }
        Cause::CardDecided { card, place, .. } => {
            let card = cards::get(ctx, *card).await?;
            let place = place.as_ref().map(|place| format!(" in {}", place_name(place, places))).unwrap_or_default();
            let body = capped(&card.body, 1500, "`read` the card for the rest.");
            format!(
                "Your card {}{place} was decided, as people can see. Use `say` only if there is more to tell.\n{body}\n\n{}",
                card.id, card.outcome
            )
        }
        Cause::Given { item, by } => {
            format!("@{by} made you the owner of {}.", views::item_line(&ctx.get(*item).await?))
        }
        Cause::Changed { by, what, why } => {
            let why = if why.is_empty() { String::new() } else { format!("The reason:\n{}", quote(&clip(why, 2000))) };
            paragraphs([
                format!("@{by} changed the plan:\n{}", capped(what, 6000, "`read` shows how things stand.")),
                why,
            ])
        }
        Cause::Number { kpi, by } => format!(
            "{by} recorded a new number:\n{}",
            views::kpi_history(ctx, kpi).await.map_or(kpi.clone(), |view| view.text)
        ),
        Cause::Blocked { item } => {
            let item = ctx.get(*item).await?;
            let (label, why) = (titled(item.id, &item.title), quote(item.blocker.as_deref().unwrap_or_default()));
            format!(
                "{label} is blocked. Attempts so far: {}. Its `log` shows what the last one ran.\n{why}",
                item.attempts.total
            )
        }
        Cause::SpecChanged { item } => {
            let item = ctx.get(*item).await?;
            let worker = ctx.db.worker_of(ctx.id(), item.id).await?.unwrap_or_default().id;
            let choice = "If the change matters, use `stop_run` and then retry it. Otherwise let it finish, and review it against the new spec.";
            format!(
                "The spec of {} has changed, but {worker} is working from the old one. {choice}",
                titled(item.id, &item.title)
            )
        }
        Cause::Overdue { thing, date } => {
            format!(
                "{} was due on {date}, and is still open. Find out why, and then plan again or tell people.",
                views::label(ctx, thing).await?
            )
        }
        Cause::Routine { routine, due, missed, .. } => {
            let (routine, zone) = (ctx.get(*routine).await?, ctx.project.timezone);
            let late = match missed {
                0 if ctx.now < *due + 5 * MINUTE => String::new(),
                0 => " It is late.".into(),
                _ => format!(" It is late, and stands for {} firings.", missed + 1),
            };
            format!(
                "Your routine {} was due at {}.{late} People see only what you `say`.\n{}",
                routine.id,
                zone.show(*due),
                quote(&routine.text)
            )
        }
        Cause::Stalled { items } => stalled(ctx, items).await?,
        Cause::ReviewDue { item } => review_due(ctx, &ctx.get(*item).await?).await?,
        Cause::ChildrenClosed { of } => children_closed(ctx, of).await?,
        Cause::Triage { item } => triage(ctx, &ctx.get(*item).await?).await?,
    })
}

async fn children_closed(ctx: &Ctx, holder: &Thing) -> Result<String> {
    let (children, checks) = match *holder {
        Thing::Item(id) => (ctx.db.children(ctx.id(), id).await?, checks_of(&ctx.get(id).await?)),
        Thing::Milestone(id) => (ctx.db.items_in(ctx.id(), id).await?, String::new()),
        _ => Default::default(),
    };
    let done = children.iter().filter(|child| child.state == ItemState::Done).count();
    let (label, cancelled) = (views::label(ctx, holder).await?, children.len() - done);
    let task = "Close it if its purpose is met, and see to what comes next. Otherwise plan what it still needs.";
    Ok(paragraphs([format!("Everything in {label} is closed: {done} done, {cancelled} cancelled. {task}"), checks]))
}

async fn triage(ctx: &Ctx, item: &Item) -> Result<String> {
    let entry = ctx.db.latest(ctx.id(), Some(&Thing::Item(item.id)), Some("state"), 1).await?.pop();
    let by = entry.map(|entry| format!(", where @{} put it", entry.actor)).unwrap_or_default();
    let need = "It needs a milestone, and a spec and checks that a worker can go by.";
    Ok(paragraphs([
        format!("{} is in triage{by}. {need}", titled(item.id, &item.title)),
        spec_of(item),
        checks_of(item),
    ]))
}

fn spec_of(item: &Item) -> String {
    let spec = quote(&capped(&item.spec, 4000, "`read` has the rest."));
    if spec.is_empty() { spec } else { format!("Its spec:\n{spec}") }
}

fn checks_of(item: &Item) -> String {
    let checks: String = item.checks.iter().map(|check| format!("\n- {check}")).collect();
    if checks.is_empty() { checks } else { format!("Its checks:{checks}") }
}

async fn stalled(ctx: &Ctx, items: &[ItemRef]) -> Result<String> {
    let (cards, mut text) = (
        cards::open(ctx).await?,
        "Nothing is moving these items on. Do so, or `ask` a person. Otherwise your keeper is told.".to_owned(),
    );
    for &id in items.iter().take(MOST_LISTED) {
        let item = ctx.get(id).await?;
        text.extend(
            stalls::needs(ctx, &item, &cards)
                .await?
                .map(|need| format!("\n- {} needs {need}.", titled(id, &item.title))),
        );
    }
    text.extend(
        (items.len() > MOST_LISTED).then(|| format!("\n- And {} more. `read` has them.", items.len() - MOST_LISTED)),
    );
    Ok(text)
}

async fn review_due(ctx: &Ctx, item: &Item) -> Result<String> {
    let comments = ctx.db.latest(ctx.id(), Some(&Thing::Item(item.id)), Some(COMMENT), 1).await?;
    let report = comments.iter().filter(|comment| comment.actor_kind == ActorKind::Worker);
    let report: String =
        report.map(|report| format!("{} reports:\n{}", report.actor, quote(&clip(report.text(), 2000)))).collect();
    let changes = match ctx.db.worker_of(ctx.id(), item.id).await?.filter(|_| item.head.is_some()) {
        Some(worker) => format!("Its branch would be merged {}", worker.changes),
        None => "It changed nothing in the repository.".into(),
    };
    let outputs = ctx.db.output_names(ctx.id(), item.id).await?;
    Ok(paragraphs([
        format!("{} waits for your review, after attempt {}.", titled(item.id, &item.title), item.attempts.total),
        spec_of(item),
        if item.checks.is_empty() {
            "It has no checks, so judge it by its title and spec.".into()
        } else {
            checks_of(item)
        },
        report,
        changes,
        if outputs.is_empty() { String::new() } else { format!("Its outputs: {}.", views::joined(outputs)) },
    ]))
}

/// Threads go by letters, so that they are not taken for the numbers of wakes.
pub(super) fn place_name(place: &Place, places: &mut Vec<Place>) -> String {
    if !places.contains(place) {
        places.push(place.clone());
    }
    let index = places.iter().position(|known| known == place).unwrap_or_default();
    let letter = char::from(b'A' + (index % 26) as u8).to_string().repeat(index / 26 + 1);
    match place.channel.surface {
        SurfaceKind::Terminal => "the terminal".into(),
        _ => format!("thread {letter}"),
    }
}
