//! Follows a table's columns along a pipeline, for as long as they are sure, and finds those that it can't have.

use serde_json::Value;

use super::language::{Language, Piece};

/// Nushell's signatures say only `table` of these. The second list is what any flag may add.
pub const SOURCES: [(&str, &str, &str); 3] = [
    ("ls", "name type size modified", "target readonly mode num_links inode user group created accessed"),
    (
        "ps",
        "pid ppid name status cpu mem virtual",
        "command start_time user_id process_group_id session_id priority process_threads working paged cwd environment",
    ),
    ("du", "path apparent physical", "directories files"),
];
/// They give some of their rows, each as it was.
const KEEPING: [&str; 15] = [
    "where", "sort-by", "sort", "first", "last", "take", "skip", "drop", "reverse", "shuffle", "slice", "uniq-by",
    "compact", "every", "move",
];
/// Their plain arguments are columns that must be there: all of them, or the first.
const NAMING_ALL: [&str; 7] = ["sort-by", "select", "get", "reject", "group-by", "uniq-by", "compact"];
const NAMING_FIRST: [&str; 3] = ["update", "histogram", "move"];
/// A closure of theirs is given a row.
const BY_ROW: [&str; 10] =
    ["where", "each", "par-each", "sort-by", "group-by", "insert", "upsert", "update", "any", "all"];

/// What is piped in, without any of its data.
pub struct PipedShape {
    pub kind: String,
    /// Each name with its type.
    pub columns: Vec<(String, String)>,
}

/// One stage of a pipeline.
struct Stage<'a> {
    name: &'a str,
    flags: Vec<&'a str>,
    /// The `expr` and `span` of each positional argument.
    arguments: Vec<&'a Value>,
}

pub fn problems(language: &dyn Language, line: &str, pieces: &[Piece], input: Option<&PipedShape>) -> Vec<String> {
    let tree = language.tree(line);
    let start = tree["span"]["start"].as_u64().unwrap_or(0);
    let mut piped = input
        .map(|input| input.columns.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())
        .filter(|names| !names.is_empty());
    let mut problems = Vec::new();
    for pipeline in tree["pipelines"].as_array().into_iter().flatten() {
        let mut columns = piped.take();
        for element in pipeline["elements"].as_array().into_iter().flatten() {
            let Some(stage) = Stage::of(&element["expr"]) else {
                let program = element["expr"]["span"]["span_source"]
                    .as_str()
                    .filter(|_| element["expr"]["expr"].get("ExternalCall").is_some());
                if let Some(program) = program.filter(|program| columns.is_some() && !program.starts_with('^')) {
                    problems.push(format!(
                        "`{program}` is a program, and would get a drawing of the table. Use Nushell's own commands."
                    ));
                }
                columns = literal_columns(&element["expr"]);
                continue;
            };
            if let Some(known) = &columns {
                let missing = stage.used(pieces, start).into_iter().filter(|used| !known.contains(used));
                problems.extend(missing.map(|used| {
                    format!("There is no column `{used}` at `{}`. There are: {}.", stage.name, known.join(", "))
                }));
            }
            columns = stage.columns_after(columns);
        }
    }
    problems
}

fn literal_columns(expression: &Value) -> Option<Vec<String>> {
    let is_table = expression["expr"]["FullCellPath"]["head"]["expr"].get("Table").is_some()
        && expression["expr"]["FullCellPath"]["tail"] == Value::Array(Vec::new());
    let columns = expression["ty"]["Table"].as_array().filter(|columns| is_table && !columns.is_empty())?;
    columns.iter().map(|column| column[0].as_str().map(str::to_owned)).collect()
}

impl<'a> Stage<'a> {
    fn of(expression: &'a Value) -> Option<Self> {
        // A stage that has `$in` is wrapped.
        let inner = expression["expr"]["Collect"].get(1).unwrap_or(expression);
        let call = &inner["expr"]["Call"];
        let arguments = call["arguments"].as_array()?;
        Some(Self {
            name: call["head"]["span_source"].as_str()?,
            flags: arguments.iter().filter_map(|argument| argument["Named"][0]["item"].as_str()).collect(),
            arguments: arguments
                .iter()
                .filter_map(|argument| argument.get("Positional").or(argument.get("Spread")))
                .collect(),
        })
    }

    /// For each argument, the column that it starts with, if it is a plain one.
    fn named(&self) -> Vec<Option<String>> {
        let name =
            |argument: &&Value| match (argument["expr"]["CellPath"].as_str(), argument["expr"]["String"].as_str()) {
                (Some(path), _) => first_member(path),
                (None, name) => name.map(str::to_owned),
            };
        self.arguments.iter().map(name).collect()
    }

