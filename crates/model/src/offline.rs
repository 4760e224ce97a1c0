use crate::{Delta, Message, Model, ModelError, OnDelta, Profile, Reply, Request};

/// Stands in where no model is set: it repeats what it is told.
#[derive(Debug)]
pub struct OfflineModel(Profile);

impl OfflineModel {
    pub const NAME: &str = "offline";
}

impl Default for OfflineModel {
    fn default() -> Self {
        Self(Profile::new(Self::NAME))
    }
}

#[async_trait::async_trait]
impl Model for OfflineModel {
    fn profile(&self) -> &Profile {
        &self.0
    }

    async fn complete(&self, request: &Request, on_delta: OnDelta<'_>) -> Result<Reply, ModelError> {
        let told = request.messages.last().map_or("", Message::text);
        let text = format!("(No model is set; KNOWHOW_MODEL chooses one.) You said: {told}");
        on_delta(Delta::Text(&text));
        Ok(Reply { text, ..Reply::default() })
    }
}
