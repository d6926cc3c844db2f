//! Markdown as plain text, for places that show no formatting.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The text without emphasis marks and escapes. Lines, lists, code and link targets stay.
pub fn plain(markdown: &str) -> String {
    let mut page = Page::default();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(tag) => page.start(tag, &markdown[..range.start]),
            Event::End(tag) => page.end(tag),
            Event::Text(code) if page.in_code => page.text.push_str(&code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => page.write(&text),
            Event::Code(code) => page.write(&format!("`{code}`")),
            Event::SoftBreak | Event::HardBreak => page.text.push('\n'),
            Event::Rule => {
                page.begin_block(&markdown[..range.start]);
                page.write("---");
            }
            _ => {}
        }
    }
    page.text.trim_end_matches('\n').to_owned()
}

#[derive(Default)]
struct Page {
    text: String,
    /// What each open list item and quotation puts before the next line.
    margins: Vec<String>,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    /// The target of each open link, and where its label starts in `text`.
    links: Vec<(String, usize)>,
    /// Where each cell of the open table starts in `text`, by row.
    rows: Vec<Vec<usize>>,
    in_code: bool,
}

impl Page {
    const QUOTE: &str = "> ";

    fn start(&mut self, tag: Tag<'_>, source_before: &str) {
        match tag {
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough => {}
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.write_margin();
                self.links.push((dest_url.into_string(), self.text.len()));
            }
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::TableCell => {
                self.write_margin();
                self.rows.last_mut().into_iter().for_each(|row| row.push(self.text.len()));
            }
            block => {
                self.begin_block(source_before);
                self.open(&block);
            }
        }
    }

    fn open(&mut self, block: &Tag<'_>) {
        match block {
            Tag::CodeBlock(_) => self.in_code = true,
            Tag::BlockQuote(_) => self.margins.push(Self::QUOTE.to_owned()),
            Tag::List(first) => self.lists.push(*first),
            Tag::Item => self.margins.push(match self.lists.last_mut() {
                Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                _ => "- ".to_owned(),
            }),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::CodeBlock => self.in_code = false,
            TagEnd::BlockQuote(_) | TagEnd::Item => drop(self.margins.pop()),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::Table => self.end_table(),
            _ => {}
        }
    }

    fn end_link(&mut self) {
        let Some((url, start)) = self.links.pop() else { return };
        match &self.text[start..] {
            "" => self.write(&url),
            label if label == url || url.is_empty() => {}
            _ => self.write(&format!(" ({url})")),
        }
    }

    /// The cells were written end to end. Only now are the columns' widths known, so they are taken back and padded.
    fn end_table(&mut self) {
        let mut rows: Vec<Vec<String>> = Vec::new();
        for starts in std::mem::take(&mut self.rows).into_iter().rev() {
            rows.push(starts.into_iter().rev().map(|start| self.text.split_off(start)).collect());
        }
        rows.reverse();
        rows.iter_mut().for_each(|row| row.reverse());
        let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|c: &String| c.chars().count()).max();
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for row in &rows {
            let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            self.write(&format!("{}\n", cells.join(" | ").trim_end()));
        }
    }

    /// Starts a new line, after an empty one if the source has an empty one here.
    fn begin_block(&mut self, source_before: &str) {
        if self.text.is_empty() {
            return;
        }
        let previous_line = source_before.rsplit('\n').nth(1);
        let spaced = previous_line.is_some_and(|line| line.trim_matches(['>', ' ', '\t', '\r']).is_empty());
        while !self.text.ends_with(if spaced { "\n\n" } else { "\n" }) {
            self.text.push('\n');
        }
    }

    fn write(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            self.write_margin();
            self.text.push_str(line);
        }
    }

    fn write_margin(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            return;
        }
        for margin in &mut self.margins {
            self.text.push_str(margin);
            // A list marker shows once, and is indentation from then on.
            if margin != Self::QUOTE {
                *margin = " ".repeat(margin.len());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(markdown: &str, expected: &str) {
        assert_eq!(super::plain(markdown), expected);
    }

    #[test]
    fn drops_marks_and_keeps_meaning() {
        check(
            "# Plan\n**Bold** _and_ \\*this\\*\nnext\n\n`a_b` <b>x</b>",
            "Plan\nBold and *this*\nnext\n\n`a_b` <b>x</b>",
        );
        check("[docs](https://x.io/a_(b)) <https://x.io>", "docs (https://x.io/a_(b)) https://x.io");
        check("<div>\nhi\n</div>", "<div>\nhi\n</div>");
    }

    #[test]
    fn keeps_the_shape_of_blocks() {
        check(
            "Steps:\n\n3. one\n   * in\n     more\n4. two\n\nend",
            "Steps:\n\n3. one\n   - in\n     more\n4. two\n\nend",
        );
        check("> a\n> b\n\n---", "> a\n> b\n\n---");
        check("See\n```py\nf(**kw)\n\n  \\*\n```\nend", "See\nf(**kw)\n\n  \\*\nend");
        check("|Item|State|\n|-|-|\n|**I-100**|done|\n||new|", "Item  | State\nI-100 | done\n      | new");
    }
}
