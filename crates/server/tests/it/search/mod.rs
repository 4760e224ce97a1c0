//! Finding skills among many, and explaining each pick.

mod budget;
mod library;
mod ranking;
mod trace;
