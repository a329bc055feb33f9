use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking, spawn_local};
use tokio::time::timeout;

use super::asking::OpenRequests;
use super::backends::Backends;
use super::fault::{Fault, Result};
use super::jobs::{JobSlot, Jobs};
use super::lending::Lending;
use super::recorder::{Recorder, Recorders};
use super::run::LiveRun;
use super::store::{CANCELLED, Definition, Ending, KnownRun, Opening, Root, RunIndex};

use super::turn::HostTurn;
use crate::abi::extension::{Access, Env, SendOptions};
use crate::abi::{Event, Name, Scope, fnv};
use crate::text::listed;

const QUEUE_NEWS: Duration = Duration::from_millis(200);

/// One agent in a running host: its unfinished runs, and what its back end keeps warm.
pub struct ServedAgent {
    pub name: Name,
    pub root: Root,
    pub backends: Backends,
    /// All the spawns of a coding agent count together.
    pub jobs: Jobs,
    recorders: Recorders,
    /// In the order they came, which is the order that a session takes them in.
    runs: RefCell<Vec<Rc<LiveRun>>>,
    known: RefCell<Option<RunIndex>>,
    /// The variables of the latest send, for clients that speak only v1.
    env: RefCell<Option<Env>>,
}

pub struct Submission {
    pub opening: Opening,
    pub session: Name,
    pub scope: Scope,
    pub options: Option<SendOptions>,
    pub origin: Origin,
}

pub enum Origin {
    Client,
    /// A child task, which leaves the current session as it is.
    Spawn(Rc<JobSlot>),
}

pub struct RunOutcome {
    pub ending: Ending,
    pub answer: String,
    pub tokens: Option<u64>,
    pub denied: u64,
}

pub enum Repeat {
    Live(Rc<LiveRun>),
    /// The stored events of a run that has ended.
    Stored(Vec<u8>),
}

impl ServedAgent {
    pub fn new(root: Root, name: Name, recorders: Recorders) -> Self {
        Self {
            name,
            root,
            recorders,
            backends: Backends::default(),
            jobs: Jobs::default(),
            runs: RefCell::default(),
            known: None.into(),
            env: None.into(),
        }
    }

    pub fn runs(&self) -> Vec<Rc<LiveRun>> {
        self.runs.borrow().clone()
    }

    pub fn run(&self, id: &Name) -> Option<Rc<LiveRun>> {
        self.runs.borrow().iter().find(|run| run.id() == id).cloned()
    }

