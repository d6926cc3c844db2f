//! What people read about an agent's level, and the message that switches it.

use crate::{
    ids::Thing,
    outbox::Draft,
    ports::surface::{Button, ButtonStyle},
    store::agents::{Agent, Level},
};

impl Level {
    pub fn title(self) -> &'static str {
        match self {
            Self::Suggest => "Suggest in chat",
            Self::Ask => "Ask first",
            Self::Act => "Act, then tell me",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Suggest => "it says what changed and what is next, and you decide by replying.",
            Self::Ask => "next steps go to Needs you, and nothing new starts before you approve.",
            Self::Act => {
                "it takes the next steps, starts milestones and tells you, and you can undo each; outward actions, \
                 colleagues' items and the brief still wait."
            }
        }
    }
}

pub fn control(agent: &Agent) -> Draft {
    let name = &agent.name;
    let paused = if agent.paused { ", and is **paused**" } else { "" };
    let mut text = format!("@{name} is set to **{}**{paused}.\n", agent.level.title());
    let mut buttons = Vec::new();
    for &level in Level::ALL {
        text += &format!("\n- {}: {}", level.title(), level.description());
        let style = if level == agent.level { ButtonStyle::Primary } else { ButtonStyle::Plain };
        buttons.push(Button { style, ..Button::new(level.title(), format!("level {name} {level}")) });
    }
    buttons.push(match agent.paused {
        true => Button::new("Resume", format!("resume {name}")),
        false => Button::danger("Pause", format!("pause {name}")),
    });
    Draft { buttons, subject: Some(Thing::Agent(name.clone())), ..Draft::new(text) }
}
