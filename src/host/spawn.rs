//! Child tasks: the children of one `spawn`, and the workers that run them.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::AsyncBufRead;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::{spawn_local, yield_now};

use super::agent::{Origin, RunOutcome, ServedAgent, Submission};
use super::fault::{Fault, Result, report};
use super::jobs::{JobSlot, Jobs};
use super::recorder::off_thread;
use super::requests::check_session;
use super::run::LiveRun;
use super::store::{BatchFolder, Definition, Ending, Opening, StoredChild, StoredSession};
use super::wire::read_request;
use super::workload::Roster;
use crate::abi::extension::{Access, Batch, Env, MAX_JOBS, MAX_TASK_BYTES, SendOptions, Task};
use crate::abi::{Name, Scope, State, check_cwd};
use crate::changes::checkout;
use crate::shape::Shape;

/// Only names are held in memory. A child's prompt is read from its folder when its turn comes.
pub struct Spawned {
    pub batch: Batch,
    agent: Rc<ServedAgent>,
    parent: StoredSession,
    folder: BatchFolder,
    shape: Option<Shape>,
    jobs: Jobs,
    file_slots: Arc<Semaphore>,
    pending: RefCell<VecDeque<Name>>,
    active: watch::Sender<HashMap<Name, ActiveChild>>,
    started: Cell<bool>,
    /// The host is going down, and leaves the pending children to the next one.
    suspended: Cell<bool>,
    /// A child's status could not be written, so the next host has to look at this spawn.
    keeps_folder: Cell<bool>,
}

struct ActiveChild {
    slot: Rc<JobSlot>,
    run: Option<Rc<LiveRun>>,
    halt: Option<Ending>,
}

impl Spawned {
    pub fn new(roster: &Roster, batch: Batch) -> Result<Rc<Self>> {
        let shape = batch.shape.as_deref().map(Shape::parse).transpose();
        let agent = roster.agent(&batch.agent);
        let is_coding = Definition::load(&roster.root, &batch.agent).is_ok_and(|definition| definition.is_acp());
        Ok(Rc::new(Self {
            jobs: if is_coding { agent.jobs.clone() } else { Jobs::default() },
            file_slots: roster.child_slots.clone(),
            agent,
            parent: roster.root.session(&batch.parent_agent, &batch.parent_session),
            folder: roster.root.batch(&batch.id),
            shape: shape.map_err(|error| Fault::invalid(format!("bad type: {error}")))?,
            pending: RefCell::new(batch.children().collect()),
            active: watch::Sender::default(),
            started: Cell::new(false),
            suspended: Cell::new(false),
            keeps_folder: Cell::new(false),
            batch,
        }))
    }

    /// Reads a spawn's tasks from its client, and makes a pending child of each.
    pub async fn receive(
        roster: &Roster,
        batch: Batch,
        env: &Env,
        client: &mut (impl AsyncBufRead + Unpin),
    ) -> Result<Rc<Self>> {
        check_session(&batch.parent_session)?;
        check_cwd(&batch.cwd).map_err(|rule| Fault::invalid(format!("bad cwd: {rule}")))?;
        Definition::load(&roster.root, &batch.agent)?;
        let parent_model = Definition::load(&roster.root, &batch.parent_agent)?.model;
        let folder = roster.root.batch(&batch.id);
        if batch.id.len() > 32 || batch.count == 0 || !(1..=MAX_JOBS).contains(&batch.jobs) || folder.0.exists() {
            return Err(Fault::invalid("a spawn needs a short, fresh id, at least one task, and 1 to 256 jobs"));
        }
        let store = roster.root.changes(&batch.agent);
        // The client has made it, if it had to set up the checkouts.
        if let Some(base) = batch.base.clone().filter(|base| !checkout::is_frozen(&store, base)) {
            let (store, env, cwd) = (store.clone(), env.clone(), PathBuf::from(&batch.cwd));
            off_thread(move || checkout::freeze(&store, &env, &cwd, &base)).await?;
        }
        let received = async {
            for name in batch.children() {
                let checkout = batch.base.as_ref().map(|base| checkout::future_cwd(&store, base, &name)).transpose()?;
                let cwd = checkout.map_or(batch.cwd.clone(), |cwd| cwd.to_string_lossy().into_owned());
                folder.stage(&batch, &name, &read_request::<Task>(client, MAX_TASK_BYTES).await?, &cwd)?;
                yield_now().await;
            }
            let spawned = Self::new(roster, batch)?;
            spawned.parent.create(&parent_model, Scope::Private, &spawned.batch.cwd)?;
            spawned.parent.keep_spawn(&spawned.batch)?;
            folder.commit(&spawned.batch)?;
            Ok(spawned)
        };
        let spawned: Rc<Self> = received.await.inspect_err(|_: &Fault| report(folder.remove()))?;
        folder.publish(&spawned.parent)?;
        Ok(spawned)
    }

