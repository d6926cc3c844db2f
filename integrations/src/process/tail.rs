//! The end of a stream of any length.

use std::collections::VecDeque;

const CUT: &str = "[…]";

/// Keeps the last bytes that it was given.
#[derive(Debug, Clone)]
pub struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
    cut: bool,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit, cut: false }
    }

    /// The end of `text`, in at most `limit` bytes.
    pub fn of(text: &str, limit: usize) -> String {
        if text.len() <= limit {
            return text.to_owned();
        }
        after_cut(&text[text.ceil_char_boundary(text.len() - limit.saturating_sub(CUT.len()))..])
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.limit);
        self.bytes.drain(..excess);
        self.cut |= excess > 0;
    }

    /// What it holds, in at most its limit of bytes.
    pub fn into_text(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        Self::of(&if self.cut { after_cut(&text) } else { text.into_owned() }, self.limit)
    }
}

/// Drops the word that was cut through, because half a secret would get past masking.
fn after_cut(text: &str) -> String {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_graphic() && c != '"');
    format!("{CUT}{rest}")
}
