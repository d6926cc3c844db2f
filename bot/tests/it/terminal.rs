//! The terminal chat, with no Slack at all.

use std::process::Stdio;

use minga_fakes::model::FakeModel;
use serde_json::json;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
};

use crate::{
    job::{plan_for_a_guide, review_of_the_guide},
    scene::{Host, Scene, has},
};

struct Chat {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    seen: String,
}

impl Chat {
    fn open(host: &Host) -> Self {
        let mut process = host.minga().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()).lines(), process, seen: String::new() }
    }

    async fn type_in(&mut self, lines: &str) {
        self.process.stdin.as_mut().unwrap().write_all(lines.as_bytes()).await.unwrap();
    }

    async fn next_line(&mut self) -> Option<String> {
        let line = tokio::time::timeout(std::time::Duration::from_secs(60), self.output.next_line()).await;
        let line = line.unwrap_or_else(|_| panic!("nothing more came after:\n{}", self.seen)).unwrap()?;
        self.seen += &format!("{line}\n");
        Some(line)
    }

    async fn read_until(&mut self, words: &str) {
        while !self.next_line().await.unwrap().contains(words) {}
    }

    /// Ends the input, and returns all that was printed.
    async fn close(mut self) -> String {
        drop(self.process.stdin.take());
        while self.next_line().await.is_some() {}
        assert!(self.process.wait().await.unwrap().success());
        self.seen
    }
}

#[tokio::test]
async fn the_whole_job_works_in_the_terminal() {
    let mut scene = Scene::empty().await;
    scene.variables.retain(|(name, _)| !name.starts_with("SLACK"));
    let mut chat = Chat::open(&scene);
    chat.type_in("add a CONTRIBUTING guide\r\n").await;
    scene.change(scene.turn("add a CONTRIBUTING guide").await, plan_for_a_guide()).await.say("A worker is **on it**.");
    chat.read_until("/minga undo U-1").await;
    scene.worker().await.run("echo 'Run make test.' >CONTRIBUTING.md").await;
    scene.silent(scene.tool(scene.turn("review").await, "review", review_of_the_guide()).await).await;
    chat.read_until("/minga approve C-1").await;
    chat.type_in("/minga approve c-1\n").await;
    chat.read_until("Merged I-1").await;
    scene.quiet_turn().await;

    let head = scene.git(&["rev-parse", "--short=8", "minga/I-1"]).await;
    let seen =
        chat.close().await.replace(&head, "[commit]").replace(scene.path("kiosk").to_str().unwrap(), "[checkout]");
    insta::assert_snapshot!("terminal_conversation", seen);
    assert_eq!(scene.file("CONTRIBUTING.md").unwrap(), "Run make test.\n");
}

#[tokio::test]
async fn with_no_model_commands_work_and_the_message_waits() {
    let mut scene = Scene::empty().await;
    scene.variables.clear();
    let mut chat = Chat::open(&scene);
    chat.type_in("Are you there?\n/minga goal add Sell\n").await;
    let seen = chat.close().await;
    has(&seen, "Minga: Added G-1 “Sell”");
    has(&seen, "Minga: @lea has no model to run on. Install Claude Code and log in, or put `ANTHROPIC_API_KEY`");

    std::fs::write(scene.path("minga/secrets.env"), format!("\u{feff}export OPENAI_API_KEY=“{}”\r\n", FakeModel::KEY))
        .unwrap();
    let (seen, ()) =
        tokio::join!(Chat::open(&scene).close(), async { scene.turn("Are you there?").await.say("Now I am.") });
    has(&seen, "Lea: Now I am.");
}

#[tokio::test]
async fn a_terminal_attaches_to_the_running_bot_and_waits_for_its_answer() {
    let scene = Scene::after(&[]).await;
    let mut chat = Chat::open(&scene);
    chat.type_in("Hello\n").await;
    let answering =
        async { scene.tool(scene.turn("wrote in the terminal").await, "read", json!({})).await.say("Hello, Ana.") };
    let (seen, ()) = tokio::join!(chat.close(), answering);
    has(&seen, "Lea: Hello, Ana.");
    scene.finish().await;
}

#[tokio::test]
async fn a_home_with_a_very_long_path_works() {
    let mut host = Host::new().await;
    host.variables.push(("MINGA_HOME", host.path(&"long ".repeat(30)).to_str().unwrap().into()));
    let mut chat = Chat::open(&host);
    chat.type_in("/minga plan\n").await;
    has(&chat.close().await, "Nothing is planned.");
}

#[tokio::test]
async fn a_long_script_gets_every_answer() {
    let host = Host::new().await;
    std::fs::write(host.path("script"), format!("/minga help {}\n", " ".repeat(200) + "add").repeat(1500)).unwrap();
    let output = host.minga().stdin(std::fs::File::open(host.path("script")).unwrap()).output();
    let output = tokio::time::timeout(std::time::Duration::from_secs(300), output).await.unwrap().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap().matches("Usage: /minga add").count(), 1500);
}
