use knowhow::{AllowedDomain, Member, Role, Space, SpacePatch};
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::output::{Output, word};
use crate::settings::Access;
use crate::target::Target;
use crate::terminal::count;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List your spaces.
    List,
    /// Make a space.
    #[command(alias = "create")]
    New { name: String },
    /// Give a space another name.
    Rename { space: String, name: String },
    /// Keep a space's skills, but take no change and no turn.
    Archive { space: String },
    /// Undo `archive`.
    Restore { space: String },
    /// List a space's members.
    Members { space: String },
    /// Add a user to a space, or change their role.
    AddMember {
        space: String,
        user: String,
        /// Let them change the skills and the members
        #[arg(long)]
        manager: bool,
    },
    /// Take a user out of a space.
    RmMember { space: String, user: String },
    /// List the domains that a space's commands may reach.
    Domains { space: String },
    /// Let a space's commands reach a domain: api.example.com, *.example.com or example.com:8443.
    AllowDomain { space: String, domain: String },
    /// Block a domain again.
    RmDomain { space: String, domain: String },
}

pub(crate) async fn run(Args { command, output, target }: Args) -> anyhow::Result<()> {
    let access = if matches!(command, Command::List | Command::Members { .. } | Command::Domains { .. }) {
        Access::Read
    } else {
        Access::Write
    };
    output.relay(act(&target.connect(access).await?, command, output).await)
}

async fn act(client: &Client, command: Command, output: Output) -> anyhow::Result<()> {
    let update = async |space: &str, name, archived, did: &str| {
        let space: Space = client
            .call(Method::PATCH, &["spaces", space])
            .with(&SpacePatch { name, archived })
            .json()
            .await?;
        output.done(&space, format_args!("{did} {}.", space.name))
    };
    match command {
        Command::List => output.table(&client.all(&["spaces"], &()).await?, |space: &Space| {
            let state = if space.archived { "archived" } else { "" };
            [space.name.clone(), word(space.role), count(space.skill_count, "skill"), state.into()]
        }),
        Command::New { name } => {
            let space: Space = client.post(&["spaces"]).with(&json!({"name": name})).json().await?;
            output.done(&space, format_args!("Made the space {}.", space.name))
        }
        Command::Rename { space, name } => update(&space, Some(name), None, "Renamed it to").await,
        Command::Archive { space } => update(&space, None, Some(true), "Archived").await,
        Command::Restore { space } => update(&space, None, Some(false), "Restored").await,
        Command::Members { space } => output
            .table(&client.all(&["spaces", &space, "members"], &()).await?, |m: &Member| {
                [m.name.clone(), word(m.role)]
            }),
        Command::AddMember { space, user, manager } => {
            let member = add_member(client, &space, &user, manager).await?;
            output.done(&member, format_args!("{} is a {} of {space}.", member.name, word(member.role)))
        }
        Command::Domains { space } => {
            let domains = client.all(&["spaces", &space, "domains"], &()).await?;
            output.table(&domains, |allowed: &AllowedDomain| [allowed.domain.clone()])
        }
        Command::AllowDomain { space, domain } => {
            let call = client.post(&["spaces", &space, "domains"]).with(&AllowedDomain { domain });
            let allowed: AllowedDomain = call.json().await?;
            output.done(&allowed, format_args!("Commands in {space} may reach {}.", allowed.domain))
        }
        Command::RmDomain { space, domain } => {
            client.call(Method::DELETE, &["spaces", &space, "domains", &domain]).send().await?;
            output.done(&json!({}), format_args!("{space} no longer allows {domain}."))
        }
        Command::RmMember { space, user } => {
            client.call(Method::DELETE, &["spaces", &space, "members", &user]).send().await?;
            output.done(&json!({}), format_args!("{user} is no member of {space}."))
        }
    }
}

pub(crate) async fn add_member(
    client: &Client,
    space: &str,
    user: &str,
    manager: bool,
) -> anyhow::Result<Member> {
    let role = if manager { Role::Manager } else { Role::Member };
    client.call(Method::PUT, &["spaces", space, "members", user]).with(&json!({"role": role})).json().await
}
