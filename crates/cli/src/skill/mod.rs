mod change;
mod check;
mod editor;
mod eval;
mod export;
mod history;
mod import;
mod needs;
mod pull;
mod search;
mod secrets;
mod source;
mod space;
mod view;

use std::process::ExitCode;

use self::space::Space;
use crate::output::Output;
use crate::settings::Access;
use crate::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// [default: your own; for the owner, home]
    #[arg(long, value_name = "NAME")]
    space: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the app's skills, then the space's.
    List(view::ListArgs),
    /// Print a skill's instructions, or one of its files.
    Show(view::ShowArgs),
    /// Rank the skills for a request, by keywords and by meaning.
    Search(search::Args),
    /// Measure how often the right skill is found for your requests.
    Eval(eval::Args),
    /// Say what is wrong with the skills in some folders. It needs no server or data folder.
    Check(check::Args),
    /// Write a new skill.
    New(change::NewArgs),
    /// Import skills from a folder, an archive, a SKILL.md, git or a URL.
    Add(import::AddArgs),
    /// Bring imported skills up to date with their sources.
    Sync(import::SyncArgs),
    /// Change a skill: by flags, or else in your editor.
    Edit(change::EditArgs),
    /// Switch a skill on.
    Enable { name: String },
    /// Switch a skill off, so that no agent has it in this space.
    Disable { name: String },
    /// Keep a skill's whole line in a list that is over its budget.
    Pin { name: String },
    /// Undo a pin.
    Unpin { name: String },
    /// List the names of a skill's secrets.
    Secrets { name: String },
    /// Store a secret that the skill's commands get as a variable. Its value is asked for, or read from standard input.
    SetSecret { name: String, variable: String },
    /// Remove a secret.
    RmSecret { name: String, variable: String },
    /// Delete a skill. It can be restored, unless it is purged.
    Rm(change::RmArgs),
    /// List a skill's revisions.
    Log { name: String },
    /// Show how two revisions differ.
    Diff(history::DiffArgs),
    /// Bring back a revision, or undo a delete.
    Restore(history::RestoreArgs),
    /// Write one skill or the whole space to a folder or a zip.
    Export(export::Args),
    /// Keep a folder equal to the space. It touches only what it put there, and never a local edit.
    Pull(pull::Args),
}

pub(crate) async fn run(Args { command, space, output, target }: Args) -> anyhow::Result<ExitCode> {
    let access = match &command {
        Command::Check(args) => return check::run(args, output, &target).await,
        // A search keeps its embeddings.
        Command::New(_)
        | Command::Add(_)
        | Command::Pin { .. }
        | Command::SetSecret { .. }
        | Command::Disable { .. }
        | Command::Search(_)
        | Command::Eval(_) => Access::Write,
        // The others change only what is there already.
        _ => Access::Read,
    };
    let models = if let Command::Eval(args) = &command { args.models(target.is_remote())? } else { None };
    let client = match models {
        Some(models) => target.connect_to_chat(models, false).await?,
        None => target.connect_to_skills(access).await?,
    };
    let space = Space { name: output.relay(client.space(space).await)?, client, output };
    let done = match command {
        Command::Check(_) => unreachable!("it needs no space"),
        Command::Add(args) => return output.relay(space.add(args).await),
        Command::Sync(args) => return output.relay(space.sync(args).await),
        Command::Pull(args) => return output.relay(space.pull(args).await),
        Command::Eval(args) => return output.relay(space.eval(args).await),
        Command::Search(args) => space.search(args).await,
        Command::Pin { name } => space.pin(&name, true).await,
        Command::Unpin { name } => space.pin(&name, false).await,
        Command::Secrets { name } => space.secrets(&name).await,
        Command::SetSecret { name, variable } => space.set_secret(&name, variable).await,
        Command::RmSecret { name, variable } => space.remove_secret(&name, &variable).await,
        Command::List(args) => space.list(args).await,
        Command::Show(args) => space.show(args).await,
        Command::New(args) => space.create(args).await,
        Command::Edit(args) => space.edit(args).await,
        Command::Enable { name } => space.switch(&name, true).await,
        Command::Disable { name } => space.switch(&name, false).await,
        Command::Rm(args) => space.remove(args).await,
        Command::Log { name } => space.log(&name).await,
        Command::Diff(args) => space.diff(args).await,
        Command::Restore(args) => space.restore(args).await,
        Command::Export(args) => space.export(args).await,
    };
    output.relay(done).map(|()| ExitCode::SUCCESS)
}
