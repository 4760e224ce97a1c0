use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use knowhow::model::{Blob, File, Image, Part, ToolSpec};
use knowhow::{OWN_TOOLS, ToolError, TurnInfo, async_trait};
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::Value;

use crate::server::Server;
use crate::spec::is_read_only;

/// The longest name that every provider takes.
const NAME_CHARS: usize = 64;

/// One of a server's tools, for [`Builder::tool`](knowhow::Builder::tool) or [`Agent::tool`](knowhow::Agent::tool).
pub struct McpTool {
    spec: ToolSpec,
    server: Arc<Server>,
    /// As the server listed it.
    listed: Tool,
}

#[async_trait]
impl knowhow::Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn needs_confirmation(&self) -> bool {
        self.server.spec.confirms(&self.listed)
    }

    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        let call = CallToolRequestParams::new(self.listed.name.clone())
            .with_arguments(serde_json::from_value(arguments)?);
        let result = self.server.call(call, is_read_only(&self.listed)).await?;
        let is_error = result.is_error == Some(true);
        let (mut text, attachments) = parts_of(result);
        // The call has taken effect, so a part that doesn't fit mustn't turn it into a failure.
        let mut refusals = Vec::new();
        for part in attachments {
            // A file is for the user. A picture with no name, such as a screenshot, is only for the model.
            let file = part.as_file().filter(|_| part.image().is_none_or(|image| image.name.is_some()));
            if let Some(file) = file.filter(|_| turn.files.is_available() && !is_error) {
                let note = format!("\n\n[{:?} goes to the user with your reply.]", file.name);
                match turn.files.deliver(file).await {
                    Ok(()) => text.push_str(&note),
                    Err(reason) => refusals.push(reason),
                }
                if part.image().is_none() {
                    continue;
                }
            }
            refusals.extend(turn.output.attach(part).err());
        }
        if let Some(reason) = refusals.first() {
            text = format!("{text}\n\n[{} of its images and files are left out. {reason}]", refusals.len());
        }
        if is_error { Err(text.into()) } else { Ok(text) }
    }
}

pub(crate) fn named_apart(tools: &[(&Arc<Server>, &Tool)]) -> Vec<McpTool> {
    let mut uses: HashMap<_, usize> = OWN_TOOLS.iter().map(|name| ((*name).to_owned(), 1)).collect();
    for (_, tool) in tools {
        *uses.entry(allowed(&tool.name)).or_default() += 1;
    }
    let mut taken: HashSet<_> = uses.keys().cloned().collect();
    let name_one = |(server, tool): &(&Arc<Server>, &Tool)| {
        let mut name = allowed(&tool.name);
        if uses[&name] > 1 {
            let long = allowed(&format!("{}_{name}", server.name));
            name.clone_from(&long);
            let mut number = 1;
            while !taken.insert(name.clone()) {
                number += 1;
                name = format!("{long:.56}_{number}");
            }
        }
        let description =
            tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default().to_owned();
        let spec = ToolSpec { name, description, parameters: (*tool.input_schema).clone().into() };
        McpTool { spec, server: Arc::clone(server), listed: (*tool).clone() }
    };
    tools.iter().map(name_one).collect()
}

/// MCP allows names, such as `orders.find`, that providers refuse.
fn allowed(name: &str) -> String {
    let name = if name.is_empty() { "tool" } else { name };
    name.chars()
        .take(NAME_CHARS)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}

