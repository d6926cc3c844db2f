//! How Minga starts the CLI and takes each way in which it can end, shown with a script in its place.

use std::time::{Duration, SystemTime};

use minga_core::ports::brain::{Brain, Failure, Usage};
use minga_integrations::runners::{Coder, Ending};
use nix::{sys::signal::kill, unistd::Pid};

use super::{Desk, eventually};

fn is_gone(desk: &Desk) -> bool {
    kill(Pid::from_raw(desk.read("pid").trim().parse().expect("a process id")), None).is_err()
}

#[tokio::test]
async fn a_turn_gets_its_prompt_on_stdin_and_its_token_in_the_environment() {
    let script = r#"cat >~/stdin; env >~/env; echo "$@" >~/args; init; echo not JSON; result '"result":"Hello."'"#;
    let desk = Desk::scripted(script).await.with("NO_PROXY", "intranet");

    assert_eq!(desk.think().end().await.unwrap(), "Hello.");

    let (env, args) = (desk.read("env"), desk.read("args"));
    let token = env.lines().find_map(|line| line.strip_prefix("MINGA_MCP_TOKEN=")).unwrap();
    assert_eq!(desk.read("stdin"), "Sam wrote: hello");
    assert!(!args.contains(token) && !args.contains("You are Lea"), "{args}");
    assert!(env.contains("MINGA_LEASE=7:") && env.contains("NO_PROXY=intranet,127.0.0.1"), "{env}");
    assert_eq!(desk.home.join("turns").read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_turn_without_the_tools_has_failed() {
    for script in ["init failed; hang", r#"result '"result":"Hello."'"#] {
        let cause = Desk::scripted(script).await.think().broken().await;

        assert!(cause.contains("did not connect to Minga's tools"), "{script}: {cause}");
    }
}

#[tokio::test]
async fn dollars_count_only_when_a_key_pays() {
    let script = r#"init; answer; answer
        result '"total_cost_usd":0.25,"modelUsage":{"big":{"inputTokens":200,"outputTokens":20},"small":{"inputTokens":5}}'"#;
    let (login, key) = (Desk::scripted(script).await, Desk::scripted(script).await.with_key());
    for (desk, payer, dollars) in [(login, "the Claude Code login", None), (key, "ANTHROPIC_API_KEY", Some(0.25))] {
        desk.think().end().await.unwrap();

        assert_eq!(desk.claude().paid_by(), payer);
        assert_eq!(desk.kit.total(), Usage { input: 205, output: 20, dollars, ..Usage::default() });
    }
}

#[tokio::test]
async fn usage_counts_while_it_runs_and_a_stop_ends_it() {
    let desk = Desk::scripted("init; echo $$ >~/pid; answer; exec sleep 600").await;
    let turn = desk.think();
    eventually(|| desk.kit.total().output == 10).await;

    desk.kit.stop.cancel();

    assert_eq!(turn.end().await, Err(Failure::Stopped));
    assert!(is_gone(&desk));
}

#[tokio::test]
async fn a_plan_limit_says_when_it_lifts() {
    let script = r#"init; echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1900000000}}'
        result '"is_error":true,"api_error":"usage_limit_reached"'; exit 1"#;
    let desk = Desk::scripted(script).await;
    let until = Some(SystemTime::UNIX_EPOCH + Duration::from_secs(1_900_000_000));

    let cause = "The Claude plan has reached its usage limit.".into();
    assert_eq!(desk.think().end().await, Err(Failure::Limit { cause, until }));
    assert_eq!(desk.work().await.ending, Ending::Limit { until });
}

#[tokio::test]
async fn a_cli_that_hangs_after_its_result_has_succeeded() {
    let desk = Desk::scripted(r#"init; result '"result":"Fixed."'; hang"#).await;

    let worked = desk.work().await;

    assert_eq!((worked.ending, worked.text.as_str()), (Ending::Clean, "Fixed."));
    assert!(is_gone(&desk));
}

#[tokio::test]
async fn a_cli_that_goes_silent_is_ended() {
    let desk = Desk { longest_silence: Duration::from_millis(500), ..Desk::scripted("init; hang").await };

    let worked = desk.work().await;

    assert_eq!(worked.ending, Ending::Failed);
    assert_eq!(worked.text, "Claude Code printed nothing for 0.5 seconds, so it was ended.");
}

#[tokio::test]
async fn each_bad_ending_has_its_cause() {
    let mut endings = Vec::new();
    for script in [
        "init",
        // Its output closes a moment before it exits.
        "echo 'unknown option --restricted' >&2; exec >&-; sleep 0.1; exit 1",
        r#"init; result '"is_error":true,"result":"Prompt is too long"'"#,
        r#"init; result '"is_error":true,"api_error":"no_credential"'"#,
        r#"init; result '"is_error":true,"api_error_status":529'"#,
    ] {
        let worked = Desk::scripted(script).await.work().await;
        endings.push(format!("{:?}: {}", worked.ending, worked.text));
    }

    insta::assert_snapshot!(endings.join("\n"), @r"
    Failed: Claude Code ended without a result (exit status: 0).
    NotStarted: Claude Code could not start (exit status: 1). If it is old, run `claude update`. It said: unknown option --restricted
    Failed: Claude Code failed. It said: Prompt is too long
    NotStarted: Claude Code is not logged in. Run `claude auth login` as the user that runs Minga.
    Limit { until: None }: Claude Code's model is overloaded.
    ");
}

#[tokio::test]
async fn a_missing_program_starts_nothing() {
    let desk = Desk::new("/nowhere/claude".into()).await;

    assert_eq!(desk.work().await.ending, Ending::NotStarted);
    assert_eq!(desk.claude().describe().unwrap_err(), "/nowhere/claude is not a program. Install Claude Code.");
}

#[tokio::test]
async fn no_worker_starts_in_a_home_that_the_sandbox_cannot_hide() {
    let desk = Desk::scripted(r#"init; result '"result":"Fixed."'"#).await;
    let desk = Desk { home: desk.user.path().join("minga[1]"), ..desk };

    let worked = desk.work().await;

    assert_eq!(worked.ending, Ending::NotStarted);
    assert!(worked.text.contains("Move MINGA_HOME"), "{}", worked.text);
}
