#![cfg(test)]

mod anthropic;
mod chat_completions;
mod controls;
mod failures;
mod responses;
mod server;
mod table;
