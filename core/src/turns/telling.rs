//! Minga, not the model, guarantees that people hear what a turn applied.

use super::state::TurnState;
use crate::{
    ctx::Ctx,
    error::Result,
    ids::Thing,
    journal::bullets,
    outbox::Draft,
    ports::surface::{Button, Place},
    text::mentions,
    undo,
    views::paragraphs,
};

/// Posts the agent's words, if any, with what it has applied since it last spoke. Without a place, in its chat.
pub async fn speak(ctx: &Ctx, turn: &mut TurnState, place: Option<&Place>, words: &str) -> Result<()> {
    // What stands apart cannot be swallowed by a code block that the words leave open.
    let unclosed = words.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    let words = if unclosed { format!("{words}\n```") } else { words.into() };
    let pings = ctx.team.pings(mentions(&words).iter().map(|mention| &mention.name));
    let text = paragraphs([words, bullets(&std::mem::take(&mut turn.untold))]);
    if text.is_empty() {
        return Ok(());
    }
    let agent = ctx.team.agent_or_lead(Some(&turn.proposer.agent));
    let mut draft = Draft { pings, ..Draft::by(agent, text) };
    if !turn.undoable.is_empty() {
        let id = undo::offer(ctx, std::mem::take(&mut turn.undoable)).await?;
        (draft.buttons, draft.subject) = (vec![Button::new("Undo", format!("undo {id}"))], Some(Thing::Undo(id)));
    }
    ctx.post_or_tell(place, &agent.name, draft).await
}

impl TurnState {
    /// Counts the messages of this thread as answered.
    pub fn answered(&mut self, place: Option<&Place>) {
        for wake in self.wakes.iter_mut().filter(|wake| wake.place.as_ref() == place) {
            wake.awaits_answer = false;
        }
    }
}
