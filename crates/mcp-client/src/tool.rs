use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use knowhow::model::ToolSpec;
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

    async fn call(&self, arguments: Value, _: Arc<TurnInfo>) -> Result<String, ToolError> {
        let call = CallToolRequestParams::new(self.listed.name.clone())
            .with_arguments(serde_json::from_value(arguments)?);
        let result = self.server.call(call, is_read_only(&self.listed)).await?;
        if result.is_error == Some(true) { Err(text_of(result).into()) } else { Ok(text_of(result)) }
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

fn text_of(result: CallToolResult) -> String {
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let text = |block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => format!("[An image, {}, which can't be shown.]", image.mime_type),
        ContentBlock::Audio(audio) => format!("[Audio, {}, which can't be played.]", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[A link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            _ => "[A binary resource, which can't be shown.]".to_owned(),
        },
        _ => "[Content of an unknown kind, which can't be shown.]".to_owned(),
    };
    // A server that gives both repeats the structure in its text.
    let structure = result.structured_content.filter(|_| !has_text).map(|value| value.to_string());
    let text = result.content.into_iter().map(text).chain(structure).collect::<Vec<_>>().join("\n\n");
    if text.is_empty() { "[The tool gave nothing.]".to_owned() } else { text }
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
    fn every_kind_of_result_becomes_text() {
        let (text, image) = (
            json!({"type": "text", "text": "A"}),
            json!({"type": "image", "data": "", "mimeType": "image/png"}),
        );
        for (result, expected) in [
            (json!({"content": [text, image]}), "A\n\n[An image, image/png, which can't be shown.]"),
            (json!({"content": [text], "structuredContent": {"a": 1}}), "A"),
            (json!({"content": [], "structuredContent": {"a": 1}}), "{\"a\":1}"),
            (json!({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "B"}}]}), "[a:b]\nB"),
            (json!({"content": []}), "[The tool gave nothing.]"),
        ] {
            assert_eq!(text_of(serde_json::from_value(result).unwrap()), expected);
        }
    }
}
