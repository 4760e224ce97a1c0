//! One server. Its session is opened again whenever it is found broken.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use knowhow::SkillName;
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, ClientRequest, PingRequest, Tool};
use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::connection::{Connection, Endpoint};
use crate::{ServerError, ServerSpec};

const NAME_CHARS: usize = 32;
/// How long a server that let a call time out has to show that it is alive.
const PING: Duration = Duration::from_secs(3);
/// The least time that a server has to start, however short its calls must be.
const OPENING: Duration = Duration::from_mins(1);

pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) spec: ServerSpec,
    endpoint: Arc<Endpoint>,
    slot: Mutex<Slot>,
    may_hang: AtomicBool,
}

#[derive(Default)]
struct Slot {
    open: Option<Arc<Connection>>,
    /// It outlives the call that began it, or a server that starts slowly would never be up.
    opening: JoinSet<Result<Connection, String>>,
}

enum Failure {
    /// The call wasn't sent.
    Down(String),
    /// The call may have run.
    Lost(String),
    Refused(String),
}

impl Server {
    pub(crate) fn new(name: String, spec: ServerSpec) -> Result<Self, ServerError> {
        let checked = || {
            if name.len() > NAME_CHARS || name.parse::<SkillName>().is_err() {
                return Err("A name is 1 to 32 letters, digits, dashes and underscores.".to_owned());
            }
            spec.check()?;
            Endpoint::new(&spec).map(Arc::new)
        };
        let endpoint = checked().map_err(|reason| ServerError { server: name.clone(), reason })?;
        Ok(Self { name, spec, endpoint, slot: Mutex::default(), may_hang: AtomicBool::new(false) })
    }

    pub(crate) fn error(&self, reason: String) -> ServerError {
        ServerError { server: self.name.clone(), reason }
    }

    pub(crate) fn time_to_open(&self) -> Duration {
        self.spec.timeout().max(OPENING)
    }

    /// Its tools, by name.
    pub(crate) async fn list(&self, patience: Duration) -> Result<Vec<Tool>, String> {
        let list = async {
            let connection = self.connected().await?;
            connection.session.list_all_tools().await.map_err(|error| self.endpoint.describe(&error))
        };
        let late = |_| format!("It gave no list of tools within {} seconds.", patience.as_secs_f64());
        let mut tools = timeout(patience, Box::pin(list)).await.map_err(late)??;
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        Ok(tools)
    }

    /// The error is for the model, which may be a guest's. The causes, with hosts and paths, go to the log.
    pub(crate) async fn call(
        &self,
        call: CallToolRequestParams,
        is_read_only: bool,
    ) -> Result<CallToolResult, String> {
        let attempts = async {
            match self.attempt(call.clone()).await {
                Err(Failure::Lost(_)) if is_read_only => self.attempt(call).await,
                done => done,
            }
        };
        let (name, limit) = (&self.name, self.spec.timeout());
        let doubt = if is_read_only { "" } else { " The call may still have taken effect." };
        let (words, cause) = match timeout(limit, Box::pin(attempts)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(Failure::Refused(words))) => return Err(words),
            Ok(Err(Failure::Down(cause))) => ("can't be reached, so the call was not run.".to_owned(), cause),
            Ok(Err(Failure::Lost(cause))) => (format!("failed before it answered.{doubt}"), cause),
            Err(_) => {
                self.may_hang.store(true, Ordering::Relaxed);
                let words = format!("gave no answer within {} seconds.{doubt}", limit.as_secs_f64());
                (words, "A call timed out.".to_owned())
            }
        };
        tracing::warn!("{}", self.error(cause));
        Err(format!("This tool's server, {name}, {words}"))
    }

    async fn attempt(&self, call: CallToolRequestParams) -> Result<CallToolResult, Failure> {
        let connection = self.connected().await.map_err(Failure::Down)?;
        match connection.session.call_tool(call).await {
            Ok(result) => Ok(result),
            Err(ServiceError::McpError(error)) => Err(Failure::Refused(error.message.into_owned())),
            Err(error) => {
                self.slot.lock().await.open.take_if(|current| Arc::ptr_eq(current, &connection));
                Err(Failure::Lost(self.endpoint.describe(&error)))
            }
        }
    }

    async fn connected(&self) -> Result<Arc<Connection>, String> {
        let mut slot = self.slot.lock().await;
        if let Some(Ok(Ok(opened))) = slot.opening.try_join_next() {
            slot.open = Some(Arc::new(opened));
        }
        // It is out of the slot meanwhile, so one that is still silent when the call times out is dropped.
        let open = slot.open.take().filter(|open| !open.session.is_transport_closed());
        let may_hang = self.may_hang.swap(false, Ordering::Relaxed);
        if let Some(open) = open
            && (!may_hang || answers(&open).await)
        {
            return Ok(Arc::clone(slot.open.insert(open)));
        }
        if slot.opening.is_empty() {
            let (endpoint, name, limit) =
                (Arc::clone(&self.endpoint), self.name.clone(), self.time_to_open());
            let late = move |_| format!("It didn't answer within {} seconds.", limit.as_secs_f64());
            slot.opening
                .spawn(async move { timeout(limit, Box::pin(endpoint.open(&name))).await.map_err(late)? });
        }
        let opened = slot.opening.join_next().await.and_then(Result::ok).ok_or("The client crashed.")??;
        Ok(Arc::clone(slot.open.insert(Arc::new(opened))))
    }

    pub(crate) async fn close(&self) {
        // A call that is waiting for the server holds the slot, and isn't waited for.
        let slot = self.slot.try_lock().map(|mut slot| std::mem::take(&mut *slot)).unwrap_or_default();
        if let Some(mut connection) = slot.open.and_then(Arc::into_inner) {
            let _ = connection.session.close().await;
        }
    }
}

/// One slow call is no reason to restart a server that may hold state, such as a browser.
async fn answers(connection: &Connection) -> bool {
    let ping = connection.session.send_request(ClientRequest::PingRequest(PingRequest::default()));
    matches!(timeout(PING, ping).await, Ok(Ok(_) | Err(ServiceError::McpError(_))))
}
