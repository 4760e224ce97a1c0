use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context;
use knowhow::format::Severity;
use knowhow::model::OfflineModel;
use knowhow::{Database, PageRequest, SandboxStatus, SkillQuery};
use tokio::net::TcpListener;

use crate::data;
use crate::running::Running;
use crate::settings::{Access, AppArgs, ModelArgs, NO_MODEL, Sandbox, ServerSettings, Settings};
use crate::signals::stop_signal;
use crate::telemetry::{LogFormat, Telemetry};
use crate::terminal::{self, BOLD};

#[derive(clap::Args)]
#[group(id = "serve")]
pub(crate) struct Args {
    /// The address to listen on [env: KNOWHOW_LISTEN] [default: 127.0.0.1:8787]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// With json, each line is an object, and each request has one [env: KNOWHOW_LOG_FORMAT] [default: text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    model: ModelArgs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = args.app.read_config()?;
    let ServerSettings { address, log_format, owner_token, limits, listening, grace } =
        ServerSettings::resolve(args.listen, args.log_format, &config)?;
    let telemetry = Telemetry::start(log_format)?;
    let running = Running::new(listening, grace);
    let config_path = config.path.clone();
    let settings = Settings::resolve(&args.app, Some(args.model), config)?;
    let (builder, servers) = crate::app::builder(&settings).await?;
    let (token, token_place) = if let Some(token) = owner_token {
        (token, "KNOWHOW_TOKEN".to_owned())
    } else {
        let path = settings.storage.required_folder()?.join("token");
        (data::owner_token(&path)?, path.display().to_string())
    };
    let database = settings.storage.prepare_database(Access::Write)?;
    let has_replicas = matches!(database, Database::Postgres(_));
    let app = builder.limits(limits).database(database).owner_token(&token).build().await?;
    let stop = stop_signal()?;

    let listener = TcpListener::bind(&address).await;
    let listener =
        listener.with_context(|| format!("Can't listen on {address} (choose another with --listen)"))?;

    let skills = app.skills().await;
    skills.unused().iter().for_each(terminal::warning);
    for entry in skills.entries() {
        for problem in entry.problems.iter().filter(|problem| problem.severity == Severity::Warning) {
            terminal::warning(format_args!(
                "{}: {}",
                entry.path.clone().unwrap_or_default().display(),
                problem.message
            ));
        }
    }
    warn_of_absent_skills(&app).await?;
    let models: BTreeSet<_> = app.owner().agents().items.into_iter().map(|agent| agent.model).collect();
    let models = Vec::from_iter(models).join(", ");
    let address = listener.local_addr()?;
    // Anything but a terminal may be a log, and logs hold no token.
    let shown = if std::io::stdout().is_terminal() { &token } else { "TOKEN" };
    let mut lines = vec![
        format!("{BOLD}Knowhow is serving on http://{address}{BOLD:#}"),
        format!("  sign in {BOLD}http://{address}/sign-in#token={shown}{BOLD:#}"),
        format!("  socket  ws://{address}/ws?token={shown}"),
        format!("  token   in {token_place}"),
        format!("  skills  {}", skills.entries().len()),
        format!("  model   {}", if models == OfflineModel::NAME { NO_MODEL } else { &models }),
    ];
    let sandbox = describe_sandbox(&app, &settings)?;
    lines.push(format!("  sandbox {}", terminal::printable(&sandbox)));
    lines.extend(config_path.map(|path| format!("  config  {}", path.display())));
    if log_format == LogFormat::Json {
        tracing::info!(%address, skills = skills.entries().len(), models, sandbox, "Knowhow is serving");
    } else {
        let _ = writeln!(anstream::stdout(), "{}", lines.join("\n"));
    }
    drop(skills);

    let router = telemetry.join_traces(knowhow_server::router(&app));
    tokio::select! {
        () = running.serve(&app, (listener, router), has_replicas.then(|| app.replica()), stop) => {}
        never = prepare_search(&app) => never,
    }
    servers.close().await;
    Ok(ExitCode::SUCCESS)
}

fn describe_sandbox(app: &knowhow::Knowhow, settings: &Settings) -> anyhow::Result<String> {
    Ok(match (app.owner().sandbox_status()?, settings.turns.as_ref().map(|turns| &turns.sandbox)) {
        (SandboxStatus::Unavailable { reason, fix }, _) => {
            format!("unavailable, so scripts can't run. {reason} {fix}")
        }
        (_, Some(Sandbox::Off(reason))) => format!("off. {reason}"),
        _ => "on".to_owned(),
    })
}

/// It is no error, as another space may have the skill.
async fn warn_of_absent_skills(app: &knowhow::Knowhow) -> anyhow::Result<()> {
    let (owner, of_app) = (app.owner(), app.skills().await);
    for agent in owner.agents().items {
        for name in agent.skills.iter().flatten().filter(|name| of_app.entry(name).is_none()) {
            let Some(space) = owner.me().await?.space else { return Ok(()) };
            let query = SkillQuery { name: Some(name.clone()), ..SkillQuery::default() };
            if owner.skills(&space, &query, &PageRequest::default()).await?.items.is_empty() {
                terminal::warning(format_args!(
                    "Agent {:?} lists the skill {name:?}, which neither the app nor the space {space} has.",
                    agent.name
                ));
            }
        }
    }
    Ok(())
}

/// Has a large library indexed and embedded before its first turn, while the server already answers.
async fn prepare_search(app: &knowhow::Knowhow) {
    let owner = app.owner();
    if let Some(space) = owner.me().await.ok().and_then(|me| me.space) {
        let _ = owner.search_status(&space).await;
    }
    std::future::pending::<()>().await;
}
