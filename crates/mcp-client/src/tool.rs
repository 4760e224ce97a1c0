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
