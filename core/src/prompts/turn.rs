//! The part of a turn's prompt that says what woke the agent.

use chrono::Datelike;
use minijinja::context;

use super::{Section, capped, render, section};
use crate::{
    cards,
    ctx::Ctx,
    error::Result,
    ids::{MessageId, SurfaceKind, Thing},
    ports::surface::Place,
    store::{
        agents::Agent,
        items::Item,
        journal::{ActorKind, COMMENT},
        leases::Lease,
        wakes::Wake,
    },
    text::clip,
    turns::was_answered,
    views::{self, paragraphs, quote, titled},
    wakes::Cause,
};

/// In characters. A turn takes wakes until this is full, and leaves the others for the next.
const ROOM_FOR_WAKES: usize = 48_000;
const ROOM_FOR_THREADS: usize = 16_000;
const RECENT_MESSAGES: u64 = 20;
const MOST_LISTED: usize = 30;

/// Cuts the batch down to the wakes that fit.
pub async fn turn(
    ctx: &Ctx,
    agent: &Agent,
    batch: &mut Vec<Wake>,
    waiting: &[Wake],
    broken: &[Lease],
) -> Result<String> {
    let (mut wakes, mut places, mut used) = (Vec::new(), Vec::new(), 0);
    for wake in batch.iter() {
        let mut text = describe(ctx, &wake.cause, &mut places).await?;
        if was_answered(broken, wake) && matches!(*wake.cause, Cause::Message { .. }) {
            text += "\nYou have answered this already.";
        } else if wake.reminded {
            text += &format!(
                "\nYour last turn left this unanswered. Use `say` with `to` {}, or `stay_silent`.",
                wakes.len() + 1
            );
        }
        used += text.chars().count();
        wakes.push(text);
        if used > ROOM_FOR_WAKES {
            break;
        }
    }
    let more = batch.len() - wakes.len();
    batch.truncate(wakes.len());

    let items = ctx.db.newest_open_items(ctx.id(), MOST_LISTED as u64 + 1).await?;
    let cards = cards::open(ctx).await?;
    let deeds: Vec<&str> =
        broken.iter().flat_map(|lease| &lease.turn.deeds).map(|deed| deed.summary.as_str()).collect();
    let values = context! {
        resumed => agent.resumed,
        today => format!("{} {}", ctx.today().weekday(), ctx.today()),
        by_person => batch.iter().any(|wake| wake.by_person),
        private => batch.iter().any(|wake| wake.cause.in_private().is_some()),
        level => agent.level,
        items => newest(items.iter().map(views::item_line)),
        cards => newest(cards.iter().rev().map(|card| format!("{} · {}", card.id, card.title))),
        threads => threads(ctx, waiting, &places).await?,
        deeds => deeds[deeds.len().saturating_sub(MOST_LISTED)..],
        wakes,
        more,
    };
    render("turn", values)
}

/// A list of the first lines, which are the newest, with the oldest of them on top.
fn newest(lines: impl ExactSizeIterator<Item = String> + DoubleEndedIterator) -> String {
    let older = (lines.len() > MOST_LISTED).then(|| "[Older ones are left out. `read` has them.]".to_owned());
    older
        .into_iter()
        .chain(lines.take(MOST_LISTED).rev().map(|line| format!("- {line}")))
        .collect::<Vec<_>>()
        .join("\n")
}

async fn describe(ctx: &Ctx, cause: &Cause, places: &mut Vec<Place>) -> Result<String> {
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
            format!(
                "{} is blocked. Decide what happens to it.\n{}",
                titled(item.id, &item.title),
                quote(item.blocker.as_deref().unwrap_or_default())
            )
        }
        Cause::ReviewDue { item } => review_due(ctx, &ctx.get(*item).await?).await?,
        Cause::ChildrenClosed { of } => {
            format!("Everything in {} is closed. Close it, or plan what it still needs.", views::label(ctx, of).await?)
        }
        Cause::Triage { item } => {
            let item = ctx.get(*item).await?;
            let task = "is in triage. Give it a milestone, and the spec and checks that a worker needs.";
            paragraphs([
                format!("{} {task}", titled(item.id, &item.title)),
                quote(&capped(&item.spec, 2000, "`read` has the rest.")),
            ])
        }
    })
}

async fn review_due(ctx: &Ctx, item: &Item) -> Result<String> {
    let checks: String = item.checks.iter().map(|check| format!("\n- {check}")).collect();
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
        if item.spec.is_empty() {
            String::new()
        } else {
            format!("Its spec:\n{}", quote(&capped(&item.spec, 4000, "`read` has the rest.")))
        },
        if checks.is_empty() {
            "It has no checks, so judge it by its title and spec.".into()
        } else {
            format!("Its checks:{checks}")
        },
        report,
        changes,
        if outputs.is_empty() { String::new() } else { format!("Its outputs: {}.", views::joined(outputs)) },
    ]))
}

/// Threads go by letters, so that they are not taken for the numbers of wakes.
fn place_name(place: &Place, places: &mut Vec<Place>) -> String {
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

/// What was said in each thread before the messages that are wakes now. The newest messages get the room.
async fn threads(ctx: &Ctx, waiting: &[Wake], places: &[Place]) -> Result<Vec<Section>> {
    let is_a_wake = |id: MessageId| {
        waiting.iter().any(|wake| matches!(*wake.cause, Cause::Message { message, .. } if message == id))
    };
    let mut sections = Vec::new();
    for place in places.iter().take(10) {
        let mut messages = ctx.db.thread(ctx.id(), place, RECENT_MESSAGES).await?;
        messages.retain(|message| !is_a_wake(message.id));
        let mut room = ROOM_FOR_THREADS / places.len().min(10);
        let mut lines = Vec::new();
        for (index, message) in messages.iter().enumerate().rev() {
            let line = format!("@{}:\n{}", message.author, quote(&clip(&message.text, 1500)));
            match room.checked_sub(line.chars().count()) {
                Some(left) => room = left,
                None if index == 0 => {}
                None => continue,
            }
            lines.push(line);
        }
        if !lines.is_empty() {
            sections.push(section(place_name(place, &mut places.to_vec()), paragraphs(lines.into_iter().rev())));
        }
    }
    Ok(sections)
}
