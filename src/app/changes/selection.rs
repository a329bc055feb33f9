//! Which changes a call means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chrono::{DateTime, Local};
use chrono_humanize::HumanTime;

use crate::abi::{Name, SessionArea};
use crate::app::runtime::Runtime;
use crate::app::select::RunAddress;
use crate::app::tasks::{ChildAddress, ChildRef};
use crate::app::{Caller, Error, Given, Place, Result, error, select};
use crate::changes::{
    ChangeSet, ChangeStore, ChangesError, FileChange, Picked, Project, Recorded, Standing, Timeline, UserGit, checkout,
    real_paths, settle, sweep_all,
};
use crate::history::Tree;
use crate::host::Fault;
use crate::text::{listed, one_line, scrub};

/// The default is the newest work in this project that is not undone.
#[derive(Default)]
pub struct ChangesRequest {
    pub agent: Option<Given<Name>>,
    /// Only this session's work is looked at.
    pub session: Option<Name>,
    pub all: bool,
    pub run: Option<Given<Name>>,
    /// It only ever narrows the rest.
    pub piped: Option<Vec<ChangeAddress>>,
}

pub enum ChangeAddress {
    /// A run's id, or else a path.
    Text(String),
    /// A file or a folder, from the project's root or from here.
    Path(String),
    /// All that a run changed, or one file of that, or one author's change to that file.
    Run {
        run: RunAddress,
        path: Option<String>,
        by: Option<String>,
    },
    Child(ChildAddress),
}

/// The stored changes of the agents that a call may mean.
pub struct StoredChanges<'a> {
    pub caller: &'a dyn Caller,
    pub git: UserGit,
    pub tree: Tree,
    pub timeline: Timeline,
    /// The root of the shell's project.
    pub project: PathBuf,
    agent: Option<Name>,
    session: Option<Name>,
    /// The runs that are at work.
    pub going: Vec<ChangeSet>,
}

impl From<ChangesError> for Error {
    fn from(problem: ChangesError) -> Self {
        Fault::from(problem).into()
    }
}

/// The sets that one command made, oldest first.
type Piece<'a> = Vec<&'a Recorded>;

/// Names a piece of work by its prompt and its age.
pub fn describe(piece: &[&Recorded]) -> String {
    let (first, last) = (&piece[0], &piece[piece.len() - 1]);
    let age = HumanTime::from(DateTime::<Local>::from(last.set.time));
    let what = match one_line(&first.set.prompt, 50) {
        prompt if prompt.is_empty() => format!("`{}`", first.set.id),
        prompt => format!("\"{prompt}\""),
    };
    format!("{what} ({}, {})", first.store.agent, age.to_string().replace("now", "just now"))
}

impl<'a> StoredChanges<'a> {
    pub fn open(caller: &'a dyn Caller, request: &ChangesRequest) -> Result<Self> {
        let agent = request.agent.as_ref();
        let tree = select::existing_tree(caller)?;
        if Runtime::of_tree(caller, &tree) == Runtime::CortexFs {
            let next_step = "Only the local host records what a run changes. For CortexFS, use `git diff`.";
            return Err(error(
                "CortexFS keeps no record of changes",
                "needs the local host",
                Place::Command,
                next_step,
            ));
        }
        let agent = agent.map(|_| select::agent_with_history(caller, &tree, &SessionArea::Own, agent)).transpose()?;
        let git = UserGit::find(&caller.exported_env()?)?;
        let (stores, mut going) = (ChangeStore::all(&tree.layout.root), Vec::new());
        for store in &stores {
            going.extend(settle(store, &git)?);
        }
        // What can't be swept now stays until the next time.
        let _ = sweep_all(&tree.layout.root, &git);
        let timeline = Timeline::read(&stores);
        timeline.damaged.iter().for_each(|(_, problem)| caller.warn(&format!("warning: {problem}.")));
        let project = Project::around(&git, &caller.cwd()?)?.root;
        Ok(Self { caller, git, tree, timeline, project, agent, session: request.session.clone(), going })
    }

    fn is_of_agent(&self, recorded: &Recorded) -> bool {
        self.agent.as_ref().is_none_or(|agent| *agent == recorded.store.agent)
            && self.session.as_ref().is_none_or(|session| *session == recorded.set.session)
    }

