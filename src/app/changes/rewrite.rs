//! Undoing runs, and applying children's work.

use super::selection::{ChangeAddress, ChangesRequest, ChosenSet, StoredChanges};
use crate::abi::{Name, Shelf};
use crate::app::tasks::ChildRef;
use crate::app::{Caller, Place, Result, error, select};
use crate::changes::{ChangeOrigin, ChangeStore, FileOutcome, FileResult, Rewritten, checkout, undo::revert};
use crate::ui;

pub struct RewrittenFile {
    pub agent: Name,
    pub session: Name,
    /// The id of the undo or the apply itself, by which it can be undone.
    pub run: Name,
    pub outcome: FileOutcome,
}

pub fn undo(caller: &dyn Caller, request: &ChangesRequest) -> Result<Vec<RewrittenFile>> {
    let records = StoredChanges::open(caller, request.agent.as_ref())?;
    let mut chosen = records.chosen(caller, request)?;
    if request.named.is_none() {
        let Some(last) = chosen.pop() else {
            let next_step = "Only the runs of a coding agent are recorded. `agent changes --all` lists what is kept.";
            return Err(error("No run has changed a file", "nothing to undo", Place::Command, next_step));
        };
        let earlier_undo = records.undo_of(&last)?;
        if earlier_undo.is_some() {
            ui::warn("that run was undone already, so this takes back the last undo.");
        }
        chosen.push(earlier_undo.unwrap_or(last));
    }
    if let Some(going) = records.going.iter().find(|going| chosen.iter().any(|chosen| chosen.set.root == going.root)) {
        let next_step = format!("Wait for it with `agent wait {0}`, or end it with `agent cancel`.", going.id);
        return Err(error(
            format!("The run `{}` is still at work in this project", going.id),
            "nothing was undone",
            Place::Command,
            next_step,
        ));
    }
    // Newest first, across agents too.
    chosen.sort_by_key(|chosen| std::cmp::Reverse(chosen.set.time));
    let mut files = Vec::new();
    for sets in chosen.chunk_by(|a, b| a.store == b.store) {
        let store = &sets[0].store;
        for rewritten in revert(store, &records.git, sets.iter().map(|chosen| chosen.set.clone()).collect())? {
            files.extend(reported(store, rewritten));
        }
    }
    Ok(files)
}

/// Merges the work of children into the project that their checkouts were made from.
pub fn apply(caller: &dyn Caller, addresses: Vec<ChangeAddress>) -> Result<Vec<RewrittenFile>> {
    let records = StoredChanges::open(caller, None)?;
    let refuse = |what: String, next_step: &str| Err(error(what, "nothing was applied", Place::Command, next_step));
    let mut parents = Vec::new();
    for address in &addresses {
        let ChangeAddress::Child(address) = address else { continue };
        let child = ChildRef::at(&records.tree, address.clone()).read()?;
        if !child.has_ended() {
            return refuse(format!("The child `{}` has not ended", child.name), "Pipe it through `agent wait` first.");
        }
        if child.own_session().is_none_or(|(agent, session)| {
            checkout::cwd(&ChangeStore::new(&records.tree.layout.root, &agent), &session).is_none()
        }) {
            return refuse(
                format!("The child `{}` has no checkout", child.name),
                "It was applied already, or spawned without --worktree.",
            );
        }
        parents.push((child.name, address.parent_session.clone()));
    }
    let chosen = records.chosen(caller, &ChangesRequest { named: Some(addresses), ..ChangesRequest::default() })?;
    if let Some(other) = chosen.iter().find(|chosen| chosen.set.origin != ChangeOrigin::Checkout) {
        return refuse(
            format!("`{}` did not work in a checkout", other.set.id),
            "Pipe in the rows of children that were spawned with --worktree.",
        );
    }
    let mut files = Vec::new();
    for ChosenSet { store, set, is_partial } in chosen {
        let session = match parents.iter().find(|(child, _)| *child == set.id) {
            Some((_, parent)) => parent.clone(),
            None => select::session(caller, &records.tree, &Shelf::Own, &store.agent, None)?.name,
        };
        let rewritten = checkout::apply(&store, &records.git, &set, &session)?;
        // The checkout may hold the only copy of what was not applied.
        if is_partial || rewritten.files.iter().any(|file| matches!(file.result, FileResult::Conflict(_))) {
            ui::warn(&format!("the checkout of `{}` is kept, since not all of it was applied.", set.id));
        } else {
            checkout::discard(&store, &set.session)?;
        }
        files.extend(reported(&store, rewritten));
    }
    Ok(files)
}

fn reported(store: &ChangeStore, Rewritten { id, session, files }: Rewritten) -> Vec<RewrittenFile> {
    for file in &files {
        if let FileResult::Conflict(reason) = &file.result {
            ui::warn(&format!("conflict: {} was left alone: {reason}.", file.path));
        }
    }
    let row =
        |outcome| RewrittenFile { agent: store.agent.clone(), session: session.clone(), run: id.clone(), outcome };
    files.into_iter().map(row).collect()
}
