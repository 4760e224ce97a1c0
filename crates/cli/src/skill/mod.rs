mod check;
mod view;

use std::process::ExitCode;

pub(crate) use view::report;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the skills that agents can have.
    List(view::ListArgs),
    /// Print a skill's instructions, or one of its files.
    Show(view::ShowArgs),
    /// Say what is wrong with the skills in some folders.
    Check(check::Args),
}

pub(crate) async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::List(args) => view::list(args).await?,
        Command::Show(args) => view::show(args).await?,
        Command::Check(args) => return check::run(&args),
    }
    Ok(ExitCode::SUCCESS)
}
