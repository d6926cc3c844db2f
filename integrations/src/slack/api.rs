//! Calls to Slack's Web API, each made once and with a deadline.
//!
//! Replies are read into small types of our own. The library's models reject a whole reply over one unexpected
//! field, which would make a post that went out look like one that failed.

use std::{sync::Arc, time::Duration};

use hyper_rustls::{ConfigBuilderExt, HttpsConnectorBuilder};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use slack_morphism::{
    ClientResult, SlackApiToken, SlackClient, SlackClientApiCallContext, SlackClientHttpConnector,
    hyper_tokio::{SlackClientHyperConnector, SlackHyperClient},
};
use tokio::sync::OnceCell;
use tokio_tungstenite::Connector;
use url::Url;

use super::{Error, Settings, faults::Fault};

pub struct Api {
    client: SlackHyperClient,
    url: Url,
    tls: Arc<ClientConfig>,
    bot_token: SlackApiToken,
    app_token: SlackApiToken,
    deadline: Duration,
    identity: OnceCell<Identity>,
}

/// Who the bot is in the workspace.
#[derive(Debug, Clone, Deserialize)]
pub struct Identity {
    pub user_id: String,
    pub bot_id: Option<String>,
}

impl Api {
    pub fn new(settings: &Settings, deadline: Duration) -> Result<Self, Error> {
        let tls = tls_for(&settings.api_url)?;
        let https = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1().build();
        let base = settings.api_url.as_str().trim_end_matches('/');
        let token = |secret: &SecretString| SlackApiToken::new(secret.expose_secret().into());
        Ok(Self {
            client: SlackClient::new(SlackClientHyperConnector::with_connector(https).with_slack_api_url(base)),
            url: settings.api_url.clone(),
            tls: Arc::new(tls),
            bot_token: token(&settings.bot_token),
            app_token: token(&settings.app_token),
            deadline,
            identity: OnceCell::new(),
        })
    }

    pub async fn identity(&self) -> Result<&Identity, Fault> {
        self.identity.get_or_try_init(|| self.post("auth.test", json!({}))).await
    }

    /// An address that is good for one Socket Mode connection.
    pub async fn socket_url(&self) -> Result<String, Fault> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
        }
        let opened: Opened = self.post_as(Token::App, "apps.connections.open", json!({})).await?;
        Ok(opened.url)
    }

    /// Lets the socket share the certificates that are loaded already.
    pub fn socket_connector(&self) -> Option<Connector> {
        (self.url.scheme() == "https").then(|| Connector::Rustls(self.tls.clone()))
    }

    pub async fn post<T: DeserializeOwned>(&self, method: &str, body: Value) -> Result<T, Fault> {
        self.post_as(Token::Bot, method, body).await
    }

    /// The methods that read take no JSON body.
    pub async fn get<T: DeserializeOwned>(&self, method: &str, query: &[(&str, Option<&str>)]) -> Result<T, Fault> {
        let session = self.client.open_session(&self.bot_token);
        self.finish(Token::Bot, session.http_session_api.http_get(method, &query.to_vec(), None)).await
    }

    /// Answers a command or press at its `response_url`, which takes no token.
    pub async fn respond(&self, response_url: &str, body: Value) -> Result<(), Fault> {
        let url = Url::parse(response_url).ok().filter(|url| is_slack(url, &self.url));
        let url = url.ok_or_else(|| Fault::refused(Token::Bot, "foreign_response_url"))?;
        let span = tracing::Span::none();
        let context = SlackClientApiCallContext {
            rate_control_params: None,
            token: None,
            tracing_span: &span,
            is_sensitive_url: true,
        };
        let call = self.client.http_api.connector.http_post_uri(url, &body, context);
        self.finish::<Value>(Token::Bot, call).await.map(drop)
    }

    async fn post_as<T: DeserializeOwned>(&self, token: Token, method: &str, body: Value) -> Result<T, Fault> {
        let session = self.client.open_session(match token {
            Token::Bot => &self.bot_token,
            Token::App => &self.app_token,
        });
        self.finish(token, session.http_session_api.http_post(method, &body, None)).await
    }

    async fn finish<T: DeserializeOwned>(
        &self,
        token: Token,
        call: impl Future<Output = ClientResult<Value>>,
    ) -> Result<T, Fault> {
        let reply = tokio::time::timeout(self.deadline, call).await?.map_err(|error| Fault::of(token, error))?;
        serde_json::from_value(reply).map_err(|error| Fault::Unknown(format!("Slack's reply made no sense: {error}")))
    }
}

/// Reading the system's certificates is most of the cost of starting, and plain HTTP has no use for them.
fn tls_for(api_url: &Url) -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(|error| Error(format!("TLS could not be set up: {error}")))?;
    let builder = match api_url.scheme() {
        "https" => builder.with_native_roots().map_err(|error| {
            Error(format!("No certificates to verify Slack with ({error}). Install the ca-certificates package."))
        })?,
        _ => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

fn is_slack(url: &Url, api_url: &Url) -> bool {
    let slacks_own = url.scheme() == "https" && matches!(url.domain(), Some("hooks.slack.com" | "hooks.slack-gov.com"));
    slacks_own || url.origin() == api_url.origin()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token {
    Bot,
    App,
}

impl Token {
    pub fn variable(self) -> &'static str {
        match self {
            Self::Bot => "SLACK_BOT_TOKEN",
            Self::App => "SLACK_APP_TOKEN",
        }
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Bot => "xoxb-",
            Self::App => "xapp-",
        }
    }

    pub fn where_to_get(self) -> &'static str {
        match self {
            Self::Bot => "Copy the Bot User OAuth Token from OAuth & Permissions in the Slack app's settings.",
            Self::App => {
                "Generate an App-Level Token with the scope connections:write under Basic Information in the Slack \
                 app's settings."
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn follows_only_slacks_response_urls() {
        let api_url = "http://127.0.0.1:4000/api".parse().unwrap();
        let follows = |url: &str| super::is_slack(&url.parse().unwrap(), &api_url);
        assert!(follows("https://hooks.slack.com/commands/T1/2/x"));
        assert!(follows("http://127.0.0.1:4000/hooks/1"));
        assert!(!follows("http://hooks.slack.com/commands/T1/2/x"));
        assert!(!follows("https://hooks.slack.com.example/x"));
        assert!(!follows("https://hooks.slack.com@example.test/x"));
        assert!(!follows("http://127.0.0.1:4001/hooks/1"));
    }
}
