//! Estimates the size of a prompt.

use knowhow_model::{File, Message, ModelError, Part, Profile, Request};

pub(crate) const MESSAGE_TOKENS: usize = 4;
const IMAGE_TOKENS: usize = 1500;

/// Errs on the high side: no tokenizer is at hand for most models.
pub(crate) fn tokens(text: &str) -> usize {
    let (ascii, other) = if text.is_ascii() {
        (text.len(), 0)
    } else {
        let ascii = text.bytes().filter(u8::is_ascii).count();
        (ascii, text.chars().count() - ascii)
    };
    (ascii * 2).div_ceil(7) + other
}

/// A guess, as its pages aren't counted. A server that finds it too long says so.
pub(crate) fn pdf_tokens(file: &File) -> usize {
    (file.blob.size / 10).clamp(IMAGE_TOKENS, 20 * IMAGE_TOKENS)
}

pub(crate) fn part_tokens(parts: &[Part]) -> usize {
    let size = |part: &Part| match part {
        Part::Text(text) => tokens(text),
        Part::Image(_) => IMAGE_TOKENS,
        Part::File(file) if file.is_pdf() && file.blob.bytes.is_some() => pdf_tokens(file),
        Part::File(file) => tokens(&file.note()),
    };
    parts.iter().map(size).sum()
}

pub(crate) fn message_tokens(messages: &[Message]) -> usize {
    let besides_parts = |message: &Message| match message {
        Message::System { text } => tokens(text),
        Message::User { preface, .. } => preface.iter().map(|text| tokens(text)).sum(),
        Message::Assistant { text, calls, replay } => {
            let reasoning =
                replay.lasting.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
            calls.iter().map(|call| &*call.arguments).chain(reasoning).chain([&**text]).map(tokens).sum()
        }
        Message::Tool { .. } => 0,
    };
    messages
        .iter()
        .map(|message| MESSAGE_TOKENS + part_tokens(message.parts()) + besides_parts(message))
        .sum()
}

pub(crate) fn request_tokens(request: &Request) -> usize {
    let tools: usize = request
        .tools
        .iter()
        .map(|tool| tokens(&tool.description) + tokens(&tool.parameters.to_string()))
        .sum();
    tools + tokens(&request.system) + message_tokens(&request.messages)
}

/// Refuses a prompt that the model's server would cut without a word.
pub(crate) fn check_fit(
    request: &Request,
    Profile { context, drops_overflow, .. }: &Profile,
) -> Result<(), ModelError> {
    if *drops_overflow && request_tokens(request) > *context {
        return Err(ModelError::ContextFull(format!(
            "it is taken to hold {context} tokens. If it holds more, set its `context`, or KNOWHOW_MODEL_CONTEXT."
        )));
    }
    Ok(())
}
