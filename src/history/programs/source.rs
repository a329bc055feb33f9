use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use chrono::Utc;

use super::format::{Activity, Catalog, Detail, Format, ProgramSession, TimedActivity};
use super::frames::Framer;
use super::turns::{RunPart, RunParts, undone_runs};
use crate::abi::{Name, RunStatus, State};
use crate::history::child::{Child, ChildEffort};
use crate::history::entry::{BilledRequest, Entry, Form, Log, Query, Reading, RunSummary, TreeError};
use crate::history::files;
use crate::history::replay::Replay;
use crate::history::source::{Entries, Listed, Listing, SessionSummary, Source};
use crate::parallel::{in_batches, in_parallel};

/// The latest listing, and when it goes stale.
type DatedCatalog = (Arc<Catalog>, Instant);

/// The sessions that a program keeps for itself.
#[derive(Clone)]
pub struct ProgramSource {
    agent: Name,
    preset: &'static str,
    format: Arc<dyn Format>,
    listed: Arc<Mutex<Option<DatedCatalog>>>,
    only_archived: bool,
}

impl ProgramSource {
    pub fn new(agent: &Name, preset: &'static str, format: Box<dyn Format>, only_archived: bool) -> Self {
        Self { agent: agent.clone(), preset, format: format.into(), listed: Arc::default(), only_archived }
    }

    fn list(&self) -> (Arc<Catalog>, Vec<TreeError>) {
        let (began, mut problems) = (Instant::now(), Vec::new());
        let found = self.format.list().into_iter().filter_map(|found| found.map_err(|why| problems.push(why)).ok());
        let catalog = Arc::new(Catalog::new(found.collect()));
        // A follower lists again and again, and must never take a core.
        let stale = Instant::now() + (began.elapsed() * 20).max(Duration::from_millis(300));
        *self.listed.lock().unwrap_or_else(PoisonError::into_inner) = Some((catalog.clone(), stale));
        (catalog, problems)
    }

    fn catalog(&self) -> Arc<Catalog> {
        let listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner).clone();
        listed.filter(|(_, stale)| Instant::now() < *stale).map_or_else(|| self.list().0, |(catalog, _)| catalog)
    }

    fn parts(&self, session: &Name, detail: Detail) -> RunParts {
        let catalog = self.catalog();
        let activities = |detail| match catalog.get(session) {
            Some(stored) => self.format.activities(stored, &catalog, detail),
            None => Box::new(std::iter::empty()),
        };
        let undone = if self.format.can_undo() { undone_runs(activities(Detail::Outline)) } else { HashSet::new() };
        RunParts::new(session.clone(), activities(detail), undone)
    }

    /// Every entry of a log, not yet numbered.
    pub fn all_entries(&self, session: &Name, log: Log, form: Form) -> Reading<Entry> {
        let mut framer = Framer::new(log, form);
        let parts = self.parts(session, Detail::Whole);
        Box::new(parts.filter_map(move |part| part.map(|part| framer.entry(part)).transpose()))
    }

    fn outcome(&self, session: &Name) -> SessionOutcome {
        let mut outcome = SessionOutcome::default();
        let (mut is_undone, mut follows_answer) = (false, false);
        for part in self.parts(session, Detail::Whole) {
            match part {
                Ok(RunPart::Opened { is_undone: now, .. }) => (is_undone, follows_answer) = (now, false),
                Ok(RunPart::During(TimedActivity { activity: Activity::Answer(text), .. })) if !is_undone => {
                    outcome.answer = if follows_answer { format!("{}\n\n{text}", outcome.answer) } else { text };
                    follows_answer = true;
                }
                Ok(RunPart::During(timed)) => follows_answer &= timed.activity.is_about_cost(),
                Ok(RunPart::Closed(run)) => outcome.add(*run),
                Err(problem) => outcome.problem = outcome.problem.or(Some(problem)),
            }
        }
        outcome
    }

    fn child(&self, stored: &ProgramSession) -> Result<Option<Child>, TreeError> {
        /// With no ending stored, a sub-agent that has been silent for longer may have been killed.
        const SILENCE: chrono::Duration = chrono::Duration::minutes(10);
        let outcome = self.outcome(&stored.id);
        let Some(handoff) = outcome.first_prompt else { return outcome.problem.map_or(Ok(None), Err) };
        let is_recent = stored.modified.is_some_and(|time| Utc::now().fixed_offset() - time < SILENCE);
        let state = outcome.status.map(RunStatus::state).or(is_recent.then_some(State::Active));
        Ok(Some(Child {
            name: stored.id.clone(),
            folder: stored.path.join(&stored.id),
            status: state.map(|state| state.as_str().to_owned()),
            agent: Some(self.agent.to_string()),
            session: Some(stored.id.to_string()),
            handoff,
            result: if state == Some(State::Done) { outcome.answer } else { String::new() },
            problem: None,
            known_effort: Some(outcome.effort),
        }))
    }
}

/// How a session began, and how it stands.
#[derive(Default)]
struct SessionOutcome {
    /// `None` if it has no runs.
    first_prompt: Option<String>,
    status: Option<RunStatus>,
    answer: String,
    effort: ChildEffort,
    problem: Option<TreeError>,
}

impl SessionOutcome {
    fn add(&mut self, run: RunSummary) {
        self.first_prompt.get_or_insert(run.prompt.unwrap_or_default());
        self.status = run.status.as_deref().and_then(RunStatus::parse);
        let tokens = [self.effort.tokens, run.spent.input_tokens, run.spent.output_tokens];
        let tokens = tokens.into_iter().flatten().reduce(i64::saturating_add);
        self.effort = ChildEffort { started: self.effort.started.or(run.started), finished: run.ended, tokens };
    }
}

