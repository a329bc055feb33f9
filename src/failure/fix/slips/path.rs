//! Mistyped paths, and folders that are not there yet.

use std::path::Path;

use crate::failure::command_line::{Invocation, Token};
use crate::failure::fix::attempt::{Attempt, Replacement};
use crate::failure::fix::files;
use crate::failure::fix::nearest::{nearest, only};
use crate::sys::file::is_executable;

const NO_FILE: &[&str] = &[
    "no such file",
    "file not found",
    "directory not found",
    "not a directory",
    "cannot find module",
    "cannot find the",
    "did not match any file",
    "path not in the working tree",
    "no such path",
    "bad source",
    "can't open",
    "cannot open",
];
/// Nushell's commands that take paths.
const ON_FILES: &[&str] = &["cd", "cp", "du", "ls", "mv", "open", "save", "source", "start", "touch", "use"];
/// With a guessed path, these would destroy something that the user never named.
const DESTROYING: &[&str] = &[
    "rm",
    "rmdir",
    "unlink",
    "shred",
    "truncate",
    "dd",
    "git rm",
    "git checkout",
    "git restore",
    "git reset",
    "git clean",
    "find -delete",
    "rsync --delete",
    "sed -i*",
];
/// The word after one of these is written to.
const BEFORE_OUTPUT: &[&str] = &["o>", "e>", "o>>", "e>>", "out>", "err>", "o+e>", "o+e>>", "-o", "--output"];
const MAX_FOLDERS_SEARCHED: usize = 200;

/// The first call that was stopped by a path decides: mending a later one would not help.
pub fn mend(attempt: &Attempt) -> Option<String> {
    for call in &attempt.calls {
        if let Some(fix) = folder_of_file(attempt, call) {
            return Some(fix);
        }
        let program = Some(&call.head).filter(|head| head.text.contains('/') && attempt.missing == Some(head.text));
        let is_lost = |word: &&Token| {
            let path = if is_written(call, word) { parent(word.unquoted()) } else { word.unquoted() };
            let is_path = !word.text.starts_with('-') && !word.text.contains(['$', '*', '?', '{', '>', ':']);
            is_path && is_blamed(attempt, call, word) && attempt.locate(call, path).is_some_and(|path| !path.exists())
        };
        let lost: Vec<&Token> = program.into_iter().chain(&call.arguments).filter(is_lost).collect();
        if lost.is_empty() {
            continue;
        }
        if destroys(call) {
            return None;
        }
        let respelled: Option<Vec<Replacement>> = lost.iter().map(|word| respelled(attempt, call, word)).collect();
        return respelled.and_then(|words| attempt.replace_all(words)).or_else(|| new_folder(attempt, call, &lost));
    }
    None
}

pub fn destroys(call: &Invocation) -> bool {
    DESTROYING.iter().any(|description| call.is(description))
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(parent, _)| if parent.is_empty() { "/" } else { parent })
}

fn previous<'a>(call: &Invocation<'a>, word: &Token) -> &'a str {
    call.arguments.iter().rfind(|other| other.start < word.start).map_or("", |other| other.text)
}

fn is_written(call: &Invocation, word: &Token) -> bool {
    let is_last = call.operands().len() > 1 && call.operands().last() == Some(&word);
    let previous = previous(call, word);
    match call.program() {
        _ if *word == call.head => false,
        "touch" | "save" | "tee" | "mkdir" => true,
        "cp" | "mv" | "ln" | "rsync" if is_last => true,
        "git" if call.subcommand() == "mv" => is_last,
        "tar" => previous.contains('c') && previous.ends_with('f'),
        "grep" => previous.contains('>'),
        _ => BEFORE_OUTPUT.contains(&previous),
    }
}

