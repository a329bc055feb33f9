//! A checkout's own repositories, in which git works as it does in the user's.
//!
//! Each has a copy of the user's branches, remotes, settings, hooks and index, and borrows their objects.
//! `git worktree` would write to the user's repository, and would let the child move their branches and stash.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::change_set::{AtPath, Result};
use super::git::{RunGit, UserGit, ids, items};
use super::path::ProjectPath;
use super::store::{entries, make_folder};

/// What a git folder holds that is large, is made afresh, or belongs to an operation in progress.
const NOT_COPIED: &str = "objects refs packed-refs reftable logs worktrees modules lfs annex config config.worktree \
    gitdir commondir locked sequencer rebase-merge rebase-apply fsmonitor--daemon";
/// Settings that say where a repository is, or that have been read already.
const OWN_SETTINGS: [&str; 7] = [
    "core.worktree",
    "core.bare",
    "core.fsmonitor",
    "extensions.worktreeconfig",
    "extensions.refstorage",
    "include.",
    "includeif.",
];
/// Of what other tools keep in a git folder, such as git-crypt's key, larger things are caches.
const MAX_EXTRA_BYTES: u64 = 10_000_000;

/// A repository as it was when its children were spawned. Its other files are in a folder beside this record.
#[derive(Serialize, Deserialize)]
pub struct FrozenRepository {
    pub path: ProjectPath,
    objects: PathBuf,
    object_format: String,
    /// A line for each: its object, its name, and the name that it stands for if it is symbolic.
    refs: String,
    head: String,
    settings: Vec<String>,
}

impl FrozenRepository {
    /// None for a repository that git refuses.
    pub fn read(git: &UserGit, root: &Path, path: ProjectPath, files: &Path) -> Result<Option<Self>> {
        let place = path.under(root);
        let ask = |task| git.in_project(&place).task(task).line();
        let Ok(facts) = ask("rev-parse --git-common-dir --git-dir --show-object-format") else { return Ok(None) };
        let [common, own, object_format] = facts.lines().collect::<Vec<_>>()[..] else { return Ok(None) };
        make_folder(files)?;
        // A linked work tree has its index and its sparse patterns apart from the rest.
        for folder in [Some(common), (own != common).then_some(own)].into_iter().flatten() {
            for entry in entries(&place.join(folder)).into_iter().filter(|entry| is_copied(entry)) {
                copy_all(&entry, &files.join(entry.file_name().unwrap_or_default())).at(&entry)?;
            }
        }
        let head =
            ask("symbolic-ref --quiet HEAD").map(|name| format!("ref: {name}")).or_else(|_| ask("rev-parse HEAD"))?;
        let settings =
            settings_in(git, &place)?.into_iter().map(|setting| with_absolute_url(setting, &place)).collect();
        Ok(Some(Self {
            objects: place.join(common).join("objects").canonicalize().at(&place)?,
            object_format: object_format.to_owned(),
            refs: ask("for-each-ref --format=%(objectname)%20%(refname)%20%(symref)")?,
            head,
            settings,
            path,
        }))
    }

    /// Makes it in `copy`, which stands for `project`.
    pub fn make(&self, git: &UserGit, files: &Path, project: &Path, copy: &Path) -> Result<()> {
        let (place, folder) = (self.path.under(copy), self.path.under(copy).join(".git"));
        make_folder(&place)?;
        init(git, &place, &self.object_format)?;
        copy_all(files, &folder).at(&folder)?;
        let write = |name: &str, text: String| {
            let path = folder.join(name);
            path.parent().map_or(Ok(()), make_folder)?;
            fs::write(&path, text).at(&path)
        };
        write("objects/info/alternates", format!("{}\n", self.objects.display()))?;
        write("HEAD", format!("{}\n", self.head))?;
        let mut packed = String::new();
        for line in self.refs.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "refs/stash"] => {}
                [object, name] => packed += &format!("{object} {name}\n"),
                [_, name, target] => write(name, format!("ref: {target}\n"))?,
                _ => {}
            }
        }
        write("packed-refs", packed)?;

        // What the user's files give here too must not stand twice. An `includeIf` by folder gives nothing here.
        let mut given = settings_in(git, &place)?;
        let mut text = String::new();
        for setting in self.settings.iter().filter(|setting| !OWN_SETTINGS.iter().any(|own| setting.starts_with(own))) {
            match given.iter().position(|same| same == setting) {
                Some(position) => drop(given.remove(position)),
                None => text += &config_lines(setting, project, copy).unwrap_or_default(),
            }
        }
        let config = folder.join("config");
        fs::File::options().append(true).open(&config).and_then(|mut file| file.write_all(text.as_bytes())).at(&config)
    }
}

