//! Nushell has no hidden commands, but help and completion leave out those that are marked as removed, which still run.
//!
//! Tested by `help_and_completion_leave_out_what_is_internal`, in `tests/e2e/display/help.rs`.

use nu_protocol::Category;

pub const HIDDEN: Category = Category::Removed;
