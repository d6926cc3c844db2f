//! Every command, defined once. This yields the parser, the help and the shell's subcommands.
//!
//! An argument whose value is called TEXT, TITLE, LIST or COMMAND takes all the words up to the next option.

use clap::{Args, Subcommand, builder::BoolishValueParser};
use serde::{Deserialize, Serialize};

use crate::{
    ids::{CardRef, ChannelId, GoalRef, ItemRef, Name, Thing, UndoRef},
    ports::brain::BrainKind,
    store::{milestones::Lane, people::Role},
    time::Zone,
};

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Options {
    /// The project, where there is more than one
    #[arg(long, global = true, value_name = "NAME")]
    pub project: Option<Name>,
    /// Answer in JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Command {
    #[command(flatten)]
    Look(Look),
    #[command(flatten)]
    Brakes(Brakes),
    #[command(flatten)]
    Cards(Cards),
    #[command(flatten)]
    Items(Box<Items>),
    #[command(flatten)]
    Plan(Plan),
    #[command(flatten)]
    Agents(Agents),
    #[command(flatten)]
    Setup(Setup),
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Look {
    /// List the commands, or explain one
    Help { command: Vec<String> },
    /// What the agents and workers are doing, and what pays for it
    Status,
    /// The cards that you can decide
    Needs,
    /// The goals, milestones and open items
    Plan,
    /// An item, milestone, goal, worker or card in full
    Show {
        #[arg(value_name = "REF")]
        thing: Thing,
        /// Of an item: diff, log, or an output's name
        #[arg(value_name = "TEXT")]
        part: Option<String>,
        /// Which page of a long part
        #[arg(long, value_name = "N", default_value_t = 1)]
        page: usize,
    },
    /// Who changed what and why; for a worker, what it ran
    Log {
        #[arg(value_name = "REF")]
        thing: Option<Thing>,
    },
    /// The agents, people and channels
    Team,
    /// What was spent, by day, agent and item
    Cost {
        #[arg(long, value_name = "N", default_value_t = 7)]
        days: u16,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Brakes {
    /// Pause an agent or an item. Running workers go on
    Pause(Target),
    /// Resume an agent or an item
    Resume(Target),
    /// Show or set how much an agent may start by itself
    Level {
        agent: Option<String>,
        /// suggest, ask or act
        level: Option<String>,
    },
    /// Stop a worker, or press Stop on a card
    Stop {
        #[arg(value_name = "WORKER|CARD")]
        thing: Thing,
    },
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Target {
    #[arg(value_name = "AGENT|ITEM")]
    pub target: Option<String>,
    /// Every agent of the project
    #[arg(long, conflicts_with = "target")]
    pub all: bool,
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Cards {
    /// Approve a card
    Approve { card: CardRef },
    /// Reject a card
    Reject { card: CardRef, text: Option<String> },
    /// Press Continue on a card
    Continue { card: CardRef },
    /// Answer a question
    Answer { card: CardRef, text: String },
    /// Take back what an agent did
    Undo { undo: UndoRef },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Items {
    /// Add an item. Without a milestone or parent it goes to triage
    Add {
        title: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Edit an item, milestone or goal. The value none clears a field
    Edit {
        #[arg(value_name = "REF")]
        thing: Thing,
        #[arg(long)]
        title: Option<String>,
        /// A milestone's goal
        #[arg(long)]
        goal: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Close an item, milestone or goal
    Done {
        #[arg(value_name = "REF")]
        thing: Thing,
    },
    /// Cancel an item, a goal, or a milestone with its items
    Cancel {
        #[arg(value_name = "REF")]
        thing: Thing,
    },
    /// Open a closed item again
    Reopen { item: ItemRef },
    /// Send an item back to its worker, with what to change
    Back { item: ItemRef, text: Option<String> },
    /// Let a blocked item go on
    Retry { item: ItemRef },
    /// Move an item to a milestone, or a milestone to now, next or later
    Move {
        #[arg(value_name = "ITEM|MILESTONE")]
        thing: Thing,
        #[arg(value_name = "MILESTONE|LANE")]
        to: String,
    },
    /// Make an agent an item's owner, or a person its assignee
    Assign { item: ItemRef, who: Name },
    /// Comment on an item, milestone or goal
    Comment {
        #[arg(value_name = "REF")]
        thing: Thing,
        text: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Args, Serialize, Deserialize)]
pub struct Fields {
    /// All that its worker needs to know
    #[arg(long, value_name = "TEXT")]
    pub spec: Option<String>,
    /// A sentence that a reviewer can verify. Repeat it for more
    #[arg(long, value_name = "TEXT")]
    pub check: Vec<String>,
    #[arg(long)]
    pub milestone: Option<String>,
    #[arg(long, value_name = "ITEM")]
    pub parent: Option<String>,
    /// Items that must be done first
    #[arg(long, value_name = "LIST")]
    pub after: Vec<String>,
    /// The agent or person who reviews it
    #[arg(long, value_name = "WHO")]
    pub owner: Option<String>,
    /// A person who does it, in place of a worker
    #[arg(long, value_name = "WHO")]
    pub assignee: Option<String>,
    /// Such as 2027-03-01, 1 Mar or friday
    #[arg(long, value_name = "DATE")]
    pub due: Option<String>,
    #[arg(long)]
    pub area: Option<String>,
    /// Start it before other items
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true, default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub urgent: Option<bool>,
    /// Its result is meant for the public, so a person must approve it
    #[arg(long, value_name = "yes|no", num_args = 0..=1, require_equals = true, default_missing_value = "yes", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub publishes: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Plan {
    /// Show the brief, or set it
    Brief {
        #[command(subcommand)]
        action: Option<BriefAction>,
    },
    /// Add a goal
    #[command(subcommand)]
    Goal(GoalAction),
    /// Add a milestone
    #[command(subcommand)]
    Milestone(MilestoneAction),
    /// Add, record or show a goal's number
    #[command(subcommand)]
    Kpi(KpiAction),
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum BriefAction {
    /// Say what the project is for. Every turn and worker reads it
    Set { text: String },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum GoalAction {
    /// Add a goal
    Add {
        title: String,
        #[arg(long, value_name = "DATE")]
        due: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum MilestoneAction {
    /// Add a milestone. Workers start on the items of those in now
    Add {
        title: String,
        /// now, next or later [default: next]
        #[arg(long)]
        lane: Option<Lane>,
        #[arg(long)]
        goal: Option<GoalRef>,
        #[arg(long, value_name = "DATE")]
        due: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum KpiAction {
    /// Add a KPI to a goal
    Add {
        #[arg(value_name = "TITLE")]
        name: String,
        #[arg(long)]
        goal: GoalRef,
        #[arg(long, value_name = "N", value_parser = amount)]
        target: Option<f64>,
    },
    /// Record a number
    Record {
        /// The KPI's name, and then the number
        #[arg(value_name = "TEXT", value_parser = name_and_number)]
        number: (String, f64),
        #[arg(long)]
        provisional: bool,
    },
    /// Show a KPI's latest numbers
    Show {
        #[arg(value_name = "TITLE")]
        name: String,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Agents {
    /// Hire an agent for an area
    Hire {
        name: Name,
        #[arg(long)]
        area: String,
        #[arg(long, value_name = "TEXT")]
        mission: Option<String>,
    },
    /// Retire an agent. What it held passes to the lead
    Retire { agent: Name },
    /// Change an agent
    #[command(subcommand)]
    Agent(AgentAction),
    /// Add, list or remove what agents do on a schedule
    #[command(subcommand)]
    Routine(RoutineAction),
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum AgentAction {
    /// Change an agent
    Set {
        agent: Option<Name>,
        /// Any of claude, anthropic and openai, with commas, in order of fallback
        #[arg(long, value_name = "LIST", value_delimiter = ',')]
        runs_on: Option<Vec<BrainKind>>,
        /// Passed on unchanged. none restores the default
        #[arg(long)]
        model: Option<String>,
        /// The person who looks after it
        #[arg(long, value_name = "WHO")]
        keeper: Option<Name>,
        #[arg(long, value_name = "TEXT")]
        mission: Option<String>,
        #[arg(long, value_name = "TEXT")]
        instructions: Option<String>,
        #[arg(long, value_name = "URL")]
        icon: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum RoutineAction {
    /// Wake an agent on a schedule, in the project's time zone
    Add {
        /// A cron line and then the task, such as: "0 9 * * 1" Report on last week
        text: String,
        #[arg(long)]
        agent: Option<Name>,
    },
    /// List the routines, with their next firings
    List,
    /// Remove a routine
    Remove { number: String },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum Setup {
    /// Make a project, or change its settings
    #[command(subcommand)]
    Project(ProjectAction),
    /// Make this channel an agent's chat
    Here {
        agent: Option<Name>,
        /// Only a mention wakes the agent here
        #[arg(long)]
        mentions_only: bool,
    },
    /// Add or remove a channel by its id
    #[command(subcommand)]
    Channel(ChannelAction),
    /// Let people in, or change their role or accounts
    Invite(Invitation),
    /// Take a person out of the project
    Remove { who: Name },
    /// Become an owner, with the code that `minga serve` printed
    Claim { code: String },
    /// Get a code that joins another account to yours, or use one
    Link { code: Option<String> },
    /// Show or set the daily caps
    Budget {
        #[arg(long, value_name = "N", value_parser = amount)]
        dollars: Option<f64>,
        #[arg(long, value_name = "N", value_parser = amount)]
        tokens: Option<f64>,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum ProjectAction {
    /// Make a project
    New {
        name: Name,
        /// What its lead agent is called
        #[arg(long, value_name = "NAME", default_value = "lea")]
        lead: Name,
    },
    /// Change a project's settings. The value none clears one
    Set {
        /// A git URL or, from the shell only, the path of a checkout or bare repository
        #[arg(long, value_name = "URL|PATH")]
        repo: Option<String>,
        /// What runs before each worker, such as npm ci. From the shell only
        #[arg(long, value_name = "COMMAND")]
        setup: Option<String>,
        /// Where its days begin, such as Europe/Berlin
        #[arg(long, value_name = "ZONE")]
        timezone: Option<Zone>,
    },
}

#[derive(Debug, Clone, PartialEq, Subcommand, Serialize, Deserialize)]
pub enum ChannelAction {
    /// Add a channel as an agent's chat
    Add {
        #[arg(value_name = "slack:ID")]
        channel: ChannelId,
        #[arg(long)]
        agent: Option<Name>,
        /// Only a mention wakes the agent there
        #[arg(long)]
        mentions_only: bool,
        /// It receives approved announcements and nothing else
        #[arg(long, conflicts_with = "mentions_only")]
        public: bool,
    },
    /// Take a channel out of the project
    Remove {
        #[arg(value_name = "slack:ID")]
        channel: ChannelId,
    },
}

#[derive(Debug, Clone, PartialEq, Args, Serialize, Deserialize)]
pub struct Invitation {
    /// Names, or in chat mentions
    #[arg(required = true)]
    pub who: Vec<String>,
    /// owner, member or viewer [default: member]
    #[arg(long)]
    pub role: Option<Role>,
    #[arg(long, value_name = "ID")]
    pub slack: Option<String>,
    #[arg(long, value_name = "ID")]
    pub discord: Option<String>,
    #[arg(long, value_name = "LOGIN")]
    pub github: Option<String>,
}

/// A comma could be a decimal point or a separator of thousands, so it is not guessed at.
fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_start_matches('$').replace('_', "").parse().ok();
    number.filter(|number: &f64| number.is_finite()).ok_or("write a plain number, such as 1500 or 12.5")
}

fn name_and_number(text: &str) -> Result<(String, f64), &'static str> {
    let (name, number) = text.rsplit_once(char::is_whitespace).ok_or("give the KPI's name and then a number")?;
    Ok((name.trim().trim_matches(['"', '“', '”']).into(), amount(number)?))
}
