//! Chooses between Nushell's own words and `agent bash`.

use super::habits::{by_statement, habits};
use super::native::native;
use super::script::BashScript;
use super::{own, signs};
use crate::failure::command_line::{is_variable_name, runs_bash, tokens};
use crate::failure::fix::attempt::{Attempt, places_of};
use crate::failure::fix::nearest::mistyping;
use crate::failure::fix::{attempt, files};

/// With a variable that is not set, one of these would act on another path.
const DESTROYING: &[&str] = &["rm", "rmdir", "shred", "mv", "chmod", "chown", "rsync", "-delete", "dd"];

/// A line with syntax that only bash has.
pub fn unmistakable(attempt: &Attempt) -> Option<String> {
    translate(attempt, signs::has_bash_syntax)
}

/// A line that could also be mistyped Nushell, so this comes after the rules for that.
pub fn likely(attempt: &Attempt) -> Option<String> {
    translate(attempt, |attempt, script| {
        signs::has_bash_words(attempt, script) || signs::suits_the_programs(attempt, script)
    })
}

/// A line that has not been run, in a form that Nushell takes as it is meant.
pub fn in_nushell(attempt: &Attempt) -> Option<String> {
    if let Some(translated) = unmistakable(attempt).or_else(|| habits(attempt)) {
        return Some(translated);
    }
    if runs_bash(attempt.line) || !attempt.is_refused() {
        return Some(attempt.line.to_owned());
    }
    translate(attempt, signs::suits_the_programs)
}

fn translate(attempt: &Attempt, is_bash: fn(&Attempt, &BashScript) -> bool) -> Option<String> {
    let script = BashScript::parse(attempt.line)?;
    if signs::is_nushell(attempt, &script) || !is_bash(attempt, &script) || has_other_fault(attempt, &script) {
        return None;
    }
    let native = native(attempt, &script).filter(|line| attempt.facts.parses(line));
    native.or_else(|| by_bash(attempt, &script)).or_else(|| by_statement(attempt))
}

/// Whether bash would not do what was meant either.
fn has_other_fault(attempt: &Attempt, script: &BashScript) -> bool {
    let is_absent = |name: &str| {
        !attempt::has("bash", name) && !attempt.facts.declares(name) && attempt.facts.program(name).is_none()
    };
    let lacks_a_program = attempt.missing.is_some_and(|missing| {
        let is_name = missing.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        is_name
            && is_absent(missing)
            && !script.has_keyword
            && script.commands().any(|command| command.name() == missing)
    });
    // In `ls | wehre size > 1kb`, the `>` compares.
    let has_mistyped_stage = script.pipelines.iter().flat_map(|pipeline| pipeline.stages.iter().skip(1)).any(|stage| {
        attempt::words("nushell").iter().any(|name| mistyping(stage.name(), name).is_some()) && is_absent(stage.name())
    });
    // To bash, `<url>` and `requests>=2` are redirections.
    let has_false_redirection = script.commands().any(|command| !command.redirects.is_empty())
        && !attempt.line.contains("<<")
        && tokens(attempt.line).iter().filter(|token| !token.text.contains(['"', '\''])).any(|token| {
            let is_blank = token
                .text
                .split_once('<')
                .is_some_and(|(_, rest)| rest.starts_with(char::is_alphabetic) && rest.contains('>'));
            is_blank || token.text.contains(">=") || token.text.contains("<=")
        });
    lacks_a_program || has_mistyped_stage || has_false_redirection
}

pub fn by_bash(attempt: &Attempt, script: &BashScript) -> Option<String> {
    // Only exported variables come back.
    let is_lost = script.only_defines_functions
        || script.commands().any(|command| command.name() == "alias")
        || script.single().is_some_and(|command| command.name().is_empty() && command.redirects.is_empty());
    let destroys = DESTROYING.iter().any(|word| places_of(word, attempt.line).next().is_some());
    // Bash sees none of Nushell's own variables.
    let lacks_a_value = unset_variables(attempt).any(|name| destroys || attempt.facts.parses(&format!("${name}")));
    let works = !is_lost && !lacks_a_value && !own::is_lost_in_bash(attempt) && attempt.facts.program("bash").is_some();
    works.then(|| format!("agent bash {}", files::raw(attempt.line)))
}

/// The variables that the line reads, and that neither it nor the environment sets.
fn unset_variables<'a>(attempt: &'a Attempt) -> impl Iterator<Item = &'a str> {
    let line = attempt.line;
    let names = line.split('$').skip(1).filter_map(|rest| {
        let rest = rest.trim_start_matches('{');
        let (name, after) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let has_default = [":-", ":=", ":?"].iter().any(|operator| after.starts_with(operator));
        (is_variable_name(name) && !has_default).then_some(name)
    });
    // Without its `$`, the name is being set: by `=`, `for` or `read`.
    let is_assigned = move |name: &str| places_of(name, line).any(|span| !line[..span.start].ends_with(['$', '{']));
    names.filter(move |name| *name != "PATH" && attempt.variable(name).is_none() && !is_assigned(name))
}