impl Source for ProgramSource {
    fn sessions(&self) -> Result<Listing, TreeError> {
        let (catalog, problems) = self.list();
        let listed = |stored: &ProgramSession| {
            let ancestors = std::iter::successors(stored.parent.as_ref(), |id| catalog.get(id)?.parent.as_ref());
            // The limit ends a cycle.
            let root = ancestors.take(16).last().unwrap_or(&stored.id).clone();
            Listed { name: stored.id.clone(), updated: stored.modified, program_root: Some(root) }
        };
        let wanted = catalog.sessions.iter().filter(|stored| stored.is_archived || !self.only_archived);
        Ok(Listing { sessions: wanted.map(listed).collect(), problems })
    }

    fn has(&self, session: &Name) -> bool {
        self.catalog().get(session).is_some()
    }

    fn summary(&self, session: &Name) -> Result<Option<SessionSummary>, TreeError> {
        let catalog = self.catalog();
        let Some(stored) = catalog.get(session) else { return Ok(None) };
        let (mut summary, mut is_empty, mut problem) = (SessionSummary::default(), true, None);
        for timed in self.format.activities(stored, &catalog, Detail::Outline) {
            let Ok(timed) = timed.map_err(|found| problem = problem.take().or(Some(found))) else { continue };
            (is_empty, summary.created) = (false, summary.created.or(timed.time));
            match timed.activity {
                Activity::Typed(text) => drop(summary.first_prompt.get_or_insert(text)),
                Activity::Spent { spent, .. } => summary.model = summary.model.or(spent.model),
                _ => {}
            }
            if summary.first_prompt.is_some() && summary.model.is_some() {
                break;
            }
        }
        if is_empty {
            return problem.map_or(Ok(None), Err);
        }
        let heading = self.format.heading(stored);
        Ok(Some(SessionSummary {
            source: self.preset,
            native_id: Some(session.clone()),
            own_title: heading.title,
            cwd: heading.cwd,
            branch: heading.branch,
            parent: stored.parent.clone(),
            size: heading.size.unwrap_or(stored.size),
            updated: heading.updated.or(stored.modified),
            ..summary
        }))
    }

    fn entries(&self, session: &Name, query: Arc<Query>) -> Box<dyn Entries> {
        let (source, session, asked) = (self.clone(), session.clone(), query.clone());
        let (watched, watched_session) = (self.clone(), session.clone());
        let read = move || {
            // An event's text is partly made up, so only a message's can be looked for in the file.
            let words = asked.search.as_ref().and_then(|search| search.prefilter(false));
            let words = words.filter(|_| asked.log == Log::Messages && !asked.thorough);
            match (words, source.catalog().get(&session)) {
                (Some(words), Some(stored)) if !source.format.may_hold(stored, words) => Box::new(std::iter::empty()),
                _ => source.all_entries(&session, asked.log, asked.form),
            }
        };
        Box::new(Replay::new(query, read, move || watched.version(&watched_session)))
    }

    fn runs(&self, session: &Name) -> Reading<RunSummary> {
        let closed = |part| if let RunPart::Closed(run) = part { Some(*run) } else { None };
        Box::new(self.parts(session, Detail::Outline).filter_map(move |part| part.map(closed).transpose()))
    }

    fn side_requests(&self, session: &Name) -> Vec<BilledRequest> {
        let catalog = self.catalog();
        let Some(stored) = catalog.get(session) else { return Vec::new() };
        let parts = RunParts::new(session.clone(), self.format.side_calls(stored, &catalog), HashSet::new());
        parts
            .flatten()
            .flat_map(|part| if let RunPart::Closed(run) = part { run.requests } else { Vec::new() })
            .collect()
    }

    fn version(&self, session: &Name) -> u64 {
        let version = |stored: &ProgramSession| {
            let others = stored.earlier.iter().chain(&stored.side_files).filter_map(|path| files::size(path));
            let size = others.fold(stored.size, u64::wrapping_add);
            size.wrapping_add_signed(stored.modified.map_or(0, |time| time.timestamp_micros()))
        };
        self.catalog().get(session).map_or(0, version)
    }

    fn children(&self, session: &Name) -> Reading<Child> {
        let catalog = self.catalog();
        let stored = catalog.sessions.iter().filter(|stored| stored.parent.as_ref() == Some(session));
        let source = self.clone();
        let read = in_batches(stored.cloned().collect(), 64, 1, move |stored| source.child(stored).transpose());
        let mut children: Vec<_> = read.flatten().collect();
        children.sort_by_key(|child| child.as_ref().ok().map(|child| child.effort().started));
        Box::new(children.into_iter())
    }

    fn latest(&self, session: &Name) -> Result<String, TreeError> {
        let outcome = self.outcome(session);
        outcome.problem.filter(|_| outcome.answer.is_empty()).map_or(Ok(outcome.answer), Err)
    }

    fn tools(&self) -> BTreeSet<String> {
        let catalog = self.catalog();
        let called = |stored: &ProgramSession| {
            let tool =
                |timed: TimedActivity| if let Activity::Call { tool, .. } = timed.activity { Some(tool) } else { None };
            self.format
                .activities(stored, &catalog, Detail::Outline)
                .flatten()
                .filter_map(tool)
                .collect::<BTreeSet<_>>()
        };
        in_parallel(&catalog.sessions, 1, called).into_iter().flatten().collect()
    }
}
