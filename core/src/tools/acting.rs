//! The tools that change something.

use super::{calls::Call, review};
use crate::{
    cards::{self, Subject},
    change::{
        self, Change, OnItem, Step,
        gate::{self, Asker, Effect, Verdict},
        within,
    },
    ctx::Ctx,
    error::{Error, Result, refusal, refuse},
    ids::{ItemRef, Name, Thing},
    journal::{Tense, bullets},
    store::{
        agents::Agent,
        items::{Item, ItemState},
        journal::OUTPUT,
        outputs::Output,
    },
    text::{clip, escape},
    turns::{self, TurnState},
    undo,
    views::{self, quote},
    wakes::{self, Cause},
};

pub struct Done {
    /// What happened. A turn that takes over after a crash reads it too.
    pub summary: String,
    /// What to do next.
    pub advice: &'static str,
}

impl<T: Into<String>> From<T> for Done {
    fn from(summary: T) -> Self {
        Self { summary: summary.into(), advice: "" }
    }
}

pub async fn act(ctx: &mut Ctx, turn: &mut TurnState, call: Call) -> Result<Done> {
    match call {
        Call::Change { steps, why } => change(ctx, turn, steps.into_iter().map(|step| step.0).collect(), &why).await,
        Call::Say { text, to } => say(ctx, turn, &text, to).await,
        Call::StaySilent {} => {
            turn.silent = true;
            Ok("The turn has ended.".into())
        }
        Call::Comment { about, text } => comment(ctx, turn, &about.parse()?, &text).await,
        Call::Ask { to, about, text, options } => {
            ask(ctx, turn, to.parse()?, about.parse()?, &text, options.unwrap_or_default()).await
        }
        Call::Review(verdict) => review::review(ctx, turn, verdict).await,
        Call::StopRun { worker, why } => stop_run(ctx, turn, &worker, &why).await,
        Call::RecordKpi { kpi, value, provisional } => {
            let recorded = wakes::record_number(ctx, &kpi, value, provisional.unwrap_or(false)).await?;
            turn.untold.push(recorded.clone());
            Ok(recorded.into())
        }
        Call::Attach { item, name, text, url } => attach(ctx, turn, item.parse()?, &name, text.xor(url)).await,
        Call::Remember { text } => remember(ctx, turn, &text).await,
        Call::Read(_) | Call::Search { .. } => Err(Error::fault("a reading tool was taken for an acting one")),
    }
}

async fn change(ctx: &mut Ctx, turn: &mut TurnState, steps: Vec<Step>, why: &str) -> Result<Done> {
    ctx.why = within(why, "`why`", 2000)?;
    let level = ctx.team.agent(&turn.proposer.agent)?.level;
    let checkpoint = ctx.checkpoint().await?;
    let change = change::apply(ctx, Some(&turn.proposer), &steps).await.map_err(|error| match error {
        Error::Refused(why) => refusal!("Nothing was changed. {why}"),
        fault => fault,
    })?;
    if change.deltas.is_empty() && change.asides.is_empty() {
        return Ok("Nothing changed, because all of that is so already.".into());
    }
    match gate::decide(Asker::Agent { level, origin: turn.origin }, &change.effects) {
        Verdict::Refuse(why) => refuse!("Refused, and nothing was changed. {why}"),
        Verdict::Card => {
            ctx.rewind(checkpoint).await?;
            let card = cards::propose(ctx, &turn.proposer, steps, &change, turn.home()).await?;
            let summary = format!("Not applied yet: it waits for @{} on the card {}.", card.waits_for, card.id);
            Ok(Done { summary, advice: " The card shows the change and your reason, and the decision wakes you." })
        }
        Verdict::Apply => {
            turn.undoable.extend(change.deltas.iter().filter_map(undo::coverage).map(|delta| (ctx.seq(), delta)));
            let summary = format!("Applied:\n{}", receipt(turn, &change));
            Ok(Done { summary, advice: "\n\nMinga lists this under your next message, so do not list it again." })
        }
    }
}

/// Has people told of a change, and returns what they will read.
pub(super) fn receipt(turn: &mut TurnState, change: &Change) -> String {
    let blocks = change.describe(Tense::Done);
    turn.untold.extend(blocks.iter().cloned());
    bullets(&blocks)
}

async fn say(ctx: &mut Ctx, turn: &mut TurnState, text: &str, to: Option<usize>) -> Result<Done> {
    let text = within(text, "A message", 40_000)?;
    if text.is_empty() {
        refuse!("A message needs a text. To say nothing, use stay_silent.");
    }
    let place = match to.map(|to| to.checked_sub(1).and_then(|index| turn.wakes.get(index))) {
        None => turn.home(),
        Some(None) => refuse!("`to` is the number of a wake, from 1 to {}.", turn.wakes.len()),
        Some(Some(wake)) => {
            let (id, place) = (wake.id, wake.place.clone());
            let wakes = ctx.db.wakes(ctx.id(), &turn.proposer.agent).await?;
            if let Some(Cause::Ask { about, by, .. }) = wakes.iter().find(|wake| wake.id == id).map(|wake| &*wake.cause)
            {
                return comment(ctx, turn, about, &format!("@{by} {text}")).await;
            }
            place
        }
    };
    turns::speak(ctx, turn, place.as_ref(), &text).await?;
    turn.answered(place.as_ref());
    Ok(Done {
        summary: format!("Posted:\n{}", quote(&clip(&text, 200))),
        advice: "\nYour closing text is not posted now. If there is more to tell, use `say` again.",
    })
}

