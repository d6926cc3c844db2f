//! The people of each project, and their accounts.

use sea_orm::{QueryOrder, entity::prelude::*};
use serde::Serialize;

use super::{Db, columns::no_relations};
use crate::{
    error::Result,
    ids::{AccountId, Name, ProjectId, SurfaceKind, words},
};

pub type Person = Model;

words!(
    /// In order of rights.
    Role "a role" { Viewer, Member, Owner }
);

#[derive(Debug, Clone, Default, PartialEq, Serialize, DeriveEntityModel)]
#[sea_orm(table_name = "people")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub project: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    #[serde(skip)]
    pub name: Name,
    pub role: Role,
    /// Whether this is the user of the shell and the terminal chat.
    pub shell: bool,
    pub slack: Option<String>,
    pub discord: Option<String>,
    pub github: Option<String>,
    pub removed: bool,
}

no_relations!();

impl Person {
    pub fn account(&self, surface: SurfaceKind) -> Option<AccountId> {
        let id = match surface {
            SurfaceKind::Slack => &self.slack,
            SurfaceKind::Discord => &self.discord,
            SurfaceKind::Github => &self.github,
            SurfaceKind::Terminal => return self.shell.then(AccountId::shell),
        };
        id.as_ref().map(|id| AccountId::new(surface, id))
    }

    pub fn link(&mut self, account: &AccountId) {
        match account.surface {
            SurfaceKind::Slack => self.slack = Some(account.id.clone()),
            SurfaceKind::Discord => self.discord = Some(account.id.clone()),
            SurfaceKind::Github => self.github = Some(account.id.clone()),
            SurfaceKind::Terminal => {}
        }
    }

    pub fn in_chat(&self) -> bool {
        self.slack.is_some() || self.discord.is_some()
    }
}

impl Db {
    pub async fn people(&self, project: ProjectId) -> Result<Vec<Person>> {
        let present = Entity::find().filter(Column::Project.eq(project)).filter(Column::Removed.eq(false));
        Ok(present.order_by_asc(Column::Name).all(self.tx()).await?)
    }

    pub async fn anyone_in_chat(&self) -> Result<bool> {
        let in_chat = sea_orm::Condition::any().add(Column::Slack.is_not_null()).add(Column::Discord.is_not_null());
        Ok(Entity::find().filter(in_chat).filter(Column::Removed.eq(false)).one(self.tx()).await?.is_some())
    }

    /// Who an account is in each project that has let it in.
    pub async fn memberships(&self, account: &AccountId) -> Result<Vec<Person>> {
        let matches = match account.surface {
            SurfaceKind::Slack => Column::Slack.eq(&account.id),
            SurfaceKind::Discord => Column::Discord.eq(&account.id),
            SurfaceKind::Github => Column::Github.eq(&account.id),
            SurfaceKind::Terminal => Column::Shell.eq(true),
        };
        let present = Entity::find().filter(matches).filter(Column::Removed.eq(false));
        Ok(present.order_by_asc(Column::Project).all(self.tx()).await?)
    }
}
