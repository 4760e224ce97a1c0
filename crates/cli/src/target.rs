//! Connects a command to a server, or to an app in this process.

use knowhow::Builder;

use crate::client::Client;
use crate::env::variable;
use crate::settings::{Access, AppArgs, ModelArgs, Sandbox, Settings, data_folder};

/// Which Knowhow a command works on.
#[derive(clap::Args)]
#[command(next_help_heading = "Where")]
pub(crate) struct Target {
    /// A server to use instead of the local data folder. Its token is read from KNOWHOW_TOKEN [env: KNOWHOW_SERVER]
    #[arg(long, value_name = "URL", conflicts_with_all = ["skills", "database"])]
    server: Option<String>,
    #[command(flatten)]
    app: AppArgs,
    #[arg(skip)]
    sandbox: Option<Sandbox>,
}

impl Target {
    pub(crate) async fn connect(self, access: Access) -> anyhow::Result<Client> {
        self.open(access, None, Builder::read_skills_once).await
    }

    /// The app has its sandbox too, unless that would make the data folder for a command that only reads.
    pub(crate) async fn connect_to_skills(mut self, access: Access) -> anyhow::Result<Client> {
        let config = self.app.read_config()?;
        let folder =
            data_folder(&self.app, &config).filter(|folder| access == Access::Write || folder.exists());
        self.sandbox = Sandbox::resolve(&config, folder.as_deref()).ok();
        self.connect(access).await
    }

    /// This machine's, unless the sandbox is switched off.
    pub(crate) fn sandbox_settings(&self) -> anyhow::Result<Option<knowhow::sandbox::Settings>> {
        let config = self.app.read_config()?;
        Ok(match Sandbox::resolve(&config, data_folder(&self.app, &config).as_deref())? {
            Sandbox::On(settings) => Some(*settings),
            Sandbox::Off(_) => None,
        })
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.server().is_some()
    }

    /// For running turns. `models` are for a local app: a server has its own. A chat that `lasts` sees edits in the
    /// folders of skills.
    pub(crate) async fn connect_to_chat(self, models: ModelArgs, lasts: bool) -> anyhow::Result<Client> {
        self.open(Access::Write, Some(models), if lasts { |app| app } else { Builder::read_skills_once })
            .await
    }

    /// For a command that runs until it is stopped, and so sees edits in the folders of skills.
    pub(crate) async fn connect_for_long(self) -> anyhow::Result<Client> {
        self.open(Access::Read, None, |app| app).await
    }

    async fn open(
        self,
        access: Access,
        models: Option<ModelArgs>,
        adjust: fn(Builder) -> Builder,
    ) -> anyhow::Result<Client> {
        let config = self.app.read_config()?;
        if let Some(server) = self.server() {
            return Client::remote(&server, variable("KNOWHOW_TOKEN"), data_folder(&self.app, &config));
        }
        let settings =
            Settings { skills_sandbox: self.sandbox, ..Settings::resolve(&self.app, models, config)? };
        let (builder, servers) = crate::app::builder(&settings).await?;
        let app = adjust(builder).database(settings.storage.prepare_database(access)?).build().await?;
        let folder = std::path::absolute(settings.storage.folder.unwrap_or_else(|| ".".into()))?;
        Client::local(app, servers, &folder, settings.skills_dirs)
    }

    /// A flag that names local data beats the variable.
    fn server(&self) -> Option<String> {
        self.server.clone().or_else(|| variable("KNOWHOW_SERVER").filter(|_| !self.app.names_local_data()))
    }
}
