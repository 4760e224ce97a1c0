//! Servers on loopback for the binary to call.

use std::sync::LazyLock;

use tokio::runtime::Runtime;

/// Gives its URL. It has a runtime of its own, as a test blocks while the binary runs.
pub(crate) fn serve(router: axum::Router) -> String {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    RUNTIME.spawn(async { knowhow_server::serve(listener.try_into().unwrap(), router).await });
    url
}
