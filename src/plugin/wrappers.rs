//! Generates `nu/agent/wrappers.nu` from the commands' own signatures, so the two can't drift apart.

use std::fmt::Write;

use nu_protocol::engine::EngineState;
use nu_protocol::{Completion, Signature, Span, SyntaxShape};

use super::command::{ListedCommand, Wrapper};
use super::compat::module_facts::twin_name;

const HEADER: &str = "\
# Thin wrappers around plugin commands. They add what only a `def` can: knowing whether the result
# is displayed, and unpacking big tables from MessagePack.
#
# Generated from the commands' signatures. To refresh it: UPDATE_WRAPPERS=1 scripts/test wrappers
#
# `--env` keeps what a command sets. A body is one flat pipeline: a statement before it would swallow the
# piped input, and each level of brackets is lexed again whenever a shell starts.

use plugin.nu [agent-names facts require-plugin session-names unpack]
";

fn parameter(name: &str, shape: &SyntaxShape, completion: Option<&Completion>) -> String {
    let completer = match (name, completion) {
        ("agent" | "parent", _) => "@agent-names".to_owned(),
        ("session", _) => "@session-names".to_owned(),
        (_, Some(choices)) => format!(
            "@{}",
            choices.to_value(&EngineState::new(), Span::unknown()).to_expanded_string(" ", &Default::default())
        ),
        _ => String::new(),
    };
    format!(": {}{completer}", shape.to_type())
}

fn wrapper(command: &ListedCommand, kind: Wrapper) -> Result<String, std::fmt::Error> {
    let signature = (command.signature)(Signature::new(command.name));
    let (twin, mut out) = (twin_name(command.name), "\n".to_owned());
    for line in format!("{}\n\n{}", command.description, command.details).trim().lines() {
        writeln!(out, "{}", format!("# {line}").trim_end())?;
    }
    for (description, code) in command.examples {
        // As a string, it costs nothing to parse when a shell starts.
        writeln!(out, "@example {description:?} r#'{code}'#")?;
    }
    writeln!(out, "@category agent\nexport def --env \"{}\" [", command.name)?;

    let (mut arguments, mut names) = (Vec::new(), Vec::new());
    let required = signature.required_positional.iter().map(|argument| (argument, ""));
    for (argument, mark) in required.chain(signature.optional_positional.iter().map(|argument| (argument, "?"))) {
        let name = &argument.name;
        writeln!(out, "    {name}{mark}{} # {}", parameter(name, &argument.shape, None), argument.desc)?;
        arguments.push(format!("${name}"));
        names.push(name);
    }
    for flag in signature.named.iter().filter(|flag| flag.long != "help") {
        let name = &flag.long;
        let short = flag.short.map(|short| format!(" (-{short})")).unwrap_or_default();
        let shape = flag.arg.as_ref().map(|shape| parameter(name, shape, flag.completion.as_ref()));
        writeln!(out, "    --{name}{short}{} # {}", shape.unwrap_or_default(), flag.desc)?;
        arguments.push(format!("--{name}=${}", name.replace('-', "_")));
        // Each span adds to a shell's start-up, and an error about a switch can point at the command.
        names.extend(flag.arg.as_ref().map(|_| name));
    }
    let types: Vec<_> = signature.input_output_types.iter().map(|(from, to)| format!("{from} -> {to}")).collect();
    writeln!(out, "]: [{}] {{", types.join(", "))?;

    let (packed, then) = match kind {
        Wrapper::Display => ("", ""),
        Wrapper::Packed => (" --packed", " | unpack"),
    };
    let arguments = arguments.join(" ");
    writeln!(out, "    require-plugin | {twin} {arguments} --from-module (facts{packed} (is-redirected) {{")?;
    for line in names.chunks(3) {
        let entries: Vec<_> =
            line.iter().map(|name| format!("{name}: (metadata ${})", name.replace('-', "_"))).collect();
        writeln!(out, "        {}", entries.join(", "))?;
    }
    writeln!(out, "    }}){then}\n}}")?;
    Ok(out)
}

#[test]
fn the_wrappers_match_the_commands() {
    let commands = super::commands::all();
    let wrappers = commands.iter().filter_map(|command| Some(wrapper(command, command.wrapper?).unwrap()));
    let module = HEADER.to_owned() + &wrappers.collect::<String>();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/nu/agent/wrappers.nu");
    if std::env::var_os("UPDATE_WRAPPERS").is_some() {
        std::fs::write(path, &module).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == module, "run: UPDATE_WRAPPERS=1 scripts/test wrappers");
}
