//! The tools as the model sees them. Their descriptions are billed on every turn.

use std::sync::{Arc, LazyLock};

use knowhow_catalog::{Snapshot, argument, unblocked};
use knowhow_chat::{Tool, ToolError, TurnInfo};
use knowhow_model::ToolSpec;
use knowhow_sandbox::{DATA, Sandbox};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::workspace::Workspace;
use crate::{BASH, CREATE_FILE, VIEW_FILE, Workspaces, view};

static BASH_SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
    ToolSpec {
    name: BASH.into(),
    description: "Runs a command in a Linux sandbox. No process outlasts it. It starts in /mnt/data, which has the \
        user's attachments and is kept. Files in /mnt/data/outputs are delivered to the user. Python has pandas, \
        matplotlib, and Office and PDF libraries. The network reaches only pip, npm and allowed domains."
        .into(),
    parameters: json!({"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}),
}
});

static CREATE_SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: CREATE_FILE.into(),
    description: "Writes or replaces a text file under /mnt/data.".into(),
    parameters: json!({
        "type": "object",
        "properties": {"path": {"type": "string"}, "text": {"type": "string"}},
        "required": ["path", "text"],
    }),
});

static VIEW_SPEC: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
    name: VIEW_FILE.into(),
    description: "Shows you an image file, or a page of a PDF.".into(),
    parameters: json!({
        "type": "object",
        "properties": {"path": {"type": "string"}, "page": {"type": "integer"}},
        "required": ["path"],
    }),
});

/// What one turn's tools share.
struct Shared {
    all: Arc<Workspaces>,
    sandbox: Arc<dyn Sandbox>,
    skills: Snapshot,
    /// `None` until the first call. It is boxed because most turns make none.
    workspace: Mutex<Option<Box<Workspace>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Bash,
    Create,
    View,
}

struct WorkspaceTool(Kind, Arc<Shared>);

pub(crate) fn for_turn(
    all: Arc<Workspaces>,
    sandbox: Arc<dyn Sandbox>,
    skills: Snapshot,
    takes_images: bool,
) -> Vec<Arc<dyn Tool>> {
    let shared = Arc::new(Shared { all, sandbox, skills, workspace: Mutex::default() });
    let kinds = [Kind::Bash, Kind::Create].into_iter().chain(takes_images.then_some(Kind::View));
    kinds.map(|kind| Arc::new(WorkspaceTool(kind, Arc::clone(&shared))) as Arc<dyn Tool>).collect()
}

#[async_trait::async_trait]
impl Tool for WorkspaceTool {
    fn spec(&self) -> &ToolSpec {
        match self.0 {
            Kind::Bash => &BASH_SPEC,
            Kind::Create => &CREATE_SPEC,
            Kind::View => &VIEW_SPEC,
        }
    }

    fn needs_confirmation(&self) -> bool {
        false
    }

    async fn call(&self, arguments: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        let Shared { all, sandbox, skills, workspace } = &*self.1;
        let text = |key: &str| arguments[key].as_str().ok_or_else(|| format!("Give `{key}` as a string."));
        let subject = text(if self.0 == Kind::Bash { "command" } else { "path" })?;
        let mut workspace = workspace.lock().await;
        let workspace = match &mut *workspace {
            Some(open) => open,
            closed => closed.insert(Box::new(Workspace::open(Arc::clone(all), &turn).await?)),
        };
        let result = match self.0 {
            Kind::Bash => return workspace.run(&**sandbox, subject, skills, &turn).await,
            Kind::Create => create(workspace, subject, text("text")?).await?,
            Kind::View => {
                let (command, _) = workspace.command(view::SCRIPT, skills, &turn).await?;
                view::show(&**sandbox, command, subject, &argument(&arguments, "page"), &turn.output).await?
            }
        };
        Ok(workspace.notes.drain(..).chain([result]).collect::<Vec<_>>().join("\n"))
    }

    async fn end_turn(&self, turn: Arc<TurnInfo>) -> Result<(), ToolError> {
        let Some(workspace) = self.1.workspace.lock().await.take() else { return Ok(()) };
        workspace.close(&turn.files).await
    }
}

async fn create(workspace: &Workspace, given: &str, text: &str) -> Result<String, ToolError> {
    let inside = given.strip_prefix(DATA).and_then(|rest| rest.strip_prefix('/')).unwrap_or(given);
    let parts: Vec<_> = inside.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if inside.starts_with(['/', '~']) || inside.ends_with('/') || parts.is_empty() || parts.contains(&"..") {
        return Err(format!("Give the path of a file under {DATA}. To write elsewhere, use {BASH}.").into());
    }
    let (data, path, bytes) = (workspace.data.clone(), parts.join("/"), text.as_bytes().to_vec());
    let done = format!("Wrote {} bytes to {DATA}/{path}.", bytes.len());
    unblocked(move || data.replace_file(&path, &bytes))
        .await
        .map_err(|error| format!("{given:?} can't be written: {error}."))?;
    Ok(done)
}
