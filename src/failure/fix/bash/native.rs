//! Bash in Nushell's own words. Each function gives None unless the effect is surely the same.

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::expression::Expressions;
use super::script::{BashPipeline, BashScript, RunsWhen, SimpleCommand};
use super::word::BashWord;
use super::{own, signs};
use crate::failure::command_line::is_variable_name;
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::{attempt, files};

/// Programs that do not fail, given that their files exist.
const RELIABLE: &[&str] =
    &["cat", "cut", "date", "du", "echo", "find", "head", "ls", "printf", "ps", "sort", "tail", "tr", "uniq", "wc"];
const PAGERS: &[&str] = &["less", "more"];

pub fn native(attempt: &Attempt, script: &BashScript) -> Option<String> {
    if !script.is_plain() {
        return None;
    }
    let mut translator = Translator::new(attempt);
    match (script.single(), &script.pipelines[..]) {
        (Some(command), _) if command.words.is_empty() => translator.shell_variable(command),
        (_, [first, fallback @ BashPipeline { runs: RunsWhen::AfterFailure, .. }]) => {
            translator.or_else(first, fallback)
        }
        (_, pipelines) => translator.sequence(pipelines),
    }
}

pub struct Translator<'a> {
    attempt: &'a Attempt<'a>,
    pub words: Expressions<'a>,
}

impl<'a> Translator<'a> {
    pub fn new(attempt: &'a Attempt<'a>) -> Self {
        Self { attempt, words: Expressions::new(attempt) }
    }
    /// Nushell's `;` stops at a failure, as `&&` does. Bash's goes on.
    fn sequence(&mut self, pipelines: &[BashPipeline]) -> Option<String> {
        let (mut statements, mut may_have_failed) = (Vec::new(), false);
        for (at, pipeline) in pipelines.iter().enumerate() {
            if pipeline.runs == RunsWhen::AfterFailure || (pipeline.runs == RunsWhen::Always && may_have_failed) {
                return None;
            }
            statements.push(self.statement(pipeline, at + 1 == pipelines.len())?);
            let cannot_fail = matches!(&pipeline.stages[..], [only] if only.redirects.is_empty() && matches!(only.name(), "echo" | "export" | "unset"));
            may_have_failed |= !cannot_fail;
            self.words.is_first_statement = false;
            self.words.has_changed_folder |= pipeline.stages.iter().any(|stage| stage.name() == "cd");
        }
        Some(statements.join("; "))
    }

    fn or_else(&mut self, first: &BashPipeline, fallback: &BashPipeline) -> Option<String> {
        let ([command], [other]) = (&first.stages[..], &fallback.stages[..]) else { return None };
        let mut redirects = command.redirects.iter().map(ToString::to_string);
        if redirects.any(|redirect| !redirect.ends_with("/dev/null") && !redirect.ends_with('1')) {
            return None;
        }
        let tried = match command.name() {
            "cd" => self.own_command(command, false)?,
            // `try` would hide Nushell's own message about a missing program or file.
            path if path.contains('/') && !self.exists(path) => return None,
            name if !name.contains('/') && self.attempt.facts.program(name).is_none() => return None,
            _ => self.programs(&first.stages)?,
        };
        self.words.is_first_statement = false;
        match other.name() {
            "true" | ":" if other.redirects.is_empty() => Some(format!("try {{ {tried} }}")),
            // What `catch` changes in the shell is undone at its end.
            "cd" | "export" | "unset" => None,
            _ => Some(format!("try {{ {tried} }} catch {{ {} }}", self.statement(fallback, false)?)),
        }
    }

    pub fn statement(&mut self, pipeline: &BashPipeline, is_last: bool) -> Option<String> {
        let [command] = &pipeline.stages[..] else { return self.programs(&pipeline.stages) };
        let is_bare = command.assignments.is_empty() && command.redirects.is_empty();
        let built_in = is_bare.then(|| self.built_in(command, is_last)).flatten();
        built_in.or_else(|| self.own_command(command, is_last)).or_else(|| self.programs(&pipeline.stages))
    }

