//! A space's skills for other agents.

mod completion;
mod library;
mod package;
mod share_links;
mod tools;

pub use completion::Completion;
pub use library::Library;
pub use package::{LeftOut, Package, PackageFile, PackageInfo, WayIn};
pub use share_links::{IssuedShareLink, NewShareLink, ShareLink};
