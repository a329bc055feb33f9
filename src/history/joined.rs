//! An agent whose program keeps a history of its own. What both sides stored is given once, under our name for it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::child::Child;
use super::entry::{BilledRequest, Entry, Form, Log, Query, Reading, RunSummary, Spending, TreeError};
use super::files;
use super::programs::ProgramSource;
use super::replay::Replay;
use super::source::{Entries, Listing, SessionSummary, Source};
use super::tree::TreeSource;
use crate::abi::{Name, RunStatus, file};

#[derive(Clone)]
pub struct JoinedSource {
    pub ours: TreeSource,
    pub theirs: ProgramSource,
    /// For each of our sub-agents' sessions, the program's id for it. Filled in as their parents are looked at.
    sub_agents: Arc<std::sync::OnceLock<HashMap<Name, Name>>>,
}

/// A session's runs from both sides.
struct JoinedRuns {
    runs: Vec<Result<RunSummary, TreeError>>,
    /// The runs that only the program has, by its id for the session.
    foreign: Vec<(Name, HashSet<String>)>,
}

impl JoinedSource {
    pub fn new(ours: TreeSource, theirs: ProgramSource) -> Self {
        Self { ours, theirs, sub_agents: Arc::default() }
    }

    /// The program's sessions that hold the same conversation as one of ours.
    fn twins(&self, session: &Name) -> Vec<Name> {
        let mut ids: Vec<Name> = self.ours.session(session).agent_ids().into_values().collect();
        if ids.is_empty() {
            ids.extend(self.sub_agents().get(session).cloned());
        }
        ids.retain(|id| self.theirs.has(id));
        ids
    }

    /// Over ACP a sub-agent has no id, so it is known by its task.
    fn sub_agents(&self) -> &HashMap<Name, Name> {
        self.sub_agents.get_or_init(|| {
            let mut pairs = HashMap::new();
            for parent in files::folders(&self.ours.folder).unwrap_or_default() {
                let ids = self.ours.session(&parent).agent_ids().into_values();
                let mut theirs: Vec<Child> = ids.flat_map(|id| self.theirs.children(&id)).flatten().collect();
                let is_needed = !theirs.is_empty();
                let ours = is_needed.then(|| self.ours.children(&parent)).into_iter().flatten().flatten();
                for child in ours.filter(|child| child.control(file::PARENT_RUN).is_some()) {
                    if let Some(position) = theirs.iter().position(|twin| twin.handoff.contains(child.handoff.trim())) {
                        pairs.insert(child.name, theirs.remove(position).name);
                    }
                }
            }
            pairs
        })
    }

    fn joined_runs(&self, session: &Name) -> JoinedRuns {
        let (ours, problems): (Vec<_>, Vec<_>) = self.ours.runs(session).partition(Result::is_ok);
        let mut ours: Vec<RunSummary> = ours.into_iter().flatten().collect();
        let theirs = self
            .twins(session)
            .into_iter()
            .flat_map(|id| self.theirs.runs(&id).flatten().map(move |run| (id.clone(), run)));
        let mut theirs: Vec<(Name, RunSummary)> = theirs.collect();
        // The program's copy has the original's runs, which stay the original's.
        if self.ours.session(session).is_fork()
            && ours.first().is_some_and(|first| self.starts_with_copied(session, first))
        {
            theirs.retain(|(_, run)| run.started >= ours[0].started);
        }
        let owners = owners(&ours, &theirs, self.sub_agents().contains_key(session));
        for (position, run) in ours.iter_mut().enumerate() {
            // What the agent reports is the rise since our last run, which takes in the runs made in its own program.
            let first = owners.iter().position(|owner| *owner == Some(position));
            run.has_unsound_cost = first.is_some_and(|first| first > 0 && owners[first - 1].is_none());
            let same = theirs.iter().zip(&owners).filter(|(_, owner)| **owner == Some(position));
            take_tokens(run, &same.map(|((_, run), _)| run).collect::<Vec<_>>());
        }
        let mut foreign = HashMap::<Name, HashSet<String>>::new();
        for ((id, run), _) in theirs.into_iter().zip(owners).filter(|(_, owner)| owner.is_none()) {
            foreign.entry(id).or_default().insert(run.id.clone());
            ours.push(run);
        }
        ours.sort_by_key(|run| run.started);
        JoinedRuns {
            runs: problems.into_iter().chain(ours.into_iter().map(Ok)).collect(),
            foreign: foreign.into_iter().collect(),
        }
    }

