//! Records what a run does to the project's files, and tells the other runs there of its calls.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fs::File;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Notify;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::fault::{Fault, Result, report};
use super::run::LiveRun;
use super::store::Root;
use super::turn::HostTurn;
use crate::abi::Event;
use crate::abi::extension::{Access, Env};
use crate::changes::{
    CallKind, CallWindow, ChangeOrigin, ChangeSet, ChangeStore, ChangesError, Progress, Project, Recording,
    ReportedEdit, UserGit, checkout, mark_waiting, note_unrecorded, sweep_all,
};
use crate::project::root_below;
use crate::text::one_line;

/// Two writes to one file are told apart only if a look falls between them.
const SHORTEST_PAUSE: Duration = Duration::from_millis(40);
/// The looks of all runs together take about a twentieth of the time.
const PAUSE_PER_LOOK: u32 = 20;
/// What a look is taken to cost until one has been timed.
const COST_PER_FILE: Duration = Duration::from_micros(1);
/// A run may wait for an answer all day.
const PAUSE_WHILE_WAITING: Duration = Duration::from_secs(10);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(300);

/// The recorders of all of a host's runs.
#[derive(Clone, Default)]
pub struct Recorders(Rc<RefCell<Vec<Weak<Recorder>>>>);

impl Recorders {
    fn all(&self) -> Vec<Rc<Recorder>> {
        self.0.borrow_mut().retain(|recorder| recorder.strong_count() > 0);
        self.0.borrow().iter().filter_map(Weak::upgrade).collect()
    }
}

pub struct Recorder {
    /// The run's, with no files.
    set: ChangeSet,
    store: ChangeStore,
    /// None for a run that can't be recorded, and in a checkout, which is compared with its start instead.
    recording: Arc<Mutex<Option<Recording>>>,
    checkout: Option<File>,
    peers: Recorders,
    /// Its own, and those of other runs that could reach its project.
    calls: RefCell<Vec<CallWindow>>,
    edits: RefCell<Vec<ReportedEdit>>,
    news: Notify,
    /// What a look takes when nothing has changed.
    cost: Cell<Duration>,
}

/// Reading a whole project takes a while, and the host has one thread.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ChangesError> + Send + 'static,
) -> Result<T> {
    Ok(spawn_blocking(work).await.map_err(|error| Fault::new("EIO", error.to_string()))??)
}

pub fn sweep_in_the_background(root: &Root, env: &Env) {
    if let (root, Ok(git)) = (root.path().to_owned(), UserGit::find(env)) {
        spawn_blocking(move || report(sweep_all(&root, &git).map_err(Fault::from)));
    }
}

/// Stops the first snapshot of a run that is halted meanwhile.
struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Relaxed);
    }
}

impl Recorder {
    /// Takes the first snapshot. If it can't, the run goes on and says so.
    pub async fn begin(turn: &HostTurn, peers: &Recorders) -> Result<Rc<Self>> {
        let (store, cwd) = (turn.root.changes(&turn.definition.name), PathBuf::from(&turn.run.opening.cwd));
        let home = turn.options.env.get("HOME").map(PathBuf::from);
        let root = root_below(&cwd.canonicalize().unwrap_or(cwd.clone()), home.as_deref());
        let mut set = ChangeSet::empty(turn.run.id().clone(), ChangeOrigin::Run, turn.session_name.clone(), root);
        set.work.clone_from(&turn.options.work);
        set.prompt = turn.session().map(|_| one_line(turn.input(), 200)).unwrap_or_default();

        let is_in_checkout = checkout::cwd(&store, &turn.session_name).is_some_and(|checkout| checkout == cwd);
        let checkout = is_in_checkout.then(|| checkout::occupy(&store, &turn.session_name)).transpose()?;
        let mut recording = None;
        if !is_in_checkout && cwd.is_dir() {
            match first_snapshot(turn, store.clone(), cwd, set.clone()).await {
                Ok((begun, root)) => (recording, set.root) = (Some(begun), root),
                Err(_) if turn.options.access != Access::Full => {}
                Err(fault) => cannot_be_undone(turn, &store, &set, &fault)?,
            }
        }
        let files = recording.as_ref().map_or(0, Recording::file_count);
        let recorder = Rc::new(Self {
            set,
            store,
            recording: Arc::new(Mutex::new(recording)),
            checkout,
            peers: peers.clone(),
            calls: RefCell::default(),
            edits: RefCell::default(),
            news: Notify::new(),
            cost: Cell::new(COST_PER_FILE * files as u32),
        });
        for peer in peers.all() {
            peer.own_calls().into_iter().for_each(|call| recorder.hear(&peer, call));
        }
        peers.0.borrow_mut().push(Rc::downgrade(&recorder));
        Ok(recorder)
    }

    fn own_calls(&self) -> Vec<CallWindow> {
        self.calls.borrow().iter().filter(|call| call.run == self.set.id).cloned().collect()
    }

    /// Takes the latest state of one of the run's calls.
    pub fn note(&self, call: &CallWindow, edits: Vec<ReportedEdit>) {
        self.edits.borrow_mut().extend(edits);
        self.peers.all().iter().for_each(|recorder| recorder.hear(self, call.clone()));
    }

