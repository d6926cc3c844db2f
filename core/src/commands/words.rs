//! From words as people type them to arguments as clap reads them.
//!
//! Text needs no quotes: it runs up to the next option, and reaches its command exactly as it was written.

use std::ops::Range;

use clap::{Arg, Command};

/// The names of values that take several words.
const PROSE: &[&str] = &["TEXT", "TITLE", "LIST", "COMMAND", "DATE"];

struct Word<'a> {
    text: &'a str,
    /// Where it stands in a chat line, quotes included.
    span: Range<usize>,
    quoted: bool,
}

/// Shapes the arguments that a shell has split already.
pub fn from_shell(root: &Command, arguments: &[String]) -> Vec<String> {
    let is_option = |text: &str| text.split('=').next().is_some_and(|name| !name.contains(char::is_whitespace));
    let words: Vec<Word> = arguments.iter().map(|text| Word { text, span: 0..0, quoted: !is_option(text) }).collect();
    Shaper { root, command: root, words: &words, line: None }.shape()
}

pub fn from_chat(root: &Command, line: &str) -> Vec<String> {
    Shaper { root, command: root, words: &split(line), line: Some(line) }.shape()
}

/// A quote counts only if it opens a word and a matching one closes a word, so an apostrophe is just a letter.
fn split(line: &str) -> Vec<Word<'_>> {
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(start) = line[at..].find(|c: char| !c.is_whitespace()).map(|offset| at + offset) {
        let rest = &line[start..];
        let closers: &[char] = match rest.chars().next() {
            Some('"' | '“' | '„' | '”') => &['"', '”', '“'],
            Some('\'' | '‘' | '’') => &['\'', '’'],
            _ => &[],
        };
        let inside = rest.chars().next().map_or(0, char::len_utf8);
        let ends_word = |(index, quote): &(usize, &str)| {
            *index >= inside && rest[index + quote.len()..].chars().next().is_none_or(char::is_whitespace)
        };
        let (text, length, quoted) = match rest.match_indices(closers).find(ends_word) {
            Some((close, quote)) => (&rest[inside..close], close + quote.len(), true),
            None => {
                let word = rest.split(char::is_whitespace).next().unwrap_or(rest);
                // What follows `--name=` is a word of its own, which may be quoted.
                let length =
                    word.find('=').filter(|_| word.starts_with(['-', '—', '–'])).map_or(word.len(), |sign| sign + 1);
                (&rest[..length], length, false)
            }
        };
        at = start + length;
        words.push(Word { text, span: start..at, quoted });
    }
    words
}

struct Shaper<'a> {
    root: &'a Command,
    /// The subcommand that has been reached.
    command: &'a Command,
    words: &'a [Word<'a>],
    line: Option<&'a str>,
}

impl<'a> Shaper<'a> {
    fn shape(mut self) -> Vec<String> {
        let (mut shaped, mut positionals) = (Vec::new(), Vec::new());
        let mut options_ended = false;
        while let Some(word) = self.words.first() {
            let next = self.command.get_positionals().nth(positionals.len());
            let in_text = next.is_some_and(is_prose) && !positionals.is_empty();
            if word.text == "--" && self.line.is_none() && !options_ended {
                (options_ended, self.words) = (true, &self.words[1..]);
            } else if let Some((name, value)) =
                option(word).filter(|_| !options_ended && (!in_text || self.ends_text(word)))
            {
                let title_is_missing = next.is_some_and(|next| next.is_required_set());
                shaped.push(self.take_option(&name, value, title_is_missing));
            } else if self.command.has_subcommands() && positionals.is_empty() {
                let name = word.text.to_lowercase();
                self.command = self.command.find_subcommand(&name).unwrap_or(self.command);
                self.words = &self.words[1..];
                shaped.push(name);
            } else if word.text == "-h" && !word.quoted && !in_text {
                shaped.push(self.take(false));
            } else {
                positionals.push(self.take(next.is_some_and(is_prose)));
            }
        }
        if !positionals.is_empty() {
            shaped.push("--".into());
        }
        shaped.into_iter().chain(positionals).collect()
    }

    fn take_option(&mut self, name: &str, value: Option<&str>, title_is_missing: bool) -> String {
        let end = self.words[0].span.end;
        self.words = &self.words[1..];
        let (arg, next) = (self.find(name).filter(|arg| arg.get_action().takes_values()), self.words.first());
        let has_value = match (value, arg, next) {
            (Some(_), _, Some(next)) if self.line.is_some() && next.span.start == end => true,
            (Some(value), ..) => return format!("--{name}={value}"),
            (None, Some(flag), Some(next)) if flag.is_require_equals_set() => {
                !title_is_missing
                    && ["yes", "no", "on", "off", "true", "false"].contains(&next.text.to_lowercase().as_str())
            }
            (None, Some(_), Some(next)) => !self.ends_text(next),
            _ => false,
        };
        // Before a title, only quotes can say where a value ends. A shell has taken them off already.
        let one_word = title_is_missing && next.is_some_and(|next| next.quoted || self.line.is_none());
        if has_value {
            format!("--{name}={}", self.take(arg.is_some_and(is_prose) && !one_word))
        } else {
            format!("--{name}")
        }
    }

