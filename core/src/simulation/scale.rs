//! The engine at the sizes and speeds that it must stay within bounds at.

use std::sync::Arc;

use super::{PROJECT, World, players::Chancy};
use crate::{
    budget, cards,
    ids::{ItemRef, MilestoneRef, Name},
    prompts::{self, Standing},
    store::{
        items::{Item, ItemState},
        messages::Message,
        milestones::Milestone,
    },
};

#[tokio::test]
async fn an_old_projects_prompt_stays_under_its_cap_and_says_what_it_left_out() {
    let world = World::new(Arc::new(Chancy::new(0)), 0).await;
    let (db, lea) = (world.engine.store.write().await.unwrap(), "lea".parse::<Name>().unwrap());
    let (channel, words) = ("slack:CHAT".parse().unwrap(), "Some words. ".repeat(15));
    let message =
        Message { project: PROJECT, channel, thread: Some("1".into()), text: words.repeat(10), ..Default::default() };
    for number in 1..=10_000 {
        db.insert(message.clone()).await.unwrap();
        if number <= 5000 {
            db.insert(Item {
                project: PROJECT,
                id: ItemRef(number),
                title: words.clone(),
                owner: lea.clone(),
                ..Default::default()
            })
            .await
            .unwrap();
        }
        if number <= 500 {
            db.insert(Milestone {
                project: PROJECT,
                id: MilestoneRef(number),
                title: words.clone(),
                ..Default::default()
            })
            .await
            .unwrap();
        }
    }
    db.commit().await.unwrap();
    for _ in 0..100 {
        world.write("BO", &words.repeat(10)).await;
    }

    let ctx = world.look().await;
    let waiting = ctx.db.wakes(PROJECT, &lea).await.unwrap();
    let prompt = prompts::turn(&ctx, ctx.team.lead(), &mut waiting.clone(), &waiting, &[]).await.unwrap();
    let system = Standing::gather(&ctx, ctx.team.lead())
        .await
        .unwrap()
        .render(&world.engine, &Default::default())
        .await
        .unwrap();
    assert!(system.len() + prompt.len() < 100_000, "{} and {} bytes", system.len(), prompt.len());
    assert!(system.contains("[Cut here. `read` has the rest.]"));
    for left_out in
        ["[Older ones are left out.", "[Some messages are left out.]", "more will follow in your next turn."]
    {
        assert!(prompt.contains(left_out), "{left_out}");
    }
}

#[tokio::test]
async fn workers_that_keep_spending_are_stopped_at_the_cap_with_one_card() {
    let mut runner = Chancy::new(0);
    runner.dollars = Some(0.2);
    let world = World::new(Arc::new(runner), 0).await;
    for line in
        ["budget --dollars 1", "milestone add One --lane now"].into_iter().chain(["add Work --milestone M-1"; 3])
    {
        world.command(line).await;
    }
    let mut commits = world.engine.store.signals.any.subscribe();
    let running = tokio::spawn(world.engine.clone().run());
    loop {
        let ctx = world.look().await;
        if budget::is_used_up(&ctx).await.unwrap() && ctx.db.held_leases().await.unwrap().is_empty() {
            break;
        }
        drop(ctx);
        tokio::time::timeout(crate::time::MINUTE, commits.changed()).await.unwrap().unwrap();
    }
    world.engine.stop();
    running.await.unwrap().unwrap();

    let ctx = world.look().await;
    let items = ctx.db.items(PROJECT).await.unwrap();
    assert!(items.iter().all(|item| item.state == ItemState::Ready && item.attempts.total == 0), "{items:?}");
    assert_eq!(cards::open(&ctx).await.unwrap().iter().map(|card| card.subject.kind()).collect::<Vec<_>>(), ["budget"]);
}
