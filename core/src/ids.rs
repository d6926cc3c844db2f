//! Identities: row ids, the refs that people type (`I-7`), and names.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Why a piece of text is not the id, ref or name that was expected. It is written for the person who typed it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadId(pub String);

/// Serialises a type as the text that it displays as and parses from.
macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;

/// An enum whose values are words: typed in any letter case, and shown, stored and serialised in lower case.
/// The first is the default.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident $noun:literal { $first:ident $(, $(#[$note:meta])* $rest:ident)* $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
        #[strum(serialize_all = "snake_case")]
        pub enum $name {
            #[default]
            $first,
            $($(#[$note])* $rest),*
        }

        impl $name {
            pub const ALL: &[Self] = &[Self::$first, $(Self::$rest),*];
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ids::BadId;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                $crate::ids::one_of(text, $noun, Self::ALL)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "enum": Self::ALL })
            }
        }

        $crate::ids::serde_as_text!($name);
    };
}
pub(crate) use words;

pub(crate) fn one_of<T: Copy + fmt::Display>(text: &str, noun: &str, all: &[T]) -> Result<T, BadId> {
    let word = text.trim().trim_end_matches('.').replace([' ', '-'], "_");
    all.iter().copied().find(|value| value.to_string().eq_ignore_ascii_case(&word)).ok_or_else(|| {
        let choices: Vec<String> = all.iter().map(T::to_string).collect();
        BadId(format!("\"{text}\" is not {noun}. Use one of: {}.", choices.join(", ")))
    })
}

macro_rules! row_ids {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

row_ids!(
    ProjectId,
    /// Also the fencing number: every start gets a new and higher one.
    LeaseId,
    EventId,
    EntryId,
    MessageId,
    PostId,
    WakeId,
    /// A project's count of write transactions, which orders everything that happens in it.
    Seq
);

macro_rules! refs {
    ($($name:ident $letter:literal $noun:literal),+) => {$(
        #[doc = concat!("The ref of ", $noun, ", such as `", $letter, "-7`. Refs count from 1 in each project.")]
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}-{}", $letter, self.0)
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                ref_number(text, $letter)
                    .map(Self)
                    .ok_or_else(|| BadId(format!("\"{text}\" is not {}. Write its ref, such as {}-1.", $noun, $letter)))
            }
        }

        serde_as_text!($name);
    )+};
}

refs!(
    GoalRef "G" "a goal",
    MilestoneRef "M" "a milestone",
    ItemRef "I" "an item",
    WorkerRef "W" "a worker",
    CardRef "C" "a card",
    UndoRef "U" "an undo",
    RoutineRef "R" "a routine"
);

/// Takes `I-7` in any letter case, with any kind of dash or none, and with the punctuation that ends a sentence.
fn ref_number(text: &str, letter: &str) -> Option<i64> {
    let (first, rest) = text.trim().trim_end_matches(['.', ',', ':', ';']).split_at_checked(1)?;
    let digits = rest.strip_prefix(['-', '‐', '‑', '–', '—', '−']).unwrap_or(rest);
    let well_formed = first.eq_ignore_ascii_case(letter) && digits.bytes().all(|b| b.is_ascii_digit());
    well_formed.then(|| digits.parse().ok()).flatten()
}

/// What a project, agent, person or area is called: one lower-case word. Agents and people share one set of names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

/// Minga's own name, which no agent or person can have.
impl Default for Name {
    fn default() -> Self {
        Self("minga".into())
    }
}

impl Name {
    const LONGEST: usize = 40;

    /// The nearest name to free text, such as a display name or a folder's name.
    pub fn from_words(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let joined: String = words.join("-").chars().take(Self::LONGEST - 8).collect();
        joined.trim_end_matches('-').parse().ok()
    }

    /// This name with a number, for when it is taken.
    pub fn numbered(&self, number: u32) -> Self {
        Self(format!("{self}-{number}"))
    }

