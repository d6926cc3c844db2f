//! Hands a job to one coder after another, and says how the run ended.

use std::{sync::Arc, time::SystemTime};

use minga_core::ports::runner::Outcome;

use super::{Coder, Ending, Job, Worked, exchange::Exchange, report::Report};

const TAKE_OVER: &str =
    "\n\nAnother agent began this work and reached its usage limit. What it did is in the folder: go on from there.";

/// The first coder that is neither at its limit nor unable to start does the work.
pub(super) async fn relay(coders: &[Arc<dyn Coder>], mut job: Job, exchange: &Exchange) -> Worked {
    let (mut log, mut causes) = (String::new(), Vec::new());
    let mut resets: Vec<Option<SystemTime>> = Vec::new();
    for coder in coders {
        if job.stop.is_cancelled() {
            return Worked { ending: Ending::Stopped, text: String::new(), log };
        }
        // A report that is there already does not speak for this coder.
        let discarded = exchange.discard_report().map_err(|error| format!("An earlier report is in the way: {error}."));
        if let Err(cause) = discarded.and_then(|()| coder.describe()) {
            causes.push(cause);
            continue;
        }
        let worked = coder.run(job.clone()).await;
        log.push_str(&worked.log);
        match worked.ending {
            Ending::Limit { until } => {
                if resets.is_empty() {
                    job.prompt.push_str(TAKE_OVER);
                }
                resets.push(until);
            }
            Ending::NotStarted => {}
            Ending::Clean | Ending::Failed | Ending::Stopped => return Worked { log, ..worked },
        }
        log.push_str(&format!("\n{}\n", worked.text));
        causes.push(worked.text);
    }
    let ending = if resets.is_empty() {
        Ending::NotStarted
    } else {
        Ending::Limit { until: resets.into_iter().flatten().min() }
    };
    Worked { ending, text: causes.join("\n"), log }
}

/// The outcome and the summary. A worker that ran to an end of its own is judged by its report, if it wrote one.
pub(super) fn verdict(ending: Ending, text: String, report: Result<Option<Report>, String>) -> (Outcome, String) {
    match (ending, report) {
        (Ending::Stopped, _) if text.is_empty() => (Outcome::Stopped, "The run was stopped.".into()),
        (Ending::Stopped, _) => (Outcome::Stopped, text),
        (Ending::NotStarted, _) => (Outcome::NotStarted, text),
        (Ending::Limit { until }, _) => (Outcome::Limit { until }, text),
        (Ending::Clean, Ok(None)) => (Outcome::Finished, text),
        (Ending::Failed, Ok(None)) => (Outcome::Failed, text),
        (Ending::Clean, Ok(Some(report))) if !report.summary.is_empty() => (report.outcome, report.summary),
        (_, Ok(Some(report))) => (report.outcome, paragraphs([report.summary, text])),
        (_, Err(broken)) => (Outcome::Failed, paragraphs([broken, text])),
    }
}

pub(super) fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}
