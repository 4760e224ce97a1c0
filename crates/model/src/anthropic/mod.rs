//! Anthropic's Messages API.

mod body;
mod stream;

pub(crate) use body::encode;
pub(crate) use stream::Events;
