//! A real server on loopback, and a real client that holds every frame to the published schemas.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use knowhow::model::{Message as ModelMessage, Request, ScriptedModel};
use knowhow::{Builder, Database, Knowhow, SkillDraft, Uuid};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

pub(crate) const TOKEN: &str = "test-token";
pub(crate) const BODY: &str = "Open with BANANA.\n\n---\n\nClose with PAPAYA.";
/// Only ends a test that hangs.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

static SCHEMAS: LazyLock<[jsonschema::Validator; 2]> = LazyLock::new(|| {
    knowhow_server::frame_schemas().map(|(_, schema)| jsonschema::validator_for(&schema).unwrap())
});

/// A model that says "ok" to `turns` requests.
pub(crate) fn agreeable(turns: usize) -> ScriptedModel {
    (0..turns).fold(ScriptedModel::new(), |model, _| model.say("ok"))
}

/// With `KNOWHOW_TEST_POSTGRES` set to a server's URL, each test has a schema of its own there.
fn postgres(schema: Uuid) -> Option<Database> {
    let url = std::env::var("KNOWHOW_TEST_POSTGRES").ok()?;
    Some(Database::postgres(format!("{url}?schema=test_{}", schema.simple())))
}

/// The same database for as long as `folder` is the same.
pub(crate) fn database(folder: &Path) -> Database {
    postgres(Uuid::new_v5(&Uuid::nil(), folder.as_os_str().as_encoded_bytes()))
        .unwrap_or_else(|| Database::Sqlite(folder.join("db")))
}

/// An app with a new database.
pub(crate) fn builder() -> Builder {
    Knowhow::builder().database(postgres(Uuid::new_v4()).unwrap_or_default()).owner_token(TOKEN)
}

pub(crate) fn app(model: &ScriptedModel) -> Builder {
    builder().model(model.clone())
}

/// An app without the default skill.
pub(crate) fn bare() -> Builder {
    app(&ScriptedModel::new()).agent(knowhow::Agent::new("north"))
}

pub(crate) async fn uses(server: &Server, id: &str) -> usize {
    server.app.owner().skill_stats("home", None, &[id.to_owned()]).await.unwrap()[0].uses
}

pub(crate) fn greet() -> SkillDraft {
    SkillDraft::new("greet", "Greets a visitor.", BODY)
}

pub(crate) fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub(crate) fn write_skill(root: &Path, name: &str, more_frontmatter: &str, body: &str) {
    let text = format!("---\nname: {name}\ndescription: About {name}.\n{more_frontmatter}\n---\n\n{body}\n");
    write(root, &format!("{name}/SKILL.md"), text);
}

pub(crate) fn mentions(request: &Request, text: &str) -> usize {
    serde_json::to_string(request).unwrap().matches(text).count()
}

pub(crate) fn tool_results(request: &Request) -> Vec<&str> {
    request
        .messages
        .iter()
        .filter(|m| matches!(m, ModelMessage::Tool { .. }))
        .map(ModelMessage::text)
        .collect()
}

pub(crate) fn kinds(events: &[Value]) -> Vec<&str> {
    let mut kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    kinds.dedup_by(|a, b| a == b && *a == "stream_token");
    kinds
}

pub(crate) fn tokens(events: &[Value]) -> String {
    events
        .iter()
        .filter(|event| event["type"] == "stream_token")
        .map(|event| event["token"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub(crate) fn code(event: &Value) -> &str {
    event["error"]["code"].as_str().unwrap_or_else(|| panic!("no error: {event}"))
}

pub(crate) struct Server {
    pub(crate) app: Knowhow,
    pub(crate) address: SocketAddr,
    _task: JoinSet<std::io::Result<()>>,
}

impl Server {
    pub(crate) async fn start(builder: Builder) -> Self {
        let app = builder.build().await.unwrap();
        Self::serve(knowhow_server::router(&app), app).await
    }

    pub(crate) async fn serve(router: axum::Router, app: Knowhow) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let mut task = JoinSet::new();
        task.spawn(knowhow_server::serve(listener, router));
        Self { app, address, _task: task }
    }

    pub(crate) async fn connect(&self) -> Client {
        self.connect_as(TOKEN).await.unwrap()
    }

    /// A refusal gives its status.
    pub(crate) async fn connect_as(&self, token: &str) -> Result<Client, u16> {
        match connect_async(format!("ws://{}/ws?token={token}", self.address)).await {
            Err(tokio_tungstenite::tungstenite::Error::Http(response)) => Err(response.status().as_u16()),
            connected => Ok(Client { socket: connected.unwrap().0, session: Value::Null }),
        }
    }

    /// A client with a new session.
    pub(crate) async fn session(&self) -> Client {
        let mut client = self.connect().await;
        client.open(json!({})).await;
        client
    }

    /// Another connection to the session of `client`.
    pub(crate) async fn rejoin(&self, client: &Client) -> Client {
        Client { session: client.session.clone(), ..self.connect().await }
    }
}

pub(crate) struct Client {
    pub(crate) socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    pub(crate) session: Value,
}

impl Client {
    pub(crate) async fn event(&mut self) -> Value {
        let frame = tokio::time::timeout(PATIENCE, self.socket.next()).await.unwrap().unwrap().unwrap();
        let event = serde_json::from_str(frame.to_text().unwrap()).unwrap();
        SCHEMAS[1].validate(&event).unwrap();
        event
    }

    /// Sends `fields` with the action and this client's session, and says whether that fits the schema.
    pub(crate) async fn send(&mut self, action: &str, mut fields: Value) -> bool {
        fields["action"] = action.into();
        if fields.get("sessionId").is_none() && !self.session.is_null() {
            fields["sessionId"] = self.session["sessionId"].clone();
        }
        self.socket.send(Message::text(fields.to_string())).await.unwrap();
        SCHEMAS[0].is_valid(&fields)
    }

    pub(crate) async fn ask(&mut self, action: &str, fields: Value) -> Value {
        let fits_schema = self.send(action, fields).await;
        let event = self.event().await;
        assert!(fits_schema || event["type"] == "error", "the schema refuses a frame that gave {event}");
        event
    }

    pub(crate) async fn open(&mut self, fields: Value) -> Value {
        let event = self.ask("create_conversation_session", fields).await;
        self.session = event["data"].clone();
        event
    }

    /// The events up to and including the first of this type, or a terminal one.
    pub(crate) async fn until(&mut self, kind: &str) -> Vec<Value> {
        let mut events = vec![self.event().await];
        while ![kind, "eventual_response", "cancelled", "error"].contains(&kinds(&events).pop().unwrap()) {
            events.push(self.event().await);
        }
        events
    }

    pub(crate) async fn rest(&mut self) -> Vec<Value> {
        self.until("eventual_response").await
    }

    /// Runs a turn and gives its terminal event. The message is "hello" unless `fields` has one.
    pub(crate) async fn turn(&mut self, mut fields: Value) -> Value {
        if fields.get("message").is_none() {
            fields["message"] = "hello".into();
        }
        self.send("send_message", fields).await;
        self.rest().await.pop().unwrap()
    }

    /// Runs a turn that must succeed.
    pub(crate) async fn say(&mut self, fields: Value) {
        let end = self.turn(fields).await;
        assert_eq!(end["type"], "eventual_response", "{end}");
    }

    /// The stored messages, oldest first.
    pub(crate) async fn stored(&mut self) -> Vec<String> {
        let page = self.ask("get_conversation_messages", json!({})).await;
        let messages = page["data"]["messages"].as_array().unwrap().iter().rev();
        messages.map(|message| message["content"]["text"].as_str().unwrap().to_owned()).collect()
    }
}
