//! What a worker is given, and what it hands back.

use std::fs;

use minga_core::ports::runner::{File, Outcome, Run, Runner};

use super::{SECRET, finished};
use crate::git::scene::{Scene, assert_mentions};

fn file(name: &str, content: &str) -> File {
    File { name: name.into(), content: content.into() }
}

#[tokio::test]
async fn a_worker_gets_its_prompt_branch_slot_and_inputs() {
    let scene = Scene::new();
    let inputs = vec![file("shot.png", "1"), file("shot.png", "2"), file("../../up.txt", "3")];
    let worker = scene.worker(
        "cat; echo; git branch --show-current; git status --porcelain; git log --format=%s origin/main; echo $MINGA_SLOT
         cd .minga/inputs; grep . *; echo result > ../outputs/notes.md",
    );

    let end = worker.run(Run { inputs, ..scene.attempt() }).await;

    assert_eq!(end.outputs, [file("notes.md", "result\n")]);
    assert_mentions(&end.log, &["$ sh\n", "[exit code 0]"]);
    assert_eq!(finished(end), "Do the work.\nminga/I-1\nfirst\n1\n2-shot.png:2\nshot.png:1\nup.txt:3");
}

#[tokio::test]
async fn a_worker_sees_no_secret_and_no_remote() {
    let scene = Scene::new();
    let seen = scene.finish("env; git remote -v; git config --list").await;
    assert_mentions(&seen, &["PATH=", "HOME="]);
    assert!(!seen.contains(SECRET) && !seen.contains("remote.git"), "{seen}");
}

#[tokio::test]
async fn with_no_repository_the_folder_is_empty() {
    let scene = Scene::empty();
    scene.shell("", "git init -q");
    let worker = scene.worker("ls -A; git rev-parse 2>/dev/null || echo no git; echo 42 > .minga/outputs/answer");

    let end = worker.run(scene.attempt_without_repository()).await;

    assert_eq!(end.outputs, [file("answer", "42\n")]);
    assert_eq!(finished(end), ".minga\nno git");
    assert_eq!(scene.run_folders(), "");
}

#[tokio::test]
async fn reports_are_read_as_programs_write_them() {
    let scene = Scene::empty();
    for (report, code, outcome, summary) in [
        (r#"{"outcome":"impossible","summary":"No such API"}"#, 0, Outcome::Impossible, "No such API"),
        ("\u{feff}{\r\n\"Outcome\": \" BLOCKED\",\r\n\"SUMMARY\": \"Año\", \"x\": 1}\r\n", 0, Outcome::Blocked, "Año"),
        (r#"{"outcome":"finished","summary":["a","b"]}"#, 0, Outcome::Finished, "a\nb"),
        (r#"{"outcome":"finished"}"#, 0, Outcome::Finished, "closing text"),
        (r#"{"outcome":"blocked","summary":"No key"}"#, 3, Outcome::Blocked, "No key\n\n`sh` failed (exit code 3)"),
        (r#"{"outcome":"nearly"}"#, 0, Outcome::Failed, "unknown outcome \"nearly\""),
        (r#"{"summary":"Done"}"#, 0, Outcome::Failed, "has no \"outcome\""),
        (r#"{"outcome":"finished""#, 0, Outcome::Failed, "line 1 column 21"),
        ("", 0, Outcome::Failed, "report.json is not a JSON object"),
    ] {
        fs::write(scene.path("user/report"), report).unwrap();
        let worker = scene.worker(&format!(r#"cp "$HOME/report" .minga/report.json; echo closing text; exit {code}"#));
        let end = worker.run(scene.attempt_without_repository()).await;
        assert_eq!(end.outcome, outcome, "{report}");
        assert_mentions(&end.summary, &[summary]);
    }
}

#[tokio::test]
async fn only_regular_files_within_the_limit_are_outputs() {
    let scene = Scene::new();
    let end = scene
        .work(
            r#"echo private > "$HOME/key"; cd .minga/outputs; ln -s "$HOME/key" link; mkfifo pipe; echo ok > good
               dd if=/dev/null of=huge bs=1048576 seek=26"#,
        )
        .await;

    assert_eq!(end.outputs, [file("good", "ok\n")]);
    assert_mentions(&end.summary, &["link was not kept: it is not a regular", "pipe was not", "limit of 25 MiB"]);
}

#[tokio::test]
async fn no_link_in_the_exchange_folder_is_followed() {
    let scene = Scene::new();
    scene.shell("user", r#"mkdir outputs; echo private > outputs/key; echo '{"outcome":"blocked"}' > report.json"#);
    for (script, outcome) in [
        (r#"rm -r .minga; ln -s "$HOME" .minga"#, Outcome::Finished),
        (r#"rmdir .minga/outputs; ln -s "$HOME/outputs" .minga/outputs"#, Outcome::Finished),
        (r#"ln -s "$HOME/report.json" .minga/report.json"#, Outcome::Failed),
    ] {
        let end = scene.work(script).await;
        assert_eq!((end.outcome, end.outputs), (outcome, vec![]), "{script}");
        assert_eq!(scene.unpushed().await, None);
    }
    assert_eq!(scene.shell("user", "cat outputs/key"), "private");
}

#[tokio::test]
async fn set_up_runs_on_the_base_branch_and_is_not_the_workers_change() {
    let scene = Scene::new();
    scene.branch("echo unreviewed > a.txt; echo new > b.txt").await;
    let setup = Some("cat a.txt > installed; echo noise >> .gitignore; echo generated > lock".into());

    let end = scene.worker("cat installed a.txt b.txt; echo edited > lock").run(Run { setup, ..scene.attempt() }).await;

    assert_eq!(finished(end), "one\nunreviewed\nnew");
    scene.push().await;
    assert_eq!(scene.remote("git diff --name-only minga/I-1^ minga/I-1"), "lock");
}

#[tokio::test]
async fn a_failed_set_up_starts_no_worker_and_loses_no_work() {
    let scene = Scene::new();
    scene.finish("echo new > b.txt").await;
    let before = scene.unpushed().await;
    let setup = Some("echo 'no lock' 'file' >&2; exit 7".into());

    let end = scene.worker(r#"touch "$HOME/ran""#).run(Run { setup, ..scene.attempt() }).await;

    assert_eq!(end.outcome, Outcome::NotStarted);
    assert_mentions(&end.summary, &["set-up command", "exit code 7", "no lock file"]);
    assert!(!scene.path("user/ran").exists());
    assert_eq!((scene.unpushed().await, scene.run_folders()), (before, String::new()));
}
