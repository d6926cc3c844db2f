//! Slack as a surface: events arrive over Socket Mode, and posts leave through the Web API.

mod api;
mod events;
mod faults;
mod listen;
mod mrkdwn;
mod render;
mod socket;
mod surface;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use self::api::{Api, Token};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Such as `https://slack.com/api`.
    pub api_url: Url,
    pub bot_token: SecretString,
    pub app_token: SecretString,
}

#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// The longest that a call, a handshake or a write to the socket may take.
    pub request: Duration,
    /// The time between pings. A socket that leaves two in a row unanswered is dead.
    pub ping: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self { request: Duration::from_secs(15), ping: Duration::from_secs(10) }
    }
}

/// Something that only a person can put right. The text names the cause and the fix, and never holds a token.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// One installed Slack app. [`Slack::listen`] receives, and its [`Surface`](minga_core::ports::surface::Surface) sends.
pub struct Slack {
    api: Api,
    timing: Timing,
    /// Two while one socket takes over from another.
    open_sockets: AtomicUsize,
    other_connections: AtomicUsize,
}

impl Slack {
    /// Checks the settings without using the network.
    pub fn new(settings: Settings) -> Result<Arc<Self>, Error> {
        Self::with_timing(settings, Timing::default())
    }

    pub fn with_timing(settings: Settings, timing: Timing) -> Result<Arc<Self>, Error> {
        check(&settings)?;
        let api = Api::new(&settings, timing.request)?;
        Ok(Arc::new(Self { api, timing, open_sockets: 0.into(), other_connections: 0.into() }))
    }

    /// How many other programs were connected as this app when Minga last connected. Each takes a share of the events.
    pub fn other_connections(&self) -> usize {
        self.other_connections.load(Ordering::Relaxed)
    }
}

fn check(Settings { api_url, bot_token, app_token }: &Settings) -> Result<(), Error> {
    if !matches!(api_url.scheme(), "http" | "https") {
        return Err(Error("slack.api_url is not a web address. Slack's own is https://slack.com/api.".into()));
    }
    let fits = |token: Token, value: &SecretString| {
        let rest = value.expose_secret().strip_prefix(token.prefix());
        rest.is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_graphic()))
    };
    if fits(Token::Bot, app_token) && fits(Token::App, bot_token) {
        return Err(Error(
            "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped. Put the xoxb- token in SLACK_BOT_TOKEN and the xapp- \
             token in SLACK_APP_TOKEN."
                .into(),
        ));
    }
    for (token, value) in [(Token::Bot, bot_token), (Token::App, app_token)] {
        if !fits(token, value) {
            let (variable, prefix, fix) = (token.variable(), token.prefix(), token.where_to_get());
            return Err(Error(format!("{variable} must start with {prefix} and hold no spaces. {fix}")));
        }
    }
    Ok(())
}