    fn take(&mut self, prose: bool) -> String {
        let more = self.words[1..].iter().take_while(|word| prose && !self.ends_text(word)).count();
        let taken;
        (taken, self.words) = self.words.split_at(1 + more);
        match (taken, self.line) {
            ([first, .., last], Some(line)) => line[first.span.start..last.span.end].into(),
            _ => taken.iter().map(|word| word.text).collect::<Vec<_>>().join(" "),
        }
    }

    /// In a shell every option does. In chat, where text often speaks of options, only one that this command takes, or
    /// what looks like a typo for one, or a closing `--project NAME`.
    fn ends_text(&self, word: &Word) -> bool {
        let Some((name, _)) = option(word) else { return false };
        let has_options = self.command.get_arguments().any(|arg| arg.get_long().is_some() && !arg.is_global_set());
        let mut known = self.options().filter_map(Arg::get_long);
        let names_project = name == "project"
            && self.words.iter().rev().nth(1).is_some_and(|last_but_one| last_but_one.span == word.span);
        if self.line.is_none() && word.text.starts_with("--") || names_project {
            return true;
        }
        has_options
            && known.any(|known| {
                known == name || word.text.starts_with("--") && strsim::damerau_levenshtein(known, &name) <= 1
            })
    }

    fn options(&self) -> impl Iterator<Item = &'a Arg> + use<'a> {
        self.command.get_arguments().chain(self.root.get_arguments())
    }

    fn find(&self, name: &str) -> Option<&'a Arg> {
        self.options().find(|arg| arg.get_long() == Some(name))
    }
}

/// The name and value of `--name=value`. Phones turn the two hyphens into a long dash.
fn option<'a>(word: &Word<'a>) -> Option<(String, Option<&'a str>)> {
    let rest = ["--", "—", "–"].iter().find_map(|dashes| word.text.strip_prefix(dashes)).filter(|_| !word.quoted)?;
    let (name, value) = rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value)));
    name.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| (name.to_lowercase(), value))
}

fn is_prose(arg: &Arg) -> bool {
    arg.get_value_names().unwrap_or_default().iter().any(|name| PROSE.contains(&name.as_str()))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::commands::chat::Line;

    #[test]
    fn chat_text_reaches_its_command_as_written() {
        let check = |line, expected: &[&str]| assert_eq!(from_chat(&Line::command(), line), expected, "{line}");
        check("PAUSE @Lea", &["pause", "--", "@Lea"]);
        check("add Fix Ana's  “big” bug", &["add", "--", "Fix Ana's  “big” bug"]);
        check(
            "add “Fix it” —spec It’s broken\nbadly --check a b --check ‘c’ --urgent",
            &["add", "--spec=It’s broken\nbadly", "--check=a b", "--check=c", "--urgent", "--", "Fix it"],
        );
        check("add Support --force — at last --due 1 Mar", &["add", "--due=1 Mar", "--", "Support --force — at last"]);
        check("add Fix it --sepc now", &["add", "--sepc", "--", "Fix it", "now"]);
        check("add --milestone M-1 --spec \"a b\" Fix it", &["add", "--milestone=M-1", "--spec=a b", "--", "Fix it"]);
        check(
            "add --spec=\"a b\" Fix --due=1 Mar --urgent no",
            &["add", "--spec=a b", "--due=1 Mar", "--urgent=no", "--", "Fix"],
        );
        check("add --check tests pass Fix login", &["add", "--check=tests pass Fix login"]);
        check(
            "brief set Use --project x=1 --project other",
            &["brief", "set", "--project=other", "--", "Use --project x=1"],
        );
        check("comment i-1 --json is \"wrong\" here", &["comment", "--", "i-1", "--json is \"wrong\" here"]);
        check("--project Kiosk Brief Set 'tis a kiosk", &["--project=Kiosk", "brief", "set", "--", "'tis a kiosk"]);
    }

    #[test]
    fn a_shell_needs_no_quotes_either() {
        let check = |arguments: &[&str], expected: &[&str]| {
            let arguments: Vec<String> = arguments.iter().map(|text| text.to_string()).collect();
            assert_eq!(from_shell(&Line::command(), &arguments), expected);
        };
        check(&["comment", "I-1", "looks", "good", "--json"], &["comment", "--json", "--", "I-1", "looks good"]);
        check(
            &["add", "--force is broken", "--spec", "- a list"],
            &["add", "--spec=- a list", "--", "--force is broken"],
        );
        check(&["add", "Fix", "--bogus"], &["add", "--bogus", "--", "Fix"]);
    }
}
