//! A bridge that goes with its last user.
#![allow(dead_code, unused_imports)]

pub use crate::plugin::commands::turn::flags::type_flag as flag;

pub fn shape(shell: &crate::plugin::shell::Shell) -> crate::app::Result<Option<crate::shape::Shape>> {
    Ok(crate::plugin::commands::turn::flags::shape(shell)?.map(|shape| shape.item))
}
