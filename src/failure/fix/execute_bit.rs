//! A script that may not be executed yet.

use super::attempt::{Attempt, quote, typed_name};
use super::facts::FileKind;

/// Nushell reports a file without the bit as not found, and other shells as permission denied.
pub fn fixes(&Attempt { command, ref calls, missing, output, facts, .. }: &Attempt) -> Vec<String> {
    let denied = output.lines().filter_map(|line| line.strip_suffix(": Permission denied")?.rsplit(": ").next());
    let is_typed = |path: &str| calls.iter().any(|call| typed_name(call) == path);
    let path =
        missing.into_iter().chain(denied).filter(|path| path.contains('/')).find(|path| match facts.file_kind(path) {
            FileKind::Program => true,
            FileKind::Data => is_typed(path) && path.ends_with(".sh"),
            _ => false,
        });
    path.and_then(quote).map(|path| format!("chmod +x {path}; {command}")).into_iter().collect()
}
