//! How the project reads, to people through commands and to agents through `read`.

mod cost;
mod log;
mod plan;
mod status;
mod things;

use std::fmt::Display;

pub use cost::{amount, cost};
pub use log::{digest, log};
pub use plan::{item_line, kpi_history, kpi_named, outline, plan};
pub use status::{greeting, needs, roster, running, status, team};
pub use things::{comments, findings, item_of, label, part, show, worker};

use crate::{
    error::{Result, refuse},
    ports::surface::Button,
    text::escape,
};

/// The same facts for a person and for a program.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct View {
    /// Markdown.
    pub text: String,
    pub buttons: Vec<Button>,
    pub json: serde_json::Value,
}

impl View {
    pub(crate) fn new(text: impl Into<String>, json: serde_json::Value) -> Self {
        Self { text: text.into(), buttons: Vec::new(), json }
    }

    pub(crate) fn message(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(&text, serde_json::json!({ "message": crate::text::plain(&text) }))
    }
}

/// `I-1 “Its title”`.
pub fn titled(name: impl Display, title: &str) -> String {
    format!("{name} “{}”", inline(title))
}

/// One line of someone's text, in which only `code` is Markdown.
fn inline(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let parts: Vec<&str> = line.split('`').collect();
    if parts.len().is_multiple_of(2) || line.contains("``") {
        return escape(&line);
    }
    // Escaping drops the spaces at a text's ends.
    let prose = |part: &str| part.replacen(part.trim(), &escape(part), 1);
    parts
        .chunks(2)
        .map(|pair| prose(pair[0]) + &pair.get(1).map(|code| format!("`{code}`")).unwrap_or_default())
        .collect()
}

/// Marks text as someone else's words, for readers and models alike. No line can break out of it.
pub fn quote(text: &str) -> String {
    let lines = text.trim_end().lines().flat_map(|line| line.split(['\r', '\u{2028}', '\u{2029}']));
    lines.map(|line| format!("> {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// Those of the parts that are not blank.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n")
}

/// A heading and a list, or nothing if the list is empty.
fn listed(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("\n- {line}")).collect();
    if lines.is_empty() { lines } else { format!("**{heading}**{lines}") }
}

/// `a, b and c`, cut short if there are many.
pub fn joined(words: impl IntoIterator<Item: Display>) -> String {
    const MOST: usize = 12;
    let mut words: Vec<String> = words.into_iter().map(|word| word.to_string()).collect();
    if words.len() > MOST {
        let more = words.split_off(MOST - 1).len();
        words.push(format!("{more} more"));
    }
    match words.split_last() {
        None => "none".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// One page of a long text, cut between lines where it can be, and a footer if there are other pages.
pub fn page(text: &str, number: usize) -> Result<(&str, String)> {
    const BYTES: usize = 24_000;
    let (mut pages, mut rest) = (Vec::new(), text);
    while rest.len() > BYTES {
        let most = rest.floor_char_boundary(BYTES);
        let (page, after) =
            rest.split_at(rest[..most].rfind('\n').filter(|end| *end > BYTES / 2).map_or(most, |end| end + 1));
        pages.push(page);
        rest = after;
    }
    pages.push(rest);
    match (pages.get(number.max(1) - 1), pages.len()) {
        (None, count) => refuse!("There is no page {number}: the last is {count}."),
        (Some(page), 1) => Ok((page, String::new())),
        (Some(page), count) => Ok((page, format!("\n\n[Page {} of {count}.]", number.max(1)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_in_a_title_is_markdown() {
        assert_eq!(inline("Run `a *b*` on **x**\n`y`"), r"Run `a *b*` on \*\*x\*\* `y`");
        assert_eq!(inline("A lone ` and [a link](x)"), r"A lone \` and \[a link\](x)");
    }

    #[test]
    fn pages_hold_the_whole_text() {
        let text = format!("{}{}", "A line.\n".repeat(4000), "語".repeat(9000));
        let pages: Vec<&str> = (1..=3).map(|number| page(&text, number).unwrap().0).collect();
        assert_eq!((pages.concat(), pages[0].ends_with('\n')), (text.clone(), true));
        assert_eq!(page(&text, 4).unwrap_err().to_string(), "There is no page 4: the last is 3.");
    }
}
