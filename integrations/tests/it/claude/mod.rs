//! Claude Code as a brain and as a worker.

mod real_turns;
mod real_workers;
mod scripted;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use minga_core::{ids::LeaseId, ports::brain::Turn};
use minga_fakes::model::FakeModel;
use minga_integrations::{
    clis::claude::{ClaudeCode, Settings},
    mcp::Mcp,
    process::{Environment, Marker},
    runners::{Coder, Job, Worked},
};
use tempfile::TempDir;

use crate::models::kit::{Kit, Thinking};

/// A user's folder with Minga's home in it, and nothing from the machine that runs the test.
struct Desk {
    user: TempDir,
    home: PathBuf,
    program: PathBuf,
    env: Environment,
    mcp: Mcp,
    network: Vec<String>,
    longest_silence: Duration,
    kit: Arc<Kit>,
}

impl Desk {
    async fn new(program: PathBuf) -> Self {
        let user = TempDir::new().expect("a temporary folder");
        let env = Environment::default().with("PATH", "/usr/bin:/bin").with("HOME", user.path().to_string_lossy());
        let (home, mcp) = (user.path().join("minga home"), crate::mcp::serve().await);
        let longest_silence = Duration::from_secs(60);
        Self { user, home, program, env, mcp, network: Vec::new(), longest_silence, kit: Kit::new() }
    }

    /// With `fake-claude.sh`, which runs `script`.
    async fn scripted(script: &str) -> Self {
        let program = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/claude/fake-claude.sh");
        Self::new(program).await.with("SCRIPT", script)
    }

    /// With the real CLI, which has no credentials yet, and whose model is the fake.
    async fn real() -> (Self, FakeModel) {
        let program = std::env::var_os("MINGA_TEST_CLAUDE").expect("MINGA_TEST_CLAUDE names the Claude Code program");
        let model = FakeModel::start().await;
        let desk = Self::new(program.into())
            .await
            .with("ANTHROPIC_BASE_URL", &model.anthropic_url())
            .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .with("CLAUDE_CODE_MAX_RETRIES", "0");
        (desk, model)
    }

    fn with(self, name: &str, value: &str) -> Self {
        Self { env: self.env.with(name, value), ..self }
    }

    fn with_key(self) -> Self {
        self.with("ANTHROPIC_API_KEY", FakeModel::KEY)
    }

    fn with_login(self) -> Self {
        let login = serde_json::json!({"claudeAiOauth": {
            "accessToken": FakeModel::KEY, "refreshToken": "dummy", "expiresAt": 9_999_999_999_999_u64,
            "scopes": ["user:inference"], "subscriptionType": "max",
        }});
        write(&self.user.path().join(".claude/.credentials.json"), &login.to_string());
        self
    }

    fn claude(&self) -> ClaudeCode {
        let (program, home, network) = (self.program.clone(), self.home.clone(), self.network.clone());
        ClaudeCode::new(Settings { program, home, env: self.env.clone(), mcp: self.mcp.clone(), network })
            .with_longest_silence(self.longest_silence)
    }

    fn think(&self) -> Thinking {
        self.think_about(self.kit.turn())
    }

    fn think_about(&self, turn: Turn) -> Thinking {
        Thinking::start(Arc::new(self.claude()), turn)
    }

    fn folder(&self) -> PathBuf {
        self.home.join("work/7")
    }

    /// Starts a worker at once.
    fn work(&self) -> impl Future<Output = Worked> + use<> {
        let git_objects = self.home.join("repos/shop/objects");
        write(&git_objects.join("pack"), "history");
        write(&self.folder().join("README.md"), "Teh shop\n");
        let job = Job {
            folder: self.folder(),
            git_objects: Some(git_objects),
            prompt: "Your item: fix the typo.".into(),
            env: self.env.clone(),
            marker: Marker::new(&self.home, LeaseId(7)),
            meter: self.kit.clone(),
            stop: self.kit.stop.clone(),
        };
        let claude = self.claude();
        let run = tokio::spawn(async move { claude.run(job).await });
        async { tokio::time::timeout(Duration::from_secs(60), run).await.expect("the run ends").expect("no panic") }
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.user.path().join(file)).expect("the file was written")
    }
}

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().expect("a folder"))
        .and_then(|()| fs::write(file, text))
        .expect("a writable folder");
}

async fn eventually(holds: impl Fn() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), polling).await.expect("it comes true");
}
