//! Measures the `knowhow` binary from outside, on Linux. `docs/benchmarks.md` has the method and the figures.

#![expect(clippy::cast_precision_loss, reason = "counts here are far below 2^52")]

mod check;
mod cost;
mod delay;
mod features;
mod load;
mod model;
mod server;
mod socket;
mod text;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::server::Program;

#[derive(Parser)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true, default_value = "target/release/knowhow")]
    binary: PathBuf,
    /// A smooth-operator-server binary to measure beside it.
    #[arg(long, global = true)]
    peer: Option<PathBuf>,
    /// Chooses the generated text.
    #[arg(long, global = true, default_value_t = 1)]
    seed: u64,
}

#[derive(Subcommand)]
enum Command {
    /// What a conversation's input is billed under a prefix cache.
    Cost,
    /// CPU, latency and memory of turns on the socket.
    Load {
        /// Each figure is the median of this many runs.
        #[arg(long, default_value_t = 3)]
        rounds: usize,
    },
    /// How long a streamed word takes to reach its client.
    Delay,
    /// `knowhow skill check` on a folder of skills, beside `skills-ref`.
    Check {
        folder: PathBuf,
        /// A Python that has the package `skills-ref`.
        #[arg(long, default_value = "python3")]
        python: PathBuf,
    },
    /// Every feature through every interface, at a usual size and at ten times that.
    Features {
        /// A database that may be written to. The default is SQLite in a temporary folder.
        #[arg(long)]
        database: Option<String>,
    },
}

/// One thread, so that the server has the other cores.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Cli { command, binary, peer, seed } = Cli::parse();
    let mut programs = vec![Program::new(&binary, false)?];
    programs.extend(peer.map(|peer| Program::new(&peer, true)).transpose()?);
    match command {
        Command::Cost => cost::report(&programs, seed).await,
        Command::Load { rounds } => load::report(&programs, seed, rounds).await,
        Command::Delay => delay::report(&programs).await,
        Command::Check { folder, python } => check::report(&programs[0], &folder, &python),
        Command::Features { database } => features::report(&programs[0], seed, database.as_deref()).await,
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// A line of a Markdown table: our figure, and the peer's with its ratio to ours.
fn compare(measure: &str, figures: &[f64], decimals: usize) {
    let peer = figures.get(1).map(|peer| format!(" {peer:.decimals$} | {:.1} |", peer / figures[0]));
    println!("| {measure} | {:.decimals$} |{}", figures[0], peer.unwrap_or_default());
}
