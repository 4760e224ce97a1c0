//! The `knowhow` command.

#![expect(
    clippy::doc_markdown,
    reason = "doc comments here are help text, which shows backticks as they are"
)]

mod app;
mod backup;
mod chat;
mod client;
mod config;
mod data;
mod doctor;
mod env;
mod input;
mod mcp;
mod output;
mod running;
mod serve;
mod settings;
mod signals;
mod skill;
mod space;
mod target;
mod telemetry;
mod terminal;
mod user;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Runtime;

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
    /// Chat in the terminal, or run one turn with -m.
    Chat(chat::Args),
    /// Write, import, check and export skills.
    Skill(skill::Args),
    /// Manage spaces and their members.
    Space(space::Args),
    /// Manage users and tokens.
    User(user::Args),
    /// Serve a space's skills to another agent, by MCP over standard input and output.
    Mcp(mcp::Args),
    /// Check that commands can run in the sandbox, and install the common Python packages.
    Doctor(doctor::Args),
    /// Copy the database to a file, also while it is in use.
    Backup(backup::BackupArgs),
    /// Put a backup into the database, whichever kind it came from.
    Restore(backup::RestoreArgs),
    /// Print a shell's completion script.
    Completions { shell: clap_complete::Shell },
}

/// A group's flags may come after its subcommands too.
fn interface() -> clap::Command {
    let spread = |group: clap::Command| group.mut_args(|flag| flag.global(true));
    ["skill", "space", "user"]
        .into_iter()
        .fold(Cli::command(), |cli, group| cli.mut_subcommand(group, spread))
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&interface().get_matches()).unwrap_or_else(|error| error.exit());
    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    let done = Runtime::new().map_err(Into::into).and_then(|runtime| runtime.block_on(run(command)));
    done.unwrap_or_else(|error| {
        // The reader has seen enough, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::error(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args).await,
        Command::Chat(args) => chat::run(args).await,
        Command::Skill(args) => skill::run(args).await,
        Command::Space(args) => space::run(args).await.map(|()| ExitCode::SUCCESS),
        Command::User(args) => user::run(args).await.map(|()| ExitCode::SUCCESS),
        Command::Mcp(args) => mcp::run(args).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::Backup(args) => backup::backup(args).await.map(|()| ExitCode::SUCCESS),
        Command::Restore(args) => backup::restore(args).await.map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut interface(), "knowhow", &mut script);
            terminal::content(&script).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
    }
}
