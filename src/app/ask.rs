//! Words to a line of Nushell, which is checked and never run.

use super::fixes::Interpreter;
use super::turn::Turn;
use super::{Caller, Place, Result, error};
use crate::failure::{Redactor, is_hidden};
use crate::suggestion::{Candidate, Language, Wish, problems};
use crate::text::reveal;

const REPAIR_TURNS: usize = 2;

pub struct AskRequest {
    pub wish: Wish,
    /// The stages that give the piped data, as the user typed them.
    pub source: Option<String>,
}

/// The first prompt. The user's words may be a command with a secret in it, as may their commands' examples.
pub fn prompt(shell: &dyn Interpreter, wish: &Wish) -> Result<String> {
    redacted(shell, &wish.prompt(&*shell.language()))
}

fn redacted(caller: &dyn Caller, text: &str) -> Result<String> {
    let environment: Vec<_> = caller.exported_env()?.into_iter().collect();
    Ok(Redactor::new("", &environment).apply(text))
}

/// A line that has passed the check.
pub fn ask(shell: &dyn Interpreter, turn: &Turn, request: &AskRequest) -> Result<Candidate> {
    let (language, wish) = (shell.language(), &request.wish);
    let mut prompt = wish.prompt(&*language);
    let mut repairs = 0;
    loop {
        let mut candidate = Candidate::in_answer(turn.send(shell, &redacted(shell, &prompt)?)?.collect()?);
        if wish.input.is_some() {
            candidate = candidate.following(request.source.as_deref().unwrap_or("$in"));
        }
        let found = faults(&*language, &candidate.line, wish);
        if found.is_empty() {
            return Ok(candidate);
        }
        if repairs == REPAIR_TURNS {
            let what = format!("`{}` gave no line that passes the check", turn.agent.name);
            let next_step = format!(
                "Its last was: {}\n{}\nReword the request, or ask another agent with --agent.",
                reveal(&candidate.line),
                found.join("\n")
            );
            return Err(error(what, "nothing is offered", Place::Command, next_step));
        }
        prompt = wish.repair_prompt(&*language, &candidate.line, &found);
        repairs += 1;
    }
}

fn faults(language: &dyn Language, line: &str, wish: &Wish) -> Vec<String> {
    const LONGEST_LINE: usize = 4000;
    if line.is_empty() {
        vec!["It has no line in a code block.".to_owned()]
    } else if line.len() > LONGEST_LINE || line.chars().any(|c| is_hidden(c) && c != '\n') {
        vec!["It is too long, or has characters that can't be shown.".to_owned()]
    } else {
        problems(language, line, wish.input.as_ref())
    }
}
