//! Undoing work, redoing it, and applying children's work.

use std::collections::BTreeSet;

use super::selection::{ChangeAddress, ChangesRequest, StoredChanges, describe};
use crate::abi::{Name, SessionArea};
use crate::app::tasks::ChildRef;
use crate::app::{Caller, Error, Place, Result, error, select};
use crate::changes::undo::revert;
use crate::changes::{
    ChangeOrigin, ChangeSet, ChangeStore, FileOutcome, FileResult, Head, Picked, Rewritten, Standing, checkout,
};
use crate::text::{counted, listed, one_line};

/// How many held files a question shows.
const MOST_SHOWN: usize = 12;

pub struct RewrittenFile {
    pub agent: Name,
    pub session: Name,
    /// The id of the undo or the apply itself, by which it can be taken back. A held file has its run's.
    pub run: Name,
    pub outcome: FileOutcome,
}

pub fn undo(caller: &dyn Caller, request: &ChangesRequest, is_forced: bool) -> Result<Vec<RewrittenFile>> {
    let records = StoredChanges::open(caller, request)?;
    let picks = records.pick(request, || next_to_undo(&records, is_forced))?;
    check_safe(&records, &picks, "nothing was undone")?;
    announce(caller, "undoing", &picks);
    let work = picks.iter().filter(|pick| pick.of.set.origin.is_work());
    let held: Vec<_> = work
        .flat_map(|pick| pick.files().filter_map(|file| Some((&pick.of.set.id, file, file.reason_to_hold()?))))
        .collect();
    let answer = match held.len() {
        _ if is_forced || held.is_empty() => Some(is_forced),
        count => {
            let lines = held.iter().take(MOST_SHOWN).map(|(_, file, reason)| {
                format!("  {} ({}): {reason}\n", one_line(&file.path.text(), 200), file.status())
            });
            let more = (count > MOST_SHOWN).then(|| format!("  and {} more\n", count - MOST_SHOWN));
            caller.confirm(&format!(
                "These changes may not be the agent's:\n{}Undo them too?",
                String::from_iter(lines.chain(more))
            ))?
        }
    };
    let mut files = rows(caller, revert(&records.timeline, &records.git, picks.clone(), answer == Some(true))?);
    for file in files.iter_mut().filter(|file| matches!(file.outcome.result, FileResult::Held(_))) {
        held.iter()
            .rfind(|(_, change, _)| change.path == file.outcome.path)
            .iter()
            .for_each(|(run, ..)| file.run = (*run).clone());
    }
    if answer.is_none() {
        let paths = BTreeSet::from_iter(held.iter().map(|(_, file, _)| &file.path));
        let (count, names) = (counted(paths.len(), "file"), listed(paths));
        caller.warn(&format!(
            "held {count} that the agent may not have changed: {names}. `agent undo --force` takes them too."
        ));
    }
    picks.iter().flat_map(|pick| &pick.of.set.left_behind).for_each(|sentence| caller.warn(sentence));
    Ok(files)
}

fn next_to_undo(records: &StoredChanges, is_forced: bool) -> Result<Vec<Picked>> {
    let latest = records.pieces(|_| true).into_iter().next().unwrap_or_default();
    let marks = latest
        .iter()
        .filter(|undo| is_forced && undo.set.origin == ChangeOrigin::Undo)
        .flat_map(|undo| &undo.set.marks);
    let holding = BTreeSet::from_iter(
        marks.filter(|mark| mark.now == Standing::Held && records.timeline.holds(mark)).map(|mark| &mark.set),
    );
    if !holding.is_empty() {
        let sets = holding.into_iter().filter_map(|id| records.timeline.find(id));
        return Ok(sets.map(|recorded| recorded.whole().narrowed(|_, standing| standing == Standing::Held)).collect());
    }
    let (found, passed) = records.newest_work()?;
    for piece in passed.iter().filter(|piece| piece.iter().all(|recorded| recorded.set.files.is_empty())) {
        let left: Vec<&str> = piece.iter().flat_map(|recorded| &recorded.set.left_behind).map(String::as_str).collect();
        records.caller.warn(&format!("{} changed no file of the project. {}", describe(piece), left.join(" ")));
    }
    let Some(piece) = found else {
        let next_step = match records.elsewhere().filter(|_| passed.is_empty()) {
            Some(root) => format!("The last changes were made in {}. Undo them from there.", root.display()),
            None if passed.is_empty() => "Only the runs of a coding agent are recorded.".to_owned(),
            None => "`agent changes --all` lists what is on record, and `agent redo` goes forward.".to_owned(),
        };
        let what = format!("There is no work to undo in {}", records.project.display());
        return Err(error(what, "nothing was undone", Place::Command, next_step));
    };
    let is_meant = |standing| standing == Standing::InPlace || is_forced && standing == Standing::Held;
    Ok(piece.iter().map(|recorded| recorded.whole().narrowed(|_, standing| is_meant(standing))).collect())
}

