//! The part of a turn's prompt that rarely changes. Its most stable sections come first, for the provider's cache.

use minijinja::context;
use tokio_util::sync::CancellationToken;

use super::{Section, capped, render, section};
use crate::{
    Engine,
    ctx::Ctx,
    error::Result,
    ids::Name,
    ports::git::Repo,
    store::agents::Agent,
    views::{self, quote},
};

pub struct Standing {
    agent: Agent,
    lead: Name,
    project: Name,
    repo: Option<Repo>,
    sections: Vec<Section>,
}

impl Standing {
    pub async fn gather(ctx: &Ctx, agent: &Agent) -> Result<Self> {
        let brief = match ctx.project.brief.as_str() {
            "" => "There is none yet. Once people have said what the project is for, propose one.".into(),
            brief => quote(brief),
        };
        let outline = views::outline(ctx).await?;
        let sections = vec![
            section("Your mission", quote(&agent.mission)),
            section("Your instructions from the team", quote(&agent.instructions)),
            section("The brief", brief),
            section("The team", capped(&views::roster(ctx), 3000, "There are more.")),
            section(
                "Goals and milestones",
                if outline.is_empty() { "None yet.".into() } else { capped(&outline, 6000, "`read` has the rest.") },
            ),
            section("Your notes", quote(&agent.notes)),
        ];
        let (lead, project) = (ctx.team.lead().name.clone(), ctx.project.name.clone());
        Ok(Self { agent: agent.clone(), lead, project, repo: ctx.project.git(), sections })
    }

    /// The first time, this waits for a clone, so no transaction may be open.
    pub async fn render(mut self, engine: &Engine, stop: &CancellationToken) -> Result<String> {
        let repository = match &self.repo {
            None => "There is none. Workers get an empty folder, and deliver files as outputs.".into(),
            Some(repo) => match stop.run_until_cancelled(engine.parts.git.guide(repo)).await {
                Some(Ok(Some(guide))) => {
                    format!("Its own guide says:\n{}", quote(&capped(&guide, 8000, "`read` the file for the rest.")))
                }
                Some(Ok(None)) | None => "It has no AGENTS.md or CLAUDE.md.".into(),
                Some(Err(why)) => format!("It cannot be read just now. Tell people if that gets in your way. {why}"),
            },
        };
        self.sections.insert(0, section("The repository", repository));
        let Self { agent, lead, project, sections, .. } = self;
        render(
            "system",
            context!(name => agent.name.capitalised(), lead => agent.lead, area => agent.area, lead_name => lead, project, sections),
        )
    }
}
