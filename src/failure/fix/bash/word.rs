//! A word as bash reads it.

use brush_parser::ParserOptions;
use brush_parser::word::{
    self, BraceExpressionMember, BraceExpressionOrText, Parameter, ParameterExpr, SpecialParameter, TildeExpr,
    WordPiece, WordPieceWithSource,
};

use crate::failure::command_line::assignment;

const MOST_ALTERNATIVES: usize = 16;

#[derive(Clone)]
pub struct BashWord {
    pub typed: String,
    pub parts: Vec<WordPart>,
}

#[derive(Clone)]
pub struct WordPart {
    pub kind: PartKind,
    pub is_quoted: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum PartKind {
    Text(String),
    /// `~`
    Home,
    Variable(String),
    /// `$?`
    Status,
    /// `$(command)`
    Output(String),
    Backticks(String),
    /// Any other use of `$` or `~`.
    Expansion,
}

impl BashWord {
    pub fn parse(typed: &str) -> Self {
        Self::parse_with(typed, &ParserOptions::default())
    }

    /// `NAME=value`. The value is one word whatever it holds, as if it were quoted.
    pub fn assignment(typed: &str) -> Option<(String, Self)> {
        let (name, value) = assignment(typed).filter(|(_, value)| !value.starts_with('('))?;
        let mut value =
            Self::parse_with(value, &ParserOptions { tilde_expansion_after_colon: true, ..Default::default() });
        value.parts.iter_mut().for_each(|part| part.is_quoted = true);
        Some((name.to_owned(), value))
    }

    fn parse_with(typed: &str, options: &ParserOptions) -> Self {
        let mut parts = Vec::new();
        match word::parse(typed, options) {
            Ok(pieces) => add_parts(&mut parts, pieces, false),
            Err(_) => parts.push(WordPart { kind: PartKind::Expansion, is_quoted: false }),
        }
        Self { typed: typed.to_owned(), parts }
    }

    /// The word's value, if nothing in it is expanded.
    pub fn text(&self) -> Option<String> {
        let texts = self.parts.iter().map(|part| match &part.kind {
            PartKind::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Option<String>>().filter(|_| !self.is_pattern())
    }

    /// Whether bash may make several words of its text.
    pub fn is_pattern(&self) -> bool {
        self.has_brace_list() || self.bare_text().contains(['*', '?', '['])
    }

    /// `{a,b}` or `{1..3}`
    pub fn has_brace_list(&self) -> bool {
        let text = self.bare_text();
        let mut insides = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        insides.any(|inside| inside.contains(',') || inside.contains(".."))
    }

    /// The words that its braces make, if there are few enough to read.
    pub fn alternatives(&self) -> Option<Vec<Self>> {
        let pieces = word::parse_brace_expansions(&self.typed, &ParserOptions::default()).ok()??;
        // The parser drops the zeros of `{01..12}`.
        let words = expanded(&pieces).filter(|_| !self.typed.contains("{0"))?;
        Some(words.iter().map(|word| Self::parse(word)).collect())
    }

    fn bare_text(&self) -> String {
        let bare = self.parts.iter().filter_map(|part| match &part.kind {
            PartKind::Text(text) if !part.is_quoted => Some(text.as_str()),
            _ => None,
        });
        bare.collect()
    }
}

fn expanded(pieces: &[BraceExpressionOrText]) -> Option<Vec<String>> {
    let member = |member: &BraceExpressionMember| match *member {
        BraceExpressionMember::Child(ref pieces) => expanded(pieces),
        BraceExpressionMember::NumberSequence { start, end, increment: 1 } if start <= end => {
            Some((start..=end).take(MOST_ALTERNATIVES + 1).map(|number| number.to_string()).collect())
        }
        _ => None,
    };
    pieces.iter().try_fold(vec![String::new()], |starts, piece| {
        let ends = match piece {
            BraceExpressionOrText::Text(text) => vec![text.clone()],
            BraceExpressionOrText::Expr(members) => members.iter().map(member).collect::<Option<Vec<_>>>()?.concat(),
        };
        let words = starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
        Some(words.collect::<Vec<_>>()).filter(|words| words.len() <= MOST_ALTERNATIVES)
    })
}

fn add_parts(parts: &mut Vec<WordPart>, pieces: Vec<WordPieceWithSource>, in_quotes: bool) {
    for WordPieceWithSource { piece, .. } in pieces {
        let is_quoted = in_quotes || matches!(piece, WordPiece::SingleQuotedText(_) | WordPiece::EscapeSequence(_));
        let kind = match piece {
            WordPiece::DoubleQuotedSequence(inside) => {
                add_parts(parts, inside, true);
                continue;
            }
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => PartKind::Text(text),
            WordPiece::EscapeSequence(escape) => {
                PartKind::Text(escape.chars().skip(1).filter(|&c| c != '\n').collect())
            }
            WordPiece::TildeExpansion(TildeExpr::Home) => PartKind::Home,
            WordPiece::ParameterExpansion(ParameterExpr::Parameter { parameter, indirect: false }) => match parameter {
                Parameter::Named(name) => PartKind::Variable(name),
                Parameter::Special(SpecialParameter::LastExitStatus) => PartKind::Status,
                _ => PartKind::Expansion,
            },
            WordPiece::CommandSubstitution(command) => PartKind::Output(command),
            WordPiece::BackquotedCommandSubstitution(command) => PartKind::Backticks(command),
            _ => PartKind::Expansion,
        };
        parts.push(WordPart { kind, is_quoted });
    }
}
