//! The skills extension; and for hosts without it, tools for the model and a prompt for each skill.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use knowhow::format::SKILL_MD;
use knowhow::model::ToolSpec;
use knowhow::{Code, Entry, Error, Library, Package, PackageFile, SkillName, WayIn};
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult,
    GetPromptRequestParams, GetPromptResponse, GetPromptResult, GetSkillRequestParams, GetSkillResult,
    Implementation, InitializeRequestParams, InitializeResult, ListPromptsResult, ListResourcesResult,
    ListSkillsResult, ListToolsResult, PaginatedRequestParams, Prompt, PromptArgument, PromptMessage,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource, ResourceContents,
    ServerCapabilities, Skill, SkillFrontmatter, SkillResource, SkillResources, Tool, ToolAnnotations,
};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::uri;

const PAGE: usize = 1000;
/// A prompt's one argument.
const REQUEST: &str = "request";

type Context = rmcp::service::RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;
type Paging = Option<PaginatedRequestParams>;

/// Answers one request.
#[derive(Clone)]
pub(super) struct McpServer(pub(super) Arc<Library>);

impl McpServer {
    async fn instructions(&self) -> Answer<Option<String>> {
        self.0.instructions().await.map(Some).map_err(refused)
    }

    /// The skill and the path that `uri` names. A host gives its model all resources, so they are only of skills for a model.
    async fn resource(&self, uri: &str) -> Answer<(Package, String)> {
        let missing =
            || ErrorData::resource_not_found(format!("No skill has the resource {uri:.300}."), None);
        let (name, path) = uri::parse(uri).ok_or_else(missing)?;
        match self.0.package(name).await {
            Ok(package) if package.invocation().by_model => Ok((package, path)),
            Err(error) if error.code != Code::SkillNotFound => Err(refused(error)),
            _ => Err(missing()),
        }
    }
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> InitializeResult {
        let can =
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().enable_skills();
        InitializeResult::new(can.build())
            .with_server_info(Implementation::new("knowhow", env!("CARGO_PKG_VERSION")))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Answer<InitializeResult> {
        let mut info = self.negotiate_initialize(&request)?;
        context.peer.set_peer_info(request);
        info.instructions = self.instructions().await?;
        Ok(info)
    }

    async fn discover(&self, _: Context) -> Answer<DiscoverResult> {
        let mut info = self.get_info();
        info.instructions = self.instructions().await?;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn list_skills(&self, paging: Paging, _: Context) -> Answer<ListSkillsResult> {
        let (entries, next_cursor) = page(&self.0, paging, |entry| entry.invocation.by_model);
        let skills = self.0.describe(entries, WayIn::McpExtension, skill).await.map_err(refused)?;
        Ok(ListSkillsResult { next_cursor, ..ListSkillsResult::with_all_items(skills) })
    }

    async fn get_skill(&self, request: GetSkillRequestParams, _: Context) -> Answer<GetSkillResult> {
        let unknown = |error: ErrorData| ErrorData::invalid_params(error.message, None);
        let (package, path) = self.resource(&request.uri).await.map_err(unknown)?;
        if path != SKILL_MD {
            return Err(ErrorData::invalid_params("A skill's URI is skill://<name>/SKILL.md.", None));
        }
        if let Some(reason) = package.left_out_of(WayIn::McpExtension) {
            return Err(ErrorData::invalid_params(reason, None));
        }
        Ok(GetSkillResult::new(skill(package).await.map_err(refused)?))
    }

    async fn list_resources(&self, paging: Paging, _: Context) -> Answer<ListResourcesResult> {
        let (entries, next_cursor) = page(&self.0, paging, |entry| entry.invocation.by_model);
        let resource = |(name, entry): (SkillName, Arc<Entry>)| {
            Resource::new(uri::of(&name, SKILL_MD), name.as_str())
                .with_description(&entry.description)
                .with_mime_type("text/markdown")
        };
        let resources = entries.into_iter().map(resource).collect();
        Ok(ListResourcesResult { next_cursor, ..ListResourcesResult::with_all_items(resources) })
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: Context,
    ) -> Answer<ReadResourceResponse> {
        let (package, path) = self.resource(&request.uri).await?;
        let bytes = package.file(&path).await.map_err(refused)?;
        if path == SKILL_MD {
            self.0.count_use(&package).await;
        }
        let is_markdown = path.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case("md"));
        let contents = match str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')) {
            Some(text) => ResourceContents::text(text, request.uri).with_mime_type(if is_markdown {
                "text/markdown"
            } else {
                "text/plain"
            }),
            None => ResourceContents::blob(BASE64_STANDARD.encode(&bytes), request.uri)
                .with_mime_type("application/octet-stream"),
        };
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    async fn list_tools(&self, _: Paging, _: Context) -> Answer<ListToolsResult> {
        let tool = |spec: &ToolSpec| {
            let schema = spec.parameters.as_object().cloned().unwrap_or_default();
            Tool::new(spec.name.clone(), spec.description.clone(), schema)
                .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
        };
        Ok(ListToolsResult::with_all_items(Library::tools().map(tool).into()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, _: Context) -> Answer<CallToolResponse> {
        let arguments = request.arguments.unwrap_or_default().into();
        match self.0.call(&request.name, &arguments).await {
            Some(Ok(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(Err(error)) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())]).into()),
            None => Err(ErrorData::invalid_params(format!("No tool {:.200} here.", request.name), None)),
        }
    }

    async fn list_prompts(&self, paging: Paging, _: Context) -> Answer<ListPromptsResult> {
        let (entries, next_cursor) = page(&self.0, paging, |entry| entry.invocation.by_user);
        let request =
            PromptArgument::new(REQUEST).with_description("What to use it for.").with_required(false);
        let prompt = |(_, entry): (_, Arc<Entry>)| {
            Prompt::new(entry.name.as_str(), Some(&entry.description), Some(vec![request.clone()]))
        };
        let prompts = entries.into_iter().map(prompt).collect();
        Ok(ListPromptsResult { next_cursor, ..ListPromptsResult::with_all_items(prompts) })
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, _: Context) -> Answer<GetPromptResponse> {
        let section = self.0.named(&request.name).await.map_err(refused)?;
        let typed = request.arguments.as_ref().and_then(|arguments| arguments.get(REQUEST)?.as_str());
        let texts = [section.as_str()].into_iter().chain(typed.filter(|typed| !typed.trim().is_empty()));
        Ok(GetPromptResult::new(texts.map(|text| PromptMessage::new_text(model::Role::User, text)).collect())
            .into())
    }
}

/// One page of the entries, and the cursor for the rest.
fn page(
    library: &Library,
    paging: Paging,
    keep: fn(&Entry) -> bool,
) -> (Vec<(SkillName, Arc<Entry>)>, Option<String>) {
    let after = paging.and_then(|paging| paging.cursor).unwrap_or_default();
    let mut entries = library.entries(&after, PAGE + 1, keep);
    let next = (entries.len() > PAGE).then(|| entries[PAGE - 1].0.to_string());
    entries.truncate(PAGE);
    (entries, next)
}

async fn skill(package: Package) -> knowhow::Result<Skill> {
    let name = package.name();
    let mut frontmatter = SkillFrontmatter::new(name.as_str(), package.description());
    frontmatter.extra.clone_from(package.frontmatter());
    frontmatter.extra.retain(|key, _| key != "name" && key != "description");
    let resource =
        |file: PackageFile| SkillResource::new(uri::of(name, &file.path), file.digest, file.size as u64);
    let files = package.info().await?.files.into_iter().map(resource).collect();
    Ok(Skill::new(uri::of(name, SKILL_MD), frontmatter, SkillResources::Files(files)))
}

fn refused(Error { code, message }: Error) -> ErrorData {
    let data = Some(serde_json::json!({"code": code}));
    match code {
        Code::InternalError | Code::Unavailable => ErrorData::internal_error(message, data),
        Code::FileNotFound => ErrorData::resource_not_found(message, data),
        _ => ErrorData::invalid_params(message, data),
    }
}
