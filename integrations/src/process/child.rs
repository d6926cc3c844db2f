//! One child process, from its start until the last of its descendants has gone.

use std::{
    io,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    sync::{mpsc, watch},
    task::JoinHandle,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Environment, Marker, Tail};

/// How much is kept of the end of stdout, and of stderr.
const KEPT: usize = 24 * 1024;
const LONGEST_LINE: usize = 32 * 1024 * 1024;
/// How long a pipe is waited for once the tree has gone, in case a process that was not found holds it open.
const LINGER: Duration = Duration::from_secs(1);

/// A running program. When it exits, all that carries its marker is ended too, so a marker has one child at a time.
/// Dropping it ends them in the background; [`Child::end`] and [`Child::finish`] wait for that.
pub struct Child {
    chunks: mpsc::Receiver<Vec<u8>>,
    unread: Vec<u8>,
    printed: watch::Receiver<()>,
    end: CancellationToken,
    supervisor: JoinHandle<Exit>,
    _end_on_drop: DropGuard,
}

#[derive(Debug, Clone, Default)]
pub struct Exit {
    /// `None` if it was ended before it exited by itself.
    pub status: Option<ExitStatus>,
    /// The last 24 KiB, including what [`Child::next_line`] has returned.
    pub stdout: String,
    /// The last 24 KiB.
    pub stderr: String,
}

impl Child {
    /// Starts `command` in a process group of its own, with exactly `env` and the marker, and `input` on stdin.
    /// The caller sets the program, the arguments and the folder.
    pub fn spawn(mut command: Command, env: &Environment, marker: &Marker, input: &str) -> io::Result<Self> {
        command.env_clear().envs(env.vars()).envs([marker.variable()]).process_group(0);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = process.stdin.take() {
            let input = input.to_owned();
            // A program is free to exit without reading its input.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await.ok() });
        }
        let (sender, chunks) = mpsc::channel(16);
        let end = CancellationToken::new();
        let group = Group::led_by(&process);
        let (printing, printed) = watch::channel(());
        let supervisor = tokio::spawn(supervise(process, group, marker.clone(), sender, printing, end.clone()));
        Ok(Self { chunks, unread: Vec::new(), printed, _end_on_drop: end.clone().drop_guard(), end, supervisor })
    }

    /// The next line of stdout, or `None` once there will be no more. A line over 32 MiB comes in pieces.
    /// Safe to cancel.
    pub async fn next_line(&mut self) -> Option<String> {
        let mut searched = 0;
        let length = loop {
            if let Some(at) = self.unread[searched..].iter().position(|byte| *byte == b'\n') {
                break searched + at + 1;
            }
            searched = self.unread.len();
            if searched > LONGEST_LINE {
                break searched;
            }
            match self.chunks.recv().await {
                Some(chunk) => self.unread.extend(chunk),
                None if searched == 0 => return None,
                None => break searched,
            }
        };
        let line: Vec<u8> = self.unread.drain(..length).collect();
        Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Completes once it has printed nothing, on stdout or stderr, for `limit`. Never completes after it has gone.
    pub fn silence(&self, limit: Duration) -> impl Future<Output = ()> + use<> {
        let mut printed = self.printed.clone();
        async move {
            while let Ok(change) = tokio::time::timeout(limit, printed.changed()).await {
                if change.is_err() {
                    std::future::pending::<()>().await;
                }
            }
        }
    }

    /// Waits until it exits or `stop` is cancelled, and then until its whole tree has gone.
    pub async fn finish(mut self, stop: &CancellationToken) -> Exit {
        self.chunks.close();
        if let Some(exit) = stop.run_until_cancelled(&mut self.supervisor).await {
            return exit.unwrap_or_default();
        }
        self.end().await
    }

    /// Ends its whole tree now, and waits until that has gone.
    pub async fn end(mut self) -> Exit {
        self.chunks.close();
        self.end.cancel();
        self.supervisor.await.unwrap_or_default()
    }
}

async fn supervise(
    mut process: tokio::process::Child,
    mut group: Group,
    marker: Marker,
    chunks: mpsc::Sender<Vec<u8>>,
    printing: watch::Sender<()>,
    end: CancellationToken,
) -> Exit {
    let gone = CancellationToken::new();
    let stdout = capture(process.stdout.take(), Some(chunks), &printing, &gone);
    let stderr = capture(process.stderr.take(), None, &printing, &gone);
    let life = async {
        let status = tokio::select! {
            biased;
            status = process.wait() => status.ok(),
            () = end.cancelled() => None,
        };
        if let Err(error) = marker.end_with_group(group.0).await {
            tracing::warn!(%error, "processes outlived their lease");
        }
        group.release();
        gone.cancel();
        status
    };
    let (status, stdout, stderr) = tokio::join!(life, stdout, stderr);
    Exit { status, stdout, stderr }
}

async fn capture(
    pipe: Option<impl AsyncRead + Unpin>,
    chunks: Option<mpsc::Sender<Vec<u8>>>,
    printing: &watch::Sender<()>,
    gone: &CancellationToken,
) -> String {
    let Some(mut pipe) = pipe else { return String::new() };
    let mut tail = Tail::new(KEPT);
    let mut buffer = vec![0; 64 * 1024];
    let mut abandoned = std::pin::pin!(async {
        gone.cancelled().await;
        tokio::time::sleep(LINGER).await;
    });
    loop {
        let read = tokio::select! {
            biased;
            read = pipe.read(&mut buffer) => read.unwrap_or(0),
            () = &mut abandoned => 0,
        };
        if read == 0 {
            return tail.into_text();
        }
        tail.push(&buffer[..read]);
        printing.send_replace(());
        if let Some(chunks) = &chunks {
            // Nobody listens once the caller only waits for the exit.
            let _ = chunks.send(buffer[..read].to_vec()).await;
        }
    }
}

/// Kills a process group if the task that watches it is dropped, as at a timeout or when the runtime shuts down.
pub(crate) struct Group(Option<Pid>);

impl Group {
    pub(crate) fn led_by(process: &tokio::process::Child) -> Self {
        Self(process.id().map(|id| Pid::from_raw(id.cast_signed())))
    }

    /// For when the leader has exited, after which its id may become someone else's.
    pub(crate) fn release(&mut self) {
        self.0 = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}
