//! What `immediate_response` carries for each action.

use jiff::Timestamp;
use knowhow::{ChatMessage, Conversation, Named, Page, Session, Speaker};
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

#[derive(Serialize, JsonSchema)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum Reply {
    /// For `create_conversation_session` and `get_session`.
    Session {
        session_id: Uuid,
        conversation_id: Uuid,
        agent_id: Uuid,
        agent_name: String,
        user_participant_id: Uuid,
        agent_participant_id: Uuid,
        /// Only for `get_session`.
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<Status>,
    },
    /// For `get_conversation_messages`.
    Messages { messages: Vec<Message>, next_cursor: Option<String>, has_more: bool },
    /// For `list_conversations`.
    Conversations { conversations: Vec<Summary>, next_cursor: Option<String>, has_more: bool },
    /// For `confirm_tool_action`.
    Confirmed { approved: bool },
    /// For `send_message`: the message is stored, and the turn has begun.
    Accepted {},
}

/// `active` while a turn is in progress.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Active,
    Idle,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    id: Uuid,
    direction: Direction,
    content: Content,
    from: Participant,
    #[schemars(with = "String")]
    created_at: Timestamp,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Inbound,
    Outbound,
}

#[derive(Serialize, JsonSchema)]
struct Content {
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Participant {
    id: Uuid,
    /// `user` or `ai-agent`.
    r#type: &'static str,
    name: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    conversation_id: Uuid,
    title: String,
    #[schemars(with = "String")]
    updated_at: Timestamp,
    message_count: usize,
}

impl Reply {
    pub(super) fn session(session: Session, user: &Named, status: Option<Status>) -> Self {
        Self::Session {
            session_id: session.id,
            conversation_id: session.conversation_id,
            agent_id: session.agent.id,
            user_participant_id: user.id,
            agent_participant_id: agent_participant(session.conversation_id, &session.agent.name),
            agent_name: session.agent.name,
            status,
        }
    }

    pub(super) fn messages(page: Page<ChatMessage>, conversation: Uuid, user: &Named) -> Self {
        let message = |ChatMessage { id, role, agent, text, created_at, .. }| {
            let (direction, from) = match role {
                Speaker::User => {
                    (Direction::Inbound, Participant { id: user.id, r#type: "user", name: user.name.clone() })
                }
                Speaker::Agent | Speaker::Tool => {
                    let id = agent_participant(conversation, &agent);
                    (Direction::Outbound, Participant { id, r#type: "ai-agent", name: agent })
                }
            };
            Message { id, direction, content: Content { text }, from, created_at }
        };
        let messages = page.items.into_iter().map(message).collect();
        Self::Messages { messages, has_more: page.next.is_some(), next_cursor: page.next }
    }

    pub(super) fn conversations(page: Page<Conversation>) -> Self {
        let summary = |Conversation { id, title, updated_at, message_count, .. }| Summary {
            conversation_id: id,
            title,
            updated_at,
            message_count,
        };
        let conversations = page.items.into_iter().map(summary).collect();
        Self::Conversations { conversations, has_more: page.next.is_some(), next_cursor: page.next }
    }
}

fn agent_participant(conversation: Uuid, agent: &str) -> Uuid {
    Uuid::new_v5(&conversation, agent.as_bytes())
}