    fn used(&self, pieces: &[Piece], start: u64) -> Vec<String> {
        let count = match self.name {
            _ if self.flags.iter().any(|flag| matches!(*flag, "optional" | "ignore-case" | "custom"))
                && self.name != "sort-by" =>
            {
                0
            }
            name if NAMING_ALL.contains(&name) => usize::MAX,
            name => NAMING_FIRST.contains(&name).into(),
        };
        let mut used: Vec<String> = self.named().into_iter().take(count).flatten().collect();
        for argument in self.arguments.iter().filter(|_| BY_ROW.contains(&self.name)) {
            let [from, to] =
                ["start", "end"].map(|end| argument["span"][end].as_u64().unwrap_or(0).saturating_sub(start) as usize);
            let inside: Vec<&Piece> =
                pieces.iter().filter(|piece| from <= piece.place.start && piece.place.end <= to).collect();
            if argument["expr"].get("RowCondition").or(argument["expr"].get("Closure")).is_some() {
                used.extend(row_members(
                    &inside,
                    argument["span"]["span_source"].as_str().unwrap_or_default(),
                    self.name != "update",
                ));
            }
        }
        used
    }

    fn columns_after(&self, before: Option<Vec<String>>) -> Option<Vec<String>> {
        if let Some((_, plain, more)) = SOURCES.iter().find(|(name, ..)| *name == self.name) {
            let more = if self.flags.contains(&"long") { more } else { "" };
            return Some(plain.split(' ').chain(more.split_whitespace()).map(str::to_owned).collect());
        }
        let (mut columns, named) = (before?, self.named());
        let is_plain =
            |argument: &&Value| argument["span"]["span_source"].as_str().is_some_and(|written| !written.contains('.'));
        match self.name {
            name if KEEPING.contains(&name) => {}
            "uniq" if !self.flags.contains(&"count") => {}
            "update" => {}
            "insert" | "upsert" => columns.push(named.into_iter().next()??),
            "select" if self.arguments.iter().all(is_plain) => columns = named.into_iter().collect::<Option<_>>()?,
            "reject" if self.arguments.iter().all(is_plain) => {
                columns.retain(|column| !named.contains(&Some(column.clone())))
            }
            "enumerate" => columns = vec!["index".to_owned(), "item".to_owned()],
            _ => return None,
        }
        Some(columns)
    }
}

/// Of a cell path such as `$.size.bytes`. A row's number, and a member that may be missing or of any case, are none.
fn first_member(path: &str) -> Option<String> {
    let path = path.strip_prefix("$.")?;
    let (member, rest) = match path.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => path.split_at(path.find(['.', '?', '!']).unwrap_or(path.len())),
    };
    (member.parse::<usize>().is_err() && !member.contains('\\') && !rest.starts_with(['?', '!']))
        .then(|| member.to_owned())
}

/// The columns that a condition or a closure takes from its row.
fn row_members(pieces: &[&Piece], written: &str, input_is_row: bool) -> Vec<String> {
    let parameters = written.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix('|')?.split_once('|'));
    let own = parameters
        .and_then(|(list, _)| list.split([',', ' ', ':']).find(|name| !name.is_empty()))
        .map(|name| format!("${name}"));
    // A pipeline inside may have rows of its own.
    let is_flat = pieces.iter().all(|piece| piece.shape != "pipe");
    let is_only_closure = written.matches('{').count() <= 1 && !written.contains("let ");
    let is_row = |name: &str| {
        is_only_closure && Some(name) == own.as_deref() || is_flat && (name == "$it" || name == "$in" && input_is_row)
    };
    let member = |pair: &[&Piece]| {
        match (pair[0], pair[1]) {
            // A bare word in a condition is given twice.
            (word, again)
                if is_flat
                    && word.place == again.place
                    && [&word.shape, &again.shape].iter().any(|shape| *shape == "variable") =>
            {
                Some(word)
            }
            (row, member)
                if row.shape == "variable"
                    && is_row(&row.text)
                    && member.shape == "string"
                    && member.place.start == row.place.end + 1 =>
            {
                Some(member)
            }
            _ => None,
        }
        .map(|piece: &Piece| piece.text.clone())
    };
    let is_optional = |name: &String| written.contains(&format!("{name}?")) || written.contains(&format!("{name}!"));
    pieces.windows(2).filter_map(member).filter(|name| !is_optional(name) && !name.contains(['.', '$'])).collect()
}
