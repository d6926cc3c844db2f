//! The tools that only look. Each lets go of its transaction before it asks git.

use super::{
    Tools,
    calls::{Read, Scope},
};
use crate::{
    ctx::Ctx,
    error::{Result, refusal, refuse},
    ids::Thing,
    ports::git::{Entry, Repo},
    text::clip,
    views::{self, page, titled},
};

const MOST_HITS: usize = 40;

impl Tools {
    pub(super) async fn read(&self, ctx: Ctx, read: Read) -> Result<String> {
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let thing = given(read.thing).map(|text| text.parse::<Thing>()).transpose()?;
        // A blank path is the root if nothing else is asked for, and otherwise a field that was only filled in.
        let path = if thing.is_some() { given(read.path) } else { read.path };
        let text = match (&thing, given(read.part), path) {
            (_, Some(_), Some(_)) => refuse!("Give either `part` or `path`."),
            (_, None, Some(path)) => self.read_path(ctx, thing, &path).await?,
            (Some(thing), Some(part), None) => views::part(&ctx, thing, &part).await?,
            (None, Some(_), None) => refuse!("`part` needs the `ref` of an item."),
            (Some(thing), None, None) => views::show(&ctx, thing).await?.text,
            (None, None, None) => views::plan(&ctx).await?.text,
        };
        let (text, footer) = page(&text, read.page.unwrap_or(1))?;
        Ok(format!("{text}{footer}"))
    }

    async fn read_path(&self, ctx: Ctx, thing: Option<Thing>, path: &str) -> Result<String> {
        let head = match thing {
            Some(thing) => views::item_of(&ctx, &thing).await?.head,
            None => None,
        };
        let repo = self.fresh_repo(ctx).await?;
        let path = path.trim().trim_start_matches("./").trim_matches('/');
        match self.engine.parts.git.read(&repo, head.as_deref(), if path == "." { "" } else { path }).await? {
            Entry::Text(text) if text.is_empty() => Ok("[The file is empty.]".into()),
            Entry::Text(text) => Ok(text),
            Entry::Folder(names) if names.is_empty() => Ok("[The folder is empty.]".into()),
            Entry::Folder(names) => Ok(names.join("\n")),
            Entry::Opaque { bytes } => Ok(format!("[{path} has {bytes} bytes, and is not text or too large to read.]")),
            Entry::Missing => refuse!("There is no {path}. Read the folder above it, or use search."),
        }
    }

    pub(super) async fn search(&self, ctx: Ctx, text: &str, scope: Option<Scope>) -> Result<String> {
        let text = crate::change::within(text, "A search", 200)?;
        if text.is_empty() {
            refuse!("A search needs a text.");
        }
        let mut sections = Vec::new();
        if scope != Some(Scope::Code) {
            sections.push(section("the plan", search_plan(&ctx, &text).await?));
        }
        if scope == Some(Scope::Code) || scope.is_none() && ctx.project.repo.is_some() {
            let repo = self.fresh_repo(ctx).await?;
            sections.push(section("the code", self.engine.parts.git.search(&repo, &text, MOST_HITS).await?));
        }
        Ok(views::paragraphs(sections))
    }

    async fn fresh_repo(&self, ctx: Ctx) -> Result<Repo> {
        let repo = ctx.project.git();
        drop(ctx);
        let repo = repo.ok_or_else(|| {
            refusal!("This project has no repository. An owner sets one with `minga project set --repo`.")
        })?;
        self.refreshed.get_or_try_init(|| self.engine.parts.git.refresh(&repo)).await?;
        Ok(repo)
    }
}

async fn search_plan(ctx: &Ctx, text: &str) -> Result<Vec<String>> {
    let (db, project) = (&ctx.db, ctx.id());
    let goals = db.goals(project).await?.into_iter().map(|goal| (Thing::Goal(goal.id), goal.title));
    let milestones =
        db.milestones(project).await?.into_iter().map(|milestone| (Thing::Milestone(milestone.id), milestone.title));
    let named = goals.chain(milestones).filter(|(_, title)| title.to_lowercase().contains(&text.to_lowercase()));
    let items = db.search_items(project, text, MOST_HITS as u64).await?;
    let comments = db.search_comments(project, text, MOST_HITS as u64).await?;
    let comments = comments
        .iter()
        .map(|comment| format!("{}, a comment by {}: {}", comment.thing, comment.actor, comment.after.0));
    let hits =
        named.map(|(thing, title)| titled(thing, &title)).chain(items.iter().map(views::item_line)).chain(comments);
    Ok(hits.take(MOST_HITS).collect())
}

fn section(place: &str, hits: Vec<String>) -> String {
    let lines: String = hits.iter().map(|hit| format!("\n{}", clip(hit, 300))).collect();
    match hits.len() {
        0 => format!("Nothing in {place}."),
        MOST_HITS.. => format!("The first {MOST_HITS} hits in {place}:{lines}"),
        _ => format!("In {place}:{lines}"),
    }
}
