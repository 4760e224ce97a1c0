//! OpenAI's Responses API, with nothing stored on its side.

mod body;
mod stream;

pub(crate) use body::encode;
pub(crate) use stream::Events;