/// A result's text, and its images and files.
fn parts_of(result: CallToolResult) -> (String, Vec<Part>) {
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let unreadable = || Part::Text("[Content that can't be read.]".to_owned());
    let binary = |name: Option<String>, media_type: &str, digits: &str| {
        let Some(blob) = Blob::from_base64(media_type, digits) else { return unreadable() };
        match Image::from_blob(blob.clone()) {
            Some(image) => Part::Image(Image { name, ..image }),
            // Such as `audio.wav`.
            None => Part::File(File { name: name.unwrap_or_else(|| media_type.replace('/', ".")), blob }),
        }
    };
    let part = |block| match block {
        ContentBlock::Text(block) => Part::Text(block.text),
        ContentBlock::Image(image) => binary(None, &image.mime_type, &image.data),
        ContentBlock::Audio(audio) => binary(None, &audio.mime_type, &audio.data),
        ContentBlock::ResourceLink(link) => Part::Text(format!("[A link to {}: {}]", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                Part::Text(format!("[{uri}]\n{text}"))
            }
            ResourceContents::BlobResourceContents { uri, blob, mime_type, .. } => {
                let name = uri.rsplit(['/', ':']).find(|name| !name.is_empty()).unwrap_or("file");
                binary(
                    Some(knowhow::safe_name(&percent_encoding::percent_decode_str(name).decode_utf8_lossy())),
                    mime_type.as_deref().unwrap_or("application/octet-stream"),
                    &blob,
                )
            }
            _ => unreadable(),
        },
        _ => unreadable(),
    };
    // A server that gives both repeats the structure in its text.
    let structure =
        result.structured_content.filter(|_| !has_text).map(|value| Part::Text(value.to_string()));
    let (texts, attachments): (Vec<_>, Vec<_>) =
        result.content.into_iter().map(part).chain(structure).partition(|part| part.text().is_some());
    let text = texts.iter().filter_map(Part::text).collect::<Vec<_>>().join("\n\n");
    let nothing =
        if attachments.is_empty() { "[The tool gave nothing.]" } else { "[The tool gave no text.]" };
    (if text.is_empty() { nothing.to_owned() } else { text }, attachments)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ServerSpec;

    #[test]
    fn names_are_kept_unless_they_collide_and_are_then_apart() {
        let server =
            |name: &str| Arc::new(Server::new(name.into(), ServerSpec::command("x", [""; 0])).unwrap());
        let (a, b, long) = (server("a"), server("b"), "x".repeat(70));
        let cases = [
            (&a, "only", "only".to_owned()),
            (&a, "both", "a_both".into()),
            (&b, "both", "b_both_2".into()),
            (&b, "b_both", "b_both".into()),
            (&a, "read_skill", "a_read_skill".into()),
            (&a, "y.z", "a_y_z".into()),
            (&a, "y/z", "a_y_z_2".into()),
            (&a, &long, format!("a_{long:.62}")),
            (&a, &long[1..], format!("a_{long:.54}_2")),
        ];
        let tools =
            cases.each_ref().map(|(_, name, _)| Tool::new((*name).to_owned(), "", serde_json::Map::new()));
        let listed: Vec<_> = cases.iter().map(|case| case.0).zip(&tools).collect();
        let names: Vec<_> = named_apart(&listed).into_iter().map(|tool| tool.spec.name).collect();
        assert_eq!(names, cases.map(|case| case.2));
    }

    #[test]
    fn every_kind_of_result_becomes_text_or_an_attachment() {
        let (text, image, file) = (
            json!({"type": "text", "text": "A"}),
            json!({"type": "image", "data": "AAAA", "mimeType": "image/png"}),
            json!({"type": "resource", "resource": {"uri": "file:///x/b.pdf", "blob": "AAAA"}}),
        );
        let picture = Part::Image(Image::new("data:image/png;base64,AAAA", None).unwrap());
        let pdf =
            Part::File(File { name: "b.pdf".into(), blob: Blob::new("application/octet-stream", [0; 3]) });
        for (result, expected, attached) in [
            (json!({"content": [text, image, file]}), "A", vec![picture.clone(), pdf]),
            (json!({"content": [image]}), "[The tool gave no text.]", vec![picture]),
            (json!({"content": [text], "structuredContent": {"a": 1}}), "A", vec![]),
            (json!({"content": [], "structuredContent": {"a": 1}}), "{\"a\":1}", vec![]),
            (
                json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "B"}}]}),
                "[a:b]\nB",
                vec![],
            ),
            (json!({"content": []}), "[The tool gave nothing.]", vec![]),
        ] {
            assert_eq!(parts_of(serde_json::from_value(result).unwrap()), (expected.to_owned(), attached));
        }
    }
}
