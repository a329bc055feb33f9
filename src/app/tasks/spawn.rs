use serde_json::json;
use std::path::Path;
use std::time::Duration;

use super::address::Family;
use super::checks::set_up;
use crate::abi::extension::{Batch, DEFAULT_JOBS, Env, Fork, MAX_JOBS, MAX_TASK_BYTES, Task};
use crate::abi::{MAX_REQUEST_BYTES, Name, SessionArea};
use crate::app::host::send_env;
use crate::app::runtime::Runtime;
use crate::app::turn::{Approvals, ModelChoice, Until, fork_of, working_directory};
use crate::app::{Caller, Error, Given, Place, Result, error, select};
use crate::changes::{ChangeStore, checkout};
use crate::history::Session;
use crate::host::store::Root;
use crate::host::{Fault, fresh_child_name};
use crate::lend::tables::LentTables;
use crate::shape::Shape;

#[derive(Clone)]
pub struct SpawnRequest {
    pub agent: Option<Given<Name>>,
    /// The agent whose session lists the children, if that is another one.
    pub parent: Option<Given<Name>>,
    pub session: Option<Given<Name>>,
    pub cwd: Option<Given<String>>,
    pub jobs: Option<Given<usize>>,
    pub shape: Option<Shape>,
    pub approvals: Approvals,
    pub choice: ModelChoice,
    pub max_time: Option<Duration>,
    /// Each child works in a checkout of its own.
    pub in_checkouts: bool,
    /// Each child starts from a copy of the agent's session.
    pub forks: bool,
}

/// A spawn that has been checked, and lacks only its tasks. These may take long to read.
pub struct Spawning {
    batch: Batch,
    parent: Session,
    env: Env,
    store: ChangeStore,
    root: Root,
}

/// The tasks of a spawn, as they go to the host.
#[derive(Default)]
pub struct TaskLines {
    lines: String,
    count: usize,
    /// Their prompts tell of tables that are lent.
    pub has_tables: bool,
}

impl Spawning {
    pub fn new(caller: &dyn Caller, request: SpawnRequest) -> Result<Self> {
        let tree = select::tree(caller)?;
        let agent = select::agent(caller, &tree, request.agent.as_ref())?;
        let parent = match &request.parent {
            Some(name) => select::existing_agent(caller, &tree, name)?,
            None => agent.clone(),
        };
        for agent in [&agent, &parent] {
            Runtime::of(agent).require_children(caller, Given::place_of(request.agent.as_ref()))?;
        }
        let jobs = request.jobs.unwrap_or(Given::unplaced(DEFAULT_JOBS));
        if !(1..=MAX_JOBS).contains(&jobs.item) {
            return Err(error("--jobs is out of range", "here", jobs.place, format!("Give 1 to {MAX_JOBS}.")));
        }
        let cwd = working_directory(caller, &agent, request.cwd.as_ref())?;
        let session = select::session_in(
            caller,
            &tree,
            &SessionArea::Own,
            &parent.name,
            request.session.as_ref(),
            Some(Path::new(&cwd)),
        )?;
        let id = fresh_child_name();
        let env = send_env(caller, &agent)?;
        let root = Root::new(tree.layout.root.clone());
        let approvals = request.approvals.checked_for(&root, &agent.name)?;
        approvals.settle_trust(caller, &root, &agent.name, (&id, Path::new(&cwd)), &env)?;
        let fork = request.forks.then(|| {
            let original = select::session_in(
                caller,
                &tree,
                &SessionArea::Own,
                &agent.name,
                request.session.as_ref(),
                Some(Path::new(&cwd)),
            )?;
            let fork = fork_of(caller, &tree, &agent.name, &original.name, &cwd)?;
            // An agent's own copy would go on working in the project.
            Ok::<_, Error>(Fork { native_id: fork.native_id.filter(|_| !request.in_checkouts), ..fork })
        });
        let batch = Batch {
            fork: fork.transpose()?,
            follow_up: None,
            must_query: false,
            base: request.in_checkouts.then(|| id.clone()),
            id,
            count: 0,
            cwd,
            choices: request.choice.for_runtime(Runtime::Local)?,
            retried: Vec::new(),
            agent: agent.name,
            parent_agent: parent.name,
            parent_session: session.name.clone(),
            jobs: jobs.item,
            shape: request.shape.map(|shape| shape.to_string()),
            approve: approvals.tools(),
            approve_all: approvals.all,
            expects_refusals: approvals.list.is_some(),
            max_ms: request.max_time.map(|limit| limit.as_millis() as u64),
        };
        if let Some(original) = batch.fork.as_ref().map(|fork| root.tables(&batch.agent, &fork.session)) {
            original
                .share_with(&root.tables(&batch.agent, &batch.id))
                .map_err(|problem| Fault::file("share", &original.0, &problem))?;
        }
        Ok(Self { store: root.changes(&batch.agent), root, batch, parent: session, env })
    }

