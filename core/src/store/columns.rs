//! How Minga's own types are stored in columns.

use std::ops::{Deref, DerefMut};

use sea_orm::{
    ColIdx, DbErr, QueryResult, TryFromU64, TryGetError, TryGetable, Value,
    sea_query::{ArrayType, ColumnType, Nullable, ValueType, ValueTypeErr},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    agents::Level,
    cards::CardState,
    channels::Purpose,
    inbox::EventState,
    items::ItemState,
    journal::ActorKind,
    leases::{Job, Stop},
    milestones::Lane,
    outbox::PostState,
    people::Role,
};
use crate::{
    ids::*,
    time::{Time, Zone},
};

/// A structured value in a text column, as JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Packed<T>(pub T);

impl<T> Deref for Packed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Packed<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

macro_rules! column {
    ([$($bounds:tt)*] $name:ty as $raw:ty, $store:expr, $load:expr) => {
        impl<$($bounds)*> From<$name> for Value {
            fn from(value: $name) -> Self {
                ($store)(value).into()
            }
        }

        impl<$($bounds)*> TryGetable for $name {
            fn try_get_by<I: ColIdx>(row: &QueryResult, index: I) -> Result<Self, TryGetError> {
                ($load)(<$raw>::try_get_by(row, index)?)
                    .map_err(|cause| DbErr::Type(format!("column {index:?}: {cause}")).into())
            }
        }

        impl<$($bounds)*> ValueType for $name {
            fn try_from(value: Value) -> Result<Self, ValueTypeErr> {
                ($load)(<$raw as ValueType>::try_from(value)?).map_err(|_| ValueTypeErr)
            }

            fn type_name() -> String {
                stringify!($name).into()
            }

            fn array_type() -> ArrayType {
                <$raw>::array_type()
            }

            fn column_type() -> ColumnType {
                <$raw>::column_type()
            }
        }

        impl<$($bounds)*> Nullable for $name {
            fn null() -> Value {
                <$raw>::null()
            }
        }

        impl<$($bounds)*> TryFromU64 for $name {
            fn try_from_u64(id: u64) -> Result<Self, DbErr> {
                ($load)(<$raw>::try_from_u64(id)?).map_err(|_| DbErr::ConvertFromU64(stringify!($name)))
            }
        }
    };
}

macro_rules! numbers {
    ($($name:ident),+) => {$(
        column!([] $name as i64, |value: $name| value.0, |number| Ok::<_, BadId>($name(number)));
    )+};
}

macro_rules! texts {
    ($($name:ident),+) => {$(
        column!([] $name as String, |value: $name| value.to_string(), |text: String| text.parse::<$name>());
    )+};
}

numbers!(ProjectId, LeaseId, EventId, EntryId, MessageId, PostId, WakeId, Seq, Time);
numbers!(GoalRef, MilestoneRef, ItemRef, WorkerRef, CardRef, UndoRef, RoutineRef);
texts!(Name, SurfaceKind, ChannelId, Thing, Zone);
texts!(ActorKind, CardState, EventState, ItemState, Job, Lane, Level, PostState, Purpose, Role, Stop);
column!(
    [T: Serialize + DeserializeOwned] Packed<T> as String,
    |value: Packed<T>| serde_json::to_string(&value).expect("stored types have only text keys"),
    |text: String| serde_json::from_str::<Packed<T>>(&text)
);

/// What sea-orm asks of a table that declares no relations.
macro_rules! no_relations {
    () => {
        #[derive(Debug, Clone, Copy, EnumIter, DeriveRelation)]
        pub enum Relation {}

        impl ActiveModelBehavior for ActiveModel {}
    };
}
pub(super) use no_relations;
