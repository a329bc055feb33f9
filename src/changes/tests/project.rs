//! A scratch project, home and store, with the real git.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use crate::abi::Name;
use crate::abi::extension::Env;
use crate::changes::{
    CallKind, CallWindow, ChangeOrigin, ChangeSet, ChangeStore, ChangesError, FileOutcome, Progress, Project, Recorded,
    Recording, Timeline, UserGit, named_by_command, undo,
};

pub type FileTree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct ScratchProject {
    pub home: PathBuf,
    pub root: PathBuf,
    pub env: Env,
    pub git: UserGit,
    pub store: ChangeStore,
    _scratch: tempfile::TempDir,
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

impl ScratchProject {
    /// A folder that is no repository, after `script`.
    pub fn folder(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let root = home.join("project");
        fs::create_dir(&root).unwrap();
        fs::write(home.join(".gitconfig"), "[user]\nname = A\nemail = a@example.org\n").unwrap();
        let variables = [
            ("HOME", home.display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1".to_owned()),
        ];
        let env: Env = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let (git, store) = (
            UserGit::find(&env).unwrap(),
            ChangeStore::new(&home.join(".local/share/nu_plugin_agent/ctx"), &name("coder")),
        );
        let project = Self { home, root, env, git, store, _scratch: scratch };
        project.sh(script);
        project
    }

    /// A repository with what `script` makes as its first commit.
    pub fn repository(script: &str) -> Self {
        Self::folder(&format!("git init -q\n{script}\ngit add -A; git commit -q --allow-empty -m first"))
    }

    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.root, script)
    }

    pub fn sh_in(&self, folder: &Path, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).env_clear().envs(&self.env).current_dir(folder).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub fn try_begin(&self, cwd: &Path) -> Result<(Name, Recording), ChangesError> {
        let (run, Project { root, holds_home }) = (Name::fresh_run(), Project::around(&self.git, cwd)?);
        let set = ChangeSet::empty(run.clone(), ChangeOrigin::Run, name("default"), root);
        Ok((run, Recording::begin(self.store.clone(), self.git.clone(), set, holds_home, &Progress::default())?))
    }

    pub fn begin(&self, cwd: &Path) -> (Name, Recording) {
        self.try_begin(cwd).unwrap()
    }

    /// Runs a script as an approved command of a run.
    pub fn command(&self, run: &Name, cwd: &Path, script: &str) -> CallWindow {
        let start = SystemTime::now();
        self.sh_in(cwd, script);
        let (names, end) = (named_by_command(script, cwd), Some(SystemTime::now()));
        CallWindow {
            run: run.clone(),
            number: 0,
            is_edit: false,
            kind: CallKind::Command,
            names,
            start,
            was_approved: true,
            end,
        }
    }

    /// What a run that did `script` is recorded to have changed.
    pub fn run(&self, script: &str) -> ChangeSet {
        self.run_in(&self.root, script)
    }

    pub fn run_in(&self, cwd: &Path, script: &str) -> ChangeSet {
        let (run, recording) = self.begin(cwd);
        // It names nothing, so that only the snapshots are tested.
        recording.finish(vec![CallWindow { names: [].into(), ..self.command(&run, cwd, script) }], &[]).unwrap();
        self.set(&run)
    }

    pub fn set(&self, id: &Name) -> ChangeSet {
        self.store.sets().iter().find(|entry| entry.id == *id).expect("nothing was recorded").read().unwrap()
    }

    pub fn undo(&self, set: &ChangeSet) -> Vec<String> {
        self.undo_all(std::slice::from_ref(set))
    }

    pub fn undo_all(&self, sets: &[ChangeSet]) -> Vec<String> {
        let picks = sets.iter().map(|set| Recorded::new(self.store.clone(), set.clone()).whole()).collect();
        let timeline = Timeline::read(std::slice::from_ref(&self.store));
        results(&undo::revert(&timeline, &self.git, picks, false).unwrap()[0].files)
    }

    pub fn last(&self) -> ChangeSet {
        self.store.sets().last().unwrap().read().unwrap()
    }

    /// Every file, symlink and folder, those in `.git` too.
    pub fn tree(&self) -> FileTree {
        tree_of(&self.root)
    }
}

pub fn tree_of(root: &Path) -> FileTree {
    let (mut tree, mut queue) = (FileTree::new(), vec![root.to_owned()]);
    while let Some(path) = queue.pop() {
        let found = path.symlink_metadata().unwrap();
        let content = if found.is_dir() {
            queue.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            Vec::new()
        } else if found.is_symlink() {
            fs::read_link(&path).unwrap().into_os_string().into_vec()
        } else {
            fs::read(&path).unwrap()
        };
        tree.insert(path.strip_prefix(root).unwrap().to_owned(), (found.permissions().mode(), content));
    }
    tree
}

pub fn listed(set: &ChangeSet) -> Vec<String> {
    set.files.iter().map(|file| format!("{} {}", file.status(), file.path)).collect()
}

pub fn results(files: &[FileOutcome]) -> Vec<String> {
    files
        .iter()
        .map(|file| format!("{} {}", format!("{:?}", file.result).split('(').next().unwrap(), file.path))
        .collect()
}
