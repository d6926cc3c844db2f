//! Finds and ends every process of one lease.

use std::{
    collections::HashSet,
    ffi::OsString,
    path::Path,
    time::{Duration, Instant},
};

use minga_core::ids::LeaseId;
use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpgid, getpgrp},
};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

const VARIABLE: &str = "MINGA_LEASE";
/// From TERM to KILL.
const GRACE: Duration = Duration::from_secs(2);
/// Only a process that is stuck in the kernel, or that belongs to another user, outlasts this.
const PATIENCE: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(20);

/// A variable that every process of one lease of one Minga home inherits. It needs no stored state, so it still
/// finds them after a crash, and unlike a process id it is never handed on to a stranger.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker(OsString);

impl Marker {
    /// `home` is Minga's home folder itself, for turns and runs alike.
    pub fn new(home: &Path, lease: LeaseId) -> Self {
        let mut value = OsString::from(format!("{lease}:"));
        value.push(home.canonicalize().as_deref().unwrap_or(home));
        Self(value)
    }

    /// Ends the marked processes, their process groups and their descendants. The error names those that survived.
    pub async fn end_all(&self) -> Result<(), String> {
        self.end_with_group(None).await
    }

    pub(super) async fn end_with_group(&self, group: Option<Pid>) -> Result<(), String> {
        let mut entry = OsString::from(format!("{VARIABLE}="));
        entry.push(&self.0);
        let tree = Tree { entry, groups: group.into_iter().collect(), known: HashSet::new() };
        tokio::task::spawn_blocking(move || tree.end()).await.map_err(|error| error.to_string())?
    }

    pub(super) fn variable(&self) -> (&str, &OsString) {
        (VARIABLE, &self.0)
    }
}

struct Tree {
    entry: OsString,
    groups: HashSet<Pid>,
    /// Members by id and start time. An unmarked child is known only through its parent, which may die first.
    known: HashSet<(sysinfo::Pid, u64)>,
}

impl Tree {
    fn end(mut self) -> Result<(), String> {
        let began = Instant::now();
        let mut warned = HashSet::new();
        loop {
            let mut members = self.members();
            if members.is_empty() {
                // A process shows no environment while it execs, and one forked during a scan is not in it.
                members = self.members();
            }
            if members.is_empty() {
                return Ok(());
            }
            if began.elapsed() > PATIENCE {
                let ids: Vec<_> = members.iter().map(Pid::to_string).collect();
                return Err(format!("These processes could not be ended: {}. End them by hand.", ids.join(", ")));
            }
            for member in members {
                // An error means that it has gone, or else the next scan finds it again.
                if began.elapsed() > GRACE {
                    let _ = kill(member, Signal::SIGKILL);
                } else if warned.insert(member) {
                    let _ = kill(member, Signal::SIGTERM);
                }
            }
            std::thread::sleep(POLL);
        }
    }

    fn members(&mut self) -> Vec<Pid> {
        let mut system = System::new();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let mut others: Vec<_> = system
            .processes()
            .values()
            .filter(|process| process.status() != ProcessStatus::Zombie && id(process) != Pid::this())
            .map(|process| (process, getpgid(Some(id(process))).ok()))
            .collect();

        let mut members = Vec::new();
        while let Some(at) = others.iter().position(|(process, group)| self.holds(process, *group, &members)) {
            let (process, group) = others.swap_remove(at);
            self.known.insert((process.pid(), process.start_time()));
            self.groups.extend(group.filter(|group| *group != getpgrp()));
            members.push(process);
        }
        members.into_iter().map(id).collect()
    }

    fn holds(&self, process: &Process, group: Option<Pid>, members: &[&Process]) -> bool {
        process.environ().contains(&self.entry)
            || group.is_some_and(|group| self.groups.contains(&group))
            || self.known.contains(&(process.pid(), process.start_time()))
            || members.iter().any(|member| process.parent() == Some(member.pid()))
    }
}

fn id(process: &Process) -> Pid {
    Pid::from_raw(process.pid().as_u32().cast_signed())
}
