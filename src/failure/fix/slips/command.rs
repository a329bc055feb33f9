//! Mistyped command names.

use crate::failure::command_line::{Invocation, runs_bash};
use crate::failure::fix::attempt;
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::nearest::{Mistyping, is_reordering, mistyping, nearest, only, undo_slips};
use crate::sys::file::is_executable;

/// Mistyping must not lead to one of these by a changed, added or missing letter.
const DRASTIC: &[&str] =
    &["rm", "dd", "kill", "pkill", "killall", "shred", "reboot", "halt", "poweroff", "shutdown", "mkfs"];

pub fn mistyped(attempt: &Attempt) -> Option<String> {
    let typed = attempt.missing.filter(|name| !name.contains('/'))?;
    let call = attempt.calls.iter().find(|call| call.head.text.trim_start_matches('^') == typed)?;
    let span = call.head.span().end - typed.len()..call.head.span().end;
    let finder =
        CommandFinder { attempt, takes_nushells: !call.head.text.starts_with('^') && !runs_bash(attempt.line) };
    if attempt.locate(call, typed).is_some_and(|file| is_executable(&file)) {
        return Some(attempt.replace(span, &format!("./{typed}")));
    }
    // `group by`, `gi tstatus`
    if let Some(next) = call.arguments.first() {
        let hyphenated =
            Some(format!("{typed}-{}", next.text)).filter(|name| finder.takes_nushells && attempt.facts.declares(name));
        if let Some(words) = hyphenated.or_else(|| finder.two_words(&format!("{typed}{}", next.text))) {
            return Some(attempt.replace(span.start..next.span().end, &words));
        }
    }
    let name = (finder.variable(typed).or_else(|| finder.other_name(typed)))
        .or_else(|| finder.two_words(typed))
        .or_else(|| finder.nearest(typed))
        .or_else(|| finder.with_argument(typed))?;
    attempt.replace_all([(span, name.clone())].into_iter().chain(subcommand_too(call, &name)))
}

/// `gti stauts`
fn subcommand_too(call: &Invocation, program: &str) -> Option<(std::ops::Range<usize>, String)> {
    let word = call.arguments.first()?;
    let meant = nearest(word.text, attempt::words(program))?;
    // Any other word may be a subcommand that is not listed.
    (mistyping(word.text, meant) == Some(Mistyping::Swap) || word.text.len() >= 5)
        .then(|| (word.span(), meant.to_owned()))
}

struct CommandFinder<'a> {
    attempt: &'a Attempt<'a>,
    /// Whether one of Nushell's own commands would do.
    takes_nushells: bool,
}

impl CommandFinder<'_> {
    fn exists(&self, name: &str) -> bool {
        (self.takes_nushells && self.attempt.facts.declares(name)) || self.attempt.facts.program(name).is_some()
    }

    /// `total + 1`
    fn variable(&self, typed: &str) -> Option<String> {
        let is_bound = ["let", "mut"].iter().any(|keyword| self.attempt.line.contains(&format!("{keyword} {typed} =")));
        let variable = format!("${typed}");
        (self.takes_nushells && (is_bound || self.attempt.facts.parses(&variable))).then_some(variable)
    }

    fn other_name(&self, typed: &str) -> Option<String> {
        attempt::meaning("other names", typed).filter(|name| self.exists(name)).map(str::to_owned)
    }

    /// `gitstatus`, `docker-compose`, `to-json`
    fn two_words(&self, typed: &str) -> Option<String> {
        typed.char_indices().skip(2).take(8).find_map(|(at, _)| {
            let (first, second) = (&typed[..at], typed[at..].trim_start_matches(['-', '_']));
            let is_nushells = self.takes_nushells && attempt::has(&format!("nushell {first}"), second);
            let is_programs = || attempt::has(first, second) && self.attempt.facts.program(first).is_some();
            (is_nushells || is_programs()).then(|| format!("{first} {second}"))
        })
    }

    /// `cd..`, `cdsrc`, `ls-la`
    fn with_argument(&self, typed: &str) -> Option<String> {
        let (name, rest) = typed.split_at_checked(2)?;
        let is_folder = || self.attempt.facts.absolute(rest).is_some_and(|path| path.is_dir());
        let is_argument = (name == "ls" && rest.starts_with('-')) || (matches!(name, "cd" | "ls") && is_folder());
        (is_argument && !rest.is_empty()).then(|| format!("{name} {rest}"))
    }

    fn nearest(&self, typed: &str) -> Option<String> {
        if attempt::has("programs", typed) || attempt::has("bash", typed) {
            return None;
        }
        let (common, slips) = (attempt::words("common"), undo_slips(typed));
        let on_path = self.attempt.facts.names_on_path().iter().chain(&slips).map(String::as_str);
        let nushells = attempt::words("nushell").into_iter().chain(self.attempt.quoted("Did you mean `", "`"));
        let is_word = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
        let close: Vec<_> = (on_path.chain(nushells).chain(common.iter().copied()))
            .filter_map(|name| Some((rank(typed, name, &common).filter(|_| is_word(name))?, name)))
            .filter_map(|(rank, name)| {
                Some((rank, self.exists(name).then(|| name.to_owned()).or_else(|| self.other_name(name))?))
            })
            .collect();
        let best = close.iter().map(|(rank, _)| *rank).min()?;
        only(close.into_iter().filter(|(rank, _)| *rank == best)).map(|(_, name)| name)
    }
}

/// Lower is likelier. None if the name is too far off: a program that is not installed is not a typo.
fn rank(typed: &str, name: &str, common: &[&str]) -> Option<(usize, bool, usize)> {
    if typed == name || typed.len().abs_diff(name.len()) > 2 {
        return None;
    }
    let distance = strsim::osa_distance(&typed.to_lowercase(), &name.to_lowercase());
    let is_reordering = distance <= 2 && is_reordering(typed, name);
    let popularity = || common.iter().position(|common| *common == name);
    let is_close = match (distance, typed.chars().count()) {
        (0, _) => true,
        (1, _) if is_reordering => true,
        _ if distance > 2 || DRASTIC.contains(&name) => false,
        // Related programs differ in their first letter: npm and pnpm, make and rake.
        _ if typed.chars().next() != name.chars().next() && !name.ends_with(typed) => false,
        // Nearly every short word is one letter away from some program.
        (1, ..=4) => popularity().is_some() && typed.len() >= 3 && mistyping(typed, name).is_some(),
        // Another version of a program is not that program.
        (1, _) => mistyping(typed, name).is_some(),
        (_, length) => (length >= 8 || is_reordering) && mistyping(typed, name).is_some(),
    };
    is_close.then(|| (distance, !is_reordering, popularity().unwrap_or(common.len())))
}
