#![cfg(test)]

mod archives;
mod documents;
#[cfg(unix)]
mod folders;
mod lints;
mod properties;
mod rules;
