//! The rows whose every change is journalled. A field that serde skips is the engine's own, and is left out.

use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use super::{Delta, FieldChange, same};
use crate::{
    ids::{GoalRef, ItemRef, MilestoneRef, ProjectId, RoutineRef, Thing},
    store::{
        Row, agents::Agent, channels::Channel, goals::Goal, items::Item, kpis::Kpi, milestones::Milestone,
        people::Person, projects::Project, routines::Routine,
    },
};

pub trait Record: Row + Serialize + PartialEq {
    fn edit(before: Option<Self>, after: Self) -> Edit;
}

/// A ref that names a record.
pub trait Ref: Copy + Display {
    type Record: Record;

    /// A record with nothing set but its key.
    fn blank(self, project: ProjectId) -> Self::Record;
}

#[derive(Debug, Clone)]
pub struct Versions<R> {
    /// `None` if the thing is new.
    pub before: Option<R>,
    pub after: R,
}

impl<R> Versions<R> {
    /// Whether a thing that existed before now has another value for this field.
    pub fn changed<F: PartialEq + ?Sized>(&self, field: impl Fn(&R) -> &F) -> bool {
        self.before.as_ref().is_some_and(|before| field(before) != field(&self.after))
    }

    pub fn both(&self) -> impl Iterator<Item = &R> {
        self.before.iter().chain([&self.after])
    }
}

macro_rules! records {
    ($($name:ident($it:ident) => $thing:expr, $title:expr;)+) => {
        #[derive(Debug, Clone)]
        pub enum Edit {
            $($name(Box<Versions<$name>>)),+
        }

        impl Edit {
            pub fn delta(&self) -> Delta {
                match self {
                    $(Self::$name(versions) => {
                        let $it = &versions.after;
                        delta($thing, $title, versions)
                    })+
                }
            }

            pub fn thing(&self) -> Thing {
                match self {
                    $(Self::$name(versions) => {
                        let $it = &versions.after;
                        $thing
                    })+
                }
            }

            fn extend(&mut self, later: &Self) {
                $(if let (Self::$name(earlier), Self::$name(later)) = (&mut *self, later) {
                    earlier.after = later.after.clone();
                })+
            }
        }

        $(impl Record for $name {
            fn edit(before: Option<Self>, after: Self) -> Edit {
                Edit::$name(Box::new(Versions { before, after }))
            }
        })+
    };
}

records! {
    Project(_it) => Thing::Project, "";
    Person(it) => Thing::Person(it.name.clone()), "";
    Agent(it) => Thing::Agent(it.name.clone()), "";
    Channel(it) => Thing::Channel(it.id.clone()), "";
    Kpi(it) => Thing::Kpi(it.name.clone()), "";
    Routine(it) => Thing::Routine(it.id), "";
    Goal(it) => Thing::Goal(it.id), &it.title;
    Milestone(it) => Thing::Milestone(it.id), &it.title;
    Item(it) => Thing::Item(it.id), &it.title;
}

macro_rules! refs {
    ($($name:ident => $record:ident),+) => {$(
        impl Ref for $name {
            type Record = $record;

            fn blank(self, project: ProjectId) -> $record {
                $record { project, id: self, ..Default::default() }
            }
        }
    )+};
}

refs!(RoutineRef => Routine, GoalRef => Goal, MilestoneRef => Milestone, ItemRef => Item);

/// One edit for each thing, from its first version to its last, in the order in which the things were first touched.
pub fn net(edits: &[Edit]) -> Vec<Edit> {
    let mut net: Vec<Edit> = Vec::new();
    for edit in edits {
        match net.iter_mut().find(|earlier| earlier.thing() == edit.thing()) {
            Some(earlier) => earlier.extend(edit),
            None => net.push(edit.clone()),
        }
    }
    net
}

fn delta<R: Serialize>(thing: Thing, title: &str, versions: &Versions<R>) -> Delta {
    let before = serde_json::json!(versions.before);
    let fields = match serde_json::json!(versions.after) {
        Value::Object(fields) => fields,
        _ => Default::default(),
    };
    let changes = fields.into_iter().map(|(field, after)| FieldChange { before: before[&field].clone(), field, after });
    let fields = changes.filter(|change| !same(&change.before, &change.after)).collect();
    Delta { thing, title: title.into(), created: versions.before.is_none(), fields }
}
