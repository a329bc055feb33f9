//! Child tasks: the children of one `spawn`, and the workers that run them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use tokio::io::AsyncBufRead;
use tokio::sync::watch;
use tokio::task::{spawn_local, yield_now};

use super::agent::{Origin, RunOutcome, ServedAgent, Submission};
use super::fault::{Fault, Result, report};
use super::requests::check_session;
use super::roster::Roster;
use super::run::LiveRun;
use super::store::{BatchFolder, Definition, Ending, Opening, StoredSession};
use super::wire::read_request;
use crate::abi::extension::{Batch, Env, MAX_JOBS, MAX_TASK_BYTES, SendOptions, Task};
use crate::abi::{Name, Scope, State, check_cwd};
use crate::shape::Shape;

/// Only names are held in memory. A child's prompt is read from its folder when its turn comes.
pub struct Spawned {
    pub batch: Batch,
    agent: Rc<ServedAgent>,
    parent: StoredSession,
    folder: BatchFolder,
    shape: Option<Shape>,
    pending: RefCell<VecDeque<Name>>,
    active: watch::Sender<HashMap<Name, ActiveChild>>,
    started: Cell<bool>,
    /// The host is going down, and leaves the pending children to the next one.
    suspended: Cell<bool>,
}

#[derive(Default)]
struct ActiveChild {
    run: Option<Rc<LiveRun>>,
    halt: Option<Ending>,
}

impl Spawned {
    fn new(roster: &Roster, batch: Batch) -> Result<Self> {
        let shape = batch.shape.as_deref().map(Shape::parse).transpose();
        Ok(Self {
            agent: roster.agent(&batch.agent),
            parent: roster.root.session(&batch.parent_agent, &batch.parent_session),
            folder: roster.root.batch(&batch.id),
            shape: shape.map_err(|error| Fault::invalid(format!("bad type: {error}")))?,
            pending: RefCell::new(batch.children().collect()),
            active: watch::Sender::default(),
            started: Cell::new(false),
            suspended: Cell::new(false),
            batch,
        })
    }

    /// Reads a spawn's tasks from its client, and makes a pending child of each.
    pub async fn receive(roster: &Roster, batch: Batch, client: &mut (impl AsyncBufRead + Unpin)) -> Result<Rc<Self>> {
        check_session(&batch.parent_session)?;
        check_cwd(&batch.cwd).map_err(|rule| Fault::invalid(format!("bad cwd: {rule}")))?;
        Definition::load(&roster.root, &batch.agent)?;
        let parent_model = Definition::load(&roster.root, &batch.parent_agent)?.model;
        let folder = roster.root.batch(&batch.id);
        if batch.id.len() > 32 || batch.count == 0 || !(1..=MAX_JOBS).contains(&batch.jobs) || folder.0.exists() {
            return Err(Fault::invalid("a spawn needs a short, fresh id, at least one task, and 1 to 256 jobs"));
        }
        let received = async {
            for name in batch.children() {
                folder.stage(&batch, &name, &read_request::<Task>(client, MAX_TASK_BYTES).await?)?;
                yield_now().await;
            }
            let spawned = Self::new(roster, batch)?;
            spawned.parent.create(&parent_model, Scope::Private, &spawned.batch.cwd)?;
            folder.commit(&spawned.batch)?;
            Ok(spawned)
        };
        let spawned: Self = received.await.inspect_err(|_: &Fault| report(folder.remove()))?;
        folder.publish(&spawned.parent)?;
        Ok(Rc::new(spawned))
    }

    /// Takes over what an earlier host left. The children that it was running have failed.
    pub fn recover(roster: &Roster, folder: BatchFolder) -> Result<Option<Rc<Self>>> {
        let spawned = folder.committed().map(|batch| Self::new(roster, batch)).transpose()?;
        let Some(spawned) = spawned.filter(|spawned| spawned.parent.path.is_dir()) else {
            return folder.remove().map(|()| None);
        };
        folder.publish(&spawned.parent)?;
        spawned.pending.borrow_mut().retain(|name| {
            let child = spawned.parent.child(name);
            let status = child.status();
            if status == Some(State::Active) {
                report(child.finish(&Ending::interrupted(), "", None));
            }
            status == Some(State::Pending)
        });
        spawned.tidy();
        Ok(Some(Rc::new(spawned)))
    }

    /// Whether it outlived a host, and has not been given its variables again.
    pub fn is_waiting(&self) -> bool {
        !self.started.get()
    }

    pub fn is_over(&self) -> bool {
        self.pending.borrow().is_empty() && self.active.borrow().is_empty()
    }

