//! The `--as` flag.

use nu_protocol::{Signature, Span, Spanned, SyntaxShape, Value};

use crate::app::{Result, error};
use crate::plugin::commands::turn::Approvals;
use crate::plugin::commands::turn::Turn;
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::shape::{Shape, ShapeError};

pub fn flag(signature: Signature) -> Signature {
    signature.named("as", SyntaxShape::String, "The reply's type, such as 'table<name: string, size: filesize>'.", None)
}

pub fn shape(shell: &Shell) -> Result<Option<Shape>> {
    let parse = |text: Spanned<String>| {
        Shape::parse(&text.item).map_err(|ShapeError { problem, at }| {
            // Where the type was written out in place, point at the very part of it.
            let source = shell.engine.get_span_contents(text.span).unwrap_or_default();
            let start = memchr::memmem::rfind(&source, text.item.as_bytes()).map(|start| text.span.start + start);
            let span = start.map_or(text.span, |start| Span::new(start + at.start, start + at.end));
            let next_step = "Use string, int, float, bool, datetime, duration, filesize, any, list<T>, \
                             record<name: T, ...> or table<name: T, ...>.";
            error(format!("Invalid type: {problem}"), "here", span, next_step)
        })
    };
    shell.arg("as")?.map(parse).transpose()
}

/// Asks for a value of this shape, and gives a reply that misses it one chance to be corrected.
pub fn ask(shell: &Shell, mut turn: Turn, shape: &Shape, task: &str) -> Result<Value> {
    turn.options.schema = shape.schema();
    let mut first = turn.send(shell, &shape.prompt(task))?;
    let reply = first.collect()?;
    let mismatch = match shape.read(reply) {
        Ok(value) => return Ok(values::typed(value, shell.head)),
        Err(mismatch) => mismatch,
    };
    // The work was done in the first turn, and must not be done twice.
    turn.approvals = Approvals::default();
    let mut repair = turn.send(shell, &shape.repair_prompt(task, reply, &mismatch))?;
    shape.read(repair.collect()?).map(|value| values::typed(value, shell.head)).map_err(|mismatch| {
        let next_step =
            "It was asked twice. Try a simpler type or a clearer prompt, or leave out --as to see the text.";
        error(format!("The reply does not fit: {mismatch}"), "this type", shell.args.span_of("as"), next_step)
    })
}
