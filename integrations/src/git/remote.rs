//! A repository's address, kept apart from any credentials in it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use minga_core::ports::git::GitError;
use url::Url;

use super::{
    Result,
    command::{Call, Program},
};

/// The remote exists only in a call's environment. Its name is unlike any that the user's settings could describe.
pub(super) const NAME: &str = "minga-project";
/// Listing branches takes one round trip, so a dead address need not use up the time that a whole fetch gets.
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);
const HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$MINGA_GIT_USER" "$MINGA_GIT_PASSWORD"; }; f"#;

pub(super) struct Remote {
    /// Without credentials: git hands it to its helpers as an argument, and quotes it in errors.
    pub address: String,
    login: Option<Login>,
}

struct Login {
    /// The scheme and host that it is for. A redirect or a proxy must not be given it.
    site: String,
    user: String,
    password: Option<String>,
}

pub(super) struct Branches {
    pub names: Vec<String>,
    /// The one that `HEAD` names.
    pub current: Option<String>,
}

impl Remote {
    pub fn new(url: &str) -> Self {
        let plain = || Self { address: url.to_owned(), login: None };
        let Some((scheme, rest)) = url.split_once("://") else { return plain() };
        let is_http = scheme.to_ascii_lowercase().starts_with("http");
        // A password with a bare `/` or `#` in it makes no URL at all, and must not be quoted either.
        let authority = if Url::parse(url).is_ok() { rest.split('/').next().unwrap_or(rest) } else { rest };
        let Some((credentials, _)) = authority.rsplit_once('@') else { return plain() };
        let place = &rest[credentials.len() + 1..];
        let (user, password) = credentials.split_once(':').map_or((credentials, None), |(user, it)| (user, Some(it)));
        if !is_http {
            // For ssh the user is part of the address, and a password is never used.
            return Self { address: format!("{scheme}://{user}@{place}"), login: None };
        }
        let site = format!("{scheme}://{}", place.split('/').next().unwrap_or(place));
        let login = Login { site, user: decode(user), password: password.map(decode) };
        Self { address: format!("{scheme}://{place}"), login: Some(login) }
    }

    /// Its folder, if it is on this machine.
    pub fn folder(&self) -> Option<PathBuf> {
        let path =
            Url::parse(&self.address).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
        Some(path.unwrap_or_else(|| self.address.clone().into())).filter(|path| path.is_absolute() && path.is_dir())
    }

    /// A call in which [`NAME`] stands for this remote.
    pub fn call(&self, program: &Program, folder: &Path) -> Call {
        let mut call = program
            .as_user(folder)
            .setting(&format!("remote.{NAME}.url"), &self.address)
            .setting("http.lowSpeedLimit", "1")
            .setting("http.lowSpeedTime", "120")
            .timeout(program.network_timeout);
        let Some(login) = &self.login else { return call };
        let helper = format!("credential.{}.helper", login.site);
        if login.password.is_some() {
            // Sets the user's helpers aside, which would answer first and then store this password as theirs.
            call = call.setting(&helper, "");
        }
        call.setting(&format!("credential.{}.username", login.site), &login.user)
            .setting(&helper, HELPER)
            .env("MINGA_GIT_USER", &login.user)
            .env("MINGA_GIT_PASSWORD", login.password.as_deref().unwrap_or_default())
    }

    pub async fn branches(&self, program: &Program) -> Result<Branches> {
        let call = self.call(program, Path::new("/")).timeout(LISTING_TIMEOUT.min(program.network_timeout));
        let listing = call.args(["ls-remote", "--symref", NAME, "HEAD", "refs/heads/*"]).text().await;
        let mut branches = Branches { names: Vec::new(), current: None };
        for (value, name) in
            listing.map_err(|error| self.unreadable(&error))?.lines().filter_map(|line| line.split_once('\t'))
        {
            if name == "HEAD" && value.starts_with("ref: ") {
                branches.current = value.strip_prefix("ref: refs/heads/").map(str::to_owned);
            }
            branches.names.extend(name.strip_prefix("refs/heads/").map(str::to_owned));
        }
        Ok(branches)
    }

    pub fn unreadable(&self, cause: &GitError) -> GitError {
        GitError(format!(
            "Minga could not read the repository {}. Check that `git ls-remote` reads it without asking anything. {cause}",
            self.address
        ))
    }
}

/// Percent-decoding, in which `+` and `&` mean themselves.
fn decode(text: &str) -> String {
    let query = format!("={}", text.replace('+', "%2B").replace('&', "%26"));
    url::form_urlencoded::parse(query.as_bytes()).map(|(_, value)| value).collect()
}
