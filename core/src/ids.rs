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
    UndoRef "U" "an undo"
);

/// Takes `I-7` in any letter case, with any kind of dash or none, and with the punctuation that ends a sentence.
fn ref_number(text: &str, letter: &str) -> Option<i64> {
    let (first, rest) = text.trim().trim_end_matches(['.', ',', ':', ';']).split_at_checked(1)?;
    let digits = rest.strip_prefix(['-', '‐', '‑', '–', '—', '−']).unwrap_or(rest);
    let well_formed = first.eq_ignore_ascii_case(letter) && digits.bytes().all(|b| b.is_ascii_digit());
    well_formed.then(|| digits.parse().ok()).flatten()
}

/// What a project, agent, person or area is called: one lower-case word. Agents and people share one set of names.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(String);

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

/// Where people meet Minga.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum SurfaceKind {
    Slack,
    Discord,
    Github,
    Terminal,
}

macro_rules! surface_ids {
    ($($(#[$doc:meta])* $name:ident $example:literal),+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

serde_as_text!(Name, SurfaceKind, ChannelId, AccountId);
