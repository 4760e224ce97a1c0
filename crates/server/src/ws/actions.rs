//! Each action, as calls of the library.

use axum::extract::ws::Message;
use knowhow::{Code, ConversationQuery, Error, Input, Result, SessionOptions, Turn};

use super::connection::Connection;
use super::events;
use super::replies::{Reply, Status};
use super::requests::{
    Action, Cancel, Confirm, CreateSession, GetMessages, GetSession, Request, SendMessage,
};

impl Connection {
    /// The frame that answers `request`. Only `cancel` has none.
    pub(super) async fn answer(&mut self, Request { request_id, action }: Request) -> Option<Message> {
        let id = request_id.as_deref();
        let reply = match action {
            Ok(Action::CreateConversationSession(request)) => self.create_session(request).await,
            Ok(Action::SendMessage(request)) => self.send_message(request, id).await,
            Ok(Action::GetSession(request)) => self.get_session(request).await,
            Ok(Action::GetConversationMessages(request)) => self.get_messages(request).await,
            Ok(Action::ListConversations(request)) => {
                let query = ConversationQuery {
                    query: request.query.clone().unwrap_or_default(),
                    space: None,
                    started: true,
                };
                self.caller.conversations(&query, &request.page()).await.map(Reply::conversations)
            }
            Ok(Action::Confirm(request)) => self.confirm(request).await,
            Ok(Action::Cancel(request)) => Err(self.cancel(request, id).await.err()?),
            Ok(Action::Ping) => return Some(events::pong(id)),
            Err(error) => Err(error),
        };
        Some(reply.map_or_else(|error| events::error(id, &error), |reply| events::reply(id, reply)))
    }

    async fn create_session(&mut self, request: CreateSession) -> Result<Reply> {
        let not_found =
            |_| Error::new(Code::ConversationNotFound, "No conversation has that id: it isn't a UUID.");
        let conversation = request.conversation_id.filter(|id| !id.is_empty());
        let options = SessionOptions {
            agent: request.agent_id,
            space: request.metadata.and_then(|metadata| metadata.space),
            conversation: conversation.map(|id| id.parse().map_err(not_found)).transpose()?,
        };
        Ok(Reply::session(self.caller.open_session(options).await?, self.caller.user(), None))
    }

    async fn send_message(&mut self, request: SendMessage, request_id: Option<&str>) -> Result<Reply> {
        let streams = request.turn.stream.unwrap_or(true);
        let input = request.turn.into_input();
        let session = match self.session.take().filter(|last| request.session_id.parse() == Ok(last.id)) {
            Some(last) => last,
            None => self.caller.session(&request.session_id).await?.0,
        };
        let input = Input {
            agent: input.agent.or_else(|| Some(session.agent.name.clone())),
            label: request_id.map(str::to_owned),
            ..input
        };
        let turn = match self.caller.send(session.conversation_id, input).await {
            // It has gone since, and this client knows it as a session.
            Err(error) if error.code == Code::ConversationNotFound => {
                return Err(self.caller.session(&request.session_id).await.err().unwrap_or(error));
            }
            sent => sent?,
        };
        self.session = Some(session);
        self.follow(turn, streams);
        Ok(Reply::Accepted {})
    }

    async fn get_session(&mut self, request: GetSession) -> Result<Reply> {
        let (session, conversation) = self.caller.session(&request.session_id).await?;
        let mut turn = None;
        let mut busy = conversation.busy;
        if busy {
            turn = self.caller.running_turn(conversation.id).await?;
            // It may have ended since, and a client that is told `active` waits for its events.
            busy = turn.is_some() || self.caller.conversation(conversation.id).await?.busy;
        }
        if let Some(turn) = turn {
            self.follow(turn, true);
        }
        Ok(Reply::session(
            session,
            self.caller.user(),
            Some(if busy { Status::Active } else { Status::Idle }),
        ))
    }

    async fn get_messages(&mut self, request: GetMessages) -> Result<Reply> {
        let (_, conversation) = self.caller.session(&request.session_id).await?;
        let page = self.caller.messages(conversation.id, &request.page()).await?;
        Ok(Reply::messages(page, conversation.id, self.caller.user()))
    }

    async fn confirm(&mut self, Confirm { session_id, approved }: Confirm) -> Result<Reply> {
        let (_, conversation) = self.caller.session(&session_id).await.map_err(|error| match error.code {
            Code::SessionNotFound => Error { code: Code::NoPendingConfirmation, ..error },
            _ => error,
        })?;
        let turn = self.caller.confirm(conversation.id, None, approved).await?;
        self.follow(turn, true);
        Ok(Reply::Confirmed { approved })
    }

    async fn cancel(&mut self, request: Cancel, request_id: Option<&str>) -> Result<()> {
        let mut with_id = self.followed.values().filter(|followed| Some(&*followed.request_id) == request_id);
        let turn = match (with_id.next(), with_id.next(), request.session_id) {
            (Some(followed), None, _) => Some(followed.turn.clone()),
            (_, _, Some(session_id)) => self.turn_of(&session_id).await?,
            _ if self.followed.len() == 1 => self.followed.values().next().map(|only| only.turn.clone()),
            _ => None,
        };
        if let Some(turn) = turn {
            turn.cancel();
            self.follow(turn, true);
        }
        Ok(())
    }

    /// The session's running turn, from now on. An unknown session just has none.
    async fn turn_of(&mut self, session_id: &str) -> Result<Option<Turn>> {
        match self.caller.session(session_id).await {
            Ok((_, conversation)) => Ok(self.caller.running_turn(conversation.id).await?.map(Turn::from_now)),
            Err(error) if error.code == Code::SessionNotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}
