//! The names that differ between the two APIs.

use minga_core::ports::brain::BrainKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Vendor {
    Anthropic,
    Openai,
}

impl Vendor {
    /// Also the name of its section in `minga.toml`.
    pub fn kind(self) -> BrainKind {
        match self {
            Self::Anthropic => BrainKind::Anthropic,
            Self::Openai => BrainKind::Openai,
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Openai => "OPENAI_API_KEY",
        }
    }

    pub fn default_model(self) -> &'static str {
        match self {
            Self::Anthropic => "claude-sonnet-5-5",
            // Later models cannot both reason and call tools through chat completions.
            Self::Openai => "gpt-5.5",
        }
    }
}
