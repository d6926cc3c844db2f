//! How cards read.

use super::Subject;
use crate::{
    ctx::Ctx,
    ids::Thing,
    outbox::Draft,
    ports::surface::Button,
    store::cards::{Card, CardState},
    text::{clip, split},
    views::quote,
};

const LONGEST_BODY: usize = 2500;
const LONGEST_REASON: usize = 600;

/// The card cut to fit one message.
pub(super) fn draft(ctx: &Ctx, card: &Card) -> Draft {
    let (is_long, reason) = (card.body.chars().count() > LONGEST_BODY, clip(&card.reason, LONGEST_REASON));
    let body =
        if is_long { beginning(&card.body) + "\n\n**There is more than fits here.**" } else { card.body.clone() };
    let mut buttons = buttons(card);
    if is_long || reason != card.reason {
        buttons.push(Button::new("Show all", format!("show {}", card.id)));
    }
    let pings = ctx.team.pings((card.state == CardState::Open).then_some(&card.waits_for));
    let draft = Draft::by(ctx.team.agent_or_lead(Some(&card.agent)), text(card, &body, &reason));
    Draft { buttons, pings, subject: Some(Thing::Card(card.id)), ..draft }
}

/// In two pieces, because a long diff begins a piece of its own.
fn beginning(body: &str) -> String {
    crate::views::paragraphs(split(body, LONGEST_BODY / 2).into_iter().take(2))
}

pub fn whole(card: &Card) -> String {
    text(card, &card.body, &card.reason)
}

fn text(card: &Card, body: &str, reason: &str) -> String {
    let reason = Some(reason).filter(|reason| !reason.is_empty());
    let reason =
        reason.map(|reason| format!("{} says:\n{}", card.agent.capitalised(), quote(reason))).unwrap_or_default();
    let status = match (card.state, &*card.subject) {
        (CardState::Open, Subject::Question { .. }) => {
            format!("Waiting for @{}. To answer in your own words: `!minga answer {} …`", card.waits_for, card.id)
        }
        (CardState::Open, _) => format!("Waiting for @{}.", card.waits_for),
        _ => card.outcome.clone(),
    };
    crate::views::paragraphs([format!("**{} · {}**", card.id, card.title), body.into(), reason, status])
}

pub fn buttons(card: &Card) -> Vec<Button> {
    let id = card.id;
    let approve = Button::primary("Approve", format!("approve {id}"));
    match &*card.subject {
        _ if card.state != CardState::Open => Vec::new(),
        Subject::Change(_) | Subject::Push { .. } | Subject::Newcomer { .. } => {
            vec![approve, Button::danger("Reject", format!("reject {id}"))]
        }
        Subject::Approval { item, .. } => vec![approve, Button::new("Send back", format!("back {item}"))],
        Subject::Question { options, .. } => {
            options.iter().map(|option| Button::new(option, format!("answer {id} {option}"))).collect()
        }
        Subject::Attempts { .. }
        | Subject::Chain
        | Subject::Stalled { .. }
        | Subject::FailingTurns
        | Subject::NoRunner { .. }
        | Subject::Budget { .. } => {
            vec![Button::primary("Continue", format!("continue {id}")), Button::danger("Stop", format!("stop {id}"))]
        }
    }
}

pub(super) fn reminder(cards: &[&Card]) -> String {
    let lines = cards.iter().map(|card| format!("\n- {} · {} For @{}.", card.id, card.title, card.waits_for));
    format!(
        "These have waited for more than a day. `!minga needs` shows them with their buttons.\n{}",
        lines.collect::<String>()
    )
}
