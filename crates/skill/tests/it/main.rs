#![cfg(test)]

mod documents;
#[cfg(unix)]
mod folders;
mod properties;
mod rules;
