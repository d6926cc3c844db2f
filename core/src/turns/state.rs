//! What a turn is about and what it has done.

use serde::{Deserialize, Serialize};

use crate::{
    change::{Proposer, gate::Origin},
    ctx::Ctx,
    ids::{Name, Seq, WakeId},
    journal::Delta,
    ports::surface::Place,
    store::{agents::Agent, leases::Lease, wakes::Wake},
    wakes::Cause,
};

/// It is saved with each of the turn's acts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnState {
    pub origin: Origin,
    pub proposer: Proposer,
    pub began: Seq,
    /// Whether it is about a direct conversation.
    pub private: bool,
    /// In the order in which the prompt numbers them.
    pub wakes: Vec<Taken>,
    /// Those of a broken turn that this one takes up come first.
    pub deeds: Vec<Deed>,
    /// Whether this turn itself has called `say`.
    pub spoke: bool,
    pub silent: bool,
    /// Whether it was reminded of stalled items.
    pub reminded: bool,
    /// What it has applied and nobody has been told of yet.
    pub untold: Vec<String>,
    pub undoable: Vec<(Seq, Delta)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Taken {
    pub id: WakeId,
    pub place: Option<Place>,
    /// Whether it is a person's message that has had no answer yet.
    pub awaits_answer: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deed {
    /// Equal for equal tool calls.
    pub fingerprint: u64,
    pub summary: String,
    pub inherited: bool,
}

impl TurnState {
    /// The thread that started the turn, if exactly one did.
    pub fn home(&self) -> Option<Place> {
        sole(self.wakes.iter().filter_map(|wake| wake.place.as_ref())).or_else(|| {
            // Nothing of a direct conversation may fall back to a channel.
            self.wakes.last().filter(|_| self.private)?.place.clone()
        })
    }
}

pub(super) fn sole<'a>(mut places: impl Iterator<Item = &'a Place>) -> Option<Place> {
    places.next().filter(|first| places.all(|place| place == *first)).cloned()
}

/// Whether one of these turns has answered a wake already.
pub fn was_answered(broken: &[Lease], wake: &Wake) -> bool {
    broken.iter().flat_map(|lease| &lease.turn.wakes).any(|taken| taken.id == wake.id && !taken.awaits_answer)
}

pub(super) fn opening(ctx: &Ctx, agent: &Agent, batch: &[Wake], broken: &[Lease]) -> TurnState {
    let is_message = |wake: &Wake| matches!(*wake.cause, Cause::Message { .. });
    let from_people = batch.iter().filter(|wake| wake.cause.is_speech());
    let starters: Vec<Name> = batch.iter().filter_map(|wake| wake.cause.starter()).cloned().collect();
    let taken = |wake: &Wake| Taken {
        id: wake.id,
        place: wake.cause.place().cloned(),
        awaits_answer: is_message(wake) && !was_answered(broken, wake),
    };
    TurnState {
        origin: if starters.is_empty() { Origin::Change } else { Origin::Person },
        proposer: Proposer {
            agent: agent.name.clone(),
            starters,
            told_at: from_people.map(|wake| wake.seq).max().unwrap_or_default(),
        },
        began: ctx.seq(),
        reminded: batch.iter().any(|wake| matches!(*wake.cause, Cause::Stalled { .. })),
        private: batch.iter().any(|wake| wake.cause.in_private().is_some()),
        wakes: batch.iter().map(taken).collect(),
        deeds: broken
            .iter()
            .flat_map(|lease| &lease.turn.deeds)
            .map(|deed| Deed { inherited: true, ..deed.clone() })
            .collect(),
        ..Default::default()
    }
}
