//! What a change did, in the two forms that everything else is derived from: typed, and field by field.

mod describe;
mod record;

pub use describe::{Tense, bullets, describe, describe_entries, summary};
pub use record::{Edit, Record, Ref, Versions, net};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    ids::{LeaseId, Name, SurfaceKind, Thing, WorkerRef},
    store::journal::{ActorKind, CREATED},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Actor {
    Minga,
    Person { name: Name, via: SurfaceKind },
    Agent { name: Name, lease: LeaseId },
    Worker(WorkerRef),
}

impl Actor {
    pub fn person(&self) -> Option<&Name> {
        if let Self::Person { name, .. } = self { Some(name) } else { None }
    }

    pub fn agent(&self) -> Option<&Name> {
        if let Self::Agent { name, .. } = self { Some(name) } else { None }
    }

    pub fn via(&self) -> Option<SurfaceKind> {
        if let Self::Person { via, .. } = self { Some(*via) } else { None }
    }

    pub fn lease(&self) -> Option<LeaseId> {
        if let Self::Agent { lease, .. } = self { Some(*lease) } else { None }
    }

    pub fn kind(&self) -> ActorKind {
        match self {
            Self::Minga => ActorKind::Minga,
            Self::Person { .. } => ActorKind::Person,
            Self::Agent { .. } => ActorKind::Agent,
            Self::Worker(_) => ActorKind::Worker,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Minga => "minga".into(),
            Self::Person { name, .. } | Self::Agent { name, .. } => name.to_string(),
            Self::Worker(worker) => worker.to_string(),
        }
    }

    /// `Ana`, for a sentence.
    pub fn shown(&self) -> String {
        shown(&self.name())
    }
}

/// An actor's name as the journal stores it, for a sentence.
pub fn shown(actor: &str) -> String {
    actor.parse::<Name>().map_or_else(|_| actor.into(), |name| name.capitalised())
}

/// The fields of one thing that a change set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    pub thing: Thing,
    pub title: String,
    pub created: bool,
    pub fields: Vec<FieldChange>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub field: String,
    pub before: Value,
    pub after: Value,
}

/// The fields that Minga keeps for itself. They are in the journal, but nobody is told of them.
const BOOKKEEPING: &[&str] = &[
    "container",
    "blocker",
    "head",
    "review",
    "approval",
    "errand",
    "behind",
    "attempts",
    "notes",
    "lead",
    "shell",
    "extended_on",
    "extensions",
];

impl Delta {
    pub fn visible(&self) -> impl Iterator<Item = &FieldChange> {
        self.fields.iter().filter(|change| !BOOKKEEPING.contains(&change.field.as_str()))
    }

    pub fn field(&self, name: &str) -> Option<&FieldChange> {
        self.fields.iter().find(|change| change.field == name)
    }

    /// What it adds to the journal.
    pub fn entries(&self) -> Vec<FieldChange> {
        let creation = FieldChange { field: CREATED.into(), before: Value::Null, after: true.into() };
        self.created.then_some(creation).into_iter().chain(self.fields.iter().cloned()).collect()
    }
}

/// Whether two values of a field mean the same. Every way of being unset does.
pub fn same(one: &Value, other: &Value) -> bool {
    let unset = |value: &Value| {
        value.is_null() || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
    };
    one == other || (unset(one) && unset(other))
}
