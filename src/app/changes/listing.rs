use super::selection::{ChangesRequest, ChosenSet, StoredChanges};
use crate::abi::{ChangedFile, Name};
use crate::app::{Caller, Result};
use crate::changes::patch;
use crate::ui;

pub struct ChangeRow {
    pub agent: Name,
    pub session: Name,
    pub run: Name,
    pub file: ChangedFile,
    /// Only for a long table.
    pub diff: Option<Vec<u8>>,
}

pub fn rows(caller: &dyn Caller, request: &ChangesRequest, is_long: bool) -> Result<Vec<ChangeRow>> {
    let records = StoredChanges::open(caller, request.agent.as_ref())?;
    let mut rows = Vec::new();
    for ChosenSet { store, set, .. } in records.chosen(caller, request)? {
        caller.check_interrupt()?;
        let mut diffs =
            is_long.then(|| patch::diffs(&store, &records.git, &set.files)).transpose()?.into_iter().flatten();
        for file in patch::summaries(&store, &records.git, &set.files)? {
            rows.push(ChangeRow {
                agent: store.agent.clone(),
                session: set.session.clone(),
                run: set.id.clone(),
                file,
                diff: diffs.next(),
            });
        }
    }
    Ok(rows)
}

pub fn diff(caller: &dyn Caller, request: &ChangesRequest) -> Result<Vec<u8>> {
    let records = StoredChanges::open(caller, request.agent.as_ref())?;
    let mut whole = Vec::new();
    for ChosenSet { store, set, .. } in records.chosen(caller, request)? {
        caller.check_interrupt()?;
        for file in set.files.iter().filter(|file| !file.is_kept()) {
            ui::warn(&format!("warning: {} was too large to keep, or unreadable, and is not in the diff.", file.path));
        }
        whole.extend(patch::diffs(&store, &records.git, &set.files)?.concat());
    }
    Ok(whole)
}
