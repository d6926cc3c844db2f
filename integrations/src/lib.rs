//! Adapters for the ports of `minga-core`. They translate, and know nothing of rights, levels or SQL.

pub mod clis;
pub mod git;
pub mod mcp;
pub mod models;
pub mod process;
pub mod runners;
pub mod slack;
pub mod terminal;

/// Picks the TLS provider for the process. Two are linked in, so every HTTP client panics until this has run.
pub fn install_tls() {
    // An error only means that it has run before.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}
