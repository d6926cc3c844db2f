//! Cutting Markdown into pieces that each fit a post and read well alone.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::fenced;

/// At least one piece, each of at most `limit` characters. Only the white space at a cut is dropped.
///
/// A code block that fits in a piece is never cut. A longer one gets pieces of its own, each with its own fence.
pub fn split(markdown: &str, limit: usize) -> Vec<String> {
    let limit = limit.max(1);
    if fits(markdown, limit) {
        return vec![markdown.to_owned()];
    }
    let mut pieces = Vec::new();
    let mut whole = Vec::new();
    let mut done = 0;
    for block in code_blocks(markdown) {
        let line_start = markdown[..block.range.start].rfind('\n').map_or(0, |at| at + 1);
        if fits(&markdown[line_start..block.range.end], limit) {
            whole.push(line_start..block.range.end);
        } else if let Some(code) = split_code(&block, limit) {
            pieces.extend(split_prose(&markdown[..block.range.start], done, limit, &whole));
            pieces.extend(code);
            done = block.range.end;
        }
    }
    pieces.extend(split_prose(markdown, done, limit, &whole));
    if pieces.is_empty() { vec![String::new()] } else { pieces }
}

struct CodeBlock {
    range: Range<usize>,
    info: String,
    code: String,
}

fn code_blocks(markdown: &str) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut open = None;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), _) => {
                open = Some(CodeBlock { range, info: info.into_string(), code: String::new() });
            }
            (Event::Text(text), Some(block)) => block.code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

fn split_prose(text: &str, mut from: usize, limit: usize, whole: &[Range<usize>]) -> Vec<String> {
    let mut pieces = Vec::new();
    while let Some(gap) = text[from..].find(|c: char| !c.is_whitespace()) {
        // Indentation stays, because it nests a list.
        from += text[from..from + gap].rfind('\n').map_or(gap, |newline| newline + 1);
        let allowed = |at: usize| {
            let next = whole.partition_point(|block| block.end <= from + at);
            whole.get(next).is_none_or(|block| block.start >= from + at)
        };
        let end = from + best_cut(&text[from..], limit, allowed);
        pieces.push(text[from..end].trim_end().to_owned());
        from = end;
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// `None` if the fences alone would fill a piece.
fn split_code(block: &CodeBlock, limit: usize) -> Option<Vec<String>> {
    let body = block.code.strip_suffix('\n').unwrap_or(&block.code);
    // An info string too long to repeat is shown once, as the first line of the code.
    let (info, code) = if fits(&block.info, limit / 4) {
        (block.info.as_str(), body.to_owned())
    } else {
        let language = block.info.split_whitespace().next().filter(|word| fits(word, limit / 4));
        (language.unwrap_or(""), format!("{}\n{body}", block.info))
    };
    let wrap = |code: &str| fenced(info, &format!("{code}\n"));
    let fences = wrap(&code).chars().count() - code.chars().count();
    let room = limit.checked_sub(fences).filter(|room| *room > 0)?;
    let mut pieces = Vec::new();
    let mut rest = code.as_str();
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(best_cut(rest, room, |_| true));
        pieces.push(wrap(piece));
        rest = after.strip_prefix('\n').unwrap_or(after);
    }
    Some(pieces)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Break {
    Letter,
    Word,
    Line,
    Paragraph,
    End,
}

/// The byte offset of the last of the best breaks within `room` characters.
fn best_cut(text: &str, room: usize, allowed: impl Fn(usize) -> bool) -> usize {
    let ends = text.char_indices().map(|(at, c)| at + c.len_utf8()).take(room);
    ends.max_by_key(|&at| (allowed(at), break_before(&text[at..]))).unwrap_or(text.len())
}

fn break_before(rest: &str) -> Break {
    match rest.strip_prefix('\n') {
        Some(next) if next.trim_start_matches([' ', '\t', '\r']).starts_with('\n') => Break::Paragraph,
        Some(_) => Break::Line,
        None if rest.is_empty() => Break::End,
        None if rest.starts_with(char::is_whitespace) => Break::Word,
        None => Break::Letter,
    }
}

fn fits(text: &str, limit: usize) -> bool {
    text.chars().nth(limit).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(markdown: &str, limit: usize, expected: &[&str]) {
        assert_eq!(split(markdown, limit), expected);
    }

    #[test]
    fn breaks_at_paragraphs_then_lines_then_words() {
        check("", 5, &[""]);
        check("        ", 5, &[""]);
        check("one\n\ntwo\nthree four", 12, &["one", "two", "three four"]);
        check("one two three", 7, &["one two", "three"]);
        check("- one\n  - two", 8, &["- one", "  - two"]);
        check("日本語です", 2, &["日本", "語で", "す"]);
    }

    #[test]
    fn keeps_fences_balanced() {
        check("intro\n```\na\n\nb\n```\nend", 14, &["intro", "```\na\n\nb\n```", "end"]);
        check("```rs\none()\n  two()\n```\nend", 18, &["```rs\none()\n```", "```rs\n  two()\n```", "end"]);
        check("1. do\n   ~~~\n   aaaa\n   bbbb", 12, &["1. do", "```\naaaa\n```", "```\nbbbb\n```"]);
        check("```rs title=long\nbody()\n```", 23, &["```rs\nrs title=long\n```", "```rs\nbody()\n```"]);
    }

    #[test]
    fn fits_and_loses_nothing_at_any_limit() {
        let code = "語 🙂 ``` 語語\n\n".repeat(9);
        let markdown = format!("語語 語\n\n````{}\n{code}````\n> ```\n> 語\n> ```\n- 🙂", "語".repeat(90));
        let content = |text: &str| text.replace(|c: char| c.is_ascii(), "");
        for limit in 1..260 {
            let pieces = split(&markdown, limit);
            assert!(pieces.iter().all(|piece| fits(piece, limit)), "{limit}: {pieces:?}");
            assert_eq!(content(&pieces.concat()), content(&markdown), "{limit}");
        }
    }
}
