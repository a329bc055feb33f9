use std::path::Path;

use crate::abi::Name;
use crate::app::{Given, Result, error};
use crate::text::one_line;

#[derive(Clone, Copy, PartialEq)]
pub enum NameKind {
    Agent,
    Session,
    Run,
    Child,
    Space,
}

pub fn parse_name(kind: NameKind, text: &Given<String>) -> Result<Given<Name>> {
    let parsed = if kind == NameKind::Session { Name::session(&text.item) } else { Name::new(&text.item) };
    parsed.map(|item| Given { item, place: text.place }).map_err(|rule| {
        let noun = match kind {
            NameKind::Agent => "agent",
            NameKind::Session => "session",
            NameKind::Run => "run",
            NameKind::Child => "child",
            NameKind::Space => "space",
        };
        let next_step = match kind {
            NameKind::Agent => {
                "The agent comes first, as in `agent send coder \"fix tests\"`. `agent list` shows the agents."
            }
            _ => "Use a name such as `fix-tests`.",
        };
        let what = format!("`{}` is not a valid {noun} name", one_line(&text.item, 70));
        error(what, rule.to_string(), text.place, next_step)
    })
}

pub fn listing(names: &[impl AsRef<Path>]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| name.as_ref().to_string_lossy()).collect();
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    shown.join(", ") + &more
}
