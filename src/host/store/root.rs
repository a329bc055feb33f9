use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::child::BatchFolder;
use super::definition::Definition;
use super::files;
use super::inbox::Inbox;
use super::index::SessionIndex;
use super::session::StoredSession;
use crate::abi::extension::Env;
use crate::abi::{BUSY, Layout, Name, READY, SessionArea, State, file};
use crate::changes::{ChangeStore, checkout};
use crate::host::fault::{Fault, Result};
use crate::lend::tables::LentTables;
use crate::presets::trust::{Finding, Workplace};

/// The version of the stored format, kept in the root's `format` file.
const FORMAT: u32 = 1;
/// Under `.host`, a folder for each spawn that has children left.
const BATCHES: &str = "batch";

/// Under `.host`, the lent tables of each agent's sessions.
const TABLES: &str = "tables-1";
/// Under `.host`, the digest of each project file that the user has trusted.
const TRUSTED: &str = "trusted";

/// The local root: a v1 tree, and the host's own files under `.host`.
#[derive(Clone)]
pub struct Root {
    pub layout: Layout,
}

impl Root {
    pub fn new(path: PathBuf) -> Self {
        Self { layout: Layout::new(path, crate::sys::process::uid()) }
    }

    pub fn path(&self) -> &Path {
        &self.layout.root
    }

    /// Creates what is missing.
    pub fn prepare(&self) -> Result<()> {
        self.check_format()?;
        files::make_folder(&self.layout.agents())?;
        files::make_folder(&self.host_file(BATCHES))?;
        for (name, content) in [(file::FORMAT, format!("{FORMAT}\n")), (file::STATUS, format!("{READY}\n"))] {
            let path = self.path().join(name);
            if files::value(&path).is_empty() {
                files::create(&path, content)?;
            }
        }
        Ok(())
    }

    /// Refuses a root that this version would damage.
    pub fn check_format(&self) -> Result<()> {
        let format = files::value(&self.path().join(file::FORMAT));
        if format.is_empty() || format == FORMAT.to_string() {
            return Ok(());
        }
        let message = format!("{} has format {format}, and this version knows format {FORMAT}", self.path().display());
        Err(Fault::new("ENOSYS", message).help("Install a newer nu_plugin_agent. Nothing was changed."))
    }

    fn host_file(&self, name: &str) -> PathBuf {
        self.path().join(".host").join(name)
    }

    /// `nu/agent/hook-body.nu` knows this path too.
    pub fn inbox(&self) -> Inbox {
        Inbox(self.host_file("inbox"))
    }

    pub fn control_socket(&self) -> PathBuf {
        self.host_file("control.sock")
    }

    /// Holds the host's process id. If it is there and unlocked, the last host crashed.
    pub fn pid_file(&self) -> PathBuf {
        self.host_file("pid")
    }

    pub fn write_pid(&self) -> Result<()> {
        files::create(&self.pid_file(), format!("{}\n", std::process::id()))
    }

    pub fn remove_pid(&self) -> Result<()> {
        files::remove(&self.pid_file())
    }

    /// Empties the host's log, and opens it.
    pub fn start_log(&self) -> std::io::Result<File> {
        files::open(&self.log_file(), File::options().write(true).create(true).truncate(true))
    }

    pub fn log_file(&self) -> PathBuf {
        self.host_file("log")
    }

