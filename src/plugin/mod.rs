//! The plugin, and the only folder that knows Nushell. A command turns its arguments into a typed request,
//! calls `app`, and makes rows.

mod adapter;
mod arguments;
mod command;
mod commands;
mod compat;
mod display;
mod errors;
mod language;
mod packing;
mod rows;
mod selection;
mod shell;
mod values;
#[cfg(test)]
mod wrappers;

pub use adapter::serve;

/// The version of Nushell that this binary was built against.
pub fn nushell_version() -> String {
    nu_plugin_protocol::ProtocolInfo::default().version
}
