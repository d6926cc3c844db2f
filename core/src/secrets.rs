//! The configured secrets, which no post, prompt, log or push may hold.

use std::{borrow::Cow, sync::Arc};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// Shorter values are placeholders for servers that take any key, and masking them would damage ordinary words.
const SHORTEST: usize = 8;

#[derive(Debug, Clone, Default)]
pub struct Secrets(Arc<[SecretString]>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = SecretString>) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|value| value.expose_secret().len() >= SHORTEST).collect();
        // Longest first, so that a secret which contains another is masked whole.
        values.sort_by_key(|value| std::cmp::Reverse(value.expose_secret().len()));
        Self(values.into())
    }

    pub fn found_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret.expose_secret()))
    }

    /// Outside text as Minga keeps it: masked, with plain line ends, and without the NUL that PostgreSQL cannot store.
    pub fn clean(&self, text: &str) -> String {
        self.mask(&text.replace("\r\n", "\n").replace('\0', "")).into_owned()
    }

    /// Cleans each text in a value.
    pub(crate) fn clean_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.clean(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.clean_all(value)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.clean_all(value)),
            _ => {}
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().map(ExposeSecret::expose_secret).fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) { Cow::Owned(text.replace(secret, "[secret]")) } else { text }
        })
    }
}
