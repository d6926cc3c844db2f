//! `.minga/report.json`, as programs really write it.

use minga_core::ports::runner::Outcome;
use serde_json::{Map, Value};

pub(super) struct Report {
    pub outcome: Outcome,
    pub summary: String,
}

impl Report {
    /// The error completes "The report …".
    pub fn parse(content: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(content).map_err(|error| format!("is not UTF-8 text: {error}"))?;
        let fields: Map<String, Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("is not a JSON object: {error}"))?;
        let field = |name: &str| fields.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, it)| it);
        let stated = field("outcome").ok_or("has no \"outcome\"")?;
        let outcome = match stated.as_str().unwrap_or_default().trim().to_lowercase().as_str() {
            "finished" => Outcome::Finished,
            "blocked" => Outcome::Blocked,
            "impossible" => Outcome::Impossible,
            _ => return Err(format!("has the unknown outcome {stated}")),
        };
        Ok(Self { outcome, summary: field("summary").map(prose).unwrap_or_default() })
    }
}

/// Models write a list of points as often as a sentence.
fn prose(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().replace("\r\n", "\n"),
        Value::Array(points) => points.iter().map(prose).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}
