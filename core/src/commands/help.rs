//! Help, derived from the commands' definitions.

use clap::{
    CommandFactory, Subcommand,
    error::{ContextKind, ContextValue, ErrorKind},
};

use super::{chat::Line, grammar::*};
use crate::{
    error::{Result, refusal},
    text::{escape, fenced},
    views::View,
};

pub(super) fn help(path: &[String]) -> Result<View> {
    if path.is_empty() {
        return Ok(View::message(overview()));
    }
    let mut root = Line::command();
    root.build();
    let mut command = &root;
    for name in path {
        let name = name.to_lowercase();
        let names = command.get_subcommands().map(clap::Command::get_name);
        let nearest = names.min_by_key(|known| strsim::damerau_levenshtein(known, &name)).unwrap_or("help");
        command = command
            .find_subcommand(&name)
            .ok_or_else(|| refusal!("There is no command \"{name}\". The nearest is `{nearest}`."))?;
    }
    Ok(View::message(fenced("", command.clone().render_help().to_string().trim_end())))
}

fn overview() -> String {
    let groups = [
        ("Look", names::<Look>()),
        ("Brakes", names::<Brakes>()),
        ("Cards", names::<Cards>()),
        ("Items", names::<Items>()),
        ("Plan", names::<Plan>()),
        ("Agents", names::<Agents>()),
        ("Set-up", names::<Setup>()),
    ];
    let lines: String = groups.iter().map(|(group, names)| format!("\n- **{group}:** {names}")).collect();
    format!(
        "Talk to an agent in plain words, or type `/minga COMMAND` (in a Slack thread, `!minga COMMAND`).\n{lines}\n\n`/minga help add` explains one."
    )
}

fn names<Group: Subcommand>() -> String {
    let group = Group::augment_subcommands(clap::Command::new("group"));
    let names = group.get_subcommands().flat_map(|command| {
        let actions = command.get_subcommands().map(move |action| format!("`{command} {action}`"));
        (!command.is_subcommand_required_set()).then(|| format!("`{command}`")).into_iter().chain(actions)
    });
    names.collect::<Vec<_>>().join(", ")
}

/// What clap has to say about a line, for chat.
pub(super) fn mistake(error: &clap::Error) -> String {
    if let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand)
        && error.kind() == ErrorKind::InvalidSubcommand
    {
        let nearest = match error.get(ContextKind::SuggestedSubcommand) {
            Some(ContextValue::Strings(names)) => names.last().map(|name| format!(" Did you mean `{name}`?")),
            _ => None,
        };
        return format!(
            "There is no command \"{}\".{}",
            escape(typed),
            nearest.unwrap_or(" `help` lists them.".into())
        );
    }
    let text = error.render().to_string();
    // Chat has quotes for this, and no `--`.
    let kept =
        text.lines().filter(|line| !line.contains("as a value, use") && !line.starts_with("For more information"));
    fenced("", kept.collect::<Vec<_>>().join("\n").replace("\n\n\n", "\n\n").trim())
}
