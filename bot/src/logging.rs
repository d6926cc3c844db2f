//! The log, on standard error, with the configured secrets masked.

use std::io::{self, Write};

use minga_core::secrets::Secrets;
use tracing::Level;

pub fn start(level: Option<&str>, secrets: Secrets) -> anyhow::Result<()> {
    let level = level.map_or(Ok(Level::WARN), str::parse);
    let level = level.map_err(|_| anyhow::anyhow!("MINGA_LOG takes one of error, warn, info, debug and trace."))?;
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .with_writer(move || Masked(secrets.clone()))
        .init();
    Ok(())
}

/// The subscriber writes each event whole, so no secret is split between two writes.
struct Masked(Secrets);

impl Write for Masked {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(self.0.mask(&String::from_utf8_lossy(event)).as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