    /// Takes the lock that a host holds for as long as it lives, unless one has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let path = self.host_file("lock");
        let fault = |error| Fault::file("lock", &path, &error);
        let file = files::open(&path, File::options().write(true).create(true)).map_err(fault)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(fault(error)),
        }
    }

    pub fn agents(&self) -> Vec<Name> {
        files::names(&self.layout.agents(), ".d")
    }

    /// The folder with an agent's sessions and the tools that it has used.
    pub fn history(&self, agent: &Name) -> PathBuf {
        self.layout.area(&SessionArea::Own).join(agent)
    }

    /// An agent's snapshots and checkouts.
    pub fn changes(&self, agent: &Name) -> ChangeStore {
        ChangeStore::new(self.path(), agent)
    }

    pub fn tables(&self, agent: &Name, session: &Name) -> LentTables {
        LentTables(self.host_file(TABLES).join(agent).join(session))
    }

    pub fn expire_tables(&self) {
        files::names(&self.host_file(TABLES), "")
            .iter()
            .for_each(|agent| LentTables::expire(&self.host_file(TABLES).join(agent)));
    }

    /// For the files that an agent's process is pointed to.
    pub fn launch_folder(&self, agent: &Name) -> Result<PathBuf> {
        let folder = self.host_file("launch").join(agent);
        files::make_folder(&folder).map(|()| folder)
    }

    /// Removes what the processes of an earlier host left.
    pub fn clear_launch_folders(&self) -> Result<()> {
        files::remove(&self.host_file("launch"))
    }

    /// Where an agent works when it is to touch no project. It is always the same, as agents keep a list of their folders.
    pub fn empty_folder(&self, agent: &Name) -> Result<PathBuf> {
        let folder = self.launch_folder(agent)?.join("empty");
        std::fs::read_dir(&folder).into_iter().flatten().flatten().try_for_each(|left| files::remove(&left.path()))?;
        files::make_folder(&folder).map(|()| folder)
    }

    /// The files that would make a coding agent act in `cwd`, and that the user has not trusted.
    pub fn untrusted(&self, definition: &Definition, session: &Name, cwd: &Path, env: &Env) -> Vec<Finding> {
        let store = self.changes(&definition.name);
        let is_in_checkout = checkout::cwd(&store, session).is_some_and(|own| own == cwd);
        let origin = checkout::project_of(&store, session).filter(|_| is_in_checkout);
        Workplace { preset: definition.coding_preset(), cwd, origin, env }.untrusted(&self.host_file(TRUSTED))
    }

    pub fn require_trust(&self, definition: &Definition, session: &Name, cwd: &Path, env: &Env) -> Result<()> {
        let findings = self.untrusted(definition, session, cwd, env);
        if findings.is_empty() { Ok(()) } else { Err(Fault::untrusted(&findings)) }
    }

    pub fn trust(&self, findings: &[Finding]) -> Result<()> {
        files::make_folder(&self.host_file(TRUSTED))?;
        findings.iter().try_for_each(|finding| files::create(&self.host_file(TRUSTED).join(&finding.digest), ""))
    }

    pub fn remove_history(&self, agent: &Name) -> Result<()> {
        files::remove(&self.host_file("launch").join(agent))?;
        files::remove(&self.host_file(TABLES).join(agent))?;
        self.changes(agent).purge()?;
        files::remove(&self.history(agent))
    }

    /// The checkouts of a session's children.
    pub fn checkouts(&self, agent: &Name, name: &Name) -> Vec<(ChangeStore, Name)> {
        let session = self.session(agent, name);
        let checkout = |child: Name| {
            let store = self.changes(&Name::new(&session.child(&child).value(file::AGENT)?).ok()?);
            checkout::cwd(&store, &child).map(|_| (store, child))
        };
        files::names(&session.children(), "").into_iter().filter_map(checkout).collect()
    }

    pub fn remove_session(&self, agent: &Name, name: &Name) -> Result<()> {
        let session = self.session(agent, name);
        // With their parent gone, no row could name these.
        self.checkouts(agent, name).iter().try_for_each(|(store, child)| checkout::discard(store, child))?;
        self.changes(agent).forget_session(name)?;
        files::remove(&self.tables(agent, name).0)?;
        files::remove(&session.path)?;
        self.index(agent).forget(name)
    }

    pub fn set_busy(&self, agent: &Name, is_busy: bool) -> Result<()> {
        let status = if is_busy { BUSY } else { State::Idle.as_str() };
        files::set_state(&self.layout.controls(agent).join(file::STATUS), status)
    }

    pub fn tools(&self, agent: &Name) -> PathBuf {
        self.history(agent).join(file::TOOLS)
    }

    pub fn session(&self, agent: &Name, name: &Name) -> StoredSession {
        let path = self.layout.sessions(&SessionArea::Own, agent).join(name);
        StoredSession { agent: agent.clone(), name: name.clone(), path }
    }

    /// Every session of every agent, removed agents included.
    pub fn sessions(&self) -> impl Iterator<Item = StoredSession> {
        files::names(&self.layout.area(&SessionArea::Own), "").into_iter().flat_map(move |agent| {
            let names = files::names(&self.layout.sessions(&SessionArea::Own, &agent), "");
            names.into_iter().filter(|name| Name::session(name).is_ok()).map(move |name| self.session(&agent, &name))
        })
    }

    pub fn index(&self, agent: &Name) -> SessionIndex {
        SessionIndex(self.layout.sessions(&SessionArea::Own, agent))
    }

    pub fn batch(&self, id: &Name) -> BatchFolder {
        BatchFolder(self.host_file(BATCHES).join(id))
    }

    /// The spawns that have children left to run, oldest first.
    pub fn batches(&self) -> Vec<BatchFolder> {
        files::names(&self.host_file(BATCHES), "").iter().map(|id| self.batch(id)).collect()
    }
}
