//! The `knowhow` command.

#![expect(
    clippy::doc_markdown,
    reason = "doc comments here are help text, which shows backticks as they are"
)]

mod chat;
mod config;
mod data;
mod serve;
mod settings;
mod skill;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Gives AI agents skills: know-how that they read only when a task calls for it.
///
/// Without a command, it serves.
#[derive(Parser)]
#[command(name = "knowhow", version, args_conflicts_with_subcommands = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Serve agents and their skills.
    Serve(serve::Args),
    /// Run one turn and print the reply.
    Chat(chat::Args),
    /// List, show and check skills.
    #[command(subcommand)]
    Skill(skill::Command),
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    // Other commands report their own failures, which a log would only repeat.
    if let Command::Serve(_) = command {
        let filter = std::env::var("RUST_LOG").ok().and_then(|filter| filter.parse().ok());
        let filter = filter.unwrap_or_else(|| Targets::new().with_default(tracing::Level::WARN));
        let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(io::stderr);
        tracing_subscriber::registry().with(lines).with(filter).init();
    }
    let done = match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Chat(args) => chat::run(args).await,
        Command::Skill(command) => skill::run(command).await,
    };
    done.unwrap_or_else(|error| {
        // The reader has seen enough, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
