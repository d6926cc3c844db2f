//! Routines.

use serde_json::json;

use super::{Audience, Reply, Run, grammar::RoutineAction};
use crate::{
    change::{self, Step},
    error::{Result, refuse},
    ids::RoutineRef,
    schedule::Schedule,
    store::routines::Routine,
    views::{View, joined, paragraphs, quote},
};

impl Run<'_> {
    pub(super) async fn routine(&mut self, action: RoutineAction) -> Result<Reply> {
        match action {
            RoutineAction::Add { text, agent } => {
                let ((cron, text), agent) =
                    (split_schedule(&text)?, Some(self.agent_or_default(agent).await?.to_string()));
                let id = self.ctx.db.next_routine(self.ctx.id()).await?;
                change::by_person(&mut self.ctx, &self.person, &[Step::AddRoutine { agent, cron, text }]).await?;
                let view = self.show_routine(&self.ctx.get(id).await?)?;
                Ok(Reply::to(Audience::Channel, View { text: format!("Added {}", view.text), ..view }))
            }
            RoutineAction::List => {
                let routines = self.ctx.db.routines(self.ctx.id()).await?;
                let views = routines.iter().map(|routine| self.show_routine(routine)).collect::<Result<Vec<_>>>()?;
                let text = if views.is_empty() {
                    "There are no routines.".into()
                } else {
                    paragraphs(views.iter().map(|view| view.text.clone()))
                };
                Ok(Reply::to(Audience::Asker, View::new(text, views.into_iter().map(|view| view.json).collect())))
            }
            RoutineAction::Remove { number } => {
                let id = number.parse().map(RoutineRef).or_else(|_| number.parse())?;
                self.take(&[Step::RemoveRoutine(id)]).await
            }
        }
    }

    fn show_routine(&self, routine: &Routine) -> Result<View> {
        let (schedule, zone): (Schedule, _) = (routine.cron.parse()?, self.ctx.project.timezone);
        let next: Vec<_> = schedule.firings(self.ctx.now, zone).take(3).collect();
        let times = joined(next.iter().map(|time| zone.show(*time)));
        let text = format!(
            "{} for @{}, at `{}`. Next: {times}.\n{}",
            routine.id,
            routine.agent,
            routine.cron,
            quote(&routine.text)
        );
        let next: Vec<String> = next.into_iter().map(|time| time.rfc3339()).collect();
        Ok(View::new(
            text,
            json!({ "ref": routine.id, "agent": routine.agent, "cron": routine.cron, "text": routine.text, "next": next }),
        ))
    }
}

/// The schedule is a word such as `@daily`, or five fields, in quotes or not.
fn split_schedule(line: &str) -> Result<(String, String)> {
    const QUOTES: [char; 7] = ['"', '“', '”', '\'', '‘', '’', '`'];
    let (mut rest, mut fields) = (line.trim().trim_start_matches(QUOTES), Vec::new());
    for _ in 0..if rest.starts_with('@') { 1 } else { 5 } {
        let Some((field, after)) = rest.split_once(char::is_whitespace) else {
            refuse!("Give a schedule and then the task, such as `routine add 0 9 * * 1 Report on last week`.")
        };
        fields.push(field.trim_end_matches(QUOTES));
        rest = after.trim_start();
    }
    let unquoted = rest
        .strip_prefix(['"', '“'])
        .and_then(|text| text.strip_suffix(['"', '”']))
        .filter(|text| !text.contains(['"', '“']));
    Ok((fields.join(" "), unquoted.unwrap_or(rest).into()))
}
