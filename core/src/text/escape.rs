//! Placing other people's text in Markdown so that it stays text.

/// The text on one line, with a backslash before only those characters that Markdown would act on.
pub fn escape(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let marker = block_marker(&line);
    let brackets = brackets_could_link(&line);
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        if marker == Some(at) || (brackets && matches!(c, '[' | ']')) || acts_inline(before, c, after) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A code block whose fence is longer than any run of backticks in it.
pub fn fenced(info: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    let info = info.replace(['`', '\n', '\r'], " ");
    let newline = if code.is_empty() || code.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{}\n{code}{newline}{fence}", info.trim())
}

/// The ends of the text count as unknown neighbours, since the caller may put anything there.
fn acts_inline(before: &str, c: char, after: &str) -> bool {
    let between = |test: fn(char) -> bool| before.ends_with(test) && after.starts_with(test);
    match c {
        '`' | '|' => true,
        '*' | '~' => !between(char::is_whitespace),
        '_' => !between(char::is_whitespace) && !inside_word(before, after),
        '\\' => after.chars().next().is_none_or(|next| next.is_ascii_punctuation()),
        '<' => !after.starts_with([' ', '=']),
        '&' => {
            let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
            rest.len() < after.len() && rest.starts_with(';')
        }
        _ => false,
    }
}

fn inside_word(before: &str, after: &str) -> bool {
    before.trim_end_matches('_').ends_with(char::is_alphanumeric)
        && after.trim_start_matches('_').starts_with(char::is_alphanumeric)
}

/// `[WIP] title` is harmless. Brackets that make a link, or that could pair with the caller's, are not.
fn brackets_could_link(line: &str) -> bool {
    let depth = line.chars().try_fold(0_usize, |depth, c| match c {
        '[' => Some(depth + 1),
        ']' => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth != Some(0) || line.ends_with(']') || ["](", "]:", "[ ]", "[x]"].iter().any(|link| line.contains(link))
}

/// Where the character is that would make a heading, quotation, list or rule if the text began a line.
fn block_marker(line: &str) -> Option<usize> {
    let word = line.split(' ').next()?;
    let only = |c: char| !word.is_empty() && word.chars().all(|other| other == c);
    if word.starts_with('>') || word == "+" || only('#') || only('-') || only('=') {
        return Some(0);
    }
    let number = word.strip_suffix(['.', ')'])?;
    (!number.is_empty() && number.bytes().all(|b| b.is_ascii_digit())).then_some(number.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::plain;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(escape(text), expected);
        assert_eq!(plain(expected), text);
        assert_eq!(plain(&format!("- [{expected}](u)")), format!("- {text} (u)"));
    }

    #[test]
    fn leaves_ordinary_text_alone() {
        for text in ["Fix snake_case, a__b (again)!", "[WIP] R&D: 2 * 3 <= 7", "#12 in C:\\temp", "1.5 is -ok-"] {
            check(text, text);
        }
    }

    #[test]
    fn escapes_what_markdown_would_act_on() {
        check("**kwargs and _x_", r"\*\*kwargs and \_x\_");
        check("[pay](http://x) `a` ~~b~~", r"\[pay\](http://x) \`a\` \~\~b\~\~");
        check("a] <b> &amp; \\", r"a\] \<b> \&amp; \\");
        check("# big", r"\# big");
        check("1. first", r"1\. first");
        assert_eq!(escape("two\n\n# lines"), "two # lines");
    }

    #[test]
    fn code_cannot_close_its_fence() {
        assert_eq!(fenced("diff", "+a\n"), "```diff\n+a\n```");
        assert_eq!(fenced("a`\nb", "```\n# out"), "````a  b\n```\n# out\n````");
    }
}
