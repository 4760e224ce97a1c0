#![cfg(test)]

mod backup;
mod harness;
mod opening;
mod races;
mod samples;
mod text;
