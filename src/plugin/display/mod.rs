//! How results look on a terminal.
//!
//! A command can't tell whether its result is displayed, so it gives whole values and tags them in the pipeline's
//! metadata. The module's `display_output` hook hands whatever reaches it with that tag to [`draw`].

mod cells;
mod drawing;
mod layout;
mod total;
mod view;

pub use drawing::{draw, print};
pub use total::lacking_a_price;
pub use view::{View, diff, markdown, shown, tagged};
