//! What a worker is told.

use minijinja::context;

use super::{capped, render, section};
use crate::{
    ctx::Ctx,
    error::Result,
    ports::runner::File,
    store::items::Item,
    views::{self, paragraphs, quote},
};

pub async fn worker(ctx: &Ctx, item: &Item, inputs: &[File]) -> Result<String> {
    let list = |lines: Vec<String>| lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n");
    let above = ctx.lineage(item.clone()).await?.into_iter().skip(1);
    let above = above.map(|item| format!("{}\n{}", item.title, quote(&capped(&item.spec, 8000, "It goes on."))));
    let findings = if item.review.is_some() { views::findings(item) } else { Vec::new() };
    let sections = [
        section("Its checks", list(item.checks.to_vec())),
        section("Its input files", list(inputs.iter().map(|file| format!(".minga/inputs/{}", file.name)).collect())),
        section("The last review", list(findings.into_iter().map(|(_, line)| line).collect())),
        section("Comments, the newest last", views::comments(ctx, &crate::ids::Thing::Item(item.id)).await?.0),
        section("It is part of", paragraphs(above)),
        section("The project's brief", quote(&ctx.project.brief)),
    ];
    let values = context! {
        project => ctx.project.name,
        repo => ctx.project.repo.is_some(),
        behind => item.behind,
        again => item.attempts.total > 0,
        item => format!("{} {}", item.id, item.title),
        spec => item.spec,
        sections,
    };
    render("worker", values)
}