    fn known(&self) -> RefMut<'_, RunIndex> {
        let load = || RunIndex::load(self.root.index(&self.name));
        RefMut::map(self.known.borrow_mut(), |known| known.get_or_insert_with(load))
    }

    /// The earlier run that had this request's id, if there was one.
    pub fn repeat(&self, submission: &Submission) -> Result<Option<Repeat>> {
        let id = &submission.opening.run;
        let Some(known) = self.known().get(id) else { return Ok(None) };
        if known != submission.identity() {
            return Err(Fault::invalid(format!("the id {id} was used for another request")).help("Use a fresh id."));
        }
        self.earlier(id)
    }

    /// The run of that id, be it going or over.
    pub fn earlier(&self, id: &Name) -> Result<Option<Repeat>> {
        if let Some(run) = self.run(id) {
            return Ok(Some(Repeat::Live(run)));
        }
        let Some(known) = self.known().get(id) else { return Ok(None) };
        let Some(session) = known.session else {
            return Err(Fault::new("EALREADY", format!("run {id} has ended, and a temp run keeps no reply")));
        };
        let mut events: Vec<_> = self.root.session(&self.name, &session).events_of(id).collect();
        events.reverse();
        // A back end is called only once `start` is stored, so an id with no events never ran.
        Ok((!events.is_empty()).then(|| Repeat::Stored((events.join("\n") + "\n").into())))
    }

    /// Accepts a run. Once this returns, the prompt is on disk and the run will get its `done`.
    pub fn submit(self: &Rc<Self>, submission: Submission) -> Result<(Rc<LiveRun>, JoinHandle<RunOutcome>)> {
        let definition = Definition::load(&self.root, &self.name)?;
        let identity = submission.identity();
        let Submission { mut opening, session: name, scope, options, origin } = submission;
        let mut options = self.remember_env(options);
        definition.follow_log(&options.env);
        let session = (scope != Scope::Temp).then(|| self.root.session(&self.name, &name));
        let is_queued = session.is_some() && self.runs.borrow().iter().any(|run| run.is_in(&name));
        options.fork.take_if(|_| session.as_ref().is_none_or(|session| session.path.is_dir()));
        opening.fork = options.fork.as_ref().map(|fork| fork.session.to_string());
        let slot = if let Origin::Spawn(slot) = origin { Some(slot) } else { None };
        let (is_of_client, (steer, steering)) = (slot.is_none(), mpsc::unbounded_channel());
        let run = Rc::new(LiveRun::new(opening, session, OpenRequests::new(!options.detach, slot), steer));
        self.known().insert(run.id(), identity)?;
        if let Some(session) = &run.session {
            session.create(&definition.model, scope, &run.opening.cwd)?;
            if let Some(fork) = &options.fork {
                session.copy_messages(&self.root.session(&self.name, &fork.session))?;
                session.set_unheard(if definition.is_acp() { &fork.recap } else { "" })?;
            }
            // A child's first run has the child's name.
            let is_follow_up_to_child =
                *run.id() != name && self.known().get(&name).is_some_and(|first| first.session.as_ref() == Some(&name));
            if is_of_client && !is_follow_up_to_child {
                self.root.index(&self.name).select(
                    &name,
                    &run.opening.cwd,
                    definition.profile.per_project,
                    options.shell.as_ref(),
                )?;
            }
            if is_queued { session.enqueue(&run.opening)? } else { begin(&run)? }
        }
        self.hold(&run);
        if let (Some(limit), limited) = (options.max_ms.map(Duration::from_millis), run.clone()) {
            spawn_local(async move {
                if timeout(limit, limited.ended()).await.is_err() {
                    limited.halt(Ending::Failed(Fault::out_of_time()));
                }
            });
        }
        let steering = definition.is_acp().then_some(steering);
        let turn = HostTurn { steering, ..HostTurn::new(self.root.clone(), run.clone(), name, definition, options) };
        Ok((run, spawn_local(self.clone().drive(turn, is_queued))))
    }

    /// Counts a run among those that are going.
    pub fn hold(&self, run: &Rc<LiveRun>) {
        self.runs.borrow_mut().push(run.clone());
        self.write_status();
    }

    pub fn let_go(&self, run: &Rc<LiveRun>, ending: Ending) {
        self.runs.borrow_mut().retain(|other| !Rc::ptr_eq(other, run));
        self.write_status();
        run.close(ending);
    }

    fn remember_env(&self, options: Option<SendOptions>) -> SendOptions {
        match options {
            Some(options) => {
                self.env.replace(Some(options.env.clone()));
                options
            }
            None => SendOptions { env: self.env.borrow().clone().unwrap_or_else(own_env), ..Default::default() },
        }
    }

    async fn drive(self: Rc<Self>, mut turn: HostTurn, is_queued: bool) -> RunOutcome {
        let run = turn.run.clone();
        let waited = if is_queued { self.wait_for_turn(&run).await } else { Ok(()) };
        let ending = match waited {
            // Boxed, so that a run in the queue holds none of what a running one needs.
            Ok(()) => Box::pin(self.perform(&mut turn)).await,
            Err(ending) => ending,
        };
        self.let_go(&run, ending.clone());
        if let Some(session) = run.session.clone() {
            spawn_blocking(move || session.sync());
        }
        RunOutcome { ending, answer: turn.answer.text, tokens: turn.spent.total(), denied: turn.denied }
    }

    /// Begins a queued run once those ahead of it have ended. If it ends instead, that is on record.
    async fn wait_for_turn(&self, run: &Rc<LiveRun>) -> Result<(), Ending> {
        let Some(session) = &run.session else { return Ok(()) };
        let just_ahead = || {
            let runs = self.runs.borrow();
            let earlier = runs.iter().take_while(|other| !Rc::ptr_eq(other, run));
            earlier.filter(|other| other.is_in(&session.name)).last().cloned()
        };
        let turn = async {
            while let Some(earlier) = just_ahead() {
                // A run that is being ended takes a few seconds at most, and that is no silence of the agent's.
                while timeout(QUEUE_NEWS, earlier.ended()).await.is_err() {
                    if earlier.is_halted() {
                        run.show(&Event::Progress { text: "is ending its last run".into() });
                    }
                }
            }
        };
        tokio::select! {
            biased;
            ending = run.halted() => {
                let stored = session.skip(&run.opening, &ending);
                Err(stored.map_or_else(Ending::Failed, |()| ending))
            }
            () = turn => begin(run).map_err(Ending::Failed),
        }
    }

    async fn perform(&self, turn: &mut HostTurn) -> Ending {
        let ending = self.answer_on_record(turn).await;
        if let Some(lending) = turn.lending.take() {
            lending.close().await;
            turn.denied += lending.denied.get();
            turn.unanswered.extend(lending.unanswered.take());
        }
        let stored = turn.store_reasoning();
        let ending = ending.and_then(|ending| stored.map(|()| ending)).unwrap_or_else(Ending::Failed);
        let is_refusal = matches!(&ending, Ending::Failed(fault) if fault.code == CANCELLED);
        let ending = match Vec::from_iter(turn.unanswered.iter().map(String::as_str)).as_slice() {
            tools @ [_, ..] if (ending == Ending::Ok || is_refusal) && !turn.options.expects_refusals => {
                Ending::Failed(Fault::unanswered(tools))
            }
            _ => ending,
        };
        match turn.session() {
            Some(session) => session.finish(turn.run.id(), turn.answer.unstored(), &turn.answer.text, ending),
            None => ending,
        }
    }

    /// Has the back end answer, between two snapshots if it can change files.
    async fn answer_on_record(&self, turn: &mut HostTurn) -> Result<Ending> {
        let backend = self.backends.serving(&turn.definition.backend);
        turn.lending = Lending::of(turn)?;
        if !backend.can_change_files(turn) {
            return backend.answer(turn).await;
        }
        let run = turn.run.clone();
        let recorder = tokio::select! {
        biased;
        ending = run.halted() => return Ok(ending),
        recorder = Recorder::begin(turn, &self.recorders) => recorder?,
        };
        turn.recorder = Some(recorder.clone());
        let ending = recorder.during(&run, backend.answer(turn)).await;
        turn.recorder = None;
        let recorded = recorder.finish(turn).await;
        let (ending, changed) = (ending?, recorded?);
        if turn.options.access == Access::Full || changed.is_empty() {
            return Ok(ending);
        }
        let message = format!("it was to change nothing, and yet {} changed while it ran", listed(changed));
        Err(Fault::new("EPERM", message)
            .help("`agent diff` shows that, and `agent undo` takes it back. Ask another agent for advice."))
    }

    /// Stops its processes, and forgets the variables that it was given.
    pub async fn release(&self) {
        self.env.take();
        self.backends.stop().await;
    }

    pub fn write_status(&self) {
        let busy = self.runs.borrow().iter().any(|run| run.session.is_some());
        // The agent may have been removed, and a run is worth more than this hint.
        let _ = self.root.set_busy(&self.name, busy);
    }
}

impl Submission {
    fn identity(&self) -> KnownRun {
        let session = (self.scope != Scope::Temp).then(|| self.session.clone());
        KnownRun { session, input_hash: fnv(&self.opening.input) }
    }
}

fn begin(run: &LiveRun) -> Result<()> {
    let Some(session) = &run.session else { return Ok(()) };
    let before = session.begin(&run.opening).inspect_err(|fault| session.abandon(run.id(), fault))?;
    run.events_before.set(Some(before));
    Ok(())
}

/// The host's own variables. It has some only if it was started by hand.
pub fn own_env() -> Env {
    let variables = std::env::vars_os().filter(|_| std::env::var_os("PATH").is_some());
    variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect()
}