    fn hear(&self, from: &Self, call: CallWindow) {
        let (ours, theirs) = (&self.set.root, &from.set.root);
        // A checkout lies under the home folder, and a run there records only its own edits.
        let is_near =
            ours == theirs || from.checkout.is_none() && (ours.starts_with(theirs) || theirs.starts_with(ours));
        if is_near || call.names.iter().any(|name| name.starts_with(ours)) {
            let mut calls = self.calls.borrow_mut();
            calls.retain(|known| (&known.run, known.number) != (&call.run, call.number));
            calls.push(call);
            self.news.notify_one();
        }
    }

    /// Takes in what has changed so far. One that fails costs nothing but the telling of two writes apart.
    pub async fn look(&self) {
        let (recording, calls, edits) = (self.recording.clone(), self.calls.borrow().clone(), self.edits.take());
        let looked = off_thread(move || {
            let (mut recording, began) = (recording.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
            let has_changed = recording.as_mut().map_or(Ok(false), |recording| recording.look(calls, &edits))?;
            Ok((!has_changed).then(|| began.elapsed()))
        });
        if let Ok(Some(cost)) = looked.await {
            // One look that was held up says nothing of the project's size.
            self.cost.update(|known| cost.min(known * 3 / 2 + Duration::from_micros(500)));
        }
    }

    pub async fn during<T>(&self, run: &LiveRun, work: impl Future<Output = T>) -> T {
        tokio::select! {
            outcome = work => outcome,
            never = self.keep_looking(run) => match never {},
            never = self.mark_waits(run) => match never {},
        }
    }

    /// An undo need not keep away from a run that is waiting for the user.
    async fn mark_waits(&self, run: &LiveRun) -> Infallible {
        let mut is_waiting = false;
        loop {
            is_waiting = !is_waiting;
            run.requests.until_waiting_is(is_waiting).await;
            mark_waiting(&self.store, run.id(), is_waiting);
        }
    }

    async fn keep_looking(&self, run: &LiveRun) -> Infallible {
        loop {
            let runs = self.peers.all().len() as u32;
            let shortest = if run.requests.is_waiting() { PAUSE_WHILE_WAITING } else { SHORTEST_PAUSE };
            let _ = timeout((self.cost.get() * PAUSE_PER_LOOK * runs).max(shortest), self.news.notified()).await;
            let began = Instant::now();
            self.look().await;
            sleep(began.elapsed()).await;
        }
    }

    /// Gives the paths that changed.
    pub async fn finish(&self, turn: &HostTurn) -> Result<Vec<String>> {
        let own_calls = self.own_calls();
        for call in own_calls.iter().filter(|call| call.end.is_none()) {
            let kind = if call.kind == CallKind::Command { CallKind::Unfinished } else { call.kind };
            self.note(&CallWindow { kind, end: Some(SystemTime::now()), ..call.clone() }, Vec::new());
        }
        let (recording, calls, edits) = (self.recording.clone(), self.calls.borrow().clone(), self.edits.take());
        let (store, session) = (self.store.clone(), turn.session_name.clone());
        let edited: Option<BTreeSet<PathBuf>> = self
            .checkout
            .as_ref()
            .map(|_| own_calls.into_iter().filter(|call| call.is_edit).flat_map(|call| call.names).collect());
        let finished = off_thread(move || {
            edited.iter().try_for_each(|edited| checkout::note_edited(&store, &session, edited))?;
            let recording = recording.lock().unwrap_or_else(PoisonError::into_inner).take();
            recording.map_or(Ok((0, Vec::new())), |recording| recording.finish(calls, &edits))
        });
        let finished = finished.await;
        sweep_in_the_background(&turn.root, &turn.options.env);
        match finished {
            Ok((0, _)) => Ok(Vec::new()),
            Ok((count, files)) => {
                turn.record(&Event::Changes { count, files: files.clone() })?;
                Ok(files.into_iter().map(|file| file.path).collect())
            }
            Err(fault) => turn
                .notice(&format!("This run's changes are not recorded yet: {}", fault.explain()))
                .map(|()| Vec::new()),
        }
    }
}

/// Gives the recording and the root of its project, and shows its progress if it takes a while.
async fn first_snapshot(
    turn: &HostTurn,
    store: ChangeStore,
    cwd: PathBuf,
    set: ChangeSet,
) -> Result<(Recording, PathBuf)> {
    let (env, progress) = (turn.options.env.clone(), CancelOnDrop(Arc::default()));
    let shared = progress.0.clone();
    let mut begun = std::pin::pin!(off_thread(move || {
        let git = UserGit::find(&env)?;
        let Project { root, holds_home } = Project::around(&git, &cwd)?;
        let set = ChangeSet { root: root.clone(), ..set };
        Ok((Recording::begin(store, git, set, holds_home, &shared)?, root))
    }));
    loop {
        if let Ok(begun) = timeout(PROGRESS_INTERVAL, &mut begun).await {
            return begun;
        }
        let [done, total] = [&progress.0.done, &progress.0.total].map(|bytes| bytes.load(Relaxed) / 1_000_000);
        let amount = if total == 0 { String::new() } else { format!(", {done} of {total} MB") };
        turn.run.show(&Event::Progress { text: format!("waits for the snapshot that undo needs{amount}") });
    }
}

fn cannot_be_undone(turn: &HostTurn, store: &ChangeStore, set: &ChangeSet, fault: &Fault) -> Result<()> {
    report(note_unrecorded(store, set.clone(), fault.message.clone()).map_err(Fault::from));
    turn.notice(&format!("This run can't be undone: {fault}. {}", fault.help.as_deref().unwrap_or_default()))
}
