//! A machine of the test's own: an empty home, a repository, and a `PATH` on which no coding CLI can be found.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Output, Stdio},
    time::Duration,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

/// Keeps its prompt, reports that it has started, and then runs whatever the test sends it.
const WORKER: &str = r#"cat >"$1/$$.prompt"; mkfifo "$1/$$.orders"; echo $$ >>"$1/started"; exec sh -e "$1/$$.orders""#;

pub struct Host {
    root: TempDir,
    pub variables: Vec<(&'static str, String)>,
    pub postgres: Option<String>,
    workers_seen: usize,
}

impl Host {
    pub async fn new() -> Self {
        let host =
            Self { root: TempDir::new().unwrap(), variables: Vec::new(), postgres: postgres().await, workers_seen: 0 };
        for folder in ["bin", "home", "minga", "kiosk", "workers"] {
            fs::create_dir(host.path(folder)).unwrap();
        }
        for program in ["git", "sh", "cat", "mkfifo", "mkdir", "env", "rm"] {
            host.install(program, &which::which(program).unwrap());
        }
        host.settings("");
        host.git(&["init", "--quiet", "--initial-branch=main"]).await;
        host.commit("README.md", "# Kiosk\n\nSells tickets. Test it with `make test`.\n").await;
        host
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn install(&self, name: &str, program: &Path) {
        std::os::unix::fs::symlink(program, self.path("bin").join(name)).unwrap();
    }

    pub fn settings(&self, toml: &str) {
        let database = self.postgres.as_ref().map(|url| format!("database = '{url}'\n")).unwrap_or_default();
        fs::write(self.path("minga/minga.toml"), database + toml).unwrap();
    }

    /// A worker that does as [`Worker::run`] says.
    pub fn worker_command(&self) -> Vec<String> {
        ["sh", "-c", WORKER, "worker", self.path("workers").to_str().unwrap()].map(Into::into).into()
    }

    pub fn scripted_runner(&self) -> String {
        format!("[runner]\ncommand = {:?}\nunsandboxed = true\n", self.worker_command())
    }

    pub fn program(&self, name: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(name);
        command.env_clear().current_dir(self.path("kiosk")).stdin(Stdio::null()).kill_on_drop(true);
        command.env("PATH", self.path("bin")).env("HOME", self.path("home")).env("USER", "ana");
        command
    }

    pub fn minga(&self) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_minga"));
        command.env("MINGA_HOME", self.path("minga")).envs(self.variables.iter().cloned());
        command
    }

    /// Runs `minga` with these words.
    pub async fn try_shell(&self, line: &str) -> Output {
        self.minga().args(line.split(' ')).output().await.unwrap()
    }

    pub async fn shell(&self, line: &str) -> String {
        succeeded(line, self.try_shell(line).await)
    }

    /// Runs a command that must be refused, and returns why.
    pub async fn refused(&self, line: &str) -> String {
        let output = self.try_shell(line).await;
        assert_eq!(output.status.code(), Some(1), "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap().trim_end().into()
    }

    pub async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.shell(&format!("{line} --json")).await).unwrap()
    }

    /// The journal, without what became of cards.
    pub async fn changes(&self) -> Vec<Value> {
        self.json("log").await.as_array().unwrap().iter().filter(|entry| entry["field"] != "outcome").cloned().collect()
    }

    pub async fn state(&self, item: &str) -> String {
        self.json(&format!("show {item}")).await["state"].as_str().unwrap().into()
    }

    pub async fn until_state(&self, item: &str, state: &str) {
        until(&format!("{item} to be {state}"), async || self.state(item).await == state).await;
    }

    /// Runs git in the team's checkout.
    pub async fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.program(self.path("bin/git"));
        git.args(["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]).args(arguments);
        succeeded("git", git.output().await.unwrap())
    }

    pub async fn commit(&self, file: &str, content: &str) {
        fs::write(self.path("kiosk").join(file), content).unwrap();
        self.git(&["add", file]).await;
        self.git(&["commit", "--quiet", "-m", &format!("Write {file}")]).await;
    }

    pub fn file(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path("kiosk").join(name)).ok()
    }

    pub fn workers_started(&self) -> Vec<String> {
        fs::read_to_string(self.path("workers/started")).unwrap_or_default().lines().map(Into::into).collect()
    }

    /// The next worker to start.
    pub async fn worker(&mut self) -> Worker {
        until("a worker to start", async || self.workers_started().len() > self.workers_seen).await;
        let pid = self.workers_started().remove(self.workers_seen);
        self.workers_seen += 1;
        let prompt = fs::read_to_string(self.path(&format!("workers/{pid}.prompt"))).unwrap();
        Worker { prompt, orders: self.path(&format!("workers/{pid}.orders")), pid: pid.parse().unwrap() }
    }

    #[track_caller]
    pub fn assert_no_new_worker(&self) {
        assert_eq!(self.workers_started().len(), self.workers_seen, "a worker has started");
    }
}

pub struct Worker {
    pub prompt: String,
    orders: PathBuf,
    pid: i32,
}

impl Worker {
    /// Has it run a script in its folder.
    pub async fn run(&self, script: &str) {
        tokio::fs::write(&self.orders, script).await.unwrap();
    }

    /// Has it run a script and then hang. Returns when the script has run.
    pub async fn run_and_hang(&self, script: &str) {
        let (done, never) = (self.orders.with_extension("done"), self.orders.with_extension("never"));
        self.run(&format!("{script}\nmkfifo {never:?}\n: >{done:?}\nread line <{never:?}")).await;
        until("the worker's script to run", async || done.exists()).await;
    }

    pub async fn gone(&self) {
        let pid = nix::unistd::Pid::from_raw(self.pid);
        // A process that nobody has reaped is gone too.
        let is_zombie = || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
        until("the worker to end", async || nix::sys::signal::kill(pid, None).is_err() || is_zombie()).await;
    }
}

/// Waits for something that gives no signal. The limit only ends a test that would hang.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), polling)
        .await
        .unwrap_or_else(|_| panic!("waited in vain for {what}"));
}

fn succeeded(what: &str, output: Output) -> String {
    assert!(output.status.success(), "{what}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}

/// With `MINGA_TEST_POSTGRES` set to a server's URL, each test gets a new database there in place of SQLite.
async fn postgres() -> Option<String> {
    let server = std::env::var("MINGA_TEST_POSTGRES").ok()?;
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let created =
        Command::new("psql").args([&format!("{server}/postgres"), "-c", &format!("CREATE DATABASE {name}")]).output();
    succeeded("psql", created.await.unwrap());
    Some(format!("{server}/{name}"))
}
