//! What can go wrong in a call to Slack, and what a person can do about it.

use std::time::Duration;

use minga_core::{ids::ChannelId, ports::surface::SendError};
use serde_json::Value;
use slack_morphism::errors::SlackClientError;

use super::api::Token;

/// The wait when Slack limits the rate without saying for how long.
const USUAL_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Fault {
    Wait(Duration),
    /// The call may or may not have taken effect.
    Unknown(String),
    Refused(Refusal),
}

#[derive(Debug)]
pub struct Refusal {
    token: Token,
    code: String,
    missing_scope: Option<String>,
}

impl Fault {
    /// The library's own messages quote whole response bodies, so they are not passed on.
    pub fn of(token: Token, error: SlackClientError) -> Self {
        match error {
            SlackClientError::RateLimitError(limit) => Self::Wait(limit.retry_after.unwrap_or(USUAL_WAIT)),
            SlackClientError::ApiError(error) => Self::of_code(token, error.code, error.http_response_body),
            SlackClientError::HttpError(http) => match http.status_code.as_u16() {
                status @ (408 | 500..) => Self::Unknown(format!("Slack answered with HTTP status {status}")),
                status => Self::refused(token, &format!("HTTP status {status}")),
            },
            SlackClientError::HttpProtocolError(error) => Self::unreachable(error.cause),
            SlackClientError::SystemError(error) => Self::unreachable(error.cause),
            _ => Self::Unknown("Slack's reply could not be read".into()),
        }
    }

    pub fn refused(token: Token, code: &str) -> Self {
        Self::Refused(Refusal { token, code: code.into(), missing_scope: None })
    }

    pub fn in_channel(self, channel: &ChannelId) -> SendError {
        match self {
            Self::Wait(wait) => SendError::Wait(wait),
            Self::Unknown(cause) => SendError::Unknown(cause),
            Self::Refused(refusal) => SendError::Rejected(refusal.explain(channel)),
        }
    }

    fn of_code(token: Token, code: String, body: Option<String>) -> Self {
        match code.as_str() {
            "ratelimited" | "rate_limited" => Self::Wait(USUAL_WAIT),
            "fatal_error"
            | "internal_error"
            | "service_unavailable"
            | "request_timeout"
            | "team_added_to_org"
            | "org_login_required" => Self::Unknown(format!("Slack had a fault of its own ({code})")),
            _ => {
                let body: Value = body.and_then(|body| serde_json::from_str(&body).ok()).unwrap_or_default();
                Self::Refused(Refusal { token, code, missing_scope: body["needed"].as_str().map(Into::into) })
            }
        }
    }

    fn unreachable(cause: Option<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        let cause = cause.map_or_else(|| anyhow::anyhow!("no cause given"), anyhow::Error::from_boxed);
        Self::Unknown(format!("The connection to Slack failed: {cause:#}"))
    }
}

impl From<tokio::time::error::Elapsed> for Fault {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Unknown("Slack did not answer in time".into())
    }
}

impl From<tokio_tungstenite::tungstenite::Error> for Fault {
    fn from(error: tokio_tungstenite::tungstenite::Error) -> Self {
        Self::Unknown(format!("The socket to Slack failed: {error}"))
    }
}

impl Refusal {
    pub fn code(&self) -> &str {
        &self.code
    }

    pub fn is_outside_channel(&self) -> bool {
        matches!(self.code(), "not_in_channel" | "channel_not_found" | "no_permission")
    }

    pub fn is_about_blocks(&self) -> bool {
        matches!(self.code(), "invalid_blocks" | "msg_blocks_too_long")
    }

    /// The cause and the fix, if it is the token that Slack refused.
    pub fn about_token(&self) -> Option<String> {
        let (variable, code) = (self.token.variable(), self.code());
        match (code, self.token) {
            ("missing_scope", Token::Bot) => Some(format!(
                "{variable} lacks the scope {}. Add it under OAuth & Permissions in the Slack app's settings, and \
                 reinstall the app.",
                self.missing_scope.as_deref().unwrap_or("for this call")
            )),
            (
                "invalid_auth"
                | "not_authed"
                | "account_inactive"
                | "token_revoked"
                | "token_expired"
                | "not_allowed_token_type"
                | "missing_scope",
                token,
            ) => Some(format!("Slack rejected {variable} ({code}). {}", token.where_to_get())),
            _ => None,
        }
    }

    fn explain(&self, channel: &ChannelId) -> String {
        let code = self.code();
        self.about_token().unwrap_or_else(|| match code {
            "not_in_channel" => format!("Minga is not in {channel}. Type /invite @Minga there."),
            "channel_not_found" => format!("Minga cannot see {channel}. Check the id, and type /invite @Minga there."),
            "is_archived" => format!("{channel} is archived. Unarchive it, or type /minga here in another channel."),
            "user_not_in_channel" => format!("The person that this is for is not in {channel}. Invite them there."),
            "message_not_found" | "thread_not_found" => format!("The message in {channel} has been deleted."),
            _ if code.starts_with("restricted_action") => {
                format!("Minga may not post there in {channel} ({code}). Ask a Slack admin to allow it.")
            }
            _ => format!("Slack refused a message for {channel} ({code})."),
        })
    }
}
