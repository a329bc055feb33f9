//! Mistyped package scripts, make targets and Python modules.

use serde_json::Value;

use crate::failure::command_line::{Invocation, Token, tokens};
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::nearest::{nearest, nearest_or_longer};
use crate::failure::fix::{attempt, files};

const NO_SCRIPT: &[&str] = &["missing script", "unknown command", "not found", "couldn't find a script"];

pub fn package_script(attempt: &Attempt) -> Option<String> {
    let mut calls = attempt.calls.iter().filter(|call| matches!(call.program(), "npm" | "pnpm" | "yarn" | "bun"));
    calls.find_map(|call| {
        let has_run = matches!(call.subcommand(), "run" | "run-script");
        let operands = call.operands();
        let word = operands
            .get(usize::from(has_run && call.implied.is_empty()))
            .filter(|word| attempt.blames(word.text, NO_SCRIPT))?;
        let folder = attempt.locate(call, ".")?;
        let manifest = folder.ancestors().map(|folder| folder.join("package.json")).find(|file| file.is_file())?;
        let manifest: Value = serde_json::from_str(&files::text_of(&manifest)).ok()?;
        let scripts: Vec<&str> = manifest["scripts"].as_object()?.keys().map(String::as_str).collect();
        // Only npm needs `run`, and not for its own commands.
        let needs_run = |script: &str| call.program() == "npm" && !has_run && !attempt::has("npm", script);
        let script = match scripts.contains(&word.text) {
            true => word.text,
            false if has_run && matches!(word.text, "install" | "ci") => {
                return Some(attempt.replace(operands[0].start..word.start, ""));
            }
            false => nearest_or_longer(word.text, &scripts)?,
        };
        let run = if needs_run(script) { "run " } else { "" };
        Some(attempt.replace(word.span(), &format!("{run}{}", files::argument(script))))
    })
}

pub fn make_target(attempt: &Attempt) -> Option<String> {
    attempt.calls.iter().filter(|call| matches!(call.program(), "make" | "gmake")).find_map(|call| {
        let is_blamed = |word: &&Token| {
            attempt.lines_saying(&["no rule to make target"]).any(|line| line.contains(&format!("{}'.", word.text)))
        };
        let word = call.arguments.iter().find(is_blamed)?;
        let folder = attempt.locate(call, value_of(call, "-C").unwrap_or("."))?;
        let mut makefiles = value_of(call, "-f").into_iter().chain(["GNUmakefile", "makefile", "Makefile"]);
        let text = files::text_of(&makefiles.find_map(|name| Some(folder.join(name)).filter(|file| file.is_file()))?);
        let rules = text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
        let targets = rules
            .filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='))
            .flat_map(|(targets, _)| targets.split_whitespace());
        let targets: Vec<&str> = targets
            .filter(|target| !target.starts_with('.') && files::argument(target) == *target && !target.contains('%'))
            .collect();
        Some(attempt.replace(word.span(), nearest_or_longer(word.text, &targets)?))
    })
}

fn value_of<'a>(call: &Invocation<'a>, flag: &str) -> Option<&'a str> {
    call.arguments.windows(2).find(|pair| pair[0].text == flag).map(|pair| pair[1].unquoted())
}

pub fn python_module(attempt: &Attempt) -> Option<String> {
    let words = tokens(attempt.line);
    let module = &words.windows(3).find(|words| words[0].text.contains("python") && words[1].text == "-m")?[2];
    if let Some(name) = module.text.strip_suffix(".py").filter(|_| attempt.says(&["try using"])) {
        return Some(attempt.replace(module.span(), name));
    }
    if !attempt.blames(module.text.split('.').next()?, &["no module named"]) {
        return None;
    }
    let entries = files::entries(&attempt.facts.absolute(".")?);
    let local =
        entries.iter().filter_map(|entry| entry.name.strip_suffix(".py").or(entry.is_folder.then_some(&entry.name)));
    let meant = nearest(module.text, local.chain(attempt::words("python -m")))?;
    Some(attempt.replace(module.span(), &files::argument(meant)))
}
