//! Workers in the real CLI and its sandbox, with the fake as their model.

use std::fs;

use minga_fakes::model::FakeModel;
use minga_integrations::runners::{Coder, Ending};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Desk, eventually, write};

fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({"command": command}))
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_edits_files_and_logs_exit_codes() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_key();
    let (run, readme) = (desk.work(), desk.folder().join("README.md"));

    model.next().await.calls([
        ("Read", json!({"file_path": readme})),
        ("Edit", json!({"file_path": readme, "old_string": "Teh", "new_string": "The"})),
        bash(r#"for word in $(cat README.md); do eval "echo $word"; done | tee words"#),
        bash("grep Teh README.md"),
        bash("cat ../../repos/shop/objects/pack; exit 3"),
    ]);
    model.next().await.say("Fixed.");

    let worked = run.await;
    assert_eq!((worked.ending, worked.text.as_str()), (Ending::Clean, "Fixed."));
    assert_eq!(fs::read_to_string(desk.folder().join("words")).unwrap(), "The\nshop\n");
    assert_eq!(desk.claude().describe().unwrap(), "Claude Code, paid by ANTHROPIC_API_KEY");
    insta::assert_snapshot!(worked.log.replace(readme.to_str().unwrap(), "README.md"), @r#"
    Read README.md
    Edit README.md
    $ for word in $(cat README.md); do eval "echo $word"; done | tee words
    The
    shop
    [exit 0]
    $ grep Teh README.md
    (Bash completed with no output)
    [exit 1]
    $ cat ../../repos/shop/objects/pack; exit 3
    history
    [exit 3]
    Fixed.
    "#);
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_reads_no_secret_and_writes_only_in_its_folder() {
    let (desk, model) = Desk::real().await;
    // A mistake in the list of hosts must not switch the sandbox off.
    let desk = Desk { network: vec!["not a host!".into(), String::new()], ..desk.with_key().with_login() };
    let (secrets, outside) = (desk.home.join("secrets.env"), desk.user.path().join("outside"));
    write(&secrets, "SLACK_BOT_TOKEN=made-up-secret");
    write(&desk.home.join("work/8/other-run"), "made-up-secret");
    let run = desk.work();

    model.next().await.calls([
        bash("cat ../../secrets.env ../8/* ~/.claude/.credentials.json; env; ln -s ../../secrets.env link; cat link"),
        ("Bash", json!({"command": "cat ../../secrets.env", "dangerouslyDisableSandbox": true})),
        bash("touch ~/outside ../../repos/shop/objects/new"),
        ("Read", json!({"file_path": secrets})),
        ("Read", json!({"file_path": desk.folder().join("link")})),
        ("Grep", json!({"pattern": "SLACK", "path": desk.home, "output_mode": "content"})),
        ("Grep", json!({"pattern": "SLACK", "output_mode": "content"})),
        ("Glob", json!({"pattern": "../../**/other*"})),
        ("Write", json!({"file_path": outside, "content": "x"})),
    ]);
    let call = model.next().await;
    let seen = call.results().join("\n");
    call.say("Done.");

    assert_eq!(run.await.ending, Ending::Clean);
    assert!(seen.contains("MINGA_LEASE="), "the shell did not run: {seen}");
    for hidden in ["made-up-secret", "other-run", FakeModel::KEY] {
        assert!(!seen.contains(hidden), "{hidden} is in {seen}");
    }
    assert!(!outside.exists() && !desk.home.join("repos/shop/objects/new").exists());
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_reaches_only_the_named_hosts() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    let registry = axum::Router::new().fallback(async || "a package");
    tokio::spawn(axum::serve(listener, registry).into_future());
    for network in [vec![], vec![host.ip().to_string()]] {
        let (desk, model) = Desk::real().await;
        let desk = Desk { network, ..desk.with_key() };
        let run = desk.work();

        model.next().await.calls([bash(&format!("curl --silent --show-error --noproxy '' http://{host}/"))]);
        let call = model.next().await;

        assert_eq!(call.result().contains("a package"), !desk.network.is_empty(), "{}", call.result());
        call.say("Done.");
        run.await;
    }
}

#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_leaves_only_its_work_behind_when_stopped() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_key();
    let run = desk.work();
    model.next().await.calls([bash("touch begun; tail -f begun")]);
    eventually(|| desk.folder().join("begun").exists()).await;

    desk.kit.stop.cancel();

    let worked = run.await;
    assert_eq!(worked.ending, Ending::Stopped);
    assert!(worked.log.contains("$ touch begun; tail -f begun\n[did not finish]"), "{}", worked.log);
    let listed = std::process::Command::new("find").args([".", "-type", "f"]).current_dir(desk.folder()).output();
    let mut files: Vec<_> = String::from_utf8(listed.unwrap().stdout).unwrap().lines().map(str::to_owned).collect();
    files.sort();
    assert_eq!(files, ["./README.md", "./begun"]);
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs Claude Code in MINGA_TEST_CLAUDE"]
async fn real_claude_does_not_start_without_its_sandbox() {
    let (desk, model) = Desk::real().await;
    let desk = desk.with_key().with("PATH", "/nowhere");

    let worked = desk.work().await;

    assert_eq!((worked.ending, model.count()), (Ending::NotStarted, 0));
    assert!(worked.text.contains("install bubblewrap and socat"), "{}", worked.text);
    assert_eq!(desk.claude().describe(), Err(worked.text));
}
