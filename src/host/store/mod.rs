//! The local root on disk. Nothing else writes there.

mod child;
mod definition;
pub mod files;
mod inbox;
mod index;
mod log;
mod pack;
mod recovery;
mod root;
mod run;
mod session;

pub use child::{BatchFolder, StoredChild};
pub use definition::{BackendSettings, ChatSettings, Definition};
pub use inbox::InboxFile;
pub use index::{KnownRun, RunIndex};
pub use pack::PackItem;
pub use root::Root;
pub use run::{CANCELLED, Ending, Opening};
pub use session::StoredSession;