async fn comment(ctx: &mut Ctx, turn: &mut TurnState, about: &Thing, text: &str) -> Result<Done> {
    not_in_private(turn)?;
    wakes::comment(ctx, about, text).await?;
    Ok(format!("Commented on {about}:\n{}", quote(&clip(text, 200))).into())
}

async fn ask(
    ctx: &mut Ctx,
    turn: &mut TurnState,
    to: Name,
    about: Thing,
    text: &str,
    options: Vec<String>,
) -> Result<Done> {
    let (to, label) = (ctx.team.anyone(to)?, views::label(ctx, &about).await?);
    let Some(person) = ctx.team.find_person(&to) else {
        if to == turn.proposer.agent {
            refuse!("You cannot ask yourself.");
        }
        return Ok(Done {
            advice: "\nThe answer wakes you.",
            ..comment(ctx, turn, &about, &format!("@{to} {text}")).await?
        });
    };
    let effect = Effect::Colleague(to.clone());
    if !cards::may_decide(person, std::slice::from_ref(&effect)) {
        refuse!("@{to} is a viewer, and cannot answer cards. Ask a member or an owner.");
    }
    let text = within(text, "A question", 4000)?;
    if text.is_empty() || options.len() > 5 || options.iter().any(|option| option.trim().is_empty()) {
        refuse!("A question needs a text, and takes up to 5 options that are not blank.");
    }
    let options = options.iter().map(|option| within(option, "An option", 70)).collect::<Result<_>>()?;
    let subject = Subject::Question { about: about.clone(), options };
    let card =
        cards::Request::new(&turn.proposer.agent, format!("A question about {label}"), quote(&text), subject, effect);
    let card =
        cards::Request { starters: turn.proposer.starters.clone(), place: turn.home(), ..card }.open(ctx).await?;
    if !turn.private && card.seq == ctx.seq() {
        ctx.note(&about, crate::store::journal::COMMENT, format!("Question {} to {to}: {text}", card.id).into())
            .await?;
    }
    Ok(Done { summary: format!("Asked @{to} on the card {}.", card.id), advice: " The answer wakes you." })
}

async fn stop_run(ctx: &mut Ctx, turn: &mut TurnState, worker: &str, why: &str) -> Result<Done> {
    let item = ctx.get(views::worker(ctx, worker.parse()?).await?.item).await?;
    supervised(ctx, turn, &item)?;
    ctx.why = within(why, "`why`", 2000)?;
    let change = change::apply(ctx, None, &[Step::StopItem(OnItem::new(item.id, why))]).await?;
    Ok(Done { summary: receipt(turn, &change), advice: "\nIt stays blocked until a retry_item step." })
}

async fn attach(
    ctx: &mut Ctx,
    turn: &mut TurnState,
    item: ItemRef,
    name: &str,
    content: Option<String>,
) -> Result<Done> {
    not_in_private(turn)?;
    let stored = ctx.get(item).await?;
    supervised(ctx, turn, &stored)?;
    if matches!(stored.state, ItemState::Approval | ItemState::Done)
        && ctx.db.output_names(ctx.id(), item).await?.iter().any(|taken| taken == name.trim())
    {
        refuse!("{item} is past its review, so its outputs stay as they are. Use another name.");
    }
    let content = content.ok_or_else(|| refusal!("Give either `text` or `url`."))?;
    let name = within(name, "An output's name", 100)?;
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\']) || name.contains(char::is_control) {
        refuse!("An output's name is a plain file name, such as notes.md.");
    }
    let content = within(&content, "An output", 1_000_000)?.into_bytes();
    ctx.db.put_output(Output { project: ctx.id(), item, name: name.clone(), content }).await?;
    ctx.note(&Thing::Item(item), OUTPUT, name.clone().into()).await?;
    let attached = format!("Attached {} to {item}", escape(&name));
    turn.untold.push(attached.clone());
    Ok(attached.into())
}

async fn remember(ctx: &mut Ctx, turn: &TurnState, text: &str) -> Result<Done> {
    not_in_private(turn)?;
    ctx.put(Agent { notes: within(text, "Your notes", 6000)?, ..ctx.team.agent(&turn.proposer.agent)?.clone() })
        .await?;
    Ok("Your notes are replaced.".into())
}

fn not_in_private(turn: &TurnState) -> Result<()> {
    if turn.private {
        refuse!("This is a direct conversation, and what is said in it goes into no note, comment or output.");
    }
    Ok(())
}

/// The lead supervises every item, and a role agent those of its area.
pub(super) fn supervised(ctx: &Ctx, turn: &TurnState, item: &Item) -> Result<()> {
    let agent = ctx.team.agent(&turn.proposer.agent)?;
    if !agent.lead && item.owner != agent.name && item.area != agent.area {
        refuse!("{} is outside your area. Ask @{}.", item.id, ctx.team.lead().name);
    }
    Ok(())
}
