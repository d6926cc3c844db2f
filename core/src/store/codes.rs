//! One-time codes that join an account to a person.

use sea_orm::entity::prelude::*;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{Name, ProjectId},
    time::Time,
};

pub type Code = Model;

#[derive(Debug, Clone, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "codes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub code: String,
    pub person: Name,
    pub expires: Time,
}

no_relations!();

impl Db {
    /// Uses a code up.
    pub async fn take_code(&self, code: &str, now: Time) -> Result<Option<Code>> {
        let taken = Entity::delete_many().filter(Column::Code.eq(code)).exec_with_returning(self.tx()).await?;
        Ok(taken.into_iter().find(|code| now < code.expires))
    }
}
