use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::agent::ServedAgent;
use super::fault::report;
use super::recorder::Recorders;
use super::spawn::Spawned;
use super::store::{Ending, Root};
use crate::abi::Name;

/// All that a host has going: its agents' runs, and the spawns that have children left.
pub struct Workload {
    pub roster: Roster,
    batches: RefCell<Vec<Rc<Spawned>>>,
}

impl Workload {
    pub fn new(root: Root) -> Self {
        Self { roster: Roster::new(root), batches: RefCell::default() }
    }

    /// Closes the runs that a killed host left open, and says whether all of that could be written.
    pub fn recover_runs(&self) -> bool {
        let root = &self.roster.root;
        let mut is_whole = true;
        let waiting = root.inbox().all();
        for session in root.sessions() {
            let has_waited =
                waiting.iter().any(|request| request.agent == session.agent && request.session == session.name);
            let interruption = if has_waited { Ending::interrupted_while_waiting() } else { Ending::interrupted() };
            report(session.recover(interruption).inspect_err(|_| is_whole = false));
        }
        root.agents().iter().for_each(|name| self.roster.agent(name).write_status());
        is_whole
    }

    /// Takes over the spawns that earlier hosts left.
    pub fn recover_batches(&self) {
        for folder in self.roster.root.batches() {
            report(Spawned::recover(&self.roster, folder).map(|spawned| self.batches.borrow_mut().extend(spawned)));
        }
    }

    pub fn batches(&self) -> Vec<Rc<Spawned>> {
        self.batches.borrow_mut().retain(|spawned| !spawned.is_over());
        self.batches.borrow().clone()
    }

    pub fn add_batch(&self, spawned: Rc<Spawned>) {
        self.batches.borrow_mut().push(spawned);
    }

    /// The agents whose pending children wait for their variables.
    pub fn waiting_agents(&self) -> Vec<Name> {
        let waiting = self.batches().into_iter().filter(|spawned| spawned.is_waiting());
        let mut agents: Vec<_> = waiting.map(|spawned| spawned.batch.agent.clone()).collect();
        agents.sort();
        agents.dedup();
        agents
    }

    pub fn is_idle(&self) -> bool {
        self.roster.all().iter().all(|agent| agent.runs().is_empty())
            && self.batches().iter().all(|spawned| spawned.is_waiting())
    }

    /// Ends the runs and children of one session, one agent or all agents, and counts them.
    pub async fn stop(&self, ending: &Ending, agent: Option<&Name>, session: Option<&Name>) -> usize {
        let is_agent = |name: &Name| agent.is_none_or(|agent| agent == name);
        let is_meant = |of: &Name, name: &Name| is_agent(of) && session.is_none_or(|session| session == name);
        let agents: Vec<_> = self.roster.all().into_iter().filter(|agent| is_agent(&agent.name)).collect();
        let batches = self.batches();
        let mut count = 0;
        for spawned in &batches {
            let batch = &spawned.batch;
            let is_orphaned = session.is_some() && is_meant(&batch.parent_agent, &batch.parent_session);
            count += spawned.halt(ending, |child| is_orphaned || is_meant(&batch.agent, child));
        }
        let mut runs: Vec<_> = agents.iter().flat_map(|agent| agent.runs()).collect();
        runs.retain(|run| session.is_none_or(|session| run.is_in(session)));
        count += runs.iter().filter(|run| run.halt(ending.clone())).count();
        for run in runs {
            run.ended().await;
        }
        for spawned in batches {
            spawned.settled().await;
        }
        for agent in agents.iter().filter(|_| session.is_none()) {
            agent.release().await;
        }
        count
    }
}

/// For the host's own sockets, its clients, and the files that it opens for a moment.
const RESERVED_FILES: usize = 48;
/// A connection or an agent's three pipes, and a snapshot's lock.
const FILES_PER_CHILD: usize = 5;

/// The agents that this host has been asked about.
pub struct Roster {
    pub root: Root,
    /// A permit for each child that may run now. The others wait their turn, rather than run out of open files.
    pub child_slots: Arc<Semaphore>,
    agents: RefCell<HashMap<Name, Rc<ServedAgent>>>,
    recorders: Recorders,
}

impl Roster {
    pub fn new(root: Root) -> Self {
        let slots =
            (crate::sys::process::raise_open_file_limit().saturating_sub(RESERVED_FILES) / FILES_PER_CHILD).max(1);
        Self {
            root,
            child_slots: Arc::new(Semaphore::new(slots)),
            agents: RefCell::default(),
            recorders: Recorders::default(),
        }
    }

    pub fn agent(&self, name: &Name) -> Rc<ServedAgent> {
        let new = || Rc::new(ServedAgent::new(self.root.clone(), name.clone(), self.recorders.clone()));
        self.agents.borrow_mut().entry(name.clone()).or_insert_with(new).clone()
    }

    pub fn all(&self) -> Vec<Rc<ServedAgent>> {
        self.agents.borrow().values().cloned().collect()
    }
}
