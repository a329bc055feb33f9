//! Mistyped command names.

use super::attempt::{Attempt, replace, typed_name};
use super::facts::FileKind;

/// Among equally close names these win, in this order.
const COMMON: &[&str] = &[
    "git", "ls", "cd", "cat", "cargo", "grep", "make", "npm", "python3", "python", "docker", "sudo", "ssh", "curl",
    "vim", "node", "where", "get", "open", "echo", "mkdir", "rm", "cp", "mv", "clear", "exit", "kubectl", "pip", "go",
    "less", "man",
];
/// Mistyping must not lead to one of these by a changed, added or missing letter.
const DRASTIC: &[&str] =
    &["rm", "dd", "kill", "pkill", "killall", "shred", "reboot", "halt", "poweroff", "shutdown", "mkfs"];

pub fn fixes(&Attempt { command, ref calls, missing, output, facts, .. }: &Attempt) -> Vec<String> {
    let Some(missing) = missing else { return Vec::new() };
    let Some(call) = calls.iter().find(|call| typed_name(call) == missing) else { return Vec::new() };
    if missing.contains('/') {
        return Vec::new();
    }
    let caret = usize::from(call.head.text.starts_with('^'));
    let with_name = |name: &str| replace(command, call.head.start + caret..call.head.span().end, name);
    let local = format!("./{missing}");
    match facts.file_kind(&local) {
        _ if call.head.text.len() != missing.len() + caret => return Vec::new(),
        FileKind::Executable => return vec![with_name(&local)],
        FileKind::Program => return vec![format!("chmod +x {local}; {}", with_name(&local))],
        _ => {}
    }
    // Listing Nushell's own commands takes longer than all the rest, so the likely ones are guessed and then checked.
    let slips = undo_slips(missing);
    let guesses = slips.iter().chain(facts.names_on_path()).map(String::as_str).chain(COMMON.iter().copied());
    let nushells_guess = output.rsplit_once("Did you mean `").and_then(|(_, rest)| rest.split('`').next());
    let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    let mut close: Vec<_> =
        guesses.chain(nushells_guess).filter_map(|name| Some((rank(missing, name)?, name))).collect();
    close.sort_unstable();
    let mut fixes: Vec<String> = close
        .iter()
        .find(|(_, name)| is_word(name) && facts.is_command(name))
        .map(|(_, name)| with_name(name))
        .into_iter()
        .collect();
    // `cd..`, `ls-la`, `gitstatus`
    fixes.extend(COMMON.iter().find_map(|name| {
        let rest = missing.strip_prefix(name).filter(|_| facts.is_command(name))?;
        let is_argument = matches!(
            (*name, rest.as_bytes()),
            ("cd", [b'.', ..]) | ("ls", [b'-', ..]) | ("git", [b'a'..=b'z', _, _, ..])
        );
        is_argument.then(|| with_name(&format!("{name} {rest}")))
    }));
    fixes
}

/// The word with two neighbouring letters swapped, with one dropped, or with a hyphen put back.
pub fn undo_slips(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let slips = (1..letters.len().min(20)).flat_map(|at| {
        let (mut swapped, mut shorter) = (letters.clone(), letters.clone());
        swapped.swap(at - 1, at);
        shorter.remove(at);
        [swapped, shorter, [&letters[..at], &['-'], &letters[at..]].concat()]
    });
    slips.map(String::from_iter).collect()
}

/// Lower is likelier. None if the name is too far off: a program that is not installed is not a typo.
fn rank(typed: &str, name: &str) -> Option<(usize, bool, usize)> {
    if typed == name || typed.len().abs_diff(name.len()) > 2 {
        return None;
    }
    let distance = strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase());
    let is_reordering = sorted_letters(typed) == sorted_letters(name);
    let popularity = COMMON.iter().position(|common| *common == name);
    let is_close = match (distance, typed.chars().count()) {
        (0, _) => true,
        (1, _) if is_reordering => true,
        _ if DRASTIC.contains(&name) => false,
        // Related programs differ in their first letter: npm and pnpm, make and rake.
        _ if typed.chars().next() != name.chars().next() && !name.ends_with(typed) => false,
        // Nearly every short word is one letter away from some program.
        (1, ..=4) => popularity.is_some() && typed.len() >= 3 && (typed.len() != name.len() || typed.len() == 4),
        (1, _) => true,
        (2, length) => length >= 8 || (length >= 5 && is_reordering),
        _ => false,
    };
    is_close.then_some((distance, !is_reordering, popularity.unwrap_or(COMMON.len())))
}

fn sorted_letters(word: &str) -> Vec<char> {
    let mut letters: Vec<char> = word.chars().collect();
    letters.sort_unstable();
    letters
}
