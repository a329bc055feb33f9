//! Colours code a line at a time. It uses the terminal's own colours, and of those only the ones
//! that can be read on both a light and a dark background.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::nushell::NushellLexer;
use crate::terminal::output::Style;

/// The grammars take a few milliseconds to unpack, so only a block that names a language does it.
static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first prefix that matches decides.
static PALETTE: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let styles = [
        ("comment", Style::DIM),
        ("markup.inserted", Style::GREEN),
        ("markup.deleted", Style::RED),
        ("markup.heading", Style::BOLD),
        ("meta.diff", Style::CYAN),
        ("meta.mapping.key", Style::CYAN),
        ("entity.name.tag", Style::CYAN),
        ("entity.name", Style::BOLD),
        ("string", Style::GREEN),
        ("constant", Style::CYAN),
        ("keyword.operator", Style::PLAIN),
        ("keyword", Style::MAGENTA),
        ("storage", Style::MAGENTA),
        ("support", Style::CYAN),
        ("variable.function.shell", Style::BOLD),
        ("variable.other.readwrite.shell", Style::CYAN),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

pub enum Highlighter {
    Nushell(NushellLexer),
    Grammar { parser: ParseState, scopes: ScopeStack },
}

impl Highlighter {
    /// `language` is a name, an extension or a file's name.
    pub fn new(language: &str) -> Option<Self> {
        let language = language.to_lowercase();
        let token = match language.rsplit('.').next().unwrap_or_default() {
            "" | "text" | "txt" | "plain" | "plaintext" => return None,
            "nu" | "nushell" | "nuon" => return Some(Self::Nushell(NushellLexer::default())),
            "shell" => "sh",
            "golang" => "go",
            "csharp" => "cs",
            "jsx" => "tsx",
            "jsonc" | "json5" => "json",
            "python3" => "py",
            "docker" => "dockerfile",
            token => token,
        };
        let parser = ParseState::new(GRAMMARS.find_syntax_by_token(token)?);
        Some(Self::Grammar { parser, scopes: ScopeStack::new() })
    }

    /// The block's next line, which ends in a line break, in pieces that make up the whole of it.
    /// `None` if the grammar fails.
    pub fn line<'a>(&mut self, line: &'a str) -> Option<Vec<(&'a str, Style)>> {
        match self {
            Self::Nushell(lexer) => Some(lexer.line(line)),
            Self::Grammar { parser, scopes } => {
                let changes = parser.parse_line(line, &GRAMMARS).ok()?;
                ScopeRangeIterator::new(&changes, line)
                    .map(|(range, change)| {
                        scopes.apply(change).ok()?;
                        Some((line.get(range)?, style_of(scopes)))
                    })
                    .collect()
            }
        }
    }
}

/// The innermost scope that has a style decides.
fn style_of(scopes: &ScopeStack) -> Style {
    let style = |scope: &Scope| PALETTE.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)).map(|(_, style)| *style);
    scopes.as_slice().iter().rev().find_map(style).unwrap_or(Style::PLAIN)
}
