//! Markdown and plain text, as people and models write them.