    /// One of Nushell's commands, or an alias or a `def` that does not lead to a program.
    fn own_command(&self, command: &SimpleCommand, is_last: bool) -> Option<String> {
        let name = command.name();
        if !command.assignments.is_empty() || own::is_program(self.attempt, name) {
            return None;
        }
        // These would go on to the next statement after a no.
        let meant = self.attempt.stands_for(name);
        if !is_last && (meant == "which" || (meant == "cp" && self.copy_must_stop_the_line(command))) {
            return None;
        }
        let call = own::call(self.attempt, &self.words, command)?;
        let streams = self.streams(command).filter(|streams| streams.input.is_none())?;
        let output = streams.output.as_ref().and_then(|output| output.split_once(' '));
        match output {
            // The program's text is what a file or a silenced error was meant for.
            _ if !command.redirects.is_empty() && name != "cd" && !self.attempt.must_keep(name) => None,
            Some((_, "/dev/null")) if !own::gives_a_value(self.attempt, name) => Some(call),
            Some((operator, file)) => Some(format!("{call} {}", own::saving(self.attempt, file, operator == ">>"))),
            None if !is_last && own::gives_a_value(self.attempt, name) => Some(format!("{call} | print")),
            None => Some(call),
        }
        .filter(|_| streams.errors.is_none_or(|errors| errors.ends_with("/dev/null")))
    }

    /// Nushell's `cp` prints why it could not write a file, and succeeds.
    fn copy_must_stop_the_line(&self, command: &SimpleCommand) -> bool {
        let target = command.arguments().last().map_or("", |word| &word.typed);
        let later = self.attempt.line.split_once(command.name()).map_or("", |(_, later)| later);
        let lacks_its_folder = target.rsplit_once('/').is_some_and(|(folder, _)| {
            self.words.is_first_statement && files::path(folder).as_deref() == Some(folder) && !self.exists(folder)
        });
        let later = later.split_once("&&").map_or("", |(_, later)| later);
        lacks_its_folder || own::may_lose_work(later)
    }

    /// What bash does itself.
    fn built_in(&mut self, command: &SimpleCommand, is_last: bool) -> Option<String> {
        let is_flag = |word: &BashWord| word.typed.starts_with('-');
        let (flags, operands) =
            command.arguments().split_at(command.arguments().iter().take_while(|word| is_flag(word)).count());
        let flags: Vec<&str> = flags.iter().map(|flag| flag.typed.as_str()).collect();
        match (command.name(), &flags[..], operands) {
            (_, _, []) => None,
            // Only the last statement's value is shown.
            ("echo", [], [_]) if is_last => Some(format!("echo {}", self.words.joined(operands)?)),
            ("echo", [], _) => Some(format!("print {}", self.words.joined(operands)?)),
            ("alias", [], _) => self.alias(command),
            ("export", [], _) => self.each(operands, |this, word| this.export(word)),
            ("unset", [], _) => self.each(operands, |this, word| this.unset(word)),
            _ => None,
        }
    }

    fn each(&mut self, words: &[BashWord], one: fn(&mut Self, &BashWord) -> Option<String>) -> Option<String> {
        Some(words.iter().map(|word| one(self, word)).collect::<Option<Vec<_>>>()?.join("; "))
    }

    fn export(&mut self, word: &BashWord) -> Option<String> {
        let (name, value) = BashWord::assignment(&word.typed).filter(|(name, _)| self.is_ordinary(name))?;
        let value = if name == "PATH" { self.words.search_path(&value)? } else { self.words.value(&value)? };
        let statement = format!("$env.{name} = {value}");
        self.words.changed.push(name);
        Some(statement)
    }

    fn unset(&mut self, word: &BashWord) -> Option<String> {
        let name = word.text().filter(|name| is_variable_name(name) && self.is_ordinary(name))?;
        let statement = format!("hide-env {}{name}", if self.attempt.variable(&name).is_some() { "" } else { "-i " });
        self.words.changed.push(name);
        Some(statement)
    }

