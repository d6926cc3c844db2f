//! Turns the CLI's running totals into the increments that a meter takes.

use minga_core::ports::brain::{Meter, Usage};

use super::events::{Closing, Streamed, Tokens};

/// Input, cache writes, cache reads and output.
type Counts = [u64; 4];

pub(super) struct Spending<'a> {
    /// The CLI names a price for a subscription's tokens too, which nobody is charged.
    pub billed: bool,
    meter: &'a dyn Meter,
    this_answer: Counts,
    reported: Counts,
}

impl<'a> Spending<'a> {
    pub fn new(meter: &'a dyn Meter, billed: bool) -> Self {
        Self { billed, meter, this_answer: Counts::default(), reported: Counts::default() }
    }

    pub async fn streamed(&mut self, event: Streamed) {
        let so_far = match event {
            Streamed::MessageStart { message } => {
                self.this_answer = Counts::default();
                message.usage
            }
            Streamed::MessageDelta { usage } => usage,
        };
        let new = combine(counts(so_far), self.this_answer, u64::saturating_sub);
        self.this_answer = combine(self.this_answer, new, u64::saturating_add);
        self.report(new, None).await;
    }

    /// The result holds the price, and the tokens of calls that were not streamed.
    pub async fn settle(&mut self, closing: &Closing) {
        let by_model = closing.usage_by_model.values().copied().map(counts);
        let total = by_model.fold(Counts::default(), |sum, model| combine(sum, model, u64::saturating_add));
        let dollars = closing.total_cost_usd.filter(|dollars| self.billed && *dollars > 0.0);
        self.report(combine(total, self.reported, u64::saturating_sub), dollars).await;
    }

    async fn report(&mut self, new: Counts, dollars: Option<f64>) {
        if new != Counts::default() || dollars.is_some() {
            self.reported = combine(self.reported, new, u64::saturating_add);
            let [input, cache_write, cache_read, output] = new;
            self.meter.spent(Usage { input, cache_write, cache_read, output, dollars }).await;
        }
    }
}

fn counts(tokens: Tokens) -> Counts {
    [tokens.input_tokens, tokens.cache_creation_input_tokens, tokens.cache_read_input_tokens, tokens.output_tokens]
        .map(Option::unwrap_or_default)
}

fn combine(left: Counts, right: Counts, how: fn(u64, u64) -> u64) -> Counts {
    std::array::from_fn(|kind| how(left[kind], right[kind]))
}
