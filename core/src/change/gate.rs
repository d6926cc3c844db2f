//! Whether a change applies, waits on a card, or is refused. It is a pure function, and the only place that says.

use serde::{Deserialize, Serialize};

use crate::{
    ids::Name,
    store::{
        agents::Level,
        people::{Person, Role},
    },
};

/// Something that a change does, as far as permission goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Ordinary work on the plan, which the level governs.
    Plan,

    // An agent needs a person for each of these, at every level and in every turn.
    Brief,
    Outward,
    /// It affects what is this person's.
    Colleague(Name),
    Team,
    /// It lowers a level, or pauses or resumes an agent.
    Brake,
    RaisesLevel {
        keeper: Name,
    },
    /// It goes round a safeguard, in this way.
    Bypass(String),

    // An agent is refused these, with this reason.
    Forbidden(String),
    Overrides(String),
}

/// Who started a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Change,
    Person,
}

#[derive(Debug, Clone, Copy)]
pub enum Asker<'a> {
    Agent {
        level: Level,
        origin: Origin,
    },
    /// A person who gives a command.
    Commander(&'a Person),
    /// A person who decides a card.
    Decider(&'a Person),
}

/// In order of strictness.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Apply,
    Card,
    Refuse(String),
}

/// The strictest effect decides.
pub fn decide(asker: Asker, effects: &[Effect]) -> Verdict {
    let verdict = |effect| match asker {
        Asker::Agent { level, origin } => for_agent(level, origin, effect),
        Asker::Commander(person) => for_person(person, effect, false),
        Asker::Decider(person) => for_person(person, effect, true),
    };
    effects.iter().map(verdict).max().unwrap_or(Verdict::Apply)
}

fn for_agent(level: Level, origin: Origin, effect: &Effect) -> Verdict {
    match (effect, origin, level) {
        (Effect::Forbidden(why) | Effect::Overrides(why), ..) => Verdict::Refuse(why.clone()),
        (Effect::Plan, Origin::Person, _) | (Effect::Plan, _, Level::Act) => Verdict::Apply,
        (Effect::Plan, Origin::Change, Level::Suggest) => Verdict::Refuse(
            "Your level is \"Suggest in chat\" and no person started this turn, so you cannot change the plan. \
             Use `say` to suggest the change. If a person agrees, make it in the turn that their reply starts."
                .into(),
        ),
        (Effect::Plan, Origin::Change, Level::Ask)
        | (
            Effect::Brief
            | Effect::Outward
            | Effect::Colleague(_)
            | Effect::Team
            | Effect::Brake
            | Effect::RaisesLevel { .. }
            | Effect::Bypass(_),
            ..,
        ) => Verdict::Card,
    }
}

fn for_person(person: &Person, effect: &Effect, on_card: bool) -> Verdict {
    let takes = |whom: &str| Verdict::Refuse(format!("That takes {whom}, and you are a {}.", person.role));
    match (person.role, effect) {
        (Role::Owner, _) => Verdict::Apply,
        (Role::Viewer, _) => takes("a member or an owner"),
        (Role::Member, Effect::Team) => takes("an owner"),
        (Role::Member, Effect::RaisesLevel { keeper }) if *keeper != person.name => {
            takes(&format!("an owner or the agent's keeper, @{keeper}"))
        }
        (Role::Member, Effect::Colleague(name)) if on_card && *name != person.name => {
            takes(&format!("@{name} or an owner"))
        }
        (Role::Member, _) => Verdict::Apply,
    }
}

impl Effect {
    /// What a card should point out, because its steps do not show it.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Colleague(name) => Some(format!("This affects {}'s work.", name.capitalised())),
            Self::Bypass(how) => Some(how.clone()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word(verdict: Verdict) -> &'static str {
        match verdict {
            Verdict::Apply => "apply",
            Verdict::Card => "card",
            Verdict::Refuse(_) => "refuse",
        }
    }

    fn name(text: &str) -> Name {
        text.parse().unwrap()
    }

    #[test]
    fn the_strictest_effect_decides_for_an_agent() {
        let check = |effects: &[Effect], origin, expected: [&str; 3]| {
            let verdicts = Level::ALL.iter().map(|&level| word(decide(Asker::Agent { level, origin }, effects)));
            assert_eq!(verdicts.collect::<Vec<_>>(), expected, "{effects:?}");
        };
        check(&[Effect::Plan], Origin::Change, ["refuse", "card", "apply"]);
        check(&[Effect::Plan], Origin::Person, ["apply"; 3]);
        check(&[Effect::Brief], Origin::Change, ["card"; 3]);
        check(&[Effect::Plan, Effect::Brief], Origin::Change, ["refuse", "card", "card"]);
        check(&[Effect::Plan, Effect::Brief], Origin::Person, ["card"; 3]);
        check(&[Effect::Brief, Effect::Overrides(String::new())], Origin::Person, ["refuse"; 3]);
    }

    #[test]
    fn a_card_takes_the_right_that_its_command_would() {
        let check = |effect: Effect, expected: [&str; 3]| {
            let people = Role::ALL.iter().map(|&role| Person { name: name("ana"), role, ..Default::default() });
            let verdicts = people.map(|person| word(decide(Asker::Decider(&person), std::slice::from_ref(&effect))));
            assert_eq!(verdicts.collect::<Vec<_>>(), expected, "{effect:?}");
        };
        for effect in
            [Effect::Plan, Effect::Brake, Effect::Colleague(name("ana")), Effect::RaisesLevel { keeper: name("ana") }]
        {
            check(effect, ["refuse", "apply", "apply"]);
        }
        for effect in [Effect::Team, Effect::Colleague(name("bo")), Effect::RaisesLevel { keeper: name("bo") }] {
            check(effect, ["refuse", "refuse", "apply"]);
        }
    }
}
