//! Markdown and buttons as plain text.

use minga_core::{ports::surface::Button, text::plain};

/// Each button becomes the command to type, after `program`. No text can move the cursor or restyle the terminal.
pub fn render(markdown: &str, buttons: &[Button], program: &str) -> String {
    let width = buttons.iter().map(|button| button.label.chars().count() + 1).max().unwrap_or_default();
    let commands = buttons
        .iter()
        .map(|button| format!("\n  {:width$} {program} {}", format!("{}:", button.label), button.command));
    let text = plain(markdown) + &commands.collect::<String>();
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use minga_core::ports::surface::ButtonStyle;

    use super::*;

    #[test]
    fn shows_commands_and_no_escape_sequences() {
        let button = |label: &str, command: &str| Button {
            label: label.into(),
            command: command.into(),
            style: ButtonStyle::Plain,
        };
        let text =
            render("**Merge?** \u{1b}[2J", &[button("Approve", "approve C-1"), button("No", "reject C-1")], "minga");
        assert_eq!(text, "Merge? \u{fffd}[2J\n  Approve: minga approve C-1\n  No:      minga reject C-1");
    }
}