fn is_blamed(attempt: &Attempt, call: &Invocation, word: &Token) -> bool {
    // Nushell's own reports quote the whole line, and may not name the path.
    if previous(call, word).ends_with('>') || (ON_FILES.contains(&call.head.text) && attempt.is_internal(call)) {
        return attempt.says(&["nu::shell::io::", "nu::shell::error", "_not_found"])
            && (attempt.says(NO_FILE) || attempt.says(&["not_found", "does not exist"]));
    }
    let name = word.unquoted().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    *word == call.head || attempt.blames(name, NO_FILE) || (call.is("git mv") && attempt.says(NO_FILE))
}

fn respelled(attempt: &Attempt, call: &Invocation, word: &Token) -> Option<Replacement> {
    let typed = word.unquoted();
    let meant = match typed.rsplit_once('/') {
        // A new file's own name is right, and a fix must not lead to overwriting one.
        Some((folder, name)) if is_written(call, word) => {
            Some(format!("{}/{name}", existing(attempt, call, folder, true)?))
                .filter(|path| name.is_empty() || attempt.locate(call, path).is_some_and(|path| !path.exists()))?
        }
        _ => {
            existing(attempt, call, typed, call.program() == "cd").or_else(|| one_folder_down(attempt, call, typed))?
        }
    };
    if call.arguments.iter().any(|other| other.unquoted() == meant) {
        return None;
    }
    let quote = &word.text[..(word.text.len() - typed.len()) / 2];
    let keeps_quotes = !quote.is_empty() && !meant.contains(['"', '\'', '`', '\\']);
    Some((word.span(), if keeps_quotes { format!("{quote}{meant}{quote}") } else { files::path(&meant)? }))
}

/// The path with each part that is not there replaced by the nearest that is.
fn existing(attempt: &Attempt, call: &Invocation, typed: &str, wants_folder: bool) -> Option<String> {
    let mut path = String::new();
    for part in typed.split_inclusive('/') {
        let name = part.trim_end_matches('/');
        if attempt.locate(call, &format!("{path}{part}"))?.exists() {
            path += part;
            continue;
        }
        let entries = files::entries(&attempt.locate(call, if path.is_empty() { "." } else { &path })?);
        let must_be_folder = wants_folder || part.ends_with('/');
        let names = entries.iter().filter(|entry| entry.is_folder || !must_be_folder).map(|entry| entry.name.as_str());
        let with_extension = names
            .clone()
            .filter(|entry| entry.rsplit_once('.').is_some_and(|(stem, _)| stem.eq_ignore_ascii_case(name)));
        path += match with_extension.clone().next() {
            Some(_) if !must_be_folder => only(with_extension)?,
            _ => nearest(name, names)?,
        };
        path += &part[name.len()..];
    }
    Some(path)
}

/// `main.py` for `src/main.py`
fn one_folder_down(attempt: &Attempt, call: &Invocation, typed: &str) -> Option<String> {
    let here = attempt.locate(call, ".").filter(|_| !typed.contains('/') && call.program() != "mv")?;
    let folders: Vec<_> =
        files::entries(&here).into_iter().filter(|entry| entry.is_folder && !entry.name.starts_with('.')).collect();
    let fits = |path: &Path| if call.program() == "cd" { path.is_dir() } else { path.is_file() };
    let paths = folders
        .iter()
        .filter(|_| folders.len() <= MAX_FOLDERS_SEARCHED)
        .map(|folder| format!("{}/{typed}", folder.name));
    only(paths.filter(|path| fits(&here.join(path))))
}

fn new_folder(attempt: &Attempt, call: &Invocation, lost: &[&Token]) -> Option<String> {
    let folder = only(lost.iter().map(|word| is_written(call, word).then(|| parent(word.unquoted()))))??;
    attempt.run_first(&format!("mkdir {}", files::path(folder)?), call)
}

/// `cd src/main.py`
fn folder_of_file(attempt: &Attempt, call: &Invocation) -> Option<String> {
    let word = call.arguments.first().filter(|word| call.program() == "cd" && word.text.contains('/'))?;
    let is_file = attempt.says(&["not a directory"]) && attempt.locate(call, word.unquoted())?.is_file();
    Some(attempt.replace(word.span(), &files::path(parent(word.unquoted()))?)).filter(|_| is_file)
}