    /// Nushell keeps some names for itself, and takes `http_proxy` for `HTTP_PROXY`.
    fn is_ordinary(&self, name: &str) -> bool {
        let others = self.attempt.facts.variables().iter().map(|(name, _)| name).chain(&self.words.changed);
        let mut others = others.map(String::as_str).chain(["PATH"]);
        !["PWD", "FILE_PWD", "CURRENT_FILE", "config"].iter().any(|own| own.eq_ignore_ascii_case(name))
            && !others.any(|other| other != name && other.eq_ignore_ascii_case(name))
    }

    /// `NAME=value`, which programs see only if the name was exported before.
    fn shell_variable(&mut self, command: &SimpleCommand) -> Option<String> {
        let ([(name, value)], []) = (&command.assignments[..], &command.redirects[..]) else { return None };
        if name == "PATH" || self.attempt.variable(name).is_some() {
            return self.export(&BashWord::parse(&format!("{name}={}", value.typed)));
        }
        let number = value.text().filter(|text| text.parse::<i64>().is_ok_and(|number| number.to_string() == *text));
        let by_bash =
            || format!("(agent bash {})", files::raw(&format!("value={}; printf %s \"$value\"", value.typed)));
        Some(format!("let {name} = {}", number.or_else(|| self.words.value(value)).unwrap_or_else(by_bash)))
    }

    fn alias(&self, command: &SimpleCommand) -> Option<String> {
        let [definition] = command.arguments() else { return None };
        let definition = definition.text()?;
        let (name, meaning) = definition.split_once('=').filter(|(name, _)| files::argument(name) == *name)?;
        let script = BashScript::parse(meaning)?;
        let meant = script.single().filter(|meant| meant.redirects.is_empty() && meant.assignments.is_empty())?;
        if signs::is_nushell(&self.attempt.with_line(meaning), &script) {
            return Some(format!("alias {name} = {meaning}"));
        }
        let own = (!own::is_program(self.attempt, meant.name())).then(|| own::call(self.attempt, &self.words, meant));
        let call = own.flatten().or_else(|| self.program(meant))?;
        Some(format!("alias {name} = {call}"))
    }

    /// A pipeline of programs.
    fn programs(&self, stages: &[SimpleCommand]) -> Option<String> {
        let (last, earlier) = stages.split_last()?;
        // In Nushell any stage makes the pipeline fail, and in bash only the last.
        if !PAGERS.contains(&last.name()) && !earlier.iter().all(|stage| self.is_reliable(stage)) {
            return None;
        }
        let mut line = String::new();
        for (at, stage) in stages.iter().enumerate() {
            let streams = self.streams(stage)?;
            if let Some(file) = &streams.input {
                line += &(at == 0).then(|| format!("open --raw {file} | "))?;
            }
            line += &self.program(stage)?;
            line += &streams.spelled(at < earlier.len())?;
        }
        Some(line)
    }

    fn program(&self, command: &SimpleCommand) -> Option<String> {
        let (name, arguments) = match (command.name(), command.arguments()) {
            ("[", [arguments @ .., last]) if last.typed == "]" => ("test", arguments),
            call => call,
        };
        // The `echo` of macOS has no `-e`, and `printf -v` sets a variable.
        let has_own_flag = matches!(name, "echo" | "printf")
            && command.arguments().first().is_some_and(|word| word.typed.starts_with('-') && word.typed != "-n");
        let is_bashs = attempt::has("bash", name) && (name != "test" || self.attempt.facts.program(name).is_none());
        if is_bashs || has_own_flag || files::path(name)? != name {
            return None;
        }
        let mut words = Vec::new();
        for (variable, value) in &command.assignments {
            // In bash a later value can use an earlier one, and PATH must stay a list.
            let is_safe =
                variable != "PATH" && self.is_ordinary(variable) && (words.is_empty() || value.text().is_some());
            let value = value.text().map(|text| files::argument(&text)).or_else(|| self.words.value(value));
            words.push(format!("{variable}={}", value.filter(|_| is_safe)?));
        }
        let is_hidden = self.attempt.facts.declares(name) || attempt::has("shadowing", name);
        let is_own = self.attempt.facts.is_users(name) && own::is_program(self.attempt, name);
        if !is_own && self.attempt.must_keep(name) {
            return None;
        }
        words.push(format!("{}{name}", if is_hidden && !is_own { "^" } else { "" }));
        for word in arguments {
            words.push(self.words.argument(word)?);
        }
        Some(words.join(" "))
    }

