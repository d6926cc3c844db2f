//! Builds the engine and its ports from the settings and from what is found on this machine.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use minga_core::{
    Engine, Location, Parts, Store,
    ids::Name,
    ports::{brain::Brain, surface::Surface},
    secrets::Secrets,
};
use minga_integrations::{
    clis::claude::{self, ClaudeCode},
    git::LocalGit,
    mcp::Mcp,
    models::ApiBrain,
    process::Environment,
    runners::{self, Coder, CommandCoder, LocalRunner},
    slack::{self, Slack},
    terminal::Terminal,
};

use crate::{
    environment::{SECRETS_FILE, Variables},
    home::Home,
    logging,
    settings::{Cli, Settings},
};

const DATABASE: &str = "minga.db";

pub struct Config {
    pub settings: Settings,
    pub variables: Variables,
    secrets: Secrets,
}

pub struct Wired {
    pub engine: Arc<Engine>,
    pub slack: Option<Arc<Slack>>,
    pub terminal: Arc<Terminal>,
}

impl Config {
    /// Also starts the log, which must know the secrets first.
    pub fn load(home: &Home) -> Result<Self> {
        let (settings, variables) = (Settings::load(home)?, Variables::load(home)?);
        let database = settings.database.as_ref().and_then(|url| url::Url::parse(url.get_ref()).ok());
        let secrets = variables.secrets(database.and_then(|url| url.password().map(str::to_owned)));
        logging::start(variables.get("MINGA_LOG"), secrets.clone())?;
        Ok(Self { settings, variables, secrets })
    }

    /// Connects to nothing but the database.
    pub async fn wire(&self, home: &Home, mcp: Mcp) -> Result<Wired> {
        let (slack, terminal) = (self.slack()?, Arc::new(Terminal::default()));
        let surfaces =
            slack.iter().map(|slack| slack.clone() as Arc<dyn Surface>).chain([terminal.clone() as _]).collect();

        let passed: Vec<String> = self.settings.runner.pass_env.iter().map(|name| name.get_ref().clone()).collect();
        let env = Environment::allow_listed(self.variables.all(), &passed);
        let claude = self.claude(home, &env, mcp);
        let git = Arc::new(LocalGit::new(home.join("repos"), Environment::for_git(self.variables.all())));
        let runner = LocalRunner::new(runners::Settings {
            folder: home.join("work"),
            home: home.path().into(),
            slots: self.settings.runner.slots.unwrap_or(2).into(),
            git: git.clone(),
            env,
            coders: self.coders(claude.as_ref()),
        });
        let parts = Parts {
            surfaces,
            brains: self.brains(claude)?,
            git,
            runner: Arc::new(runner),
            secrets: self.secrets.clone(),
            batching: self.settings.batching(),
            shell_user: self.variables.get("USER").and_then(Name::from_words).map_or_else(|| "owner".parse(), Ok)?,
            secrets_file: home.join(SECRETS_FILE).display().to_string(),
        };
        Ok(Wired { engine: Engine::new(self.store(home).await?, parts), slack, terminal })
    }

    async fn store(&self, home: &Home) -> Result<Store> {
        let (location, name) = match &self.settings.database {
            Some(url) => (Location::Postgres(url.get_ref().clone()), "The database in minga.toml".into()),
            None => (
                home.reserve(DATABASE).map(|_| Location::Sqlite(home.join(DATABASE)))?,
                home.join(DATABASE).display().to_string(),
            ),
        };
        Store::open(&location)
            .await
            .map_err(|error| anyhow!("{name} cannot be opened: {}", self.secrets.mask(&error.to_string())))
    }

    fn slack(&self) -> Result<Option<Arc<Slack>>> {
        match (self.variables.secret("SLACK_BOT_TOKEN"), self.variables.secret("SLACK_APP_TOKEN")) {
            (Some(bot_token), Some(app_token)) => {
                let api_url = self.settings.slack.url("https://slack.com/api")?;
                Ok(Some(Slack::new(slack::Settings { api_url, bot_token, app_token })?))
            }
            (Some(_), None) => bail!(
                "SLACK_BOT_TOKEN is set without SLACK_APP_TOKEN. Add the app-level token (xapp-…) to {SECRETS_FILE}."
            ),
            (None, Some(_)) => {
                bail!("SLACK_APP_TOKEN is set without SLACK_BOT_TOKEN. Add the bot token (xoxb-…) to {SECRETS_FILE}.")
            }
            (None, None) => Ok(None),
        }
    }

    fn claude(&self, home: &Home, env: &Environment, mcp: Mcp) -> Option<Arc<ClaudeCode>> {
        let program =
            which::which_in_global("claude", self.variables.get("PATH")).ok()?.find(|program| program.is_absolute())?;
        let network = self.settings.runner.network.clone();
        Some(Arc::new(ClaudeCode::new(claude::Settings {
            program,
            home: home.path().into(),
            env: env.clone(),
            mcp,
            network,
        })))
    }

    fn brains(&self, claude: Option<Arc<ClaudeCode>>) -> Result<Vec<Arc<dyn Brain>>> {
        let mut brains: Vec<Arc<dyn Brain>> = claude.into_iter().map(|claude| claude as _).collect();
        if let Some(key) = self.variables.secret("ANTHROPIC_API_KEY") {
            brains.push(Arc::new(
                ApiBrain::anthropic(self.settings.anthropic.url("https://api.anthropic.com")?, key)
                    .with_prices(self.settings.prices()),
            ));
        }
        if let Some(key) = self.variables.secret("OPENAI_API_KEY") {
            brains.push(Arc::new(
                ApiBrain::openai(self.settings.openai.url("https://api.openai.com/v1")?, key)
                    .with_prices(self.settings.prices()),
            ));
        }
        Ok(brains)
    }

    fn coders(&self, claude: Option<&Arc<ClaudeCode>>) -> Vec<Arc<dyn Coder>> {
        let runner = &self.settings.runner;
        let coder = |cli| -> Option<Arc<dyn Coder>> {
            match cli {
                Cli::Claude => Some(claude?.clone()),
                Cli::Command => Some(Arc::new(CommandCoder::new(runner.command.as_ref()?.get_ref().clone()))),
                Cli::Codex => None,
            }
        };
        runner.clis().into_iter().filter_map(coder).collect()
    }
}
