use knowhow::{IssuedToken, NewGuestToken, NewToken, Token, User};
use reqwest::Method;
use serde_json::json;

use crate::client::Client;
use crate::output::{Output, confirm};
use crate::settings::Access;
use crate::space::add_member;
use crate::target::Target;
use crate::terminal;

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
    /// Say who you are.
    Me,
    /// List the users.
    List,
    /// Add a user, and print their first token.
    Add {
        name: String,
        /// A space to add them to, which becomes their own
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        /// Let them change that space's skills and members
        #[arg(long, requires = "space")]
        manager: bool,
    },
    /// Delete a user, with their tokens and conversations.
    Rm {
        /// A name, or a guest's user_id from `user tokens --json`
        name: String,
        /// Don't ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Make a token and print it.
    Token {
        /// Whom it signs in [default: you]
        user: Option<String>,
        /// What it is for
        #[arg(long, default_value = "", hide_default_value = true)]
        label: String,
        #[command(flatten)]
        limits: Limits,
    },
    /// Make a short-lived token with which a product's end user can chat.
    GuestToken {
        /// The product's own id for them
        user: String,
        /// [default: your own]
        #[arg(long, value_name = "NAME")]
        space: Option<String>,
        /// [default: the default agent]
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        limits: Limits,
    },
    /// List the tokens that you may revoke.
    Tokens,
    /// Revoke a token.
    Revoke { id: String },
}

#[derive(clap::Args)]
struct Limits {
    /// When it stops working [default: never; for a guest, 3600]
    #[arg(long, value_name = "SECONDS")]
    expires_in: Option<u32>,
    /// A web origin that may use it; then no other may. Repeat it for more
    #[arg(long = "origin", value_name = "URL")]
    origins: Vec<String>,
}

pub(crate) async fn run(Args { command, output, target }: Args) -> anyhow::Result<()> {
    let access = if matches!(command, Command::Me | Command::List | Command::Tokens) {
        Access::Read
    } else {
        Access::Write
    };
    output.relay(act(&target.connect(access).await?, command, output).await)
}

async fn act(client: &Client, command: Command, output: Output) -> anyhow::Result<()> {
    let issued: IssuedToken = match command {
        Command::Me => {
            let me = client.me().await?;
            return output.done(
                &me,
                format_args!("{}, in {}", me.user.name, me.space.as_deref().unwrap_or("no space")),
            );
        }
        Command::List => {
            return output.table(&client.all(&["users"], &()).await?, |user: &User| [user.name.clone()]);
        }
        Command::Tokens => return output.table(&client.all(&["tokens"], &()).await?, token_row),
        Command::Rm { name, yes } => {
            confirm(yes, format_args!("Delete {name} and their conversations for good?"))?;
            client.call(Method::DELETE, &["users", &name]).send().await?;
            return output.done(&json!({}), format_args!("Deleted {name}."));
        }
        Command::Revoke { id } => {
            client.call(Method::DELETE, &["tokens", &id]).send().await?;
            return output.done(&json!({}), "Revoked.");
        }
        Command::Add { name, space, manager } => {
            let user: User = client.post(&["users"]).with(&json!({"name": name})).json().await?;
            let equip = async {
                match &space {
                    Some(space) => drop(add_member(client, space, &user.name, manager).await?),
                    None => terminal::note(
                        "They are in no space yet. `knowhow space add-member` adds them to one.",
                    ),
                }
                client
                    .post(&["tokens"])
                    .with(&NewToken { user: Some(user.name.clone()), ..NewToken::default() })
                    .json()
                    .await
            };
            let issued = equip.await;
            if issued.is_err() {
                client.call(Method::DELETE, &["users", &user.name]).send().await?;
            }
            issued?
        }
        Command::Token { user, label, limits: Limits { expires_in, origins } } => {
            client.post(&["tokens"]).with(&NewToken { user, label, expires_in, origins }).json().await?
        }
        Command::GuestToken { user, space, agent, limits: Limits { expires_in, origins } } => {
            let route = ["spaces", &client.space(space).await?, "guest-tokens"];
            client.post(&route).with(&NewGuestToken { user, agent, expires_in, origins }).json().await?
        }
    };
    terminal::note(format_args!("This is {}'s token. It is shown only once.", issued.about.user));
    output.done(&issued, &issued.token)
}

fn token_row(token: &Token) -> [String; 4] {
    let until = token.expires_at.map_or_else(|| "no expiry".to_owned(), |time| format!("until {time}"));
    let purpose =
        token.agent.as_ref().map_or_else(|| token.label.clone(), |agent| format!("guest of {agent}"));
    [token.id.to_string(), token.user.clone(), until, purpose]
}
