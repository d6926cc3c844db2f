//! The local socket, and what crosses it: one JSON value on each line.

use std::{
    fs::{self, File, Permissions},
    io,
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use futures_util::{SinkExt, StreamExt};
use minga_core::{
    commands::{Request, View},
    ids::Name,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::net::{
    UnixListener, UnixStream,
    unix::{OwnedReadHalf, OwnedWriteHalf},
};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

const NAME: &str = "minga.sock";

#[derive(Debug, Serialize, Deserialize)]
pub enum ToBot {
    Command(Request),
    /// Another process has written to the database.
    Nudge,
    /// Begins a chat.
    Attach {
        project: Option<Name>,
        folder: PathBuf,
    },
    Line(String),
    /// Asks for [`FromBot::Done`] once all lines have been answered.
    EndOfInput,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum FromBot {
    View(View),
    Refused(String),
    Text(String),
    Done,
}

/// The socket in a home folder.
pub struct Socket {
    path: PathBuf,
    _home: File,
}

impl Socket {
    pub fn in_home(home: &Path) -> io::Result<Self> {
        let (path, folder) = (home.join(NAME), File::open(home)?);
        // A socket's path may have only about 100 bytes. On Linux an open folder has a short name too.
        let too_long = path.as_os_str().len() >= 100 && cfg!(target_os = "linux");
        let path = if too_long { format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()).into() } else { path };
        Ok(Self { path, _home: folder })
    }

    /// Only whoever holds the home's lock may do this, because it replaces the socket of any earlier bot.
    pub fn listen(&self) -> io::Result<UnixListener> {
        let _ = fs::remove_file(&self.path);
        let listener = UnixListener::bind(&self.path)?;
        fs::set_permissions(&self.path, Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    /// `None` if no bot is listening.
    pub async fn connect(&self) -> Option<Connection> {
        UnixStream::connect(&self.path).await.ok().map(Connection::new)
    }
}

/// Its halves work apart, so that one side can keep reading while its own writes wait.
pub struct Connection {
    pub reader: Reader,
    pub writer: Writer,
}

pub struct Reader(FramedRead<OwnedReadHalf, LinesCodec>);
pub struct Writer(FramedWrite<OwnedWriteHalf, LinesCodec>);

impl Connection {
    pub(super) fn new(stream: UnixStream) -> Self {
        let (reader, writer) = stream.into_split();
        Self {
            reader: Reader(FramedRead::new(reader, LinesCodec::new())),
            writer: Writer(FramedWrite::new(writer, LinesCodec::new())),
        }
    }
}

impl Writer {
    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(serde_json::to_string(message)?).await.map_err(io::Error::other)
    }
}

impl Reader {
    /// `None` once the other side has gone. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let line = self.0.next().await.transpose().map_err(io::Error::other)?;
        Ok(line.map(|line| serde_json::from_str(&line)).transpose()?)
    }
}
