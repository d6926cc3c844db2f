//! Commands from chat: slash commands, `!minga` messages and button presses.

use std::sync::Arc;

use clap::{CommandFactory, Parser};

use super::{Audience, Caller, Command, Look, Options, Reply, Setup, help, project_of, run, setup, words};
use crate::{
    Engine,
    error::{Error, Result},
    ids::{AccountId, SurfaceKind},
    inbox::Names,
    outbox::{self, Draft},
    ports::surface::{Event, Inbound},
    store::{Db, channels::Purpose},
    team::Team,
    text::fenced,
    views::View,
};

#[derive(Parser)]
#[command(name = "/minga", no_binary_name = true, disable_help_subcommand = true, color = clap::ColorChoice::Never)]
pub(super) struct Line {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

/// The command line that an event holds, if it holds one.
pub fn line_of(event: &Event) -> Option<&str> {
    match event {
        Event::Command { line, .. } | Event::Press { command: line, .. } => Some(line),
        Event::Message { text, .. } => {
            let text = text.trim();
            let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            ["!minga", "/minga"].iter().any(|prefix| first.eq_ignore_ascii_case(prefix)).then_some(rest)
        }
        Event::Edited { .. } | Event::Deleted { .. } => None,
    }
}

/// Runs a command and stores its reply or, having changed nothing, returns an account whose name it needs first.
pub async fn from_chat(
    engine: &Arc<Engine>,
    db: &Db,
    inbound: &Inbound,
    line: &str,
    names: &Names,
) -> Result<Option<AccountId>> {
    let caller = Caller::Chat { inbound, names };
    let (mut line, mut is_known) = (line.to_owned(), false);
    if line.contains("<@")
        && let Ok(project) = project_of(db, &caller, None).await
    {
        let team = Team::load(db, project).await?;
        (line, is_known) = (team.with_names(&line, &inbound.from), team.holder_of(&inbound.from).is_some());
    }
    let (command, options) = match parse(&line) {
        Ok(parsed) => parsed,
        Err(mistake) => return answer(engine, db, inbound, refusal(help::mistake(&mistake))).await.map(|()| None),
    };
    if let Command::Setup(Setup::Invite(invitation)) = &command {
        let mentioned = invitation.who.iter().filter_map(|who| setup::mentioned(who, &caller));
        if let Some(unnamed) = mentioned.into_iter().find(|account| is_known && !names.contains_key(account)) {
            return Ok(Some(unnamed));
        }
    }

    let mark = db.mark().await?;
    let reply = match run(engine, db, &caller, command, options.project.as_ref()).await {
        Ok(reply) if options.json => {
            Reply { view: View::message(fenced("json", &format!("{:#}", reply.view.json))), subject: None, ..reply }
        }
        Ok(reply) => reply,
        Err(Error::Refused(why)) => db.rewind(mark).await.map(|()| refusal(why))?,
        Err(fault) => return Err(fault),
    };
    answer(engine, db, inbound, reply).await.map(|()| None)
}

pub(super) fn parse(line: &str) -> Result<(Command, Options), clap::Error> {
    let Line { options, command } = Line::try_parse_from(words::from_chat(&Line::command(), line))?;
    Ok((command.unwrap_or(Command::Look(Look::Help { command: Vec::new() })), options))
}

fn refusal(why: String) -> Reply {
    Reply::to(Audience::Caller, View::message(why))
}

async fn answer(engine: &Engine, db: &Db, inbound: &Inbound, reply: Reply) -> Result<()> {
    let (typed_openly, pressed, reply_token) = match &inbound.event {
        Event::Command { reply_token, .. } => (false, false, reply_token.clone()),
        Event::Press { reply_token, .. } => (false, true, reply_token.clone()),
        _ => (true, false, None),
    };
    let alone = inbound.direct || inbound.from.surface == SurfaceKind::Terminal;
    // A project's affairs are shown to a whole channel only if that is one of its own.
    let channel = db.channel(&inbound.place.channel).await?;
    let at_home =
        channel.is_some_and(|channel| Some(channel.project) == reply.project && channel.purpose != Purpose::Public);
    let open = match reply.audience {
        Audience::Shown if pressed => return Ok(()),
        _ if alone => true,
        Audience::Caller => false,
        Audience::Asker => at_home && typed_openly,
        Audience::Channel | Audience::Shown => at_home,
    };
    // Nobody else has seen a slash command or a press.
    let text = match &reply.by {
        Some(name) if open && !alone && !typed_openly && reply.subject.is_none() => {
            format!("**{}:** {}", name.capitalised(), reply.view.text)
        }
        _ => reply.view.text,
    };
    let draft = Draft {
        buttons: reply.view.buttons,
        only_for: (!open).then(|| inbound.from.clone()),
        reply_token,
        subject: reply.subject.filter(|_| open),
        ..Draft::new(text)
    };
    outbox::enqueue(db, engine.clock.now(), reply.project, &inbound.place, draft).await
}
