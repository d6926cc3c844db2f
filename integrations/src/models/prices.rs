//! What a model's tokens cost. The APIs do not say.

use std::collections::BTreeMap;

use minga_core::ports::brain::Usage;
use serde::Deserialize;

/// Dollars for a million tokens. Cached tokens cost as much as other input unless they have a price of their own.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// By the model's name.
pub type Prices = BTreeMap<String, Price>;

/// The list prices of the default models, with `chosen` on top.
pub fn with_defaults(chosen: Prices) -> Prices {
    let defaults = [
        (super::Vendor::Anthropic, Price { input: 2.0, output: 10.0, cache_read: Some(0.2), cache_write: Some(2.5) }),
        (super::Vendor::Openai, Price { input: 5.0, output: 30.0, cache_read: Some(0.5), cache_write: None }),
    ];
    defaults.map(|(vendor, price)| (vendor.default_model().to_owned(), price)).into_iter().chain(chosen).collect()
}

impl Price {
    pub fn is_valid(&self) -> bool {
        [self.input, self.output]
            .into_iter()
            .chain(self.cache_read)
            .chain(self.cache_write)
            .all(|rate| rate.is_finite() && rate >= 0.0)
    }

    pub(super) fn of(&self, usage: &Usage) -> f64 {
        let rates = [
            (usage.input, self.input),
            (usage.output, self.output),
            (usage.cache_read, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write, self.cache_write.unwrap_or(self.input)),
        ];
        rates.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6
    }
}
