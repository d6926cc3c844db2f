//! A team in Slack with a project, for a test to talk to: Ana owns it and keeps Lea, Bo is a member, Vi a viewer.

mod host;

use std::{
    collections::HashSet,
    ops::{Deref, DerefMut},
    process::Stdio,
};

pub use host::{Host, Worker, until};
use minga_fakes::{
    model::{Call, FakeModel},
    slack::{APP_TOKEN, BOT_TOKEN, Channel, FakeSlack, Message},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use tokio::process::Child;

pub const NO_BATCHING: &str = "[batching]\npeople = '0s'\nchanges = '0s'\n";

pub struct Scene {
    bot: Bot,
    pub host: Host,
    pub slack: FakeSlack,
    pub model: FakeModel,
    /// Lea's chat.
    pub general: Channel,
    read: HashSet<String>,
}

/// Stops the program in the way that also ends its workers, even when a test fails.
#[derive(Default)]
struct Bot(Option<Child>);

impl Drop for Bot {
    fn drop(&mut self) {
        if let Some(bot) = &mut self.0
            && let Some(pid) = bot.id()
        {
            let _ = kill(Pid::from_raw(pid as i32), Signal::SIGTERM);
            while let Ok(None) = bot.try_wait() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }
    }
}

impl Deref for Scene {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl DerefMut for Scene {
    fn deref_mut(&mut self) -> &mut Host {
        &mut self.host
    }
}

impl Scene {
    /// With no project, and the program not started.
    pub async fn empty() -> Self {
        let (mut host, slack, model) = (Host::new().await, FakeSlack::start().await, FakeModel::start().await);
        let secrets =
            [("SLACK_BOT_TOKEN", BOT_TOKEN), ("SLACK_APP_TOKEN", APP_TOKEN), ("ANTHROPIC_API_KEY", FakeModel::KEY)];
        host.variables.extend(secrets.map(|(name, value)| (name, value.to_owned())));
        let scene =
            Self { bot: Bot::default(), general: slack.channel("general"), host, slack, model, read: HashSet::new() };
        scene.configure(&format!("{NO_BATCHING}{}", scene.scripted_runner()));
        scene
    }

    /// Writes settings that point at the fakes.
    pub fn configure(&self, more: &str) {
        let (slack, anthropic, openai) = (self.slack.api_url(), self.model.anthropic_url(), self.model.openai_url());
        self.settings(&format!(
            "[slack]\napi_url = '{slack}'\n[anthropic]\napi_url = '{anthropic}'\n[openai]\napi_url = '{openai}'\n{more}"
        ));
    }

    /// With the team set up, and the program not started.
    pub async fn new() -> Self {
        let scene = Self::empty().await;
        scene.shell("project new kiosk").await;
        scene.shell("project set --repo .").await;
        for (name, role) in [("ana", "owner"), ("bo", "member"), ("vi", "viewer")] {
            scene.shell(&format!("invite {name} --role {role} --slack {}", scene.slack.user(name).id)).await;
        }
        scene.shell(&format!("channel add slack:{}", scene.general.id)).await;
        scene
    }

    /// Started after these commands, with the turn that they caused out of the way.
    pub async fn after(commands: &[&str]) -> Self {
        let mut scene = Self::new().await;
        for command in commands {
            scene.shell(command).await;
        }
        let woken = scene.json("status").await["agents"][0]["waiting_wakes"] != 0;
        scene.start().await;
        scene.post("@lea is set to").await;
        if woken {
            scene.quiet_turn().await;
        }
        scene
    }

    /// Started, with a worker running on I-1, which has one check.
    pub async fn working() -> (Self, Worker) {
        let mut scene = Self::after(&[
            "milestone add Docs --lane now",
            "add Write a guide --milestone M-1 --check It names the tests",
        ])
        .await;
        let worker = scene.worker().await;
        (scene, worker)
    }

    pub async fn start(&mut self) {
        let sockets = self.slack.connections();
        self.bot.0 = Some(self.minga().arg("serve").stdout(Stdio::piped()).spawn().unwrap());
        self.slack.wait_for_socket(sockets + 1).await;
    }

    pub fn process(&mut self) -> &mut Child {
        self.bot.0.as_mut().unwrap()
    }

    /// `kill -9`.
    pub async fn crash(&mut self) {
        self.process().kill().await.unwrap();
    }

    pub async fn crash_and_restart(&mut self) {
        self.settle().await;
        self.crash().await;
        self.start().await;
    }

    pub async fn stop(&mut self) {
        kill(Pid::from_raw(self.process().id().unwrap() as i32), Signal::SIGTERM).unwrap();
        assert!(self.process().wait().await.unwrap().success());
    }

    /// Writes in Lea's chat, and returns the message's thread.
    pub fn say(&self, who: &str, text: &str) -> String {
        self.slack.say(&self.slack.user(who), &self.general, text)
    }

    pub fn slash(&self, who: &str, line: &str) -> String {
        self.slack.slash(&self.slack.user(who), &self.general, line)
    }

    #[track_caller]
    pub fn press(&self, who: &str, message: &Message, label: &str) -> String {
        self.slack.press(&self.slack.user(who), message, label)
    }

    /// The first unread post that holds these words.
    pub async fn post(&mut self, words: &str) -> Message {
        let post = self.slack.wait_for_post(|post| post.text.contains(words) && !self.read.contains(&post.ts)).await;
        self.read.insert(post.ts.clone());
        post
    }

    /// The same, for a post that only this person can see.
    pub async fn whisper(&mut self, who: &str, words: &str) -> Message {
        let post = self.post(words).await;
        assert_eq!(post.only_for.as_ref().map(|user| user.name.as_str()), Some(who), "{post}");
        post
    }

    /// A post, once it has been edited to hold these words.
    pub async fn edited(&self, message: &Message, words: &str) -> Message {
        self.slack.wait_for_post(|post| post.ts == message.ts && post.edits > 0 && post.text.contains(words)).await
    }

    /// The first model call of the next turn, which must have been woken by these words. Most tests leave items lying
    /// about, so reminders of that are passed over unless they are asked for.
    pub async fn turn(&self, woken_by: &str) -> Call {
        let mut call = self.model.next().await;
        while is_reminder(&call) && woken_by != "Nothing is moving" {
            call.call("stay_silent", json!({}));
            call = self.model.next().await;
        }
        assert!(call.results().is_empty(), "a turn went on: {:?}", call.results());
        let wakes = call.prompt().rsplit("# Wakes").next().unwrap();
        assert!(wakes.contains(woken_by), "the turn was not woken by {woken_by:?}:\n{}", call.prompt());
        call
    }

    /// Has Lea ignore a reminder of stalled items, and returns the card that follows.
    pub async fn pass_reminder(&mut self) -> Message {
        self.silent(self.turn("Nothing is moving").await).await;
        self.post("Nothing is moving").await
    }

    pub async fn quiet_turn(&self) {
        self.silent(self.turn("").await).await;
    }

    /// Ends a turn without a word, and waits until it has ended.
    pub async fn silent(&self, call: Call) {
        let taken = self.model.count();
        call.call("stay_silent", json!({}));
        until("the turn to end", async || {
            self.model.count() > taken || self.agents().await.iter().all(|agent| agent["in_turn"] == false)
        })
        .await;
    }

    /// Has the model call a tool. The call that comes back holds the result.
    pub async fn tool(&self, call: Call, name: &str, arguments: Value) -> Call {
        call.call(name, arguments);
        self.model.next().await
    }

    pub async fn change(&self, call: Call, steps: Value) -> Call {
        self.tool(call, "change", json!({ "steps": steps, "why": "It is the next step." })).await
    }

    /// Has Lea pass I-1, and returns the card that asks for its merge.
    pub async fn pass_review(&mut self) -> Message {
        let checks = json!([{ "result": "passed", "evidence": "Line 1 names them." }]);
        let call = self.turn("waits for your review").await;
        let call = self.tool(call, "review", json!({ "item": "I-1", "verdict": "approve", "checks": checks })).await;
        self.silent(call).await;
        self.post("Merge I-1").await
    }

    async fn agents(&self) -> Vec<Value> {
        self.json("status").await["agents"].as_array().unwrap().clone()
    }

    /// Waits until all that people did has been applied, and all that this caused has been posted.
    pub async fn settle(&self) {
        self.slack.wait_for_acks().await;
        until("the bot to settle", async || {
            let status = self.json("status").await;
            assert_eq!(status["parked"], 0);
            status["unsent"] == 0 && status["unread"] == 0
        })
        .await;
    }

    /// Fails if anything was posted, asked of the model or started that the test has not seen, stalled items apart.
    pub async fn finish(mut self) {
        self.settle().await;
        until("every wake to be finished", async || {
            if let Some(call) = self.model.try_next() {
                assert!(is_reminder(&call), "an unexpected turn:\n{}", call.prompt());
                call.call("stay_silent", json!({}));
            }
            self.agents()
                .await
                .iter()
                .all(|agent| agent["paused"] == true || agent["waiting_wakes"] == 0 && agent["in_turn"] == false)
        })
        .await;
        self.settle().await;
        self.stop().await;
        let unread: Vec<String> = self
            .slack
            .posts()
            .iter()
            .filter(|post| !self.read.contains(&post.ts) && !post.text.contains("· Nothing is moving"))
            .map(Message::to_string)
            .collect();
        assert!(unread.is_empty(), "unread posts:\n{}", unread.join("\n"));
        self.assert_no_new_worker();
    }
}

#[track_caller]
pub fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} is in:\n{text}");
}

/// The text without the dates and times that depend on when the test runs.
pub fn undated(text: &str) -> String {
    let word = |word: &str| {
        let bare = word.trim_end_matches([',', '.', ':']);
        match bare.replace(|c: char| c.is_ascii_digit(), "0").as_str() {
            "0000-00-00" if !bare.ends_with("31-03-01") => word.replace(bare, "[date]"),
            "00:00" => word.replace(bare, "[time]"),
            _ => word.into(),
        }
    };
    let line = |line: &str| {
        if line.starts_with("Today is") {
            "Today is [date].".into()
        } else {
            line.split(' ').map(word).collect::<Vec<_>>().join(" ")
        }
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Whether a turn has been woken only by a reminder of stalled items.
fn is_reminder(call: &Call) -> bool {
    call.prompt().contains("# Wakes\n1. Nothing is moving") && !call.prompt().contains("\n\n2. ")
}
