#![cfg(test)]

mod anthropic;
mod chat_completions;
mod connections;
mod controls;
mod failures;
mod responses;
mod server;
mod table;
