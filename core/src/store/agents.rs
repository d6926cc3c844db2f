//! The agents of each project.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, Packed, columns::no_relations};
use crate::{
    error::Result,
    ids::{ChannelId, Name, ProjectId, words},
    ports::{brain::BrainKind, surface::Speaker},
    time::Time,
};

pub type Agent = Model;

words!(
    /// How much an agent may start by itself, from least to most.
    Level "a level" { Suggest, Ask, Act }
);

words!(
    /// Why an agent cannot answer.
    Trouble "a kind of trouble" { NoModel, Budget, ShortLimit, LongLimit, Failure }
);

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "agents")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub name: Name,
    pub lead: bool,
    pub area: Option<Name>,
    pub mission: String,
    pub instructions: String,
    pub notes: String,
    pub level: Level,
    pub paused: bool,
    pub keeper: Name,
    /// In order of fallback. Empty means the first that is found.
    pub runs_on: Packed<Vec<BrainKind>>,
    pub model: Option<String>,
    pub icon: Option<String>,
    pub retired: bool,
    /// Whether its next turn takes what waited through a pause.
    #[serde(skip)]
    pub resumed: bool,
    /// Turns that failed in a row.
    #[serde(skip)]
    pub failures: i64,
    #[serde(skip)]
    pub retry_at: Option<Time>,
    /// What each channel has been told since the last turn that ended well.
    #[serde(skip)]
    pub told: Packed<Vec<(ChannelId, Trouble)>>,
}

no_relations!();

impl Agent {
    pub fn speaker(&self) -> Speaker {
        Speaker { name: self.name.clone(), icon: self.icon.clone() }
    }
}

impl Db {
    /// The lead comes first.
    pub async fn agents(&self, project: ProjectId) -> Result<Vec<Agent>> {
        let present = Entity::find().filter(Column::Project.eq(project)).filter(Column::Retired.eq(false));
        Ok(present.order_by_desc(Column::Lead).order_by_asc(Column::Name).all(self.tx()).await?)
    }

    /// A restart often follows a fix, so nothing keeps waiting after one.
    pub async fn end_backoffs(&self) -> Result<()> {
        use sea_orm::ExprTrait as _;
        let fresh = Entity::update_many()
            .col_expr(Column::RetryAt, Expr::value(None::<Time>))
            .col_expr(Column::Told, Expr::value("[]"));
        fresh.filter(Column::RetryAt.is_not_null().or(ColumnTrait::ne(&Column::Told, "[]"))).exec(self.tx()).await?;
        Ok(())
    }
}