    /// A fork of a session that only the program had begins with none of its messages.
    fn starts_with_copied(&self, session: &Name, first: &RunSummary) -> bool {
        let oldest = self.ours.session(session).scan(Query::all(Log::Messages, Form::Text)).flatten().next();
        oldest.is_some_and(|message| message.run.as_ref() != Some(&first.id))
    }

    fn version_with(&self, session: &Name, twins: &[Name]) -> u64 {
        twins.iter().map(|twin| self.theirs.version(twin)).fold(self.ours.version(session), u64::wrapping_add)
    }

    fn joined_entries(&self, session: &Name, log: Log, form: Form) -> Reading<Entry> {
        let ours: Reading<Entry> = self.ours.entries(session, Query::all(log, form).into());
        self.joined_runs(session).foreign.into_iter().fold(ours, |so_far, (id, runs)| {
            let is_foreign = move |entry: &Result<Entry, TreeError>| {
                entry.as_ref().map_or(true, |entry| entry.run.as_ref().is_some_and(|run| runs.contains(run)))
            };
            by_time(so_far, Box::new(self.theirs.all_entries(&id, log, form).filter(is_foreign)))
        })
    }
}

/// For each of the program's runs, which of ours it is part of: the one that was going, or else one with its prompt.
fn owners(ours: &[RunSummary], theirs: &[(Name, RunSummary)], is_sub_agent: bool) -> Vec<Option<usize>> {
    let was_going = |run: &RunSummary, time| run.started <= time && (run.ended.is_none() || time <= run.ended);
    let mut owners: Vec<_> = theirs
        .iter()
        .map(|(_, twin)| ours.iter().position(|run| is_sub_agent || was_going(run, twin.started)))
        .collect();
    for (position, run) in
        ours.iter().enumerate().filter(|(_, run)| run.status.as_deref() == Some(RunStatus::Ok.as_str()))
    {
        let has_prompt = |twin: &RunSummary| {
            twin.prompt.as_ref().zip(run.prompt.as_ref()).is_some_and(|(twin, own)| twin.trim() == own.trim())
        };
        if !owners.contains(&Some(position))
            && let Some(twin) = (0..theirs.len()).rfind(|at| owners[*at].is_none() && has_prompt(&theirs[*at].1))
        {
            owners[twin] = Some(position);
        }
    }
    owners
}

/// The program counts calls that it tells no client of. But it may not have written the end of the run yet.
fn take_tokens(run: &mut RunSummary, twins: &[&RunSummary]) {
    let mut spent = Spending::default();
    twins.iter().for_each(|twin| spent.add(&twin.spent));
    if spent.input_tokens > run.spent.input_tokens
        || spent.input_tokens.is_some() && twins.iter().all(|twin| twin.status.is_some())
    {
        let is_sound = !run.has_unsound_cost && twins.iter().all(|twin| !twin.has_unsound_cost);
        let cost = run.spent.cost.filter(|_| is_sound).or(spent.cost);
        run.spent = Spending { cost, model: spent.model.or(run.spent.model.take()), ..spent };
        run.requests = twins.iter().flat_map(|twin| twin.requests.clone()).collect();
    }
}

fn by_time(first: Reading<Entry>, second: Reading<Entry>) -> Reading<Entry> {
    let (mut first, mut second) = (first.peekable(), second.peekable());
    Box::new(std::iter::from_fn(move || {
        let time = |entry: &Result<Entry, TreeError>| entry.as_ref().ok().and_then(|entry| entry.time);
        match (first.peek().map(time), second.peek().map(time)) {
            (Some(early), Some(late)) if early <= late => first.next(),
            (_, Some(_)) => second.next(),
            (_, None) => first.next(),
        }
    }))
}