pub fn redo(caller: &dyn Caller, request: &ChangesRequest) -> Result<Vec<RewrittenFile>> {
    let records = StoredChanges::open(caller, request)?;
    let undos = records.pieces(|set| records.timeline.can_be_redone(set));
    let latest = || match undos.first() {
        Some(piece) => Ok(piece.iter().map(|undo| undo.whole()).collect()),
        None => {
            let what = format!("There is no undo to take back in {}", records.project.display());
            Err(error(what, "nothing was redone", Place::Command, "`agent changes --all` shows what is undone."))
        }
    };
    let (mut picks, work): (Vec<_>, Vec<_>) =
        records.pick(request, latest)?.into_iter().partition(|pick| pick.of.set.origin == ChangeOrigin::Undo);
    // The rows of a run stand for the undos that took them back.
    let changes: BTreeSet<_> =
        work.iter().flat_map(|pick| pick.positions.iter().map(|position| (&pick.of.set.id, *position))).collect();
    for undo in undos.iter().flatten() {
        let marks = undo
            .set
            .marks
            .iter()
            .filter(|mark| changes.contains(&(&mark.set, mark.position)) && mark.now == Standing::Undone);
        let paths = BTreeSet::from_iter(marks.filter(|mark| records.timeline.holds(mark)).map(|mark| &mark.path));
        if !paths.is_empty() && picks.iter().all(|pick| pick.of.set.id != undo.set.id) {
            picks.push(undo.whole().narrowed(|file, _| paths.contains(&file.path)));
        }
    }
    check_safe(&records, &picks, "nothing was redone")?;
    announce(caller, "redoing", &picks);
    Ok(rows(caller, revert(&records.timeline, &records.git, picks, true)?))
}

fn announce(caller: &dyn Caller, verb: &str, picks: &[Picked]) {
    for piece in picks.chunk_by(|a, b| a.of.set.work() == b.of.set.work()) {
        let verb = if piece[0].of.set.origin == ChangeOrigin::Undo { "redoing" } else { verb };
        caller.warn(&format!("{verb} {}.", describe(&Vec::from_iter(piece.iter().map(|pick| &pick.of)))));
    }
}

/// Refuses to write to another project, to another branch, or under a run that is going.
fn check_safe(records: &StoredChanges, picks: &[Picked], label: &str) -> Result<()> {
    let refuse = |what: String, next_step: String| Err(error(what, label, Place::Command, next_step));
    for roots in picks.chunk_by(|a, b| a.of.set.root == b.of.set.root) {
        let (store, set) = (&roots[0].of.store, &roots[0].of.set);
        let is_checkout_of_project =
            checkout::project_of(store, &set.session).is_some_and(|project| project == records.project);
        if set.root != records.project && !is_checkout_of_project {
            let what = format!("`{}` changed another project, {}", set.id, set.root.display());
            return refuse(what, "Go there first, or filter out its rows.".to_owned());
        }
        if let Some(going) = records.going.iter().find(|going| going.root == set.root) {
            let next_step = format!("Wait for it with `agent wait {0}`, or end it with `agent cancel`.", going.id);
            return refuse(format!("The run `{}` is still at work in this project", going.id), next_step);
        }
        let Some(now) = Head::read(&records.git, &set.root) else { continue };
        if let Some(then) =
            roots.iter().filter_map(|pick| pick.of.set.head.as_ref()).find(|then| !now.has_files_of(then))
        {
            let what = format!("That would write the files of {then} onto {now}");
            return refuse(what, format!("The work began on {then}. `{}` goes back there.", then.way_back()));
        }
    }
    Ok(())
}