    /// Those that its children are to have.
    pub fn tables(&self) -> LentTables {
        self.root.tables(&self.batch.agent, &self.batch.id)
    }

    /// Starts the tasks for each of these. No child starts unless every setup has worked.
    pub fn start(
        caller: &dyn Caller,
        mut spawns: Vec<Self>,
        tasks: &TaskLines,
        setup: Option<&Until>,
    ) -> Result<Family> {
        spawns.retain(|_| tasks.count > 0);
        spawns.iter_mut().for_each(|spawn| spawn.batch.count = tasks.count);
        if let Some(setup) = setup {
            let env = caller.exported_env()?;
            let discard =
                |spawn: &Self| spawn.batch.children().for_each(|child| drop(checkout::discard(&spawn.store, &child)));
            let made = spawns.iter().try_for_each(|spawn| set_up(caller, &spawn.store, &spawn.batch, &env, setup));
            made.inspect_err(|_| spawns.iter().for_each(discard))?;
        }
        let mut children = Vec::new();
        for Self { mut batch, parent, env, root, .. } in spawns {
            let names: Vec<_> = batch.children().collect();
            let tables = root.tables(&batch.agent, &batch.id);
            batch.must_query = tasks.has_tables;
            let shared = names.iter().try_for_each(|child| tables.share_with(&root.tables(&batch.agent, child)));
            let _ = std::fs::remove_file(&tables.0);
            shared.map_err(|problem| Fault::file("share", &tables.0, &problem))?;
            Runtime::Local.spawn(caller, batch, env, tasks.lines.as_bytes())?;
            children.extend(parent.children(&names).into_iter().map(|child| (parent.clone(), child)));
        }
        Ok(Family { runtime: Runtime::Local, children })
    }
}

impl TaskLines {
    /// Adds a task whose prompt is `parts`, made from the row `input` at `place`.
    pub fn push(&mut self, parts: [Option<&str>; 3], input: Option<String>, place: Place) -> Result<()> {
        let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.trim().is_empty()).collect();
        let prompt = parts.join("\n\n");
        let refuse = |what, next_step| Err(error(what, "nothing was started", place, next_step));
        if prompt.is_empty() {
            let next_step = "Give one after the agent's name, or pipe in rows that are not empty.";
            return refuse("A child would have no prompt", next_step);
        }
        if prompt.contains('\0') {
            return refuse(
                "A child's prompt holds a NUL character",
                "Convert it with `decode`, or remove it with `str replace`.",
            );
        }
        let (prompt_bytes, line) = (prompt.len(), format!("{}\n", json!(Task { prompt, input })));
        if prompt_bytes > MAX_REQUEST_BYTES || line.len() > MAX_TASK_BYTES {
            return refuse(
                "A child's prompt is over the limit of 1 MiB",
                "Select fewer columns, or pass a file's name.",
            );
        }
        self.lines.push_str(&line);
        self.count += 1;
        Ok(())
    }
}
