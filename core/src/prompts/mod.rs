//! What models read. The wording is in the templates beside this file. Every part has a cap, so no prompt grows with
//! a project's age.

mod standing;
mod turn;
mod wakes;
mod worker;

use std::sync::LazyLock;

use minijinja::Environment;
use serde::Serialize;
pub use standing::Standing;
pub use turn::turn;
pub use worker::worker;

use crate::error::Result;

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    for (name, source) in [
        ("system", include_str!("system.md")),
        ("turn", include_str!("turn.md")),
        ("worker", include_str!("worker.md")),
    ] {
        templates.add_template(name, source).expect("the templates are part of the program");
    }
    templates
});

fn render(template: &str, values: minijinja::Value) -> Result<String> {
    Ok(TEMPLATES.get_template(template)?.render(values)?.trim_end().into())
}

/// Left out if it has no text.
#[derive(Serialize)]
struct Section {
    title: String,
    text: String,
}

fn section(title: impl Into<String>, text: impl Into<String>) -> Section {
    Section { title: title.into(), text: text.into() }
}

/// The first `most` characters of a text, and where the rest is.
fn capped(text: &str, most: usize, rest: &str) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}\n[Cut here. {rest}]", &text[..end]),
        None => text.into(),
    }
}
