//! Projects, with their brief and settings.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{Name, ProjectId, Seq},
    time::Zone,
};

pub type Project = Model;

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "projects")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = true)]
    #[serde(skip)]
    pub id: ProjectId,
    pub name: Name,
    #[serde(skip)]
    pub seq: Seq,
    pub brief: String,
    pub repo: Option<String>,
    pub setup: Option<String>,
    pub timezone: Zone,
    pub budget_dollars: f64,
    pub budget_tokens: i64,
    /// The day on which people granted `extensions` further allowances.
    pub extended_on: Option<Date>,
    pub extensions: i64,
    /// How many wakes agents have caused each other since a person last acted.
    #[serde(skip)]
    pub chain: i64,
    /// How many turns agents have begun unasked since a person last acted or a worker last changed something.
    #[serde(skip)]
    pub idle_turns: i64,
}

no_relations!();

impl Db {
    pub async fn projects(&self) -> Result<Vec<Project>> {
        Ok(Entity::find().order_by_asc(Column::Id).all(self.tx()).await?)
    }

    pub async fn project(&self, id: ProjectId) -> Result<Option<Project>> {
        Ok(Entity::find_by_id(id).one(self.tx()).await?)
    }

    pub async fn project_named(&self, name: &Name) -> Result<Option<Project>> {
        Ok(Entity::find().filter(Column::Name.eq(name.clone())).one(self.tx()).await?)
    }

    /// Takes the project's next sequence number. On PostgreSQL that is also the lock that puts its writers in order.
    pub async fn advance(&self, id: ProjectId) -> Result<Option<Project>> {
        use sea_orm::ExprTrait;
        let next = Entity::update_many().col_expr(Column::Seq, Expr::col(Column::Seq).add(1));
        Ok(next.filter(ColumnTrait::eq(&Column::Id, id)).exec_with_returning(self.tx()).await?.pop())
    }
}
