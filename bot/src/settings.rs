//! `minga.toml`: connections and limits. Every key has a default, and a mistake stops the start.

use std::{collections::BTreeMap, net::SocketAddr, time::Duration};

use anyhow::{Result, anyhow};
use minga_core::Batching;
use minga_integrations::models::prices::{self, Price, Prices};
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::{environment::CHAT_SECRETS, home::Home};

const FILE: &str = "minga.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub database: Option<Spanned<String>>,
    pub slack: Service,
    pub anthropic: Service,
    pub openai: Service,
    // Checked, so that a file which names them loads, but nothing connects to these.
    discord: Service,
    github: Github,
    batching: BatchingSettings,
    prices: BTreeMap<String, Spanned<Price>>,
    pub http: Http,
    pub runner: Runner,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    pub api_url: Option<Spanned<Url>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Github {
    api_url: Option<Spanned<Url>>,
    #[serde(with = "humantime_serde")]
    poll: Option<Duration>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BatchingSettings {
    #[serde(with = "humantime_serde")]
    people: Option<Duration>,
    #[serde(with = "humantime_serde")]
    changes: Option<Duration>,
    #[serde(with = "humantime_serde")]
    longest: Option<Duration>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: Option<SocketAddr>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Runner {
    pub slots: Option<u8>,
    clis: Option<Spanned<Vec<Cli>>>,
    pub command: Option<Spanned<Vec<String>>>,
    unsandboxed: bool,
    pub pass_env: Vec<Spanned<String>>,
    pub network: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cli {
    Claude,
    Codex,
    Command,
}

/// Where in the file a mistake is, and what to do about it.
type Mistake = (usize, String);

impl Settings {
    pub fn load(home: &Home) -> Result<Self> {
        let text = home.read(FILE)?;
        Self::parse(&text).map_err(|(offset, fix)| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            anyhow!("{}, line {line}: {fix}", home.join(FILE).display())
        })
    }

    fn parse(text: &str) -> Result<Self, Mistake> {
        // The error's own text would quote the line, which may hold a database's password.
        let settings: Self = toml::from_str(text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            let curly = text
                .get(offset..)
                .and_then(|rest| rest.lines().next())
                .is_some_and(|line| line.contains(['“', '”', '‘', '’']));
            (offset, if curly { "use straight quotes (\"), not curly ones".into() } else { error.message().into() })
        })?;
        settings.mistake().map_or(Ok(settings), Err)
    }

    fn mistake(&self) -> Option<Mistake> {
        fn at<T>(value: &Spanned<T>, fix: &str) -> Option<Mistake> {
            Some((value.span().start, fix.into()))
        }
        let urls = [
            &self.slack.api_url,
            &self.anthropic.api_url,
            &self.openai.api_url,
            &self.discord.api_url,
            &self.github.api_url,
        ];
        if let Some(url) = urls.into_iter().flatten().find(|url| !["http", "https"].contains(&url.get_ref().scheme())) {
            return at(url, "api_url must start with https:// or http://");
        }
        if let Some(url) = self
            .database
            .as_ref()
            .filter(|url| !["postgres://", "postgresql://"].iter().any(|scheme| url.get_ref().starts_with(scheme)))
        {
            return at(url, "database must start with postgres://. For SQLite, leave it out");
        }
        if let Some(name) = self.runner.pass_env.iter().find(|name| CHAT_SECRETS.contains(&name.get_ref().as_str())) {
            return at(name, &format!("no worker may see {name}, so take it out of pass_env"));
        }
        if let Some(price) = self.prices.values().find(|price| !price.get_ref().is_valid()) {
            return at(price, "a price is dollars for a million tokens, and cannot be less than 0");
        }
        match (&self.runner.command, &self.runner.clis) {
            (Some(command), _) if command.get_ref().is_empty() => {
                at(command, "command needs a program, such as [\"my-agent\"]")
            }
            (Some(command), _) if !self.runner.unsandboxed => {
                at(command, "Minga cannot confine a command. If you accept that, add unsandboxed = true")
            }
            (None, Some(clis)) if clis.get_ref().contains(&Cli::Command) => {
                at(clis, "clis names \"command\", so add command = [\"my-agent\"]")
            }
            _ => None,
        }
    }

    pub fn prices(&self) -> Prices {
        prices::with_defaults(self.prices.iter().map(|(model, price)| (model.clone(), *price.get_ref())).collect())
    }

    pub fn batching(&self) -> Batching {
        let (set, default) = (&self.batching, Batching::default());
        Batching {
            people: set.people.unwrap_or(default.people),
            changes: set.changes.unwrap_or(default.changes),
            longest: set.longest.unwrap_or(default.longest),
        }
    }
}

impl Service {
    pub fn url(&self, default: &str) -> Result<Url> {
        Ok(self.api_url.as_ref().map_or_else(|| default.parse(), |url| Ok(url.get_ref().clone()))?)
    }
}

impl Runner {
    /// In order of fallback.
    pub fn clis(&self) -> Vec<Cli> {
        match (&self.clis, &self.command) {
            (Some(clis), _) => clis.get_ref().clone(),
            (None, Some(_)) => vec![Cli::Command],
            (None, None) => vec![Cli::Claude],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_loads_with_every_setting_switched_on() {
        let example = include_str!("../../config/minga.toml");
        assert_eq!(Settings::parse(example).unwrap().batching(), Batching::default());
        let switched_on = example.replace("\n#", "\n").replace("\n ", "\n# ");
        let settings = Settings::parse(&switched_on).unwrap();
        assert_eq!(settings.batching(), Batching::default());
        assert_eq!(settings.prices(), Settings::default().prices());
        assert_eq!(settings.runner.clis(), [Cli::Claude, Cli::Command]);
    }

    #[test]
    fn a_mistake_is_named_with_its_fix() {
        let check = |text: &str, starts_at: &str, fix: &str| {
            let (offset, said) = Settings::parse(text).unwrap_err();
            assert!(text[offset..].starts_with(starts_at) && said.contains(fix), "{text}: at {offset}: {said}");
        };
        check("[runner]\nslotz = 2", "slotz", "expected one of `slots`");
        check("[batching]\npeople = “1s”", "“1s”", "straight quotes");
        check("[batching]\npeople = 100", "100", "a duration");
        check("[runner]\ncommand = ['aider']", "['aider']", "unsandboxed = true");
        check("[runner]\npass_env = ['CI', 'GITHUB_TOKEN']", "'GITHUB_TOKEN'", "no worker may see");
        check("database = 'mysql://a:secret@db/minga'", "'mysql", "postgres://");
        check("[openai]\napi_url = 'localhost:11434/v1'", "'localhost", "http://");
    }
}
