//! The terminal chat: lines from standard input, and the project's posts on standard output.

use std::{io::IsTerminal, time::Duration};

use anyhow::{Result, bail};
use minga_core::ids::Name;
use minga_integrations::terminal::{Connection, FromBot, Reader, ToBot, Writer, render};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{home::Home, running::Bot, say};

/// Attaches to the running bot or, if there is none, runs one for as long as the chat lasts.
pub async fn run(home: &Home, project: Option<Name>) -> Result<()> {
    let socket = home.socket()?;
    // A bot that holds the lock and does not answer is starting or stopping.
    for _ in 0..400 {
        if let Some(lock) = home.lock()? {
            let bot = Bot::start(home, lock).await?;
            if bot.has_slack {
                bot.offer_claim().await?;
            }
            let Some(connection) = socket.connect().await else {
                bail!("Minga cannot reach its own socket in {}.", home.path().display())
            };
            let engine = bot.engine.clone();
            return bot
                .run_until(async {
                    talk(connection, project).await?;
                    if engine.has_work_under_way().await? {
                        say("Work that is under way stops here and is kept. It goes on when `minga` or `minga serve` runs again.");
                    }
                    Ok(())
                })
                .await;
        }
        if let Some(connection) = socket.connect().await {
            return talk(connection, project).await;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    bail!("Another Minga is running in {}, but does not answer. Stop it, and try again.", home.path().display())
}

async fn talk(Connection { reader, mut writer }: Connection, project: Option<Name>) -> Result<()> {
    writer.send(&ToBot::Attach { project, folder: std::env::current_dir()? }).await?;
    tokio::select! {
        biased;
        printed = print_posts(reader) => printed,
        // A write fails only when the bot has hung up, and what it said before that tells why.
        Ok(()) = send_lines(writer) => Ok(()),
    }
}

async fn print_posts(mut bot: Reader) -> Result<()> {
    loop {
        match bot.receive().await {
            Ok(Some(FromBot::Text(text))) => say(&format!("{text}\n")),
            Ok(Some(FromBot::Refused(why))) => bail!(render(&why, &[], "")),
            Ok(Some(FromBot::Done | FromBot::View(_))) => return Ok(()),
            Ok(None) | Err(_) => bail!("Minga has stopped."),
        }
    }
}

/// Returns when a person presses Ctrl-D, and so wants to leave. A script wants its answers first.
async fn send_lines(mut bot: Writer) -> Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        let line = String::from_utf8_lossy(&line);
        let line = line.trim_start_matches('\u{feff}').trim_end();
        if !line.is_empty() {
            bot.send(&ToBot::Line(line.into())).await?;
        }
    }
    if !std::io::stdin().is_terminal() {
        bot.send(&ToBot::EndOfInput).await?;
        std::future::pending::<()>().await;
    }
    Ok(())
}
