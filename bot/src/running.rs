//! The bot while it runs: the engine's loops, and what feeds them.

use std::{
    fs::File,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use axum::routing::get;
use minga_core::Engine;
use minga_integrations::{mcp::Mcp, terminal};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{
    home::Home,
    say,
    wiring::{Config, Wired},
};

pub async fn serve(home: &Home) -> Result<()> {
    let lock = home.lock()?.with_context(|| {
        format!("Minga is running already in {}. `minga` opens a chat with it.", home.path().display())
    })?;
    let bot = Bot::start(home, lock).await?;
    if !bot.has_slack {
        say("Minga is running without Slack. `minga` opens the terminal chat.");
    }
    bot.offer_claim().await?;
    bot.run_until(std::future::pending()).await
}

pub struct Bot {
    pub engine: Arc<Engine>,
    pub has_slack: bool,
    /// The engine and the surfaces. None of them ends by itself unless something is wrong.
    tasks: JoinSet<Result<()>>,
    stop: CancellationToken,
    _lock: File,
}

impl Bot {
    pub async fn start(home: &Home, lock: File) -> Result<Self> {
        let config = Config::load(home)?;
        let address = config.settings.http.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let http = TcpListener::bind(address)
            .await
            .with_context(|| format!("Minga cannot listen on {address}. Change listen under [http]"))?;
        let mcp = Mcp::new(format!("http://{}", reachable(http.local_addr()?)));
        let Wired { engine, slack, terminal } = config.wire(home, mcp.clone()).await?;
        let socket = home
            .socket()?
            .listen()
            .context("The socket in Minga's home cannot be made. Is the path of MINGA_HOME very long?")?;

        let (mut tasks, stop, has_slack) = (JoinSet::new(), CancellationToken::new(), slack.is_some());
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (mut signal, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move { signal.recv().await.map(|()| stop.cancel()) });
        }
        if let Some(slack) = slack {
            let listening = slack.listen(engine.clone(), stop.clone());
            tasks.spawn(async move { Ok(listening.await?) });
        }
        let loops = engine.clone().run();
        tasks.spawn(async move { loops.await.map_err(|fault| anyhow!("Minga has stopped: {fault}")) });
        tokio::spawn(axum::serve(http, mcp.router().route("/healthz", get(async || "ok"))).into_future());
        tokio::spawn(terminal::serve(socket, engine.clone(), terminal));
        Ok(Self { engine, has_slack, tasks, stop, _lock: lock })
    }

    pub async fn offer_claim(&self) -> Result<()> {
        if let Some(code) = self.engine.claim_code().await? {
            say(&format!(
                "To become the owner in Slack, invite the app to a channel and type there: /minga claim {code}"
            ));
        }
        Ok(())
    }

    /// Runs until `work` ends, a signal comes or a part fails. Then lets turns and workers save what they have done.
    pub async fn run_until(mut self, work: impl Future<Output = Result<()>>) -> Result<()> {
        let mut result = tokio::select! {
            biased;
            () = self.stop.cancelled() => Ok(()),
            Some(ended) = self.tasks.join_next() => ended.map_err(Into::into).flatten(),
            result = work => result,
        };
        self.stop.cancel();
        self.engine.stop();
        while let Some(ended) = self.tasks.join_next().await {
            result = result.and(ended.map_err(Into::into).flatten());
        }
        result
    }
}

/// The address at which this machine's own processes find a listener.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}
