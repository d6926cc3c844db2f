//! Who is in a project now.

use crate::{
    error::{Error, Result, refusal, refuse},
    ids::{AccountId, Name, ProjectId, SurfaceKind},
    ports::surface::Ping,
    store::{
        Db,
        agents::Agent,
        items::Item,
        people::{Person, Role},
    },
};

#[derive(Debug, Clone)]
pub struct Team {
    /// Never empty: the lead comes first.
    pub agents: Vec<Agent>,
    pub people: Vec<Person>,
}

impl Team {
    pub async fn load(db: &Db, project: ProjectId) -> Result<Self> {
        let agents = db.agents(project).await?;
        if agents.is_empty() {
            return Err(Error::fault(format!("project {project} has no lead")));
        }
        Ok(Self { agents, people: db.people(project).await? })
    }

    pub fn lead(&self) -> &Agent {
        &self.agents[0]
    }

    pub fn find_agent(&self, name: &Name) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.name == *name)
    }

    pub fn find_person(&self, name: &Name) -> Option<&Person> {
        self.people.iter().find(|person| person.name == *name)
    }

    pub fn agent(&self, name: &Name) -> Result<&Agent> {
        let agents = self.agents.iter().map(|agent| &agent.name);
        self.find_agent(name).ok_or_else(|| refusal!("There is no agent @{name}. The agents are {}.", listed(agents)))
    }

    pub fn person(&self, name: &Name) -> Result<&Person> {
        let people = self.people.iter().map(|person| &person.name);
        self.find_person(name).ok_or_else(|| refusal!("There is no person @{name}. The people are {}.", listed(people)))
    }

    /// Checks that an agent or a person has this name.
    pub fn anyone(&self, name: Name) -> Result<Name> {
        if self.names().any(|taken| *taken == name) {
            return Ok(name);
        }
        refuse!("There is nobody called @{name}. The team is {}.", listed(self.names()))
    }

    /// The lead stands in for an agent that is gone, or for none.
    pub fn agent_or_lead(&self, name: Option<&Name>) -> &Agent {
        name.and_then(|name| self.find_agent(name)).unwrap_or(self.lead())
    }

    /// The agent that an item's wakes go to.
    pub fn agent_of(&self, item: &Item) -> &Agent {
        self.agent_or_lead(Some(&item.owner))
    }

    /// Who owns an item of this area unless someone says otherwise.
    pub fn agent_for(&self, area: Option<&Name>) -> &Agent {
        self.agents.iter().find(|agent| area.is_some() && agent.area.as_ref() == area).unwrap_or(self.lead())
    }

    /// The people whose item this is.
    pub fn colleagues_on<'a>(&self, item: &'a Item) -> impl Iterator<Item = &'a Name> + use<'a> {
        self.find_person(&item.owner).map(|_| &item.owner).into_iter().chain(&item.assignee)
    }

    pub fn holder_of(&self, account: &AccountId) -> Option<&Person> {
        self.people.iter().find(|person| person.account(account.surface).as_ref() == Some(account))
    }

    pub fn owners(&self) -> impl Iterator<Item = &Person> {
        self.people.iter().filter(|person| person.role == Role::Owner)
    }

    /// The accounts of those of these names that are people's.
    pub fn pings<'a>(&self, names: impl IntoIterator<Item = &'a Name>) -> Vec<Ping> {
        let people = names.into_iter().filter_map(|name| self.find_person(name));
        let accounts =
            people.flat_map(|person| SurfaceKind::ALL.iter().map(move |&surface| (person, person.account(surface))));
        accounts.filter_map(|(person, account)| Some(Ping { name: person.name.clone(), account: account? })).collect()
    }

    pub fn is_taken(&self, name: &Name) -> bool {
        *name == Name::default() || self.names().any(|taken| taken == name)
    }

    /// This name, with a number if it is taken.
    pub fn free_name(&self, wish: Name) -> Name {
        let mut names = [wish.clone()].into_iter().chain((2..).map(|number| wish.numbered(number)));
        names.find(|name| !self.is_taken(name)).unwrap_or_default()
    }

    /// The text with `@name` for each of the team's accounts that a surface wrote as `<@ID>`.
    pub fn with_names(&self, text: &str, writer: &AccountId) -> String {
        let accounts = self.people.iter().filter_map(|person| Some((person.account(writer.surface)?, &person.name)));
        accounts
            .fold(text.into(), |text, (account, name)| text.replace(&format!("<@{}>", account.id), &format!("@{name}")))
    }

    fn names(&self) -> impl Iterator<Item = &Name> {
        self.agents.iter().map(|agent| &agent.name).chain(self.people.iter().map(|person| &person.name))
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a Name>) -> String {
    crate::views::joined(names.map(|name| format!("@{name}")))
}