impl Source for JoinedSource {
    fn sessions(&self) -> Result<Listing, TreeError> {
        let (mut listing, mut theirs) = (self.ours.sessions()?, self.theirs.sessions()?);
        let updated: HashMap<Name, _> =
            theirs.sessions.iter().map(|listed| (listed.name.clone(), listed.updated)).collect();
        let mut known = HashSet::new();
        for listed in &mut listing.sessions {
            for twin in self.twins(&listed.name) {
                listed.updated = listed.updated.max(updated.get(&twin).copied().flatten());
                known.insert(twin);
            }
            known.insert(listed.name.clone());
        }
        listing.sessions.extend(theirs.sessions.into_iter().filter(|listed| !known.contains(&listed.name)));
        listing.problems.append(&mut theirs.problems);
        Ok(listing)
    }

    fn has(&self, session: &Name) -> bool {
        self.ours.has(session) || self.theirs.has(session)
    }

    fn summary(&self, session: &Name) -> Result<Option<SessionSummary>, TreeError> {
        if !self.ours.has(session) {
            return self.theirs.summary(session);
        }
        let Some(mut summary) = self.ours.summary(session)? else { return Ok(None) };
        for twin in self.twins(session).iter().filter_map(|twin| self.theirs.summary(twin).ok()?) {
            if twin.created < summary.created {
                (summary.created, summary.first_prompt) = (twin.created, twin.first_prompt.or(summary.first_prompt));
            }
            summary.own_title = twin.own_title.or(summary.own_title);
            summary.branch = twin.branch.or(summary.branch);
            summary.updated = summary.updated.max(twin.updated);
        }
        Ok(Some(summary))
    }

    fn entries(&self, session: &Name, query: Arc<Query>) -> Box<dyn Entries> {
        if !self.ours.has(session) && self.theirs.has(session) {
            return self.theirs.entries(session, query);
        }
        if self.joined_runs(session).foreign.is_empty() {
            return self.ours.entries(session, query);
        }
        let (source, name, log, form) = (self.clone(), session.clone(), query.log, query.form);
        let (watched, twins, watched_name) = (self.clone(), self.twins(session), session.clone());
        let version = move || watched.version_with(&watched_name, &twins);
        Box::new(Replay::new(query, move || source.joined_entries(&name, log, form), version))
    }

    fn check(&self, session: &Name, log: Log) -> Result<(), TreeError> {
        self.ours.check(session, log)
    }

    fn runs(&self, session: &Name) -> Reading<RunSummary> {
        if self.ours.has(session) {
            Box::new(self.joined_runs(session).runs.into_iter())
        } else {
            self.theirs.runs(session)
        }
    }

    fn side_requests(&self, session: &Name) -> Vec<BilledRequest> {
        let ids = if self.ours.has(session) { self.twins(session) } else { vec![session.clone()] };
        ids.iter().flat_map(|id| self.theirs.side_requests(id)).collect()
    }

    fn version(&self, session: &Name) -> u64 {
        match self.ours.has(session) {
            true => self.version_with(session, &self.twins(session)),
            false => self.theirs.version(session),
        }
    }

    fn children(&self, session: &Name) -> Reading<Child> {
        if !self.ours.has(session) {
            return self.theirs.children(session);
        }
        let is_ours_too = |child: &Child| self.sub_agents().values().any(|twin| *twin == child.name);
        let theirs = self.twins(session).into_iter().flat_map(|twin| self.theirs.children(&twin));
        let theirs: Vec<_> = theirs.filter(|child| !child.as_ref().is_ok_and(is_ours_too)).collect();
        Box::new(self.ours.children(session).chain(theirs))
    }

    fn latest(&self, session: &Name) -> Result<String, TreeError> {
        if !self.ours.has(session) {
            return self.theirs.latest(session);
        }
        let JoinedRuns { runs, foreign } = self.joined_runs(session);
        let last = runs.into_iter().flatten().last();
        match foreign.iter().find(|(_, runs)| last.as_ref().is_some_and(|last| runs.contains(&last.id))) {
            Some((twin, _)) => self.theirs.latest(twin),
            None => self.ours.latest(session),
        }
    }

    fn tools(&self) -> BTreeSet<String> {
        self.theirs.tools()
    }
}
