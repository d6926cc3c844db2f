//! The variables that a child may see.

use std::{collections::BTreeMap, fmt};

const SYSTEM: &[&str] = &["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE"];
const FOLDERS: &[&str] = &["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];
/// Tools disagree on the letter case of these, so both are let through.
const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const CERTIFICATES: &[&str] =
    &["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"];
/// No API key is among these: a CLI that finds one bills it in place of the subscription, without a word.
const CLIS: &[&str] = &[
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "CODEX_HOME",
];
/// What git needs in order to find the user's settings, keys and credential helpers. No worker gets these.
const GIT: &[&str] = &[
    "SSH_AUTH_SOCK",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSH_VARIANT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_EXEC_PATH",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
];

/// A child's whole environment. Nothing is inherited beside it.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    /// Keeps of `vars` what tools need in order to run and to log in, and the names in `pass`.
    pub fn allow_listed(vars: impl IntoIterator<Item = (String, String)>, pass: &[String]) -> Self {
        Self(vars.into_iter().filter(|(name, _)| is_allowed(name) || pass.contains(name)).collect())
    }

    /// Keeps of `vars` what Minga's own git needs in order to fetch and push as the user.
    pub fn for_git(vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_needed = |name: &str| GIT.contains(&name) || (is_allowed(name) && !CLIS.contains(&name));
        Self(vars.into_iter().filter(|(name, _)| is_needed(name)).collect())
    }

    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// Shows names only, since a value may be a login.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

fn is_allowed(name: &str) -> bool {
    [SYSTEM, FOLDERS, CERTIFICATES, CLIS].iter().any(|names| names.contains(&name))
        || PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name))
        || name.starts_with("LC_")
}