    pub fn start(self: &Rc<Self>, env: &Env) {
        self.started.set(true);
        let options = Rc::new(SendOptions {
            detach: true,
            schema: self.shape.as_ref().and_then(Shape::schema),
            approve: self.batch.approve.clone(),
            approve_all: self.batch.approve_all,
            env: env.clone(),
        });
        for _ in 0..self.batch.jobs.min(MAX_JOBS) {
            spawn_local(self.clone().work(options.clone()));
        }
    }

    /// Ends the chosen children and counts them. Only a cancel ends those that are still pending.
    pub fn halt(&self, ending: &Ending, is_chosen: impl Fn(&Name) -> bool) -> usize {
        let mut count = 0;
        if *ending == Ending::Cancelled {
            self.pending.borrow_mut().retain(|name| {
                if is_chosen(name) {
                    count += 1;
                    report(self.parent.child(name).finish(ending, "", None));
                }
                !is_chosen(name)
            });
        } else {
            self.suspended.set(true);
        }
        self.active.send_modify(|active| {
            for (_, child) in active.iter_mut().filter(|(name, child)| is_chosen(name) && child.halt.is_none()) {
                count += 1;
                child.halt = Some(ending.clone());
                if let Some(run) = &child.run {
                    run.halt(ending.clone());
                }
            }
        });
        self.tidy();
        count
    }

    /// Waits until the children that were halted have their status.
    pub async fn settled(&self) {
        let _ = self.active.subscribe().wait_for(|active| active.values().all(|child| child.halt.is_none())).await;
    }

    fn tidy(&self) {
        if self.is_over() {
            report(self.folder.remove());
        }
    }

    fn next_pending(&self) -> Option<Name> {
        if self.suspended.get() { None } else { self.pending.borrow_mut().pop_front() }
    }

    async fn work(self: Rc<Self>, options: Rc<SendOptions>) {
        while let Some(name) = self.next_pending() {
            self.active.send_modify(|active| drop(active.insert(name.clone(), ActiveChild::default())));
            let child = self.parent.child(&name);
            let outcome = match child.start().and_then(|()| child.handoff()) {
                Ok(prompt) => self.perform(&name, prompt, &options).await,
                Err(fault) => RunOutcome::failed(fault),
            };
            report(child.finish(&outcome.ending, &outcome.answer, outcome.tokens));
            self.active.send_modify(|active| drop(active.remove(&name)));
            self.tidy();
            yield_now().await;
        }
    }

    /// Runs one child. A typed one gets one turn to repair its reply.
    async fn perform(&self, name: &Name, prompt: String, options: &SendOptions) -> RunOutcome {
        let Some(shape) = &self.shape else { return self.ask(name, name.clone(), prompt, options).await };
        let mut outcome = self.ask(name, name.clone(), shape.prompt(&prompt), options).await;
        if let (Ending::Ok, Err(mismatch)) = (&outcome.ending, shape.read(&outcome.answer)) {
            let (spent, repair) = (outcome.tokens, shape.repair_prompt(&prompt, &outcome.answer, &mismatch));
            // The work was done in the first turn, and must not be done twice.
            let unapproved = SendOptions { approve: Vec::new(), approve_all: false, ..options.clone() };
            outcome = self.ask(name, Name::fresh_run(), repair, &unapproved).await;
            outcome.tokens = spent.into_iter().chain(outcome.tokens).reduce(u64::saturating_add);
            if let (Ending::Ok, Err(mismatch)) = (&outcome.ending, shape.read(&outcome.answer)) {
                outcome.ending = Ending::Failed(Fault::invalid(format!("the reply does not fit: {mismatch}")));
            }
        }
        outcome
    }

    async fn ask(&self, child: &Name, run: Name, input: String, options: &SendOptions) -> RunOutcome {
        if let Some(ending) = self.active.borrow().get(child).and_then(|active| active.halt.clone()) {
            return RunOutcome { ending, answer: String::new(), tokens: None };
        }
        let submitted = self.agent.submit(Submission {
            opening: Opening { run, input, cwd: self.batch.cwd.clone() },
            session: child.clone(),
            scope: Scope::Private,
            options: Some(options.clone()),
            origin: Origin::Spawn,
        });
        match submitted {
            Ok((run, outcome)) => {
                self.active.send_modify(|active| active.entry(child.clone()).or_default().run = Some(run));
                outcome.await.unwrap_or_else(|error| RunOutcome::failed(Fault::new("EIO", error.to_string())))
            }
            Err(fault) => RunOutcome::failed(fault),
        }
    }
}

impl RunOutcome {
    fn failed(fault: Fault) -> Self {
        Self { ending: Ending::Failed(fault), answer: String::new(), tokens: None }
    }
}
