//! Which columns a terminal has room for, and how wide each is.

use nu_protocol::{Config, Record, Span, Value};

use super::cells::{self, may_break_before};
use super::view::Table;
use crate::text::width;

/// A column of prose is no use if it is narrower.
const NARROWEST_TEXT: usize = 14;
/// Leading columns get this much before any other is let in. A name that is longer, such as a path, may be cut short.
const COMFORTABLE_TEXT: usize = 44;

pub struct Fitted {
    /// Their cells are wrapped already, so Nushell's `table` has nothing to break.
    pub rows: Vec<Value>,
    /// The columns that there was no room for.
    pub left_out: Vec<String>,
    /// The texts of [`Table::whole`] that did not fit, each with the index of its row.
    pub cut: Vec<(usize, String)>,
}

struct Column<'a> {
    name: &'a str,
    is_lead: bool,
    texts: Vec<String>,
    /// The width at which no word is cut, the one at which nothing is wrapped, and the one that it has been given.
    whole_words: usize,
    natural: usize,
    given: usize,
}

impl<'a> Column<'a> {
    fn new(name: &'a str, is_lead: bool, rows: &[Record], config: &Config) -> Self {
        let text_in = |row: &Record| row.get(name).map(|value| cells::text(name, value, config)).unwrap_or_default();
        let texts: Vec<String> = rows.iter().map(text_in).collect();
        let natural = texts.iter().map(|text| width(text)).fold(width(name), usize::max);
        let is_prose = |row: &Record| {
            matches!(row.get(name), Some(Value::String { .. } | Value::List { .. } | Value::Record { .. }))
        };
        let wraps = rows.iter().any(is_prose) && texts.iter().any(|text| text.contains(may_break_before));
        let words = texts.iter().flat_map(|text| text.split(may_break_before));
        let whole_words = words.map(width).fold(width(name), usize::max);
        let given = natural.min(if wraps { NARROWEST_TEXT } else { COMFORTABLE_TEXT }).max(width(name));
        Self { name, is_lead, texts, whole_words, natural, given }
    }

    /// That nothing was denied is not worth a column.
    fn is_blank(&self) -> bool {
        self.texts.iter().all(|text| text.is_empty() || self.name == "denied" && text == "0")
    }

    fn cut_texts(&self) -> Vec<(usize, String)> {
        self.texts.iter().cloned().enumerate().filter(|(_, text)| cells::wrap(text, self.given).contains('…')).collect()
    }

    /// Numbers and the like keep their type, and so their colour and alignment.
    fn cell(&self, row: &Record, index: usize, span: Span) -> Value {
        match row.get(self.name) {
            Some(value @ (Value::Int { .. } | Value::Bool { .. } | Value::Filesize { .. })) => value.clone(),
            _ => Value::string(cells::wrap(&self.texts[index], self.given), span),
        }
    }
}

/// `room` is the width for the columns, and `border` is what each takes besides its text.
pub fn fit(rows: &[Record], table: &Table, room: usize, border: usize, config: &Config, span: Span) -> Fitted {
    let (lead, others): (Vec<_>, Vec<_>) =
        columns_of(rows, table, config).into_iter().partition(|column| column.is_lead);
    let mut line = Allotment { shown: Vec::new(), left_out: Vec::new(), free: room, border };
    lead.into_iter().for_each(|column| line.admit(column));
    line.widen(|column| column.whole_words.min(COMFORTABLE_TEXT));
    line.widen(|column| column.natural.min(COMFORTABLE_TEXT));
    for mut column in others {
        column.given = column.given.max(column.whole_words.min(COMFORTABLE_TEXT));
        line.admit(column);
    }
    line.widen(|column| column.whole_words);
    line.widen(|column| column.natural);

    let row = |(index, row): (usize, &Record)| {
        let cells = line.shown.iter().map(|column| (column.name.to_owned(), column.cell(row, index, span)));
        Value::record(cells.collect(), span)
    };
    let whole = line.shown.iter().find(|column| Some(column.name) == table.whole.as_deref());
    let cut = whole.map(Column::cut_texts).unwrap_or_default();
    Fitted { rows: rows.iter().enumerate().map(row).collect(), cut, left_out: line.left_out }
}

/// The columns in the order of display. If the user has picked them, as with `select`, they all stay as they are.
fn columns_of<'a>(rows: &'a [Record], table: &Table, config: &Config) -> Vec<Column<'a>> {
    let mut names: Vec<&String> = Vec::new();
    for name in rows.iter().flat_map(Record::columns) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let is_ours = |name: &&&String| table.lead.contains(name) || table.rest.contains(name);
    let is_picked = names.iter().filter(is_ours).count() * 2 <= table.lead.len() + table.rest.len();
    if is_picked {
        return names.into_iter().map(|name| Column::new(name, true, rows, config)).collect();
    }
    let position = |list: &[String], name| list.iter().position(|listed| listed == name);
    names.sort_by_key(|name| match (position(&table.lead, *name), position(&table.rest, *name)) {
        (Some(place), _) => (0, place),
        (None, None) => (1, 0),
        (None, Some(place)) => (2, place),
    });
    let columns = names.into_iter().map(|name| Column::new(name, !table.rest.contains(name), rows, config));
    columns.filter(|column| !column.is_blank()).collect()
}

/// The width of a line, as it is handed out.
struct Allotment<'a> {
    shown: Vec<Column<'a>>,
    left_out: Vec<String>,
    free: usize,
    border: usize,
}

impl<'a> Allotment<'a> {
    fn admit(&mut self, column: Column<'a>) {
        match self.free.checked_sub(column.given + self.border) {
            Some(free) => {
                self.free = free;
                self.shown.push(column);
            }
            None => self.left_out.push(column.name.to_owned()),
        }
    }

    /// Gives a cell at a time to the narrowest column that is short of what it wants.
    fn widen(&mut self, wanted: impl Fn(&Column) -> usize) {
        while self.free > 0 {
            let wanting = self.shown.iter_mut().filter(|column| column.given < wanted(column));
            let Some(narrowest) = wanting.min_by_key(|column| column.given) else { return };
            narrowest.given += 1;
            self.free -= 1;
        }
    }
}
