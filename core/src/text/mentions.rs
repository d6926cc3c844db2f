//! Finding `@name` in chat text.
//!
//! This scans by hand because a CommonMark parser misreads chat: it carries a quotation on to the next line, takes
//! an indented line for code, and does not see a fence that closes at the end of a line of code.

use std::ops::Range;

use crate::ids::Name;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub name: Name,
    /// In bytes, including the `@`.
    pub range: Range<usize>,
}

/// Every `@name`, in order, that is not part of code, a quotation, an address or a longer name.
pub fn mentions(markdown: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(c) = markdown[at..].chars().next() {
        let (before, rest) = markdown.split_at(at);
        if c == '@' {
            found.extend(mention(before, rest));
        }
        at += unspoken(before, rest).unwrap_or(c.len_utf8());
    }
    found
}

fn mention(before: &str, rest: &str) -> Option<Mention> {
    if before.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '<' | '@')) {
        return None;
    }
    let word = rest[1..].split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_')).next()?;
    let name = word.split("--").next()?.trim_end_matches(['-', '_']);
    let after = &rest[1 + name.len()..];
    // As in `@lea.example`, `@lea/package` and `@lea@host`.
    if after.strip_prefix(['.', '/', '@']).is_some_and(|more| more.starts_with(char::is_alphanumeric)) {
        return None;
    }
    Some(Mention { name: name.parse().ok()?, range: before.len()..before.len() + 1 + name.len() })
}

/// The length of the quoted line, code, address or escape that starts here, if one does.
fn unspoken(before: &str, rest: &str) -> Option<usize> {
    match rest.as_bytes() {
        [b'\\', next, ..] if next.is_ascii_punctuation() => Some(2),
        [b'>', ..] if starts_line(before) => Some(rest.find('\n').unwrap_or(rest.len())),
        [b'`', ..] => Some(code(before, rest, '`')),
        [b'~', b'~', b'~', ..] if starts_line(before) => Some(code(before, rest, '~')),
        [b':', b'/', b'/', ..] => Some(address(rest)),
        [b'/', ..] if ends_with_host(before) => Some(address(rest)),
        _ => None,
    }
}

/// Whether only indentation and list markers stand between the start of the line and here.
fn starts_line(before: &str) -> bool {
    let is_marker = |c: char| c.is_ascii_digit() || matches!(c, ' ' | '\t' | '-' | '*' | '+' | '.' | ')');
    let earlier = before.trim_end_matches(is_marker);
    let markers = &before[earlier.len()..];
    (earlier.is_empty() || earlier.ends_with('\n'))
        && (markers.is_empty() || markers.ends_with([' ', '\t']))
        && markers.split_whitespace().all(|marker| marker.ends_with(['-', '*', '+', '.', ')']))
}

/// Up to the end of the closing marks. Marks that are never closed are plain text, unless they open a code block.
fn code(before: &str, rest: &str, mark: char) -> usize {
    let run = |text: &str| text.len() - text.trim_start_matches(mark).len();
    let opening = run(rest);
    let is_block = opening >= 3;
    let mut at = opening;
    while let Some(gap) = rest[at..].find(mark) {
        if !is_block && rest[at..at + gap].contains("\n\n") {
            break;
        }
        let closing = run(&rest[at + gap..]);
        at += gap + closing;
        if closing == opening || (is_block && closing > opening) {
            return at;
        }
    }
    if is_block && starts_line(before) { rest.len() } else { opening }
}

fn ends_with_host(before: &str) -> bool {
    let name = before.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    name.len() < before.len() && name.strip_suffix('.').is_some_and(|host| host.ends_with(char::is_alphanumeric))
}

fn address(rest: &str) -> usize {
    rest.find(|c: char| c.is_whitespace() || matches!(c, ')' | '>' | '`')).unwrap_or(rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        let found = mentions(text);
        assert_eq!(found.iter().map(|mention| mention.name.as_str()).collect::<Vec<_>>(), expected, "{text}");
        for mention in found {
            assert_eq!(text[mention.range].to_lowercase(), format!("@{}", mention.name));
        }
    }

    #[test]
    fn finds_names_beside_punctuation() {
        for text in ["@lea's", "é (@Lea)", "ok @LEA.", "@lea- hi", "@lea--hi", "_@lea_", "**@lea**", "->@lea"] {
            check(text, &["lea"]);
        }
        check("@lea/@rio,@zoë", &["lea", "rio", "zoë"]);
        check("@lea-2 @leander", &["lea-2", "leander"]);
    }

    #[test]
    fn skips_code_quotations_and_addresses() {
        let code = ["`@lea`", "``a ` @lea``", "```\n@lea", "~~~\n@lea\n~~~", "````\n```\n@lea\n````"];
        let quoted = ["> @lea", "a\n  > @lea", "- > @lea", r"\@lea"];
        let addresses = ["a@lea", "a-@lea.com", "https://x.io/?q=@lea", "x.io/@lea", "@lea/ui", "<@U123>", "@ lea"];
        for text in [&code[..], &quoted, &addresses].concat() {
            check(text, &[]);
        }
    }

    #[test]
    fn reads_chat_as_people_write_it() {
        check("> @rio said\n@lea why?", &["lea"]);
        check("look:\n\n    @lea", &["lea"]);
        check("```let a = @rio;\nb```\n@lea why?", &["lea"]);
        check("it`s odd @lea\n\n`x`", &["lea"]);
        check("3 > 2 @lea", &["lea"]);
        check("[docs](https://x.io/@rio) @lea", &["lea"]);
    }
}
