//! One transaction on one project, by one actor. Every rule reads and writes through it.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    Engine, consequences,
    error::{Result, refusal},
    ids::{CardRef, ProjectId, Seq, Thing, UndoRef},
    journal::{self, Actor, Edit, FieldChange, Record, Ref},
    ports::surface::Place,
    store::{Db, Mark, Packed, journal::Entry, projects::Project},
    team::Team,
    time::Time,
};

pub struct Ctx {
    pub engine: Arc<Engine>,
    pub db: Db,
    pub now: Time,
    pub project: Project,
    pub team: Team,
    pub actor: Actor,
    /// The journal's reason for what follows.
    pub why: String,
    /// The proposal that the actor is carrying out by approving it.
    pub card: Option<CardRef>,
    /// The Undo that the actor is using.
    pub undo: Option<UndoRef>,
    /// The chat thread that started the turn in which this happens.
    pub home: Option<Place>,
    /// Those whose consequences have not been drawn yet.
    edits: Vec<Edit>,
}

pub struct Checkpoint {
    mark: Mark,
    edits: usize,
}

impl Ctx {
    pub async fn write(engine: &Arc<Engine>, project: ProjectId, actor: Actor) -> Result<Self> {
        let db = engine.store.write().await?;
        Self::enter(engine, &db, project, actor).await
    }

    /// Joins a write transaction that is open already. End with [`Self::finish`].
    pub async fn enter(engine: &Arc<Engine>, db: &Db, project: ProjectId, actor: Actor) -> Result<Self> {
        Self::new(engine, db.clone(), db.advance(project).await?, actor).await
    }

    pub async fn read(engine: &Arc<Engine>, project: ProjectId) -> Result<Self> {
        Self::look(engine, &engine.store.read().await?, project).await
    }

    /// Reads in a transaction that is open already.
    pub async fn look(engine: &Arc<Engine>, db: &Db, project: ProjectId) -> Result<Self> {
        Self::new(engine, db.clone(), db.project(project).await?, Actor::Minga).await
    }

    async fn new(engine: &Arc<Engine>, db: Db, project: Option<Project>, actor: Actor) -> Result<Self> {
        let project = project.ok_or_else(|| refusal!("That project is not in this Minga's database."))?;
        let team = Team::load(&db, project.id).await?;
        let (engine, now) = (engine.clone(), engine.clock.now());
        Ok(Self {
            engine,
            db,
            now,
            project,
            team,
            actor,
            why: String::new(),
            card: None,
            undo: None,
            home: None,
            edits: Vec::new(),
        })
    }

    /// Draws the consequences of what was changed, and leaves the transaction open.
    pub async fn finish(mut self) -> Result<Db> {
        while !self.edits.is_empty() {
            let edits = journal::net(&std::mem::take(&mut self.edits));
            consequences::draw(&mut self, &edits).await?;
        }
        Ok(self.db)
    }

    pub async fn commit(self) -> Result<()> {
        self.finish().await?.commit().await
    }

    pub fn id(&self) -> ProjectId {
        self.project.id
    }

    pub fn seq(&self) -> Seq {
        self.project.seq
    }

    pub fn today(&self) -> chrono::NaiveDate {
        self.project.timezone.day(self.now)
    }

    pub async fn checkpoint(&self) -> Result<Checkpoint> {
        Ok(Checkpoint { mark: self.db.mark().await?, edits: self.edits.len() })
    }

    pub async fn rewind(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.db.rewind(checkpoint.mark).await?;
        self.edits.truncate(checkpoint.edits);
        self.reload().await
    }

    /// A position for [`Self::edits_from`].
    pub fn edit_count(&self) -> usize {
        self.edits.len()
    }

    /// What was changed from a position on, as one edit for each thing.
    pub fn edits_from(&self, position: usize) -> Vec<Edit> {
        journal::net(&self.edits[position..])
    }

    pub async fn get<R: Ref>(&self, id: R) -> Result<R::Record> {
        let stored = self.db.stored(&id.blank(self.id())).await?;
        stored.ok_or_else(|| refusal!("There is no {id} in {}. The plan lists what there is.", self.project.name))
    }

    /// Changes a thing as it is stored now, and returns the result.
    pub async fn update<R: Ref>(&mut self, id: R, change: impl FnOnce(&mut R::Record)) -> Result<R::Record> {
        let before = self.get(id).await?;
        let mut after = before.clone();
        change(&mut after);
        self.record(Some(before), after.clone()).await?;
        Ok(after)
    }

    /// Adds a thing, or replaces it.
    pub async fn put<R: Record>(&mut self, after: R) -> Result<()> {
        self.record(self.db.stored(&after).await?, after).await
    }

    /// Adds something to a thing's history that is no field of it, such as a comment.
    pub async fn note(&self, thing: &Thing, field: &str, value: Value) -> Result<()> {
        self.journal(thing, vec![FieldChange { field: field.into(), before: Value::Null, after: value }]).await
    }

    /// Writes a thing's first entries, when its row had to exist before this transaction could enter its project.
    pub async fn note_creation<R: Record>(&self, record: R) -> Result<()> {
        let delta = R::edit(None, record).delta();
        self.journal(&delta.thing, delta.entries()).await
    }

    async fn record<R: Record>(&mut self, before: Option<R>, after: R) -> Result<()> {
        match &before {
            Some(before) if *before == after => return Ok(()),
            Some(_) => self.db.save(after.clone()).await?,
            None => drop(self.db.insert(after.clone()).await?),
        }
        let edit = R::edit(before, after);
        if matches!(edit, Edit::Project(_) | Edit::Person(_) | Edit::Agent(_)) {
            self.reload().await?;
        }
        let delta = edit.delta();
        if delta.created || !delta.fields.is_empty() {
            self.journal(&delta.thing, delta.entries()).await?;
            self.edits.push(edit);
        }
        Ok(())
    }

    async fn journal(&self, thing: &Thing, changes: Vec<FieldChange>) -> Result<()> {
        let entry = |change: FieldChange| Entry {
            id: Default::default(),
            project: self.id(),
            seq: self.seq(),
            at: self.now,
            actor_kind: self.actor.kind(),
            actor: self.actor.name(),
            via: self.actor.via(),
            lease: self.actor.lease(),
            card: self.card,
            undo: self.undo,
            why: self.why.clone(),
            thing: thing.clone(),
            field: change.field,
            before: Packed(change.before),
            after: Packed(change.after),
        };
        self.db.append(changes.into_iter().map(entry).collect()).await
    }

    async fn reload(&mut self) -> Result<()> {
        if let Some(project) = self.db.project(self.id()).await? {
            self.project = project;
        }
        self.team = Team::load(&self.db, self.id()).await?;
        Ok(())
    }
}