/// Merges the work of children into the project that their checkouts were made from.
pub fn apply(caller: &dyn Caller, addresses: Vec<ChangeAddress>) -> Result<Vec<RewrittenFile>> {
    let records = StoredChanges::open(caller, &ChangesRequest::default())?;
    let refusal = |what: String, next_step: &str| error(what, "nothing was applied", Place::Command, next_step);
    let no_checkout = |name: &Name| {
        refusal(format!("The child `{name}` has no checkout"), "It was applied already, or spawned without --worktree.")
    };
    let mut parents = Vec::new();
    for address in &addresses {
        let ChangeAddress::Child(address) = address else { continue };
        let child = ChildRef::at(&records.tree, address.clone()).read()?;
        if !child.has_ended() {
            return Err(refusal(
                format!("The child `{}` has not ended", child.name),
                "Pipe it through `agent wait` first.",
            ));
        }
        let cwd = |(agent, session)| checkout::cwd(&ChangeStore::new(&records.tree.layout.root, &agent), &session);
        child.own_session().and_then(cwd).ok_or_else(|| no_checkout(&child.name))?;
        parents.push((child.name, address.parent_session.clone()));
    }
    let no_child = || {
        refusal("That is no child's work".to_owned(), "Pipe in the rows of children that were spawned with --worktree.")
    };
    let picks =
        records.pick(&ChangesRequest { piped: Some(addresses), ..ChangesRequest::default() }, || Err(no_child()))?;
    let claim = |pick: &Picked| -> Result<_> {
        let (store, child) = (&pick.of.store, &pick.of.set.session);
        if pick.of.set.origin != ChangeOrigin::Checkout {
            return Err(Error { what: format!("`{}` did not work in a checkout", pick.of.set.id), ..no_child() });
        }
        Ok((checkout::project_of(store, child).ok_or_else(|| no_checkout(child))?, checkout::claim(store, child)?))
    };
    let claims = picks.iter().map(claim).collect::<Result<Vec<_>>>()?;

    let (work, mut applied) = (ChangeOrigin::Apply.fresh_id(), Vec::new());
    for (pick, (project, _claimed)) in picks.iter().zip(claims) {
        let (store, child) = (&pick.of.store, &pick.of.set.session);
        let session = match parents.iter().find(|(name, _)| name == child) {
            Some((_, parent)) => parent.clone(),
            None => select::session(caller, &records.tree, &SessionArea::Own, &store.agent, None)?.name,
        };
        let mut set = ChangeSet::empty(ChangeOrigin::Apply.fresh_id(), ChangeOrigin::Apply, session, project);
        (set.work, set.prompt) = (
            Some(work.clone()),
            format!("apply {}", if pick.of.set.prompt.is_empty() { child.as_str() } else { &pick.of.set.prompt }),
        );
        applied.push(checkout::apply(&records.git, pick, set)?);
        let place = checkout::cwd(store, child).unwrap_or_default();
        match checkout::leftovers(store, &records.git, child) {
            Ok(left) if left.is_empty() => checkout::discard(store, child)?,
            Ok(left) => {
                let time = if left.are_kept_for_good() { "" } else { " for 14 days" };
                caller.warn(&format!(
                    "the checkout of `{child}` is kept{time}, since it has {}: {}",
                    left.describe(),
                    place.display()
                ));
            }
            Err(problem) => {
                caller.warn(&format!("the checkout of `{child}` is kept, since {problem}: {}", place.display()))
            }
        }
    }
    Ok(rows(caller, applied))
}

fn rows(caller: &dyn Caller, rewrites: Vec<Rewritten>) -> Vec<RewrittenFile> {
    let mut rows = Vec::new();
    for Rewritten { agent, id, session, files } in rewrites {
        for outcome in files {
            match &outcome.result {
                FileResult::Conflict(reason) => {
                    caller.warn(&format!("conflict: {} was left alone: {reason}.", outcome.path))
                }
                FileResult::SetAside(place) => {
                    caller.warn(&format!("the large {} is kept for 14 days as {}", outcome.path, place.display()))
                }
                _ => {}
            }
            rows.push(RewrittenFile { agent: agent.clone(), session: session.clone(), run: id.clone(), outcome });
        }
    }
    rows
}
