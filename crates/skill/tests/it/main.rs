#![cfg(test)]

mod archives;
mod documents;
#[cfg(unix)]
mod folders;
mod lints;
mod needs;
mod properties;
mod rules;
