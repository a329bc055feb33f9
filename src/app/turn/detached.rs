//! The runs that a shell has left going, so that it can say when they end.
//!
//! Each is a file in a folder that the hook names. While there is no such folder, a prompt makes no plugin call.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::request::Turn;
use crate::abi::{Decision, Event, Name, RunStatus};
use crate::app::Caller;
use crate::client::{self, ClientError};
use crate::history::{Query, Session};

/// The field of the shell's memory that names the folder.
const FOLDER_FIELD: &str = "detached";
/// More endings than this are counted, not listed.
const MOST_LINES: usize = 3;
const PING_WAIT: Duration = Duration::from_millis(20);
/// After this long, a folder is taken to be that of a shell that has closed.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct DetachedIn {
    agent: Name,
    session: Name,
    folder: PathBuf,
    socket: PathBuf,
}

/// The line is a courtesy, so a note that can't be written fails nothing.
pub fn note(caller: &dyn Caller, turn: &Turn, run: &str) -> Option<()> {
    let (notes, run) = (PathBuf::from(caller.recall(FOLDER_FIELD)?), Name::new(run).ok()?);
    if !notes.exists() {
        forget_closed_shells(notes.parent()?);
    }
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&notes).ok()?;
    let Session { agent, name, folder, .. } = turn.stored_session();
    let place = DetachedIn { agent, session: name, folder, socket: turn.agent.socket.clone() };
    fs::write(notes.join(run), serde_json::to_vec(&place).ok()?).ok()
}

fn forget_closed_shells(shells: &Path) {
    for shell in fs::read_dir(shells).into_iter().flatten().flatten() {
        let age = shell.metadata().and_then(|folder| folder.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_dir_all(shell.path());
        }
    }
}

/// Says which of this shell's detached runs have ended since the last prompt.
pub fn report_detached(caller: &dyn Caller) {
    let Some(notes) = caller.recall(FOLDER_FIELD).map(PathBuf::from) else { return };
    let mut lines = Vec::new();
    for (place, runs) in read_notes(&notes) {
        for (run, ending) in endings(&place, runs) {
            let _ = fs::remove_file(notes.join(&run));
            lines.extend(ending.map(|ending| format!("{0}'s run {ending}: agent watch {0} {run}", place.agent)));
        }
    }
    // This fails while any note is left.
    let _ = fs::remove_dir(&notes);
    if lines.len() > MOST_LINES {
        lines = vec![format!("{} detached runs have ended: agent runs --all", lines.len())];
    }
    lines.iter().for_each(|line| caller.hint(line));
}

fn read_notes(notes: &Path) -> BTreeMap<DetachedIn, Vec<String>> {
    let mut by_session: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for note in fs::read_dir(notes).into_iter().flatten().flatten() {
        if let Some(place) = fs::read(note.path()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            by_session.entry(place).or_default().push(note.file_name().to_string_lossy().into_owned());
        }
    }
    by_session
}

/// The runs that are over, each with its ending in words. One whose session was removed has none.
fn endings(place: &DetachedIn, runs: Vec<String>) -> Vec<(String, Option<String>)> {
    let session = Session { agent: place.agent.clone(), name: place.session.clone(), folder: place.folder.clone() };
    if !session.exists() {
        return runs.into_iter().map(|run| (run, None)).collect();
    }
    // Asked first, since a host that is stopped records its runs before it goes.
    let is_host_gone = matches!(client::ping(&place.socket, PING_WAIT), Err(ClientError::Missing | ClientError::Dead));
    let events = |kind: &str| session.scan(Query { kind: Some(kind.to_owned()), ..Query::events() }).flatten();
    let statuses: BTreeMap<_, _> = events("done").filter_map(|done| Some((done.run?, done.status?))).collect();
    let ended: Vec<String> = runs.into_iter().filter(|run| is_host_gone || statuses.contains_key(run)).collect();
    if ended.is_empty() {
        return Vec::new();
    }
    let denials: Vec<_> = events("approval_result")
        .filter(
            |entry| matches!(&entry.event, Event::ApprovalResult(result) if result.decision == Some(Decision::Deny)),
        )
        .filter_map(|result| result.run)
        .collect();
    let in_words = |run: &String| {
        let ending = match statuses.get(run).and_then(|status| RunStatus::parse(status)) {
            Some(RunStatus::Ok) => "has ended",
            Some(RunStatus::Cancelled) => "has ended, cancelled",
            Some(RunStatus::Error) | None => "has ended in an error",
        };
        match denials.iter().filter(|denied| *denied == run).count() {
            0 => ending.to_owned(),
            count => format!("{ending}, with {count} denied"),
        }
    };
    ended.into_iter().map(|run| (run.clone(), Some(in_words(&run)))).collect()
}
