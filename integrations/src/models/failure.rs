//! Turns an API's errors into sentences with the cause and the fix.

use std::{
    error::Error,
    time::{Duration, SystemTime},
};

use genai::webc;
use minga_core::ports::brain::Failure;
use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::Endpoint;

/// How many characters of a service's own words are quoted.
const QUOTED: usize = 300;
/// A longer wait than this is taken for a mistake.
const LONGEST_WAIT: Duration = Duration::from_secs(31 * 24 * 60 * 60);

pub(super) fn explain(endpoint: &Endpoint, model: &str, error: &genai::Error) -> Failure {
    let (url, check_url) = (shown_url(endpoint), check_url(endpoint));
    Failure::Broken(match web_error(error) {
        Some(webc::Error::ResponseFailedStatus { status, body, headers }) => {
            return refusal(endpoint, model, status.as_u16(), body, headers);
        }
        Some(webc::Error::Reqwest(error)) if error.is_builder() => {
            format!(
                "No request to {url} could be made. Check {} for stray characters. {check_url}",
                endpoint.vendor.key_variable()
            )
        }
        Some(webc::Error::Reqwest(error)) if error.is_timeout() && !error.is_connect() => {
            format!("The model at {url} took too long to answer. If that lasts, choose a faster model.")
        }
        Some(webc::Error::Reqwest(error)) => {
            format!("The model at {url} could not be reached: {}. {check_url}", root_cause(error))
        }
        // genai's own text for these holds the whole prompt.
        _ => format!("What {url} sent is not a model's answer that Minga can read. {check_url}"),
    })
}

/// OpenAI's newer models take tools through chat completions only with reasoning switched off.
pub(super) fn forbids_reasoning(error: &genai::Error) -> bool {
    matches!(web_error(error), Some(webc::Error::ResponseFailedStatus { status, body, .. })
        if status.as_u16() == 400 && body.contains("Function tools with reasoning_effort are not supported"))
}

pub(super) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn refusal(endpoint: &Endpoint, model: &str, status: u16, body: &str, headers: &HeaderMap) -> Failure {
    let (url, key, said) = (shown_url(endpoint), endpoint.vendor.key_variable(), quote(endpoint, body));
    let limit = |cause| Failure::Limit { cause, until: reset(headers) };
    if status == 402 || body.contains("insufficient_quota") || body.contains("credit balance is too low") {
        return limit(format!("The account behind {key} is out of credit. Add credit, or use another key."));
    }
    let kind = if matches!(status, 400 | 413 | 422) { Failure::Unfit } else { Failure::Broken };
    kind(match status {
        429 => return limit(format!("The rate limit of {key} has been reached{said}.")),
        503 | 529 => return limit(format!("The model at {url} is overloaded.")),
        // Its message is left out, because OpenAI's repeats a part of the key.
        401 => format!("{url} rejected {key}. Put a valid key in secrets.env or the environment, and restart Minga."),
        403 => format!("{key} may not use `{model}`{said}. Check the key's permissions."),
        404 if body.contains("model") => {
            format!(
                "{url} has no model `{model}` for this key. Choose another with `/minga agent set AGENT --model NAME`."
            )
        }
        300..=399 | 404 | 405 => format!("There is no model API at {url} (HTTP {status}). {}", check_url(endpoint)),
        500.. => format!("The model at {url} failed with HTTP {status}{said}. That usually passes."),
        _ => format!("{url} refused the request for `{model}`{said}."),
    })
}

fn reset(headers: &HeaderMap) -> Option<SystemTime> {
    let number = |name| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let seconds = number("retry-after-ms").map(|millis| millis / 1000.0).or_else(|| number("retry-after"))?;
    let wait = Duration::try_from_secs_f64(seconds).ok().filter(|wait| *wait <= LONGEST_WAIT)?;
    Some(SystemTime::now() + wait)
}

/// The service's own message, in brackets and after a space; or nothing.
fn quote(endpoint: &Endpoint, body: &str) -> String {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let message = [&body["error"]["message"], &body["error"], &body["message"]].into_iter().find_map(Value::as_str);
    let Some(message) = message else { return String::new() };
    // Masked here, because a key that the cut went through would no longer be recognised.
    let key = endpoint.key.expose_secret();
    let words = message.split_whitespace().map(|word| if key.len() > 8 && word.contains(key) { "[key]" } else { word });
    let message: String = words.collect::<Vec<_>>().join(" ").chars().take(QUOTED).collect();
    format!(" ({})", message.trim_end_matches('.'))
}

fn web_error(error: &genai::Error) -> Option<&webc::Error> {
    match error {
        genai::Error::WebModelCall { webc_error, .. } => Some(webc_error),
        _ => None,
    }
}

/// The address without the password that it may hold.
fn shown_url(endpoint: &Endpoint) -> String {
    let Ok(url) = url::Url::parse(&endpoint.url) else { return endpoint.url.clone() };
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

fn check_url(endpoint: &Endpoint) -> String {
    format!("Check the network, and `api_url` under [{}] in minga.toml.", endpoint.vendor.kind())
}
