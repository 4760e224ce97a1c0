//! OpenAI's Chat Completions API, which most other servers speak too.

mod body;
mod stream;

use crate::http::Transport;
use crate::{Endpoint, Model, ModelError, OnDelta, Profile, Reply, Request};

/// A model behind an OpenAI-compatible `/chat/completions`.
#[derive(Debug)]
pub struct ChatCompletions {
    profile: Profile,
    transport: Transport,
}

impl ChatCompletions {
    pub fn new(profile: Profile, endpoint: Endpoint) -> Result<Self, ModelError> {
        Ok(Self { profile, transport: Transport::new(endpoint, "/chat/completions")? })
    }
}

#[async_trait::async_trait]
impl Model for ChatCompletions {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        self.transport.post::<stream::Chunks>(body::encode(&self.profile, request), on_delta).await
    }
}
