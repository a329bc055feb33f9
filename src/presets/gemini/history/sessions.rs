use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::changes::GeminiLines;
use super::messages::GeminiMessages;
use crate::abi::Name;
use crate::history::entry::{Reading, TreeError};
use crate::history::files;
use crate::history::programs::disk::{LineReader, PerFile, Walker, read_lines};
use crate::history::programs::format::{
    Activities, Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables,
};
use crate::history::programs::lazy::LazyObject;
use crate::jsonl;

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let user = variable("GEMINI_CLI_HOME").or_else(|| variable("HOME"))?;
    let (home, sandbox_home) = (user.join(".gemini"), user.join(".cache/.gemini"));
    Some(Box::new(GeminiFormat { home, sandbox_home, here: variable("PWD"), ids: PerFile::new() }))
}

struct GeminiFormat {
    home: PathBuf,
    /// Where it writes under the macOS sandbox.
    sandbox_home: PathBuf,
    here: Option<PathBuf>,
    /// A file's name has only the start of its id.
    ids: PerFile<Option<String>>,
}

impl Format for GeminiFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let (mut walker, mut found) = (Walker::default(), Vec::new());
        for (_, project) in [&self.home, &self.sandbox_home].map(|home| walker.entries(&home.join("tmp"))).concat() {
            let chats = project.join("chats");
            for (_, path) in walker.files_under(&chats, 1) {
                let folder = path.parent().filter(|folder| *folder != chats).and_then(Path::file_name);
                let parent = folder.and_then(|name| Name::session(name.to_str()?).ok());
                let id = self.ids.get(&path, read_id);
                let stored = id.as_deref().and_then(|id| ProgramSession::in_file(id, path));
                found.extend(stored.map(|stored| ProgramSession { parent, ..stored }));
            }
        }
        // Resuming a document writes a log with all that it had.
        let logs: HashSet<Name> =
            found.iter().filter(|found| !is_document(&found.path)).map(|log| log.id.clone()).collect();
        found.retain(|found| !is_document(&found.path) || !logs.contains(&found.id));
        // Loading a session may leave a second file of the same id, with nothing in it.
        found.sort_by(|a, b| (&a.id, b.size).cmp(&(&b.id, a.size)));
        found.dedup_by(|smaller, larger| smaller.id == larger.id);
        walker.finish(found)
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let (mut heading, mut project_hash) = (Heading::default(), String::new());
        let mut note = |line: &str| {
            let Ok(record) = LazyObject::parse(line) else { return };
            let fields = if record.has("$set") { record.get("$set").object() } else { record };
            heading.title = fields.get("summary").filled().or(heading.title.take());
            heading.updated = heading.updated.max(fields.get("lastUpdated").time()).max(fields.get("timestamp").time());
            if let Some(hash) = fields.get("projectHash").filled() {
                project_hash = hash;
            }
        };
        match is_document(&session.path) {
            true => note(&jsonl::file::document(&session.path).unwrap_or_default()),
            false => jsonl::file::for_each(&session.path, note),
        }
        // A sub-agent's summary is its result.
        let title = heading.title.filter(|_| session.parent.is_none());
        Heading { title, cwd: self.directory(session, &project_hash), ..heading }
    }

    fn activities(&self, session: &ProgramSession, _: &Catalog, _: Detail) -> Reading<TimedActivity> {
        if !is_document(&session.path) {
            return read_lines(session.files(), GeminiLines::new(&session.path));
        }
        match read_document(&session.path) {
            Ok(activities) => Box::new(activities.told.into_iter().map(Ok)),
            Err(problem) => Box::new(std::iter::once(Err(problem))),
        }
    }

    fn can_undo(&self) -> bool {
        true
    }
}

impl GeminiFormat {
    /// Early versions stored only its hash, so the folders that it may be are tried.
    fn directory(&self, session: &ProgramSession, hash: &str) -> Option<String> {
        static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(/[^"\\]+)""#).ok());
        let project = session.path.ancestors().find(|folder| folder.ends_with("chats"))?.parent()?;
        if let Some(root) = files::control(&project.join(".project_root")) {
            return Some(root);
        }
        let known = files::control_json(&project.parent()?.with_file_name("projects.json")).unwrap_or_default();
        let known = known["projects"].as_object().cloned().unwrap_or_default();
        if let Some((root, _)) =
            known.iter().find(|(_, name)| name.as_str().is_some_and(|name| project.ends_with(name)))
        {
            return Some(root.clone());
        }
        let root_of = |path: &Path| {
            path.ancestors().filter_map(Path::to_str).find(|folder| sha256(folder) == hash).map(str::to_owned)
        };
        let named_in = |line: &str| PATH.as_ref()?.captures_iter(line).find_map(|found| root_of(Path::new(&found[1])));
        let mut likely = known.keys().map(Path::new).chain(self.here.as_deref());
        likely.find_map(root_of).or_else(|| jsonl::file::find_map(&session.path, named_in))
    }
}

fn sha256(text: &str) -> String {
    ring::digest::digest(&ring::digest::SHA256, text.as_bytes())
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}

/// A file with no header goes by its name, so that reading it gives a warning.
fn read_id(path: &Path) -> Option<String> {
    let id = |record: &str| LazyObject::parse(record).ok()?.get("sessionId").filled();
    let stored = match path.extension()?.to_str()? {
        "json" => jsonl::file::document(path).ok().and_then(|document| id(&document)),
        "jsonl" => jsonl::file::find_map(path, id),
        _ => return None,
    };
    stored.or_else(|| Some(path.file_stem()?.to_str()?.to_owned()))
}

fn read_document(path: &Path) -> Result<Activities, TreeError> {
    let unreadable = |error| TreeError::unreadable(path, error);
    let document = jsonl::file::document(path).map_err(unreadable)?;
    let list = LazyObject::parse(&document).map_err(std::io::Error::other).map_err(unreadable)?.get("messages");
    if !list.exists() {
        return Err(TreeError::NotUnderstood { form: GeminiLines::FORM, path: path.to_owned() });
    }
    let (mut messages, mut activities) = (GeminiMessages::default(), Activities::default());
    list.items().into_iter().for_each(|message| messages.tell(&message.object(), false, &mut activities));
    Ok(activities)
}
