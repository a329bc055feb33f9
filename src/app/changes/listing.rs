use super::selection::{ChangesRequest, StoredChanges, describe};
use crate::abi::{ChangedFile, Name};
use crate::app::{Caller, Result};
use crate::changes::{ChangeOrigin, Picked, Standing, patch};
use crate::text::one_line;

pub struct ChangeRow {
    pub agent: Name,
    pub session: Name,
    pub run: Name,
    pub file: ChangedFile,
    pub is_undone: bool,
    /// Only for a long table.
    pub diff: Option<Vec<u8>>,
}

/// The work that an undo would take. If all of it is undone, the newest.
fn current_work(caller: &dyn Caller, records: &StoredChanges) -> Result<Vec<Picked>> {
    let (found, mut passed) = records.newest_work()?;
    passed.retain(|piece| piece.iter().any(|recorded| !recorded.set.files.is_empty()));
    match (&found, passed.first()) {
        (Some(piece), Some(undone)) => {
            caller.warn(&format!("{} is undone, so this is {}.", describe(undone), describe(piece)))
        }
        (None, Some(undone)) => caller.warn(&format!("this is {}, which is undone.", describe(undone))),
        (Some(piece), None) if caller.has_terminal() => caller.warn(&format!("this is {}.", describe(piece))),
        (Some(_), None) => {}
        (None, None) => records.elsewhere().iter().for_each(|root| {
            caller
                .warn(&format!("no agent has changed this project. The last changes were made in {}.", root.display()))
        }),
    }
    Ok(found.or(passed.into_iter().next()).into_iter().flatten().map(|recorded| recorded.whole()).collect())
}

pub fn rows(caller: &dyn Caller, request: &ChangesRequest, is_long: bool) -> Result<Vec<ChangeRow>> {
    let records = StoredChanges::open(caller, request)?;
    let mut rows = Vec::new();
    for pick in records.pick(request, || current_work(caller, &records))? {
        caller.check_interrupt()?;
        let (store, set, files) = (&pick.of.store, &pick.of.set, Vec::from_iter(pick.files()));
        let mut diffs = is_long.then(|| patch::diffs(store, &records.git, &files)).transpose()?.into_iter().flatten();
        for (file, position) in patch::summaries(store, &records.git, &files)?.into_iter().zip(&pick.positions) {
            rows.push(ChangeRow {
                agent: store.agent.clone(),
                session: set.session.clone(),
                run: set.id.clone(),
                file,
                is_undone: pick.of.standings[*position] == Standing::Undone,
                diff: diffs.next(),
            });
        }
    }
    Ok(rows)
}

pub fn diff(caller: &dyn Caller, request: &ChangesRequest) -> Result<Vec<u8>> {
    let records = StoredChanges::open(caller, request)?;
    let mut picks = records.pick(request, || current_work(caller, &records))?;
    picks.retain(|pick| !pick.positions.is_empty());
    let is_of_several = picks.iter().any(|pick| pick.of.set.work() != picks[0].of.set.work());
    let mut whole = Vec::new();
    for pick in &picks {
        caller.check_interrupt()?;
        let (store, set, files) = (&pick.of.store, &pick.of.set, Vec::from_iter(pick.files()));
        for file in &files {
            if file.is_ignored {
                caller
                    .warn(&format!("{} is ignored by git and may hold secrets, so it is not in the diff.", file.path));
            } else if !file.is_kept() {
                caller.warn(&format!(
                    "warning: {} was too large to keep, or unreadable, and is not in the diff.",
                    file.path
                ));
            }
        }
        // `git apply` passes over such a line.
        if is_of_several {
            let kind = if set.origin == ChangeOrigin::Checkout { "child" } else { "run" };
            whole.extend(
                format!("{}\n", one_line(&format!("# {}'s {kind} {}: {}", store.agent, set.id, set.prompt), 160))
                    .bytes(),
            );
        }
        whole.extend(patch::diffs(store, &records.git, &files)?.concat());
    }
    Ok(whole)
}
