//! Adding items and editing their fields.

use std::collections::HashSet;

use super::{ItemFields, Stepper, needed, one_line, set, title, within};
use crate::{
    error::{Result, refusal, refuse},
    ids::{ItemRef, MilestoneRef, Name, Thing},
    journal::Ref,
    store::{
        Packed,
        items::{Item, ItemState},
    },
};

const DEEPEST: usize = 8;
const LONGEST_LIST: usize = 50;

impl Stepper<'_> {
    pub(super) async fn add_item(&mut self, fields: &ItemFields) -> Result<()> {
        if fields.item.is_some() {
            refuse!("A new item takes no `item`. Name it for later steps with `key`, or use edit_item.");
        }
        needed(&fields.title, "title")?;
        let id = self.ctx.db.next_item(self.ctx.id()).await?;
        let mut item = Item { area: self.area.clone(), ..id.blank(self.ctx.id()) };
        self.fill(&mut item, fields).await?;
        self.store(item, None).await?;
        self.remember(&fields.key, Thing::Item(id))
    }

    pub(super) async fn edit_item(&mut self, fields: &ItemFields) -> Result<()> {
        let before = self.find::<ItemRef>(needed(&fields.item, "item")?).await?;
        if !before.state.is_open() {
            refuse!("{} is {}. Reopen it to change it.", before.id, before.state);
        }
        let mut item = before.clone();
        self.fill(&mut item, fields).await?;
        self.store(item, Some(before)).await
    }

    async fn fill(&self, item: &mut Item, fields: &ItemFields) -> Result<()> {
        if let Some(text) = &fields.title {
            item.title = title(text)?;
        }
        if let Some(text) = &fields.spec {
            item.spec = within(text, "A spec", 32_000)?;
        }
        if let Some(checks) = &fields.checks {
            let checks =
                short(checks, "checks")?.map(|check| one_line(check, "A check", 1000)).collect::<Result<_>>()?;
            if *item.checks != checks {
                (item.checks, item.review) = (Packed(checks), None);
            }
        }
        if let Some(text) = &fields.due {
            item.due = self.due(text)?;
        }
        item.urgent = fields.urgent.unwrap_or(item.urgent);
        item.publishes = fields.publishes.unwrap_or(item.publishes);
        self.fill_links(item, fields).await?;
        self.fill_place(item, fields).await?;
        self.fill_people(item, fields)?;

        let lost_its_worker = item.state == ItemState::Running && item.assignee.is_some();
        if lost_its_worker || matches!(item.state, ItemState::Triage | ItemState::Ready) {
            item.queue();
        }
        if item.state == ItemState::Review && self.ctx.team.find_person(&item.owner).is_some() {
            item.enter(ItemState::Approval);
        }
        Ok(())
    }

    async fn fill_links(&self, item: &mut Item, fields: &ItemFields) -> Result<()> {
        if let Some(after) = &fields.after {
            let before = std::mem::take(&mut *item.after);
            for text in short(after, "after")? {
                let earlier = self.find::<ItemRef>(text).await?;
                if earlier.state == ItemState::Cancelled && !before.contains(&earlier.id) {
                    refuse!("{} is cancelled, so nothing can come after it.", earlier.id);
                }
                if !item.after.contains(&earlier.id) {
                    item.after.push(earlier.id);
                }
            }
        }
        if let Some(inputs) = &fields.inputs {
            item.inputs.clear();
            for text in short(inputs, "inputs")? {
                let (source, name) =
                    text.split_once('/').ok_or_else(|| refusal!("Write the input \"{text}\" as I-3/name."))?;
                let source = self.find::<ItemRef>(source).await?.id;
                if !self.ctx.db.output_names(self.ctx.id(), source).await?.iter().any(|output| output == name) {
                    refuse!(
                        "{source} has no output \"{name}\". An item gets all outputs of the items that it comes after."
                    );
                }
                item.inputs.push(format!("{source}/{name}"));
            }
        }
        Ok(())
    }

    async fn fill_place(&self, item: &mut Item, fields: &ItemFields) -> Result<()> {
        if let Some(text) = &fields.milestone {
            // Naming a milestone takes an item out of its container.
            item.parent = item.parent.filter(|_| set(text).is_none());
            item.milestone = match set(text) {
                Some(text) => match self.find::<MilestoneRef>(text).await? {
                    milestone if milestone.closed => refuse!("{} is closed. Choose an open milestone.", milestone.id),
                    milestone => Some(milestone.id),
                },
                None => None,
            };
        }
        if let Some(text) = &fields.parent {
            item.parent = match set(text) {
                Some(text) => Some(self.find::<ItemRef>(text).await?.id),
                None => None,
            };
        }
        let Some(parent) = item.parent else { return Ok(()) };
        let parent = self.ctx.get(parent).await?;
        if fields.milestone.is_some() && item.milestone != parent.milestone {
            refuse!("A child is in its parent's milestone. Give either a parent or a milestone.");
        }
        if !matches!(parent.state, ItemState::Triage | ItemState::Ready | ItemState::Blocked) {
            refuse!("{} is in the state {}, so it cannot take children.", parent.id, parent.state);
        }
        item.milestone = parent.milestone;
        if item.owner == Name::default() && item.area.is_none() {
            item.area = parent.area;
        }
        Ok(())
    }

    fn fill_people(&self, item: &mut Item, fields: &ItemFields) -> Result<()> {
        let team = &self.ctx.team;
        if let Some(text) = &fields.area {
            item.area = set(text).map(area).transpose()?;
        }
        if let Some(text) = &fields.assignee {
            let person = set(text).filter(|text| !text.eq_ignore_ascii_case("worker")).map(str::parse).transpose()?;
            item.assignee = person.map(|name| team.person(&name).map(|person| person.name.clone())).transpose()?;
        }
        match fields.owner.as_deref().map(set) {
            Some(Some(text)) => item.owner = team.anyone(text.parse()?)?,
            None if item.owner != Name::default() => {}
            _ => item.owner = team.agent_for(item.area.as_ref()).name.clone(),
        }
        Ok(())
    }

    /// Saves an item, and keeps the items around it true to it.
    async fn store(&mut self, item: Item, before: Option<Item>) -> Result<()> {
        let old_parent = before.as_ref().and_then(|before| before.parent);
        let relinked = item.parent != old_parent || before.as_ref().is_none_or(|before| before.after != item.after);
        self.ctx.put(item.clone()).await?;
        if relinked {
            self.refuse_cycle(&item).await?;
        }
        for parent in old_parent.into_iter().chain(item.parent).filter(|_| item.parent != old_parent) {
            let container = !self.ctx.db.children(self.ctx.id(), parent).await?.is_empty();
            self.ctx.update(parent, |parent| parent.container = container).await?;
        }
        if before.is_some_and(|before| before.milestone != item.milestone) {
            for child in self.ctx.descendants(&item).await? {
                self.ctx.update(child.id, |child| child.milestone = item.milestone).await?;
            }
        }
        Ok(())
    }

    /// An item waits for its children, and for what it or any item above it comes after.
    async fn refuse_cycle(&self, item: &Item) -> Result<()> {
        let mut above = item.parent;
        for depth in 0.. {
            match above {
                None => break,
                Some(parent) if parent == item.id => refuse!("{} cannot be inside itself.", item.id),
                Some(_) if depth == DEEPEST => {
                    refuse!("Items nest at most {DEEPEST} deep. Choose a parent further up.")
                }
                Some(parent) => above = self.ctx.get(parent).await?.parent,
            }
        }
        let family: Vec<Item> = [item.clone()].into_iter().chain(self.ctx.descendants(item).await?).collect();
        for member in family {
            let (mut seen, mut next) = (HashSet::new(), self.awaited(member.clone()).await?);
            while let Some(id) = next.pop() {
                if id == member.id {
                    refuse!("That would make {id} wait for itself. Drop one of the `after` links.");
                }
                if seen.insert(id) {
                    next.extend(self.awaited(self.ctx.get(id).await?).await?);
                }
            }
        }
        Ok(())
    }

    async fn awaited(&self, item: Item) -> Result<Vec<ItemRef>> {
        let children = self.ctx.db.children(self.ctx.id(), item.id).await?;
        let lineage = self.ctx.lineage(item).await?;
        Ok(lineage.into_iter().flat_map(|item| item.after.0).chain(children.iter().map(|child| child.id)).collect())
    }
}

pub(super) fn area(text: &str) -> Result<Name> {
    Name::from_words(text).ok_or_else(|| refusal!("\"{text}\" is not an area. Use a word, such as release."))
}

/// The entries of a list that are not blank.
fn short<'a>(list: &'a [String], field: &str) -> Result<impl Iterator<Item = &'a str> + use<'a>> {
    if list.len() > LONGEST_LIST {
        refuse!("`{field}` takes at most {LONGEST_LIST} entries. Split the item.");
    }
    Ok(list.iter().filter_map(|entry| set(entry)))
}
