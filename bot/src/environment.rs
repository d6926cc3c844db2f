//! The process's variables together with `secrets.env`.

use std::{collections::BTreeMap, fs::Permissions, os::unix::fs::PermissionsExt};

use anyhow::{Result, bail};
use minga_core::secrets::Secrets;
use secrecy::SecretString;

use crate::home::Home;

pub const SECRETS_FILE: &str = "secrets.env";
pub const CHAT_SECRETS: &[&str] =
    &["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_TOKEN", "GITHUB_TOKEN", "GITHUB_WEBHOOK_SECRET"];
const MODEL_SECRETS: &[&str] =
    &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY"];

pub struct Variables {
    all: BTreeMap<String, String>,
    /// The values that must never be shown.
    secret: Vec<String>,
}

impl Variables {
    /// The process's own variables win.
    pub fn load(home: &Home) -> Result<Self> {
        let mut all = read_file(home)?;
        let mut secret: Vec<String> = all.values().cloned().collect();
        let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        all.extend(own.filter(|(_, value)| !value.is_empty()));
        secret.extend(known().filter_map(|name| Some(all.get(name)?.trim().to_owned())));
        Ok(Self { all, secret })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn secret(&self, name: &str) -> Option<SecretString> {
        self.get(name).map(Into::into)
    }

    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        self.all.clone().into_iter()
    }

    pub fn secrets(&self, others: impl IntoIterator<Item = String>) -> Secrets {
        Secrets::new(self.secret.iter().cloned().chain(others).map(Into::into))
    }
}

fn known() -> impl Iterator<Item = &'static str> {
    CHAT_SECRETS.iter().chain(MODEL_SECRETS).copied()
}

/// No message here may quote a value.
fn read_file(home: &Home) -> Result<BTreeMap<String, String>> {
    let (path, text) = (home.join(SECRETS_FILE), home.read(SECRETS_FILE)?);
    // It may be missing, or mounted read-only.
    let _ = std::fs::set_permissions(&path, Permissions::from_mode(0o600));
    let place = |start: &str| {
        let line = text.lines().position(|line| {
            !line.trim_start().starts_with('#') && line.contains(start.lines().next().unwrap_or(start).trim())
        });
        format!("{}, line {}", path.display(), line.unwrap_or_default() + 1)
    };
    let mut variables = BTreeMap::new();
    for entry in dotenvy::from_read_iter(text.as_bytes()) {
        let (name, value) = match entry {
            Ok(entry) => entry,
            Err(dotenvy::Error::LineParse(line, _)) => {
                bail!("{}: write NAME=value, with straight quotes if the value has spaces", place(&line))
            }
            Err(_) => bail!("{}: write NAME=value on each line, and close every quote", path.display()),
        };
        let nearest =
            known().min_by_key(|known| strsim::damerau_levenshtein(known, &name.to_uppercase())).unwrap_or_default();
        if name != nearest && strsim::damerau_levenshtein(nearest, &name.to_uppercase()) <= 2 {
            bail!("{}: {name} is not a name that Minga reads. Did you mean {nearest}?", place(&name));
        }
        // No secret has curly quotes or a space of any kind around it.
        variables.insert(name, value.trim().trim_matches(['“', '”', '‘', '’']).to_owned());
    }
    Ok(variables)
}
