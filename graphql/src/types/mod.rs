//! The API's objects. Where one has a `canonical` field, that is the same record as canonical bytes.

mod case;
mod enums;
mod evidence;
mod feeds;
mod log;
mod money;
mod network;

pub use case::*;
pub use enums::*;
pub use evidence::*;
pub use feeds::*;
pub use log::*;
pub use money::*;
pub use network::*;
