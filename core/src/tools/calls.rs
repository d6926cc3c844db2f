//! The agents' tools, defined once. Their doc comments are what the model reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::StepArgument;
use crate::{ids::words, store::items::Finding};

words!(Scope "a place to search" { Plan, Code });
words!(Verdict "a verdict" { Approve, SendBack });

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Call {
    /// Read the plan (no arguments), a thing in it (ref), or the repository (path). With both ref and path: that file
    /// as the item's worker left it.
    Read(Read),
    /// Find text in the plan and its comments, or in the code of the base branch.
    Search {
        text: String,
        /// Default: both.
        #[serde(rename = "in")]
        scope: Option<Scope>,
    },
    /// Change the plan or the team. The steps apply together or not at all. The result says whether they were applied,
    /// went to a person as a card, or were refused.
    Change {
        steps: Vec<StepArgument>,
        /// One sentence, for people.
        why: String,
    },
    /// Post a message in chat, in Markdown.
    Say {
        text: String,
        /// The number of the wake that this answers. Needed when several threads wait.
        to: Option<usize>,
    },
    /// End the turn without a message.
    StaySilent {},
    /// Add a comment to an item, milestone or goal. An item's workers read its comments. Mentioning an agent wakes it.
    Comment { about: String, text: String },
    /// Ask another agent, or put a question to a person as a card. The answer wakes you.
    Ask {
        /// Such as @rio.
        to: String,
        /// A ref.
        about: String,
        text: String,
        /// Up to 5 short answers, shown to a person as buttons.
        options: Option<Vec<String>>,
    },
    /// Give your verdict on an item that is in review. Read its diff first.
    Review(Review),
    /// Stop a running worker. Its work is kept, and its item is blocked.
    StopRun {
        /// Such as W-1.
        worker: String,
        why: String,
    },
    /// Record a KPI's number.
    RecordKpi { kpi: String, value: f64, provisional: Option<bool> },
    /// Attach a text or a link to an item, as an output.
    Attach { item: String, name: String, text: Option<String>, url: Option<String> },
    /// Replace your notes, which every later turn of yours reads.
    Remember { text: String },
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// Such as I-1, M-1, G-1, W-1 or C-1.
    #[serde(rename = "ref")]
    pub thing: Option<String>,
    /// Of an item: diff, log (its worker's commands and exit codes), or the name of an input or output.
    pub part: Option<String>,
    /// A file or folder. The root is ".".
    pub path: Option<String>,
    /// From 1, for long results.
    pub page: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub item: String,
    pub verdict: Verdict,
    /// One for each of the item's checks, in its order.
    #[serde(default)]
    pub checks: Vec<Finding>,
    /// With send_back: what the worker must change. With approve: anything the person who merges should know.
    pub notes: Option<String>,
}
