//! The one folder that holds Minga's settings, secrets and data.

use std::{
    fs::{DirBuilder, File, OpenOptions, TryLockError},
    io::ErrorKind,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use minga_integrations::terminal::Socket;

pub struct Home(PathBuf);

impl Home {
    pub fn find() -> Result<Self> {
        let chosen = std::env::var_os("MINGA_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = chosen
            .or_else(|| Some(dirs::data_dir()?.join("minga")))
            .context("Set MINGA_HOME to a folder for Minga's data.")?;
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path).and_then(|()| path.canonicalize());
        made.map(Self).with_context(|| {
            format!("Minga's home {} cannot be made. Set MINGA_HOME to another folder", path.display())
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn socket(&self) -> Result<Socket> {
        Socket::in_home(&self.0).with_context(|| format!("{} cannot be opened", self.0.display()))
    }

    /// A file that people write. One that is missing is empty.
    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.join(name);
        match std::fs::read_to_string(&path) {
            Ok(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            Err(error) if error.kind() != ErrorKind::InvalidData => bail!("{} cannot be read: {error}", path.display()),
            _ => bail!("{} is not UTF-8 text. Save it with the encoding UTF-8.", path.display()),
        }
    }

    /// Makes a file that only this user can read, unless it is there.
    pub fn reserve(&self, name: &str) -> Result<File> {
        let path = self.join(name);
        OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .with_context(|| format!("{} cannot be written", path.display()))
    }

    /// The right to run the bot, for as long as the file stays open. `None` if another process has it.
    pub fn lock(&self) -> Result<Option<File>> {
        let file = self.reserve("minga.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("Minga's home cannot be locked"),
        }
    }
}
