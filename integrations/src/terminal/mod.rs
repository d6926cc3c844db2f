//! The shell and the terminal chat. Both reach the running bot over a local socket, so a terminal that started the bot
//! and one that attached later are the same thing.

mod render;
mod server;
mod wire;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use minga_core::{
    ids::{ChannelId, SurfaceKind},
    ports::surface::{Post, SendError, Surface},
};
pub use render::render;
pub use server::serve;
use tokio::sync::mpsc::UnboundedSender;
pub use wire::{Connection, FromBot, Reader, Socket, ToBot, Writer};

#[derive(Default)]
pub struct Terminal {
    /// Who is there to read, and in which project's chat.
    readers: Mutex<Vec<(ChannelId, UnboundedSender<FromBot>)>>,
}

impl Terminal {
    fn readers(&self) -> MutexGuard<'_, Vec<(ChannelId, UnboundedSender<FromBot>)>> {
        let mut readers = self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        readers.retain(|(_, reader)| !reader.is_closed());
        readers
    }
}

#[async_trait]
impl Surface for Terminal {
    fn kind(&self) -> SurfaceKind {
        SurfaceKind::Terminal
    }

    fn connected(&self) -> bool {
        !self.readers().is_empty()
    }

    fn limit(&self) -> usize {
        1 << 20
    }

    fn reaches(&self, channel: &ChannelId) -> bool {
        self.readers().iter().any(|(chat, _)| chat == channel)
    }

    async fn send(&self, post: &Post) -> Result<String, SendError> {
        let speaker = post.speaker.as_ref().map_or("Minga".into(), |speaker| speaker.name.capitalised());
        let text = format!("{speaker}: {}", render(&post.text, &post.buttons, "/minga"));
        let readers = self.readers();
        let in_chat = readers.iter().filter(|(chat, _)| *chat == post.place.channel);
        match in_chat.filter(|(_, reader)| reader.send(FromBot::Text(text.clone())).is_ok()).count() {
            0 => Err(SendError::Wait(Duration::ZERO)),
            _ => Ok(post.key.clone()),
        }
    }

    /// What has been printed stays as it is.
    async fn edit(&self, _id: &str, _post: &Post) -> Result<(), SendError> {
        Ok(())
    }

    /// A terminal that saw the post before a crash went with the crash.
    async fn find(&self, _post: &Post) -> Result<Option<String>, SendError> {
        Ok(None)
    }
}