/// `cat src`
pub fn folder_for_file(attempt: &Attempt) -> Option<String> {
    let [call] = &attempt.calls[..] else { return None };
    let [folder] = &call.arguments[..] else { return None };
    let shows_a_file = matches!(call.head.text, "cat" | "less" | "more" | "bat" | "head" | "tail" | "open");
    let is_folder = attempt.locate(call, folder.unquoted())?.is_dir();
    (shows_a_file && is_folder).then(|| attempt.replace(call.head.span(), "ls"))
}

/// `cd My Documents`
pub fn spaces(attempt: &Attempt) -> Option<String> {
    attempt.calls.iter().find_map(|call| unquoted_spaces(attempt, call))
}
fn unquoted_spaces(attempt: &Attempt, call: &Invocation) -> Option<String> {
    if !attempt.says(NO_FILE) && !attempt.says(&["extra_positional", "not_found"]) {
        return None;
    }
    let exists = |path: &str| attempt.locate(call, path).is_some_and(|path| path.exists());
    let mut runs = (2..=4).flat_map(|length| call.arguments.windows(length));
    runs.find_map(|words| {
        let span = words[0].start..words.last()?.span().end;
        let path = &attempt.line[span.clone()];
        // Backticks keep the meaning of a `~`.
        let quoted = if path.starts_with('~') { format!("`{path}`") } else { files::quoted(path) };
        (exists(path) && !path.contains('`') && !words.iter().all(|word| exists(word.text)))
            .then(|| attempt.replace(span, &quoted))
    })
}

const INTERPRETERS: &[(&str, &str)] = &[(".py", "python3"), (".js", "node"), (".rb", "ruby"), (".nu", "nu")];

/// Nushell reports a file without the bit as not found, and other shells as permission denied.
pub fn missing_execute_bit(attempt: &Attempt) -> Option<String> {
    typed(attempt).or_else(|| called_by_a_script(attempt))
}

fn typed(attempt: &Attempt) -> Option<String> {
    let denied = || denied_paths(attempt).find(|path| attempt.calls.iter().any(|call| call.typed_name() == *path));
    let name = attempt.missing.or_else(denied)?;
    let call = attempt.calls.iter().find(|call| call.typed_name() == name)?;
    let file = attempt.locate(call, name).filter(|file| file.is_file() && !is_executable(file))?;
    if is_program(&file) || name.ends_with(".sh") {
        // A program in this folder also needs its `./`.
        let path = if name.contains('/') { name.to_owned() } else { format!("./{name}") };
        let line = attempt.replace(call.head.span(), &call.head.text.replacen(name, &path, 1));
        return attempt.with_line(&line).run_first(&format!("chmod +x {}", files::path(&path)?), call);
    }
    let (_, interpreter) = INTERPRETERS.iter().find(|(ending, _)| name.ends_with(ending))?;
    attempt.facts.program(interpreter)?;
    Some(attempt.replace(call.head.span(), &format!("{interpreter} {}", files::path(name)?)))
}

fn called_by_a_script(attempt: &Attempt) -> Option<String> {
    let is_argument =
        |path: &str| attempt.calls.iter().flat_map(|call| &call.arguments).any(|word| word.unquoted() == path);
    let path = denied_paths(attempt)
        .filter(|path| path.contains('/') && !is_argument(path))
        .find(|path| attempt.facts.absolute(path).is_some_and(|file| !is_executable(&file) && is_program(&file)))?;
    Some(format!("chmod +x {}; {}", files::path(path)?, attempt.line))
}

fn denied_paths<'a>(attempt: &Attempt<'a>) -> impl Iterator<Item = &'a str> {
    attempt.output.lines().filter_map(|line| line.strip_suffix(": Permission denied")?.rsplit(": ").next())
}

/// A script, ELF or Mach-O
fn is_program(file: &Path) -> bool {
    matches!(files::start_of(file, 4)[..], [b'#', b'!', ..] | [0x7f, b'E', b'L', b'F'] | [0xcf, 0xfa, 0xed, 0xfe])
}
