//! One command from the shell, whether or not the bot is running.

use anyhow::{Context, Result, anyhow, bail};
use minga_core::{
    commands::{Command, Options, Request, View},
    ids::Name,
};
use minga_integrations::{
    mcp::Mcp,
    terminal::{FromBot, ToBot, render},
};

use crate::{home::Home, say, wiring::Config};

pub async fn run(home: &Home, command: Command, options: Options) -> Result<()> {
    let Options { project, json } = options;
    let program = project.as_ref().map_or("minga".into(), |project: &Name| format!("minga --project {project}"));
    let request = Request { command, project, folder: std::env::current_dir().context("This folder cannot be read")? };
    match answer(home, request).await? {
        Ok(view) if json => say(&format!("{:#}", view.json)),
        Ok(view) => say(&render(&view.text, &view.buttons, &program)),
        Err(why) => bail!(render(&why, &[], &program)),
    }
    Ok(())
}

/// The inner error is a refusal.
async fn answer(home: &Home, request: Request) -> Result<Result<View, String>> {
    let socket = home.socket()?;
    if let Some(mut bot) = socket.connect().await {
        bot.writer.send(&ToBot::Command(request)).await?;
        return match bot.reader.receive().await {
            Ok(Some(FromBot::View(view))) => Ok(Ok(view)),
            Ok(Some(FromBot::Refused(why))) => Ok(Err(why)),
            _ => Err(anyhow!("Minga stopped before it answered. `minga log` shows whether the command took effect.")),
        };
    }
    let engine = Config::load(home)?.wire(home, Mcp::new("")).await?.engine;
    let answer = engine.command(request).await.map_err(|error| error.explain());
    // A bot that started meanwhile may have looked at the database too early to see this.
    if let Some(mut bot) = socket.connect().await {
        let _ = bot.writer.send(&ToBot::Nudge).await;
    }
    Ok(answer)
}
