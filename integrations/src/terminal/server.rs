//! The bot's end of the local socket.

use std::{io, path::Path, sync::Arc, time::Duration};

use minga_core::{
    Engine,
    ids::{AccountId, ChannelId, Name},
    ports::surface::{Event, Inbound, Inbox, Place},
};
use tokio::{net::UnixListener, sync::mpsc};

use super::{Connection, FromBot, Terminal, ToBot, render};

pub async fn serve(listener: UnixListener, engine: Arc<Engine>, terminal: Arc<Terminal>) {
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                tracing::error!("the local socket took no connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let (engine, terminal) = (engine.clone(), terminal.clone());
        tokio::spawn(async move {
            if let Err(error) = talk(Connection::new(stream), &engine, &terminal).await {
                tracing::debug!("a local connection ended: {error}");
            }
        });
    }
}

async fn talk(mut connection: Connection, engine: &Arc<Engine>, terminal: &Terminal) -> io::Result<()> {
    let reply = match connection.reader.receive().await {
        Ok(Some(ToBot::Command(request))) => {
            engine.command(request).await.map_or_else(|error| FromBot::Refused(error.explain()), FromBot::View)
        }
        Ok(Some(ToBot::Attach { project, folder })) => {
            return chat(connection, engine, terminal, project, &folder).await;
        }
        Ok(_) => {
            engine.nudge();
            return Ok(());
        }
        Err(_) => {
            FromBot::Refused("The running Minga is another version, and does not know that. Start it again.".into())
        }
    };
    connection.writer.send(&reply).await
}

async fn chat(
    mut connection: Connection,
    engine: &Arc<Engine>,
    terminal: &Terminal,
    named: Option<Name>,
    folder: &Path,
) -> io::Result<()> {
    let (project, greeting) = match engine.attach(named.as_ref(), folder).await {
        Ok(attached) => attached,
        Err(error) => return connection.writer.send(&FromBot::Refused(error.explain())).await,
    };
    connection.writer.send(&FromBot::Text(render(&greeting, &[], ""))).await?;
    let (channel, (reader, mut posts)) = (ChannelId::terminal(project), mpsc::unbounded_channel());
    terminal.readers().push((channel.clone(), reader.clone()));
    engine.nudge();

    let mut waiting = tokio::task::JoinSet::new();
    loop {
        tokio::select! {
            Some(post) = posts.recv() => connection.writer.send(&post).await?,
            input = connection.reader.receive() => match input? {
                Some(ToBot::Line(text)) => engine.store(vec![message(&channel, text)]).await.map_err(io::Error::other)?,
                // Through the same queue as the posts, so that it comes after them.
                Some(ToBot::EndOfInput) => {
                    let (engine, reader) = (engine.clone(), reader.clone());
                    waiting.spawn(async move {
                        let _ = reader.send(engine.answered(project).await.map_or_else(|error| FromBot::Refused(error.explain()), |()| FromBot::Done));
                    });
                }
                _ => return Ok(()),
            },
        }
    }
}

fn message(channel: &ChannelId, text: String) -> Inbound {
    let id = uuid::Uuid::new_v4().simple().to_string();
    let place = Place { channel: channel.clone(), thread: None };
    Inbound {
        key: format!("terminal:{id}"),
        from: AccountId::shell(),
        place,
        direct: false,
        event: Event::Message { id, text },
    }
}
