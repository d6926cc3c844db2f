//! What was spent, by day, agent and item.

use sea_orm::entity::prelude::*;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{ItemRef, Name, ProjectId},
};

pub type Spending = Model;

#[derive(Debug, Clone, Default, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "usage")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub day: Date,
    #[sea_orm(primary_key, auto_increment = false)]
    pub agent: Name,
    /// The default ref stands for the agent's own turns.
    #[sea_orm(primary_key, auto_increment = false)]
    pub item: ItemRef,
    /// All but cache reads.
    pub tokens: i64,
    pub cache_reads: i64,
    pub dollars: f64,
    /// Those of `tokens` whose price is unknown.
    pub unpriced_tokens: i64,
}

no_relations!();

impl Spending {
    pub fn plus(self, other: &Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            cache_reads: self.cache_reads.saturating_add(other.cache_reads),
            dollars: self.dollars + other.dollars,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
            ..self
        }
    }
}

impl Db {
    pub async fn spend(&self, spent: Spending) -> Result<()> {
        let key = (spent.project, spent.day, spent.agent.clone(), spent.item);
        match Entity::find_by_id(key).one(self.tx()).await? {
            Some(so_far) => self.save(so_far.plus(&spent)).await,
            None => self.insert(spent).await.map(drop),
        }
    }

    pub async fn spending_since(&self, project: ProjectId, day: Date) -> Result<Vec<Spending>> {
        Ok(Entity::find().filter(Column::Project.eq(project)).filter(Column::Day.gte(day)).all(self.tx()).await?)
    }
}