    /// This project's pieces of work, or its undos, newest first.
    pub fn pieces(&self, is_wanted: impl Fn(&ChangeSet) -> bool) -> Vec<Piece<'_>> {
        self.timeline.pieces(&self.project, |recorded| self.is_of_agent(recorded) && is_wanted(&recorded.set))
    }

    /// The newest work that is not undone, and the newer pieces that are, or that changed no file.
    pub fn newest_work(&self) -> Result<(Option<Piece<'_>>, Vec<Piece<'_>>)> {
        let (mut found, mut passed) = (None, Vec::new());
        for piece in self.pieces(|set| set.origin.is_work()) {
            piece.iter().try_for_each(|recorded| refuse_unrecorded(recorded))?;
            if piece.iter().any(|recorded| recorded.standings.contains(&Standing::InPlace)) {
                found = Some(piece);
                break;
            }
            passed.push(piece);
        }
        let time = found.as_ref().map(|piece| piece[0].set.time);
        if let Some((_, problem)) =
            self.timeline.damaged.iter().find(|(damaged, _)| time.is_some_and(|time| time < *damaged))
        {
            let next_step = "Name the run with --run. `agent changes --all` lists those that can be read.";
            return Err(error(
                format!("A newer record is damaged: {problem}"),
                "can't tell which work is meant",
                Place::Command,
                next_step,
            ));
        }
        Ok((found, passed))
    }

    /// Where the newest work is, for a project that has none.
    pub fn elsewhere(&self) -> Option<&Path> {
        let is_work = |recorded: &&Recorded| recorded.set.origin.is_work() && !recorded.set.files.is_empty();
        let newest = self.timeline.sets.iter().rev().filter(|recorded| self.is_of_agent(recorded)).find(is_work)?;
        Some(newest.set.root.as_path()).filter(|root| *root != self.project)
    }

    /// Oldest first. `default` gives what is meant where no run is named.
    pub fn pick(&self, request: &ChangesRequest, default: impl Fn() -> Result<Vec<Picked>>) -> Result<Vec<Picked>> {
        let asked = match &request.run {
            Some(run) => Some(self.of_run(&RunAddress { agent: request.agent.clone(), run: run.clone() })?),
            None if request.all => {
                let is_wanted = |recorded: &&Recorded| recorded.set.origin.is_work() && self.is_of_agent(recorded);
                Some(self.timeline.sets.iter().filter(is_wanted).map(Recorded::whole).collect())
            }
            None => None,
        };
        let Some(addresses) = &request.piped else { return asked.map_or_else(default, Ok) };

        let (mut wishes, mut paths) = (Vec::<(Picked, Wish)>::new(), Vec::new());
        for address in addresses {
            let (run, file) = match address {
                ChangeAddress::Path(path) => {
                    paths.push(path.as_str());
                    continue;
                }
                ChangeAddress::Text(text) => match self.run_named(text) {
                    Some(run) => (run, None),
                    None => {
                        paths.push(text);
                        continue;
                    }
                },
                ChangeAddress::Child(child) => {
                    self.of_child(child)?.into_iter().for_each(|pick| wish_for(&mut wishes, pick).is_whole = true);
                    continue;
                }
                ChangeAddress::Run { run, path, by } => (run.clone(), path.clone().map(|path| (path, by.clone()))),
            };
            let wish = match wishes.iter().position(|(pick, _)| pick.of.set.id == run.run.item) {
                Some(known) => Some(&mut wishes[known].1),
                None => self.of_run(&run)?.pop().map(|pick| wish_for(&mut wishes, pick)),
            };
            if let Some(wish) = wish {
                wish.is_whole |= file.is_none();
                wish.files.extend(file);
            }
        }
        let is_asked =
            |pick: &Picked| asked.as_ref().is_none_or(|asked| asked.iter().any(|one| one.of.set.id == pick.of.set.id));
        wishes.retain(|(pick, _)| is_asked(pick) && self.is_of_agent(&pick.of));
        if !paths.is_empty() {
            self.wish_for_paths(&mut wishes, asked.map_or_else(default, Ok)?, &paths)?;
        }
        let mut picks: Vec<_> =
            wishes.into_iter().map(|(pick, wish)| pick.narrowed(|file, _| wish.has(file))).collect();
        picks.retain(|pick| pick.is_whole || !pick.positions.is_empty());
        Ok(picks)
    }

    fn wish_for_paths(&self, wishes: &mut Vec<(Picked, Wish)>, work: Vec<Picked>, paths: &[&str]) -> Result<()> {
        let changed: BTreeSet<String> = work.iter().flat_map(Picked::files).map(shown_path).collect();
        let (mut wanted, mut unmatched) = (BTreeSet::new(), Vec::new());
        for path in paths {
            let absolute = self.caller.absolute(path)?;
            let from_here =
                real_paths(&absolute).find_map(|real| Some(real.strip_prefix(&self.project).ok()?.to_owned()));
            let below =
                |folder: &Path| Vec::from_iter(changed.iter().filter(|file| Path::new(file).starts_with(folder)));
            let mut found = Vec::from_iter(changed.get(*path));
            for folder in from_here.as_deref().into_iter().chain([Path::new(path)]) {
                found = if found.is_empty() { below(folder) } else { found };
            }
            if found.is_empty() { unmatched.push(one_line(path, 80)) } else { wanted.extend(found) }
        }
        if wanted.is_empty() {
            let what = format!("That work has no change to {}", listed(unmatched));
            return Err(error(what, "nothing was done", Place::Command, "`agent changes` lists its files."));
        }
        if !unmatched.is_empty() {
            self.caller.warn(&format!("that work has no change to {}.", listed(unmatched)));
        }
        for pick in work {
            wish_for(wishes, pick).files.extend(wanted.iter().map(|path| ((*path).clone(), None)));
        }
        Ok(())
    }

    /// A file may have a name that a run could have.
    fn run_named(&self, text: &str) -> Option<RunAddress> {
        let run = Given::unplaced(Name::new(text.trim()).ok()?);
        let is_run =
            self.timeline.find(&run.item).is_some() || select::run(self.caller, &self.tree, None, &run).is_ok();
        is_run.then_some(RunAddress { agent: None, run })
    }

    fn of_run(&self, address: &RunAddress) -> Result<Vec<Picked>> {
        let run = &address.run;
        if self.going.iter().any(|going| going.id == run.item) {
            let next_step = "Wait for it with `agent wait`, or end it with `agent cancel`.";
            return Err(error(format!("The run `{}` is still going", run.item), "has not ended", run.place, next_step));
        }
        match self.timeline.find(&run.item).filter(|recorded| self.is_of_agent(recorded)) {
            Some(recorded) => refuse_unrecorded(recorded).map(|()| vec![recorded.whole()]),
            // A run that changed nothing has no set, and one that never was is an error.
            None => select::conversation_of_run(self.caller, &select::library(self.caller, self.tree.clone()), address)
                .map(|_| Vec::new()),
        }
    }

    fn of_child(&self, address: &ChildAddress) -> Result<Vec<Picked>> {
        let child = ChildRef::at(&self.tree, address.clone()).read()?;
        let Some((agent, session)) = child.own_session() else { return Ok(Vec::new()) };
        let store = ChangeStore::new(&self.tree.layout.root, &agent);
        if let Some(set) = checkout::work(&store, &self.git, &session)? {
            return Ok(vec![Recorded::new(store, ChangeSet { prompt: one_line(&child.handoff, 200), ..set }).whole()]);
        }
        let is_its_work = |recorded: &&Recorded| {
            recorded.store == store && recorded.set.session == session && recorded.set.marks.is_empty()
        };
        let sets = self.timeline.sets.iter().filter(is_its_work);
        sets.map(|recorded| refuse_unrecorded(recorded).map(|()| recorded.whole())).collect()
    }
}

