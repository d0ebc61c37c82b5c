//! `bursar serve` and `bursar demo`.

use std::net::SocketAddr;
use std::sync::Arc;

use bursar_app::Portal;
use bursar_bank::upkeep::operator::{self, Key};
use bursar_bank::{Bank, Error, Result, Throwaway, spawn_on_own_thread};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::print_line;
use crate::background::Background;
use crate::http::metrics::Metrics;
use crate::settings::{Settings, local_url, wall_clock};
use crate::{demo, http, ldap_syncer, terminal};

pub async fn serve(
    bank: &Bank,
    settings: &Settings,
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
) -> Result<()> {
    let say = |text: &str| if settings.log_json { tracing::info!("{text}") } else { terminal::remark(text) };
    let metrics = Metrics::new(bank.clone());
    if let Some(address) = metrics_address {
        tokio::spawn(http::connections::serve(bind(address).await?.0, metrics.router(), told_to_stop()));
    }
    let (listener, address) = bind(address).await?;
    let public_url = settings.public_url(Some(address))?;
    let (mailer, wake) = (settings.mailer(&public_url)?, Arc::new(Notify::new()));
    if mailer.is_none() {
        say("No mail server is set, so emails are not sent. They can be read in the portal.");
    }
    let crossref = settings.crossref()?;
    let portal = Portal::new(bank.clone(), public_url.clone(), mailer.is_some().then(|| wake.clone()))
        .behind_proxy(settings.behind_proxy)
        .with_directories(settings.directories()?)
        .with_crossref(crossref.is_some());
    if operator::slugs(bank).await?.is_empty() {
        say(
            "There is no centre yet. Create one with this link, which works once and only until there is one:",
        );
        print_line(public_url.operator_link(&operator::create_key(bank, Key::SetUpLink).await?))?;
    }
    let background = tokio::spawn(Background { bank: bank.clone(), public_url, mailer }.run_for_ever(wake));
    let syncer = tokio::spawn({
        let work = spawn_on_own_thread(ldap_syncer::run_for_ever(bank.clone(), portal.directories.clone()));
        async { work.await.unwrap_or_else(|cause| tracing::error!("syncs with LDAP have stopped: {cause}")) }
    });
    let fetcher = crossref.map(|own| tokio::spawn(own.run_for_ever(bank.clone())));
    say(&format!("Bursar is ready at {}", local_url(Some(address))));
    http::connections::serve(listener, metrics.watch(http::router(portal)), told_to_stop()).await;
    for task in [background, syncer].into_iter().chain(fetcher) {
        task.abort();
        task.await.ok();
    }
    say("Bursar has stopped.");
    Ok(())
}

/// Serves the demo. It takes nothing from the settings, so it touches no real database or mail server.
pub async fn demo(settings: &Settings, address: SocketAddr) -> Result<()> {
    if settings.database.is_some() {
        terminal::remark("The demo makes its own database, and does not open the one that was named.");
    }
    let (listener, address) = bind(address).await?;
    let url = local_url(Some(address));
    let throwaway = Throwaway::new(wall_clock()).await?;
    let portal = demo::build(&throwaway, url.parse()?).await?;
    terminal::remark(format!("The demo is ready at {url}\nIt is deleted when you stop it with Ctrl-C."));
    http::connections::serve(listener, http::router(portal), told_to_stop()).await;
    throwaway.bank().close().await
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let refused =
        |cause| Error::Conflict(format!("cannot listen on {address}: {cause}; choose another with --listen"));
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    let bound = listener.local_addr().map_err(refused)?;
    Ok((listener, bound))
}

pub async fn told_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    tokio::signal::ctrl_c().await.ok();
}
