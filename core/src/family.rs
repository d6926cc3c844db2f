//! The items above an item, and those inside it.

use crate::{ctx::Ctx, error::Result, ids::ItemRef, store::items::Item};

impl Ctx {
    /// The item, and then each item above it.
    pub async fn lineage(&self, item: Item) -> Result<Vec<Item>> {
        let mut lineage = vec![item];
        while let Some(parent) = lineage.last().and_then(|item| item.parent) {
            lineage.push(self.get(parent).await?);
        }
        Ok(lineage)
    }

    pub async fn descendants(&self, item: &Item) -> Result<Vec<Item>> {
        let mut found = Vec::new();
        let mut containers: Vec<ItemRef> = item.container.then_some(item.id).into_iter().collect();
        while let Some(container) = containers.pop() {
            let children = self.db.children(self.id(), container).await?;
            containers.extend(children.iter().filter(|child| child.container).map(|child| child.id));
            found.extend(children);
        }
        Ok(found)
    }
}
