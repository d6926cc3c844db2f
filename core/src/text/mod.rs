//! Markdown as every surface needs it: split to fit, searched for mentions, escaped, or flattened.

mod escape;
mod mentions;
mod plain;
mod split;

use std::borrow::Cow;

pub use escape::{escape, fenced};
pub use mentions::{Mention, mentions};
pub use plain::plain;
pub use split::split;

/// At most `chars` characters of the text, the last of which is `…` if anything was cut.
pub fn clip(text: &str, chars: usize) -> Cow<'_, str> {
    if text.chars().nth(chars).is_none() {
        return text.into();
    }
    let Some(kept) = chars.checked_sub(1) else { return "".into() };
    let start: String = text.chars().take(kept).collect();
    format!("{}…", start.trim_end()).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn clips_by_characters() {
        let check = |text, chars, expected: &str| assert_eq!(super::clip(text, chars), expected);
        check("日本語", 3, "日本語");
        check("日本語です", 3, "日本…");
        check("one two", 5, "one…");
        check("one", 0, "");
    }
}