fn refuse_unrecorded(recorded: &Recorded) -> Result<()> {
    let Some(reason) = &recorded.set.unrecorded else { return Ok(()) };
    let what = format!("The run `{}`, {}, was not recorded: {reason}", recorded.set.id, describe(&[recorded]));
    let next_step =
        "Check its files yourself. To reach an earlier run, name it with --run: `agent changes --all` lists them.";
    Err(error(what, "nothing was done", Place::Command, next_step))
}

/// What the piped input asks for of one set.
#[derive(Default)]
struct Wish {
    is_whole: bool,
    /// Paths as rows show them, each with an author if only that one's change is meant.
    files: BTreeSet<(String, Option<String>)>,
}

impl Wish {
    fn has(&self, file: &FileChange) -> bool {
        self.is_whole
            || [None, Some(file.by.as_str().to_owned())]
                .into_iter()
                .any(|by| self.files.contains(&(shown_path(file), by)))
    }
}

fn shown_path(file: &FileChange) -> String {
    scrub(file.path.text()).into_owned()
}

fn wish_for(wishes: &mut Vec<(Picked, Wish)>, pick: Picked) -> &mut Wish {
    let position = wishes.iter().position(|(known, _)| known.of.set.id == pick.of.set.id).unwrap_or_else(|| {
        wishes.push((pick, Wish::default()));
        wishes.len() - 1
    });
    &mut wishes[position].1
}