    /// `Lea`, for the start of a sentence or a message's sender.
    pub fn capitalised(&self) -> String {
        let mut letters = self.0.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Name {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let name = text.trim().trim_start_matches('@').trim_end_matches([',', ':']);
        let one_word = name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        if one_word && name.starts_with(char::is_alphanumeric) && name.chars().count() <= Self::LONGEST {
            return Ok(Self(name.to_lowercase()));
        }
        Err(BadId(format!(
            "\"{text}\" is not a name. Use one word of up to {} letters, digits, - or _.",
            Self::LONGEST
        )))
    }
}

words!(
    /// Where people meet Minga.
    SurfaceKind "a surface" { Slack, Discord, Github, Terminal }
);

macro_rules! surface_ids {
    ($($(#[$doc:meta])* $name:ident $example:literal),+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name {
            pub surface: SurfaceKind,
            pub id: String,
        }

        impl $name {
            pub fn new(surface: SurfaceKind, id: impl Into<String>) -> Self {
                Self { surface, id: id.into() }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}:{}", self.surface, self.id)
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                text.split_once(':')
                    .filter(|(_, id)| !id.is_empty())
                    .and_then(|(surface, id)| Some(Self::new(surface.parse().ok()?, id)))
                    .ok_or_else(|| BadId(format!("\"{text}\" needs a surface and an id, such as {}.", $example)))
            }
        }
    )+};
}

surface_ids!(
    /// A channel or direct conversation on a surface.
    ChannelId "slack:C0123456789",
    /// Someone's account on a surface.
    AccountId "slack:U0123456789"
);

impl ChannelId {
    /// A project's chat in the terminal.
    pub fn terminal(project: ProjectId) -> Self {
        Self::new(SurfaceKind::Terminal, project.to_string())
    }

    /// The project whose terminal chat this is.
    pub fn terminal_of(&self) -> Option<ProjectId> {
        self.id.parse().ok().filter(|_| self.surface == SurfaceKind::Terminal).map(ProjectId)
    }
}

impl AccountId {
    /// Whoever can open Minga's home folder: an owner of every project.
    pub fn shell() -> Self {
        Self::new(SurfaceKind::Terminal, "shell")
    }
}

/// Anything that the journal can be about.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Thing {
    Project,
    Person(Name),
    Agent(Name),
    Channel(ChannelId),
    Kpi(String),
    Goal(GoalRef),
    Milestone(MilestoneRef),
    Item(ItemRef),
    Worker(WorkerRef),
    Card(CardRef),
    Undo(UndoRef),
    Routine(RoutineRef),
}

impl Thing {
    /// For a sentence.
    pub fn shown(&self) -> String {
        match self {
            Self::Project => "the project".into(),
            Self::Person(name) | Self::Agent(name) => format!("@{name}"),
            Self::Channel(id) => format!("the channel {}", crate::text::escape(&id.to_string())),
            Self::Kpi(name) => format!("the KPI “{}”", crate::text::escape(name)),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project => f.write_str("project"),
            Self::Person(name) => write!(f, "person:{name}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
            Self::Channel(id) => write!(f, "channel:{id}"),
            Self::Kpi(name) => write!(f, "kpi:{name}"),
            Self::Goal(id) => id.fmt(f),
            Self::Milestone(id) => id.fmt(f),
            Self::Item(id) => id.fmt(f),
            Self::Worker(id) => id.fmt(f),
            Self::Card(id) => id.fmt(f),
            Self::Undo(id) => id.fmt(f),
            Self::Routine(id) => id.fmt(f),
        }
    }
}

impl FromStr for Thing {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        match text.split_once(':') {
            Some(("person", name)) => name.parse().map(Self::Person),
            Some(("agent", name)) => name.parse().map(Self::Agent),
            Some(("channel", id)) => id.parse().map(Self::Channel),
            Some(("kpi", name)) => Ok(Self::Kpi(name.into())),
            _ if text == "project" => Ok(Self::Project),
            _ => (text.parse().map(Self::Item))
                .or_else(|_| text.parse().map(Self::Milestone))
                .or_else(|_| text.parse().map(Self::Goal))
                .or_else(|_| text.parse().map(Self::Worker))
                .or_else(|_| text.parse().map(Self::Card))
                .or_else(|_| text.parse().map(Self::Undo))
                .or_else(|_| text.parse().map(Self::Routine))
                .map_err(|_| BadId(format!("\"{text}\" is not a ref. Refs look like I-1, M-1, G-1, W-1 or C-1."))),
        }
    }
}

serde_as_text!(Name, ChannelId, AccountId, Thing);
