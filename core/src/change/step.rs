//! The steps that commands, tool calls, approved cards and Undo all become.
//!
//! Refs are text here, because a step may name a thing by the key of an earlier step. Doc comments on fields are read
//! by the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{ItemRef, Name, RoutineRef},
    ports::brain::BrainKind,
    store::{agents::Level, milestones::Lane},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    AddItem(ItemFields),
    EditItem(ItemFields),
    CloseItem(OnItem),
    CancelItem(OnItem),
    ReopenItem(OnItem),
    RetryItem(OnItem),
    UnblockItem(OnItem),
    PauseItem(OnItem),
    ResumeItem(OnItem),
    AddMilestone(MilestoneFields),
    EditMilestone(MilestoneFields),
    CloseMilestone {
        milestone: String,
    },
    AddGoal(GoalFields),
    EditGoal(GoalFields),
    AddKpi {
        goal: String,
        name: String,
        target: Option<f64>,
    },
    EditBrief {
        text: String,
    },
    HireAgent(AgentFields),
    EditAgent(AgentFields),
    RetireAgent {
        agent: String,
    },
    AddRoutine {
        agent: Option<String>,
        /// Five fields, in the project's time zone.
        cron: String,
        text: String,
    },
    Announce {
        /// One of the project's channels, as slack:ID.
        channel: String,
        text: String,
    },
    // No agent can propose these.
    #[serde(skip)]
    SendBack(OnItem),
    #[serde(skip)]
    StopItem(OnItem),
    #[serde(skip)]
    RemoveKpi(String),
    #[serde(skip)]
    RemoveRoutine(RoutineRef),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemFields {
    /// Your own name for what this step adds. Later steps of the call use it in place of a ref.
    pub key: Option<String>,
    pub item: Option<String>,
    pub title: Option<String>,
    /// All that a worker needs to know, in Markdown.
    pub spec: Option<String>,
    /// Sentences that a reviewer can verify.
    pub checks: Option<Vec<String>>,
    pub milestone: Option<String>,
    pub parent: Option<String>,
    /// Items that must be done first.
    pub after: Option<Vec<String>>,
    /// Other items' outputs, each as I-3/name.
    pub inputs: Option<Vec<String>>,
    /// The agent or person who reviews it.
    pub owner: Option<String>,
    /// A person who does it, in place of a worker.
    pub assignee: Option<String>,
    pub area: Option<String>,
    /// YYYY-MM-DD
    pub due: Option<String>,
    pub urgent: Option<bool>,
    /// Its result is meant for the public, so a person must approve it.
    pub publishes: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnItem {
    pub item: String,
    /// Becomes a comment, which the item's next worker reads.
    pub note: Option<String>,
}

impl OnItem {
    pub fn new(item: ItemRef, note: &str) -> Self {
        Self { item: item.to_string(), note: Some(note.to_owned()).filter(|note| !note.is_empty()) }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MilestoneFields {
    pub key: Option<String>,
    pub milestone: Option<String>,
    pub title: Option<String>,
    pub lane: Option<Lane>,
    pub goal: Option<String>,
    pub due: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GoalFields {
    pub key: Option<String>,
    pub goal: Option<String>,
    pub title: Option<String>,
    pub active: Option<bool>,
    pub due: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentFields {
    pub agent: String,
    pub area: Option<String>,
    pub mission: Option<String>,
    pub instructions: Option<String>,
    pub level: Option<Level>,
    #[serde(skip)]
    pub settings: AgentSettings,
}

/// What only people set.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct AgentSettings {
    pub paused: Option<bool>,
    pub keeper: Option<Name>,
    pub runs_on: Option<Vec<BrainKind>>,
    pub model: Option<String>,
    pub icon: Option<String>,
}

impl AgentSettings {
    pub fn step(self, agent: &Name) -> Step {
        Step::EditAgent(AgentFields { agent: agent.to_string(), settings: self, ..Default::default() })
    }
}
