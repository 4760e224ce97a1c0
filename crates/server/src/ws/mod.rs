//! `/ws`: smooth-operator's protocol.

mod actions;
mod batching;
mod connection;
mod directive;
mod events;
mod replies;
mod requests;

use axum::Extension;
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use knowhow::Caller;
use schemars::generate::SchemaSettings;

use self::batching::Batching;
use crate::Refusal;

const FRAME_BYTES: usize = 16 << 20;
/// The default of 128 KiB each way would be most of an idle connection's memory, and is cleared for each frame sent.
const BUFFER_BYTES: usize = 1 << 10;

pub(crate) fn route() -> MethodRouter {
    get(upgrade).with_state(Batching::new())
}

async fn upgrade(
    State(batching): State<Batching>,
    Extension(caller): Extension<Caller>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Refusal> {
    let seat = caller.seat()?;
    Ok(upgrade
        .max_message_size(FRAME_BYTES)
        .max_frame_size(FRAME_BYTES)
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(BUFFER_BYTES)
        .on_upgrade(|socket| connection::Connection::new(caller, seat, batching).run(socket)))
}

/// JSON Schemas of the frames that a client sends and of those that it gets, each with its file name.
pub fn frame_schemas() -> [(&'static str, serde_json::Value); 2] {
    let settings = SchemaSettings::draft2020_12;
    [
        (
            "action.schema.json",
            settings().into_generator().into_root_schema_for::<requests::Request>().into(),
        ),
        (
            "event.schema.json",
            settings().for_serialize().into_generator().into_root_schema_for::<events::Frame>().into(),
        ),
    ]
}