    fn streams(&self, command: &SimpleCommand) -> Option<Streams> {
        let mut streams = Streams::default();
        for redirect in &command.redirects {
            let file = |word: &brush_parser::ast::Word| self.words.path(&BashWord::parse(&word.value));
            let output = |word, appends| Some(format!("{} {}", if appends { ">>" } else { ">" }, file(word)?));
            match redirect {
                _ if streams.errors_follow_output => return None,
                IoRedirect::File(None | Some(0), Kind::Read, Target::Filename(word)) if self.exists(&word.value) => {
                    streams.input = Some(file(word)?);
                }
                IoRedirect::File(stream, kind @ (Kind::Write | Kind::Append), Target::Filename(word)) => {
                    let slot = match stream {
                        None | Some(1) => &mut streams.output,
                        Some(2) => &mut streams.errors,
                        _ => return None,
                    };
                    if slot.replace(output(word, matches!(kind, Kind::Append))?).is_some() {
                        return None;
                    }
                }
                IoRedirect::File(Some(2), Kind::DuplicateOutput, target) if target.to_string() == "1" => {
                    streams.errors_follow_output = true;
                }
                IoRedirect::OutputAndError(word, appends) if streams.output.is_none() => {
                    (streams.output, streams.errors_follow_output) = (Some(output(word, *appends)?), true);
                }
                _ => return None,
            }
        }
        Some(streams)
    }

    fn is_reliable(&self, command: &SimpleCommand) -> bool {
        let name = command.name();
        let reads_files = !matches!(name, "date" | "echo" | "printf" | "ps" | "tr");
        let flags_take_values = !matches!(name, "cat" | "du" | "ls" | "wc");
        let is_there = |pair: &[BashWord]| {
            pair[1].typed.starts_with('-')
                || (flags_take_values
                    && pair[0].typed.starts_with('-')
                    && (name == "find" || !pair[1].typed.contains('.')))
                || pair[1].text().is_some_and(|path| self.exists(&path))
        };
        RELIABLE.contains(&name) && (!reads_files || command.words.windows(2).all(is_there))
    }

    /// Only known for the first statement, as any other may have changed it.
    fn exists(&self, path: &str) -> bool {
        self.words.is_first_statement && self.attempt.facts.absolute(path).is_some_and(|path| path.exists())
    }
}

/// Where a program's streams go. An output is an operator and a file, such as `>> log`.
#[derive(Default)]
struct Streams {
    input: Option<String>,
    output: Option<String>,
    errors: Option<String>,
    errors_follow_output: bool,
}

impl Streams {
    /// What follows the program's arguments, with the pipe if there is one.
    fn spelled(&self, is_piped: bool) -> Option<String> {
        Some(match (&self.output, &self.errors, self.errors_follow_output, is_piped) {
            (None, None, _, false) => String::new(),
            (None, None, false, true) => " | ".to_owned(),
            (None, None, true, true) => " o+e>| ".to_owned(),
            (None, Some(errors), false, _) => format!(" e{errors}{}", if is_piped { " | " } else { "" }),
            (Some(output), None, false, false) => format!(" o{output}"),
            (Some(output), None, true, false) => format!(" o+e{output}"),
            (Some(output), Some(errors), false, false) => format!(" o{output} e{errors}"),
            _ => return None,
        })
    }
}