    /// Takes over what an earlier host left. A child that it was running has failed, unless its run was stored.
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
                let outcome = spawned.stored_outcome(name).unwrap_or_else(|| RunOutcome::ended(Ending::interrupted()));
                report(child.finish(&outcome.ending, &outcome.answer, outcome.tokens));
            }
            status == Some(State::Pending)
        });
        spawned.tidy();
        Ok(Some(spawned))
    }

    fn stored_outcome(&self, child: &Name) -> Option<RunOutcome> {
        let (ending, answer, tokens) = self.agent.root.session(&self.batch.agent, child).last_outcome()?;
        let needs_repair =
            ending == Ending::Ok && self.shape.as_ref().is_some_and(|shape| shape.read(&answer).is_err());
        (!needs_repair).then_some(RunOutcome { ending, answer, tokens, denied: 0 })
    }

    /// Whether one of these children has its status, and is still held by its worker.
    pub fn is_finishing(&self, names: &[Name]) -> bool {
        let has_ended = |name: &Name| self.parent.child(name).status().is_some_and(State::has_ended);
        self.active.borrow().keys().any(|name| names.contains(name) && has_ended(name))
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
            takes_questions: true,
            is_last: true,
            must_query: self.batch.must_query && self.batch.follow_up.is_none(),
            is_one_of_many: true,
            fork: self.batch.fork.clone(),
            schema: self.shape.as_ref().and_then(Shape::schema),
            approve: self.batch.approve.clone(),
            approve_all: self.batch.approve_all,
            expects_refusals: self.batch.expects_refusals,
            max_ms: self.batch.max_ms,
            choices: self.batch.choices.clone(),
            env: env.clone(),
            ..SendOptions::default()
        });
        spawn_local(self.clone().dispatch(options));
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
        if self.is_over() && !self.keeps_folder.get() {
            report(self.folder.remove());
        }
    }

    fn next_pending(&self) -> Option<Name> {
        if self.suspended.get() { None } else { self.pending.borrow_mut().pop_front() }
    }

    async fn dispatch(self: Rc<Self>, options: Rc<SendOptions>) {
        loop {
            let slot = Rc::new(self.jobs.start(self.batch.jobs).await);
            let Some((files, name)) = self.file_slots.clone().acquire_owned().await.ok().zip(self.next_pending())
            else {
                return;
            };
            self.active
                .send_modify(|active| drop(active.insert(name.clone(), ActiveChild { slot, run: None, halt: None })));
            spawn_local(self.clone().work(name, options.clone(), files));
            yield_now().await;
        }
    }

    async fn work(self: Rc<Self>, name: Name, options: Rc<SendOptions>, _files: OwnedSemaphorePermit) {
        let child = self.parent.child(&name);
        let outcome = self.run_child(&name, &child, &options).await.unwrap_or_else(RunOutcome::failed);
        self.record(&name, &child, &outcome).await;
        self.active.send_modify(|active| drop(active.remove(&name)));
        self.tidy();
    }

    async fn run_child(&self, name: &Name, child: &StoredChild, options: &SendOptions) -> Result<RunOutcome> {
        child.start()?;
        let prompt = self.batch.follow_up.clone().map_or_else(|| child.handoff(), Ok)?;
        let Some(base) = self.batch.base.clone() else {
            return Ok(self.perform(name, prompt, &self.batch.cwd, options).await);
        };
        let (store, env, owner) = (self.agent.root.changes(&self.batch.agent), options.env.clone(), name.clone());
        // A retry goes on in the checkout that it has.
        let cwd = off_thread(move || {
            checkout::cwd(&store, &owner).map_or_else(|| checkout::create(&store, &env, &base, &owner), Ok)
        });
        let cwd = cwd.await?.to_string_lossy().into_owned();
        let outcome = self.perform(name, prompt, &cwd, options).await;
        self.agent.backends.leave(&cwd).await;
        Ok(outcome)
    }

    /// Whoever waits for a child would wait for ever without its status, so that is tried until it is written.
    /// A child that is halted meanwhile is left to the next host.
    async fn record(&self, name: &Name, child: &StoredChild, outcome: &RunOutcome) {
        report(child.add_denied(outcome.denied));
        let finish = || child.finish(&outcome.ending, &outcome.answer, outcome.tokens);
        let is_halted = || self.active.borrow().get(name).is_some_and(|active| active.halt.is_some());
        let mut finished = finish();
        while finished.is_err() && child.0.is_dir() && !child.status().is_some_and(State::has_ended) {
            if is_halted() {
                self.keeps_folder.set(true);
                break;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
            finished = finish();
        }
        report(finished);
    }

    /// Runs one child. A typed one gets one turn to repair its reply.
    async fn perform(&self, name: &Name, prompt: String, cwd: &str, options: &SendOptions) -> RunOutcome {
        let opening = |run, input| Opening::new(run, input, cwd.to_owned());
        let run = if self.batch.retried.is_empty() { name.clone() } else { Name::fresh_run() };
        let Some(shape) = &self.shape else { return self.ask(name, opening(run, prompt), options).await };
        let began = Instant::now();
        let mut outcome = self.ask(name, opening(run, shape.prompt(&prompt)), options).await;
        if let (Ending::Ok, Err(mismatch)) = (&outcome.ending, shape.read(&outcome.answer)) {
            let (spent, denied, repair) =
                (outcome.tokens, outcome.denied, shape.repair_prompt(&prompt, &outcome.answer, &mismatch));
            // The work was done in the first turn, and must not be done twice.
            let max_ms = options.max_ms.map(|limit| limit.saturating_sub(began.elapsed().as_millis() as u64));
            let text_only = SendOptions { access: Access::TextOnly, max_ms, ..options.clone() };
            outcome = RunOutcome { denied, ..self.ask(name, opening(Name::fresh_run(), repair), &text_only).await };
            outcome.tokens = spent.into_iter().chain(outcome.tokens).reduce(u64::saturating_add);
            if let (Ending::Ok, Err(mismatch)) = (&outcome.ending, shape.read(&outcome.answer)) {
                outcome.ending = Ending::Failed(Fault::invalid(format!("the reply does not fit: {mismatch}")));
            }
        }
        outcome
    }

    async fn ask(&self, child: &Name, opening: Opening, options: &SendOptions) -> RunOutcome {
        let slot = match self.active.borrow().get(child) {
            Some(ActiveChild { slot, halt: None, .. }) => slot.clone(),
            halted => {
                return RunOutcome::ended(halted.and_then(|active| active.halt.clone()).unwrap_or(Ending::Cancelled));
            }
        };
        let submitted = self.agent.submit(Submission {
            opening,
            session: child.clone(),
            scope: Scope::Private,
            options: Some(options.clone()),
            origin: Origin::Spawn(slot),
        });
        match submitted {
            Ok((run, outcome)) => {
                self.active
                    .send_modify(|active| _ = active.entry(child.clone()).and_modify(|active| active.run = Some(run)));
                outcome.await.unwrap_or_else(|error| RunOutcome::failed(Fault::new("EIO", error.to_string())))
            }
            Err(fault) => RunOutcome::failed(fault),
        }
    }
}

impl RunOutcome {
    fn ended(ending: Ending) -> Self {
        Self { ending, answer: String::new(), tokens: None, denied: 0 }
    }

    fn failed(fault: Fault) -> Self {
        Self::ended(Ending::Failed(fault))
    }
}
