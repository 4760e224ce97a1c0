//! OpenAI's Chat Completions API, and the dialects of the servers that copy it.

mod body;
mod stream;

pub(crate) use body::encode;
pub(crate) use stream::Chunks;
