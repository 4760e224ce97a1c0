//! What Knowhow asks of a language model, and the models that it ships.
//!
//! ```
//! use knowhow_model::{Message, Model, Request, ScriptedModel};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let model = ScriptedModel::new().say("Hello.");
//! let request = Request { messages: vec![Message::user("Hi")], ..Request::default() };
//! let reply = model.complete(&request, &mut |_| {}).await.unwrap();
//! assert_eq!(reply.text, "Hello.");
//! # }
//! ```

mod anthropic;
mod cache;
mod chat_completions;
mod controls;
mod error;
mod http;
mod offline;
mod part;
mod profile;
mod remote;
mod reply;
mod request;
mod responses;
mod retry;
mod scripted;
mod spec;
mod table;

pub use controls::{Controls, JsonFormat, MustCall};
pub use error::{Blame, ModelError};
pub use http::{http_client, is_loopback, same_origin_redirects};
pub use offline::OfflineModel;
pub use part::{Blob, File, Image, ImageSource, Part};
pub use profile::{Placement, Profile};
pub use remote::RemoteModel;
pub use reply::{Delta, OnDelta, Replay, Reply, Stop, Usage};
pub use request::{Message, Request, ToolCall, ToolSpec};
pub use scripted::ScriptedModel;
pub use spec::{Api, ModelSpec, Prices};

/// A language model. Dropping the future of [`complete`](Model::complete) abandons the call.
#[async_trait::async_trait]
pub trait Model: Send + Sync {
    fn profile(&self) -> &Profile;

    /// Answers `request`, passing the text to `on_delta` as it comes.
    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError>;
}

/// So that agents can share one model, and its connections.
impl<M: Model + ?Sized> Model for std::sync::Arc<M> {
    fn profile(&self) -> &Profile {
        (**self).profile()
    }

    // Written out, as `async` would wrap the future in one more that every word has to pass.
    fn complete<'model: 'call, 'request: 'call, 'delta: 'call, 'call>(
        &'model self,
        request: &'request Request,
        on_delta: OnDelta<'delta>,
    ) -> futures_util::future::BoxFuture<'call, Result<Reply, ModelError>>
    where
        Self: 'call,
    {
        (**self).complete(request, on_delta)
    }
}
