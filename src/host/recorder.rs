//! Records what a run does to the project's files.

use std::path::PathBuf;

use serde_json::json;
use tokio::task::spawn_blocking;

use super::fault::{Fault, Result, report};
use super::turn::HostTurn;
use crate::changes::{ChangeStore, ChangesError, Recording, UserGit, checkout, patch, sweep_if_due};

/// Past this many, a `changes` frame only counts the files.
const MOST_LISTED: usize = 1000;

pub struct Recorder {
    recording: Recording,
    store: ChangeStore,
    git: UserGit,
}

/// Reading a whole project takes a while, and the host has one thread.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ChangesError> + Send + 'static,
) -> Result<T> {
    Ok(spawn_blocking(work).await.map_err(|error| Fault::new("EIO", error.to_string()))??)
}

impl Recorder {
    /// Takes the first snapshot. If it can't, the run goes on and says so.
    pub async fn begin(turn: &HostTurn) -> Result<Option<Self>> {
        let (store, cwd) = (turn.root.changes(&turn.definition.name), PathBuf::from(&turn.run.opening.cwd));
        // A checkout is compared with the project that it was made from instead.
        let is_in_checkout = checkout::cwd(&store, &turn.session_name).is_some_and(|checkout| checkout == cwd);
        if turn.options.deny_all || is_in_checkout || !cwd.is_dir() {
            return Ok(None);
        }
        let (env, session, run) = (turn.options.env.clone(), turn.session_name.clone(), turn.run.id().clone());
        let begun = off_thread(move || {
            let git = UserGit::find(&env)?;
            Ok(Self { recording: Recording::begin(store.clone(), git.clone(), &cwd, session, run)?, store, git })
        });
        match begun.await {
            Ok(recorder) => Ok(Some(recorder)),
            Err(fault) => cannot_be_undone(turn, &fault).map(|()| None),
        }
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(Recording::HEARTBEAT, &mut work).await {
                Ok(outcome) => return outcome,
                Err(_) => self.recording.beat(),
            }
        }
    }

    pub async fn finish(self, turn: &HostTurn) -> Result<()> {
        let Self { recording, store, git } = self;
        let (swept_store, swept_git) = (store.clone(), git.clone());
        let finished = off_thread(move || {
            let files = recording.finish()?;
            Ok((files.len(), patch::summaries(&store, &git, &files[..files.len().min(MOST_LISTED)])?))
        });
        let finished = finished.await;
        spawn_blocking(move || report(sweep_if_due(&swept_store, &swept_git).map_err(Fault::from)));
        match finished {
            Ok((0, _)) => Ok(()),
            Ok((count, files)) => turn.record(json!({"type": "changes", "count": count, "files": files})),
            Err(fault) => cannot_be_undone(turn, &fault),
        }
    }
}

fn cannot_be_undone(turn: &HostTurn, fault: &Fault) -> Result<()> {
    turn.notice(&format!("This run can't be undone: {fault}. {}", fault.help.as_deref().unwrap_or_default()))
}
