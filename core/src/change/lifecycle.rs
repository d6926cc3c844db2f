//! Moving an item from one state to another.

use super::{Aside, OnItem, Stepper};
use crate::{
    error::{Result, refuse},
    ids::{ItemRef, Thing},
    store::{
        Packed,
        items::{Errand, Item, ItemState},
    },
    views::{joined, quote},
    wakes,
};

impl Stepper<'_> {
    pub(super) async fn shift(&mut self, on: &OnItem, rule: impl FnOnce(&mut Item) -> Result<()>) -> Result<()> {
        let mut item = self.find::<ItemRef>(&on.item).await?;
        rule(&mut item)?;
        if item.state == ItemState::Done {
            let open: Vec<Item> =
                self.ctx.descendants(&item).await?.into_iter().filter(|child| child.state.is_open()).collect();
            if !open.is_empty() {
                refuse!(
                    "{} still holds {}. Close or cancel them first.",
                    item.id,
                    joined(open.iter().map(|child| child.id))
                );
            }
        }
        if let Some(note) = on.note.as_deref().filter(|note| !note.trim().is_empty()) {
            wakes::comment(self.ctx, &Thing::Item(item.id), note).await?;
            self.asides.push(Aside::Comment(format!("Comment on {}\n{}", item.id, quote(note))));
        }
        self.ctx.put(item).await
    }

    pub(super) async fn stop_item(&mut self, on: &OnItem) -> Result<()> {
        let why = format!("{} stopped its worker.", self.ctx.actor.shown());
        self.shift(on, |item| match item.state {
            ItemState::Running => {
                item.block(why);
                Ok(())
            }
            state => refuse!("No worker is running on {}: its state is {state}.", item.id),
        })
        .await
    }

    /// Also cancels what is inside the item, and blocks what comes after it.
    pub(super) async fn cancel_item(&mut self, on: &OnItem) -> Result<()> {
        self.shift(on, |item| open(item).map(|()| item.enter(ItemState::Cancelled))).await?;
        let item = self.find::<ItemRef>(&on.item).await?;
        let mut cancelled = vec![item.id];
        for child in self.ctx.descendants(&item).await?.into_iter().filter(|child| child.state.is_open()) {
            self.ctx.update(child.id, |child| child.enter(ItemState::Cancelled)).await?;
            cancelled.push(child.id);
        }
        for id in cancelled {
            for follower in self.ctx.db.followers(self.ctx.id(), id).await? {
                self.ctx
                    .update(follower.id, |follower| {
                        follower.block(format!("It comes after {id}, which was cancelled."))
                    })
                    .await?;
            }
        }
        Ok(())
    }

    pub(super) async fn reopen_item(&mut self, on: &OnItem) -> Result<()> {
        let item = self.find::<ItemRef>(&on.item).await?;
        if item.state.is_open() {
            refuse!("{} is not closed: its state is {}.", item.id, item.state);
        }
        let mut milestone = item.milestone;
        if let Some(parent) = item.parent {
            if !self.ctx.get(parent).await?.state.is_open() {
                refuse!("{} is inside {parent}, which is closed. Reopen that first.", item.id);
            }
        } else if let Some(id) = milestone
            && self.ctx.get(id).await?.closed
        {
            milestone = None;
        }
        for child in self.ctx.descendants(&item).await? {
            self.ctx.update(child.id, |child| child.milestone = milestone).await?;
        }
        self.shift(on, |item| {
            (item.milestone, item.review, item.behind) = (milestone, None, item.head.is_some());
            item.queue();
            Ok(())
        })
        .await
    }
}

pub(super) fn close(item: &mut Item) -> Result<()> {
    open(item).map(|()| item.enter(ItemState::Done))
}

pub(super) fn retry(item: &mut Item) -> Result<()> {
    if item.state != ItemState::Blocked {
        refuse!("{} is not blocked: its state is {}.", item.id, item.state);
    }
    // Where only the merge failed, the work and the person's approval of it still stand.
    if item.approval.as_ref().is_some_and(|approval| item.head.as_deref() == Some(&approval.commit)) {
        item.enter(ItemState::Approval);
        item.errand = Some(Packed(Errand::Merge));
    } else {
        item.queue();
    }
    Ok(())
}

pub(super) fn send_back(item: &mut Item) -> Result<()> {
    match item.state {
        ItemState::Review | ItemState::Approval | ItemState::Blocked => item.queue(),
        state => refuse!("{} has no result to send back: its state is {state}.", item.id),
    }
    Ok(())
}

pub(super) fn pause(item: &mut Item, paused: bool) -> Result<()> {
    open(item).map(|()| item.paused = paused)
}

fn open(item: &Item) -> Result<()> {
    if item.state.is_open() { Ok(()) } else { refuse!("{} is {} already.", item.id, item.state) }
}
