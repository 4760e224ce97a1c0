#![cfg(test)]

mod chat_completions;
mod server;