pub fn init(git: &UserGit, place: &Path, object_format: &str) -> Result<()> {
    let mut command = git.in_project(place);
    command.envs([("GIT_DEFAULT_REF_FORMAT", "files"), ("GIT_DEFAULT_HASH", object_format)]);
    command.task("init --quiet --template=").read().map(drop)
}

/// How many commits the repository at `copy` has that neither the one at `original` nor a remote has.
pub fn own_commits(git: &UserGit, original: &Path, copy: &Path) -> Result<usize> {
    let commits = ids(&git.in_project(copy).task("rev-list --max-count=1000 --all --reflog --not --remotes").read()?);
    // `--missing` keeps a partial clone from fetching what it is asked about.
    let known = original.join(".git").exists().then(|| {
        let mut command = git.in_project(original);
        let task = command.task("rev-list --no-walk --ignore-missing --missing=allow-any --stdin");
        task.feed(|input| commits.iter().try_for_each(|commit| writeln!(input, "{commit}")))
    });
    let known: HashSet<String> =
        known.and_then(Result::ok).map(|listing| ids(&listing)).unwrap_or_default().into_iter().collect();
    Ok(commits.iter().filter(|commit| !known.contains(*commit)).count())
}

/// Each is a name, a newline and a value.
fn settings_in(git: &UserGit, place: &Path) -> Result<Vec<String>> {
    let listing = git.in_project(place).task("config --list -z").read()?;
    Ok(items(&listing).map(|setting| String::from_utf8_lossy(setting).into_owned()).collect())
}

/// A remote that is a relative path is found from the repository.
fn with_absolute_url(setting: String, place: &Path) -> String {
    match setting.split_once('\n') {
        Some((name, url)) if name.starts_with("remote.") && name.ends_with("url") && url.starts_with('.') => {
            place.join(url).canonicalize().map_or(setting.clone(), |url| format!("{name}\n{}", url.display()))
        }
        _ => setting,
    }
}

/// A value that is a path in the project becomes that path in its copy.
fn config_lines(setting: &str, project: &Path, copy: &Path) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let (name, value) = setting.split_once('\n').unwrap_or((setting, "true"));
    let (group, key) = name.rsplit_once('.')?;
    let heading =
        group.split_once('.').map_or(group.to_owned(), |(section, part)| format!("{section} {}", quoted(part)));
    let inside = Path::new(value.strip_prefix("file://").unwrap_or(value)).strip_prefix(project);
    let value = inside.map_or(value.to_owned(), |inside| copy.join(inside).to_string_lossy().into_owned());
    Some(format!("[{heading}]\n\t{key} = {}\n", quoted(&value)))
}

fn is_copied(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let is_state = name.starts_with(char::is_uppercase) || name.ends_with(".lock");
    let is_index = name == "index" || name.starts_with("sharedindex.");
    is_index
        || !is_state && !NOT_COPIED.split_whitespace().any(|left| left == name) && size_of(entry) <= MAX_EXTRA_BYTES
}

fn size_of(path: &Path) -> u64 {
    let size = |found: fs::Metadata| {
        if found.is_dir() { entries(path).iter().map(|inner| size_of(inner)).sum() } else { found.len() }
    };
    path.symlink_metadata().map_or(0, size)
}

/// A link to a file is copied as the file, so that nothing leads back to the user's repository.
fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    let is_in_a_loop = from.components().count() > 64;
    if from.is_dir() && !is_in_a_loop {
        fs::create_dir_all(to)?;
        entries(from).iter().try_for_each(|inner| copy_all(inner, &to.join(inner.file_name().unwrap_or_default())))
    } else if from.is_file() {
        fs::copy(from, to).map(drop)
    } else {
        Ok(())
    }
}
