//! The log of the traffic to agents and servers that `NU_PLUGIN_AGENT_LOG=debug` turns on.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use crate::abi::extension::Env;
use crate::failure::Redactor;
use crate::sys::xdg;
use crate::text::{decode, reveal};

pub const VARIABLE: &str = "NU_PLUGIN_AGENT_LOG";
/// What the host must be given to follow the shell's choice.
pub const VARIABLES: [&str; 3] = [VARIABLE, "HOME", "XDG_STATE_HOME"];
/// A full file takes the place of the one before it.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_ENTRY_BYTES: usize = 64 << 10;

struct Target {
    path: PathBuf,
    /// The values to hide are among these.
    env: Vec<(String, String)>,
}

static TARGET: RwLock<Option<Target>> = RwLock::new(None);

pub fn path(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    Some(xdg::state(variable)?.join("debug.log"))
}

/// Turns the log on or off, as a shell's variables say. Those named in `secrets` are hidden whatever they are called.
pub fn follow<'a>(env: &Env, secrets: impl IntoIterator<Item = &'a String>) {
    let is_on = env.get(VARIABLE).is_some_and(|level| level.eq_ignore_ascii_case("debug"));
    let mut target = TARGET.write().unwrap_or_else(PoisonError::into_inner);
    let mut known = target.take().map(|target| target.env).unwrap_or_default();
    if let Some(path) = is_on.then(|| path(|name| env.get(name).map(PathBuf::from))).flatten() {
        known.extend(
            secrets
                .into_iter()
                .filter_map(|name| Some(("SECRET".to_owned(), env.get(name)?.clone())))
                .chain(env.clone()),
        );
        known.sort();
        known.dedup();
        *target = Some(Target { path, env: known });
    }
}

/// `way` is an arrow, and `peer` the other side.
pub fn record(way: &str, peer: &str, message: &[u8]) {
    if let Some(target) = &*TARGET.read().unwrap_or_else(PoisonError::into_inner) {
        let text = Redactor::new("", &target.env).apply(decode(message).trim_end());
        let text = reveal(&text[..text.floor_char_boundary(MAX_ENTRY_BYTES)]).replace('\n', "\\n");
        // A log that can't be written must not fail a run.
        let _ = target.append(&format!("{} {way} {peer} {text}\n", chrono::Local::now().format("%FT%T%.3f")));
    }
}

impl Target {
    fn append(&self, line: &str) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))?;
        if self.path.metadata().is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            fs::rename(&self.path, self.path.with_extension("log.1"))?;
        }
        File::options().append(true).create(true).mode(0o600).open(&self.path)?.write_all(line.as_bytes())
    }
}
