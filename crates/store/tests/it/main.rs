#![cfg(test)]

mod backup;
mod blobs;
mod expiry;
mod harness;
mod log;
mod opening;
mod races;
mod samples;
mod text;
