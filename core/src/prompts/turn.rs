//! The part of a turn's prompt that says what woke the agent.

use chrono::Datelike;
use minijinja::context;

use super::{
    Section, capped, render, section,
    wakes::{describe, place_name},
};
use crate::{
    cards,
    ctx::Ctx,
    error::Result,
    ids::MessageId,
    ports::surface::Place,
    store::{agents::Agent, leases::Lease, usage::Spending, wakes::Wake},
    text::clip,
    turns::was_answered,
    views::{self, paragraphs, quote},
    wakes::Cause,
};

/// In characters. A turn takes wakes until this is full, and leaves the others for the next.
const ROOM_FOR_WAKES: usize = 48_000;
const ROOM_FOR_THREADS: usize = 16_000;
const RECENT_MESSAGES: u64 = 20;
pub(super) const MOST_LISTED: usize = 30;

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
        digest => digest(ctx, batch).await?,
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

/// What has happened and what it has cost, since the earliest of the batch's routines last fired.
async fn digest(ctx: &Ctx, batch: &[Wake]) -> Result<Option<Section>> {
    let starts = batch.iter().filter_map(|wake| {
        if let Cause::Routine { since, since_at, .. } = *wake.cause { Some((since, since_at)) } else { None }
    });
    let Some((since, since_at)) = starts.min() else { return Ok(None) };
    let (zone, acts) = (ctx.project.timezone, views::digest(ctx, since).await?);
    let spent =
        ctx.db.spending_since(ctx.id(), zone.day(since_at)).await?.iter().fold(Spending::default(), Spending::plus);
    let text = format!(
        "{}\n\nSpent since the start of {}: {}.",
        capped(&acts, 8000, "There was more."),
        zone.day(since_at),
        views::amount(&spent)
    );
    Ok(Some(section(format!("Since {}", zone.show(since_at)), text)))
}

/// What was said in each thread before the messages that are wakes now. The newest messages get the room.
async fn threads(ctx: &Ctx, waiting: &[Wake], places: &[Place]) -> Result<Vec<Section>> {
    let is_a_wake = |id: MessageId| {
        waiting.iter().any(|wake| matches!(*wake.cause, Cause::Message { message, .. } if message == id))
    };
    let mut sections = Vec::new();
    for place in places.iter().take(10) {
        let mut messages = ctx.db.thread(ctx.id(), place, RECENT_MESSAGES).await?;
        let mut is_cut = messages.len() as u64 > RECENT_MESSAGES;
        messages.retain(|message| !is_a_wake(message.id));
        let mut room = ROOM_FOR_THREADS / places.len().min(10);
        let mut lines = Vec::new();
        for (index, message) in messages.iter().enumerate().rev() {
            let line = format!("@{}:\n{}", message.author, quote(&clip(&message.text, 1500)));
            match room.checked_sub(line.chars().count()) {
                Some(left) => room = left,
                None if index == 0 => {}
                None => {
                    is_cut = true;
                    continue;
                }
            }
            lines.push(line);
        }
        lines.extend(is_cut.then(|| "[Some messages are left out.]".into()));
        if !lines.is_empty() {
            sections.push(section(place_name(place, &mut places.to_vec()), paragraphs(lines.into_iter().rev())));
        }
    }
    Ok(sections)
}
