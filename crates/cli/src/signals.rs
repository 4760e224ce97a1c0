//! The signals that stop a command.

/// Ctrl-C.
pub(crate) async fn interrupt() {
    let _ = tokio::signal::ctrl_c().await;
}

/// Ctrl-C, or a service manager's SIGTERM.
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    cfg_select! {
        unix => {
            use tokio::signal::unix::{SignalKind, signal};
            let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
            Ok(async move {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            })
        }
        _ => Ok(async { drop(tokio::signal::ctrl_c().await) }),
    }
}
