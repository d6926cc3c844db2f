//! The `minga` program: settings, wiring and the three ways to run. The rules are all in `minga-core`.

mod chat;
mod environment;
mod home;
mod logging;
mod running;
mod settings;
mod shell;
mod wiring;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use minga_core::commands::{self, Command, Options};

use crate::home::Home;

/// A lead agent and coding workers for your team. Without a command, this opens the terminal chat.
#[derive(Parser)]
#[command(name = "minga", version, no_binary_name = true, bin_name = "minga", disable_help_subcommand = true)]
struct Cli {
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    mode: Option<Mode>,
}

#[derive(Subcommand)]
enum Mode {
    /// Run the bot without the terminal chat
    Serve,
    #[command(flatten)]
    Command(Command),
}

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect();
    let cli = Cli::parse_from(commands::shape_arguments(&Cli::command(), &arguments));
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { options, mode }: Cli) -> anyhow::Result<()> {
    minga_integrations::install_tls();
    let home = Home::find()?;
    // The work is waiting, not computing, and each further thread costs memory.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(async {
        match mode {
            None => chat::run(&home, options.project).await,
            Some(Mode::Serve) => running::serve(&home).await,
            Some(Mode::Command(command)) => shell::run(&home, command, options).await,
        }
    });
    // A read of the terminal's input cannot be interrupted, and must not be waited for.
    runtime.shutdown_background();
    result
}

/// Prints a line. A reader that has gone, such as `head`, is no reason to stop.
fn say(text: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout(), "{text}");
}
