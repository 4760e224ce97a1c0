#![cfg(test)]

mod backup;
mod harness;
mod log;
mod opening;
mod races;
mod samples;
mod text;
