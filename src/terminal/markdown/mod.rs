//! Renders Markdown as it streams in. Output is only ever appended, and it does not depend on how
//! the text was split. Markdown libraries need the whole document, so they can't do this.

mod block;
mod highlight;
mod inline;
mod nushell;
mod renderer;
mod table;
mod wrap;

pub use renderer::Markdown;

#[cfg(test)]
mod tests;
