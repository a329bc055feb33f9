use std::ops::Range;

use super::schema::JsonSchema;
use super::{SCALARS, Shape, is_word_char};

const MAX_DEPTH: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct ShapeError {
    pub problem: String,
    /// The bytes of the type's text that are at fault.
    pub at: Range<usize>,
}

impl Shape {
    pub fn parse(text: &str) -> Result<Self, ShapeError> {
        if text.trim_start().starts_with('{') {
            return JsonSchema::parse(text)
                .map(Self::Schema)
                .map_err(|problem| ShapeError { problem, at: 0..text.len() });
        }
        let mut parser = Parser { text, at: 0 };
        let shape = parser.shape(0)?;
        if parser.rest().is_empty() { Ok(shape) } else { Err(parser.expected("the end of the type")) }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// What is left, from its first character that is not white space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, c: char) -> bool {
        let found = self.rest().starts_with(c);
        self.at += usize::from(found);
        found
    }

    fn word(&mut self) -> &'a str {
        let word = self.rest().split(|c| !is_word_char(c)).next().unwrap_or_default();
        self.at += word.len();
        word
    }

    fn expected(&mut self, what: &str) -> ShapeError {
        let length = self.rest().chars().next().map_or(0, char::len_utf8);
        ShapeError { problem: format!("expected {what}"), at: self.at..self.at + length }
    }

    fn shape(&mut self, depth: usize) -> Result<Shape, ShapeError> {
        let word = self.word();
        let at = self.at - word.len()..self.at;
        let word = match &*word.to_lowercase() {
            "boolean" => "bool".to_owned(),
            "integer" => "int".to_owned(),
            "str" | "text" => "string".to_owned(),
            "array" => "list".to_owned(),
            "object" => "record".to_owned(),
            other => other.to_owned(),
        };
        match word.as_str() {
            _ if depth > MAX_DEPTH => Err(ShapeError { problem: format!("nested more than {MAX_DEPTH} deep"), at }),
            "" => Err(self.expected("a type")),
            "record" => self.fields(depth).map(Shape::Record),
            "table" => self.fields(depth).map(Shape::Table),
            "enum" => self.choices().map(Shape::Enum),
            "list" if !self.eat('<') || self.eat('>') => Ok(Shape::List(Box::new(Shape::Any))),
            "list" => {
                let item = self.shape(depth + 1)?;
                if self.eat('>') { Ok(Shape::List(Box::new(item))) } else { Err(self.expected("`>`")) }
            }
            _ => (SCALARS.iter().find(|(name, _)| *name == word))
                .map(|(_, shape)| shape.clone())
                .ok_or_else(|| ShapeError { problem: format!("`{word}` is not a type that a reply can have"), at }),
        }
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<(String, Shape)>, ShapeError> {
        let mut fields: Vec<(String, Shape)> = Vec::new();
        let has_fields = self.eat('<');
        while has_fields && !self.eat('>') {
            let start = self.text.len() - self.rest().len();
            let name = self.name()?;
            if fields.iter().any(|(known, _)| known == name) {
                return Err(ShapeError { problem: format!("`{name}` is named twice"), at: start..self.at });
            }
            let is_optional = self.eat('?');
            let shape = if self.eat(':') { self.shape(depth + 1)? } else { Shape::Any };
            fields.push((name.to_owned(), if is_optional { Shape::Optional(shape.into()) } else { shape }));
            self.eat(',');
        }
        Ok(fields)
    }

    /// Commas part them, so one may have several words.
    fn choices(&mut self) -> Result<Vec<String>, ShapeError> {
        let mut choices: Vec<String> = Vec::new();
        if !self.eat('<') {
            return Err(self.expected("its choices, as in `enum<bug, idea>`"));
        }
        while choices.is_empty() || !self.eat('>') {
            let (rest, start) = (self.rest(), self.at);
            let choice = if rest.starts_with(['"', '\'', '`']) {
                self.name()?
            } else {
                let words = rest.split([',', '<', '>']).next().unwrap_or_default().trim_end();
                self.at += words.len();
                Some(words).filter(|words| !words.is_empty()).ok_or_else(|| self.expected("a choice"))?
            };
            if choices.iter().any(|known| known == choice) {
                return Err(ShapeError { problem: format!("`{choice}` is named twice"), at: start..self.at });
            }
            choices.push(choice.to_owned());
            if !self.eat(',') && !self.rest().starts_with('>') {
                return Err(self.expected("`,` or `>`"));
            }
        }
        Ok(choices)
    }

    fn name(&mut self) -> Result<&'a str, ShapeError> {
        let rest = self.rest();
        let Some(quote) = rest.chars().next().filter(|c| "\"'`".contains(*c)) else {
            return Some(self.word())
                .filter(|word| !word.is_empty())
                .ok_or_else(|| self.expected("a field name or `>`"));
        };
        let (name, _) = rest[1..].split_once(quote).ok_or_else(|| self.expected("this quote to be closed"))?;
        self.at += name.len() + 2;
        Ok(name)
    }
}
