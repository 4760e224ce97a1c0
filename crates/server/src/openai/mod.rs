//! `/v1`: OpenAI's chat completions, with agents as models.

mod request;
mod response;

use std::convert::Infallible;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::{FutureExt, StreamExt, future, stream};
use knowhow::model::{Delta, Reply};
use knowhow::{AgentInfo, Caller, Code, Completion, Error, Permission};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::request::ChatRequest;
use self::response::Form;
use crate::api::extract::{JsonBody, Path};
use crate::error::Refusal;

/// Enough for some 10,000 messages with tool calls, and hundreds of tools.
const VALUES: usize = 100_000;

type As = Extension<Caller>;

#[derive(Deserialize)]
struct Place {
    space: Option<String>,
    model: Option<String>,
}

pub(crate) fn router() -> Router {
    let no_route = async || {
        let routes =
            "Only chat/completions and models are served here. Have the client use chat completions.";
        Refusal::from(Error::new(Code::NotFound, routes))
    };
    let v1 = Router::new()
        .route("/chat/completions", post(complete))
        .route("/models", get(models))
        .route("/models/{model}", get(model))
        .route("/{*other}", axum::routing::any(no_route));
    Router::new().nest("/v1", v1.clone()).nest("/spaces/{space}/v1", v1)
}

async fn agents(me: &Caller, space: Option<&str>) -> Result<Vec<AgentInfo>, Refusal> {
    if let Some(space) = space {
        me.space(space).await?;
    }
    Ok(me.agents().items)
}

fn as_model(agent: &AgentInfo) -> Value {
    json!({"id": agent.name, "object": "model", "created": 0, "owned_by": "knowhow"})
}

async fn models(Extension(me): As, Path(place): Path<Place>) -> Result<Json<Value>, Refusal> {
    let models: Vec<_> = agents(&me, place.space.as_deref()).await?.iter().map(as_model).collect();
    Ok(Json(json!({"object": "list", "data": models})))
}

async fn model(Extension(me): As, Path(place): Path<Place>) -> Result<Json<Value>, Refusal> {
    let agents = agents(&me, place.space.as_deref()).await?;
    let agent = agents.iter().find(|agent| Some(&agent.name) == place.model.as_ref());
    Ok(Json(as_model(agent.ok_or_else(|| Error::new(Code::AgentNotFound, "No agent has this name."))?)))
}

async fn complete(
    Extension(me): As,
    Path(place): Path<Place>,
    body: JsonBody<ChatRequest, 16, VALUES>,
) -> Result<Response, Refusal> {
    let request = body.read(Permission::Chat(place.space.as_deref())).await?;
    let (form, streams) = (Form::of(&request), request.stream == Some(true));
    let completion = request.into_completion(place.space)?;
    if streams {
        return streamed(me, completion, form).await;
    }
    Ok(Json(form.whole(&me.complete(completion, &mut |_| {}).await?)).into_response())
}

enum Piece {
    Delta(Value),
    End(knowhow::Result<Reply>),
}

/// The response drives the model's call, so a client that hangs up ends it.
async fn streamed(me: Caller, completion: Completion, form: Form) -> Result<Response, Refusal> {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let work = async move {
        let mut pass_on = |delta: Delta| drop(sender.send(Piece::Delta(response::delta(delta))));
        let end = me.complete(completion, &mut pass_on).await;
        drop(sender.send(Piece::End(end)));
    };
    let work = work.into_stream().filter_map(|()| future::ready(None));
    let mut pieces = Box::pin(stream::select(work, stream::poll_fn(move |cx| receiver.poll_recv(cx))));
    // Until something has been said, a failure can still have its own status.
    let first = match pieces.next().await {
        Some(Piece::End(Err(error))) => return Err(error.into()),
        first => first,
    };
    let opening = form.chunk(&json!({"role": "assistant", "content": ""}), None);
    let rest = stream::iter(first).chain(pieces).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Delta(delta) => vec![form.chunk(&delta, None)],
            Piece::End(Ok(reply)) => form.last_chunks(&reply),
            Piece::End(Err(error)) => vec![json!(Refusal::from(error)).to_string()],
        })
    });
    let events =
        stream::iter([opening]).chain(rest).map(|data| Ok::<_, Infallible>(Event::default().data(data)));
    Ok(Sse::new(events).keep_alive(KeepAlive::new()).into_response())
}
