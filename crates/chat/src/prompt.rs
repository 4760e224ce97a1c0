//! Lays out a request so that all but its end is the same from turn to turn.

use std::sync::Arc;

use knowhow_model::{Message, Part, Placement, Profile, Request};
use knowhow_store::{NewPrefix, PrefixRow};

use crate::record::{Setup, TurnText};
use crate::text::digest;
use crate::{Addition, ChatError, SystemRecord, Tool};

/// A turn's prompt, but for the history.
pub(crate) struct Prompt {
    /// By name, so that the order of registration doesn't matter.
    pub(crate) tools: Vec<Arc<dyn Tool>>,
    /// Its messages are this turn's, and the history goes before them.
    pub(crate) request: Request,
    pub(crate) attachments_folder: Option<String>,
    placement: Placement,
    this_turn: Vec<TurnText>,
    system_record: Option<Arc<SystemRecord>>,
}

impl Prompt {
    pub(crate) fn new(
        additions: Vec<Addition>,
        placement: Placement,
        parts: Vec<Part>,
    ) -> Result<Self, ChatError> {
        let (mut tools, mut this_turn, mut system_record) = (Vec::new(), Vec::new(), None);
        let (mut system, mut instructions, mut preface) = (Vec::new(), Vec::new(), Vec::new());
        let some = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let mut attachments_folder = None;
        for addition in additions {
            let folder = addition.attachments_folder.filter(|_| !addition.tools.is_empty());
            attachments_folder = folder.or(attachments_folder);
            system.extend(some(addition.system));
            system_record = addition.system_record.or(system_record);
            tools.extend(addition.tools);
            for (text, texts, is_instructions) in
                [(addition.instructions, &mut instructions, true), (addition.data, &mut preface, false)]
            {
                let Some(text) = some(text) else { continue };
                this_turn.push(TurnText {
                    is_instructions,
                    sources: addition.sources.clone(),
                    title: addition.title.clone().filter(|_| is_instructions),
                    bytes: text.len(),
                    digest: digest(&text),
                });
                texts.push(text);
            }
        }
        tools.sort_by(|a, b| a.spec().name.cmp(&b.spec().name));
        if let Some([twin, _]) = tools.array_windows().find(|[a, b]| a.spec().name == b.spec().name) {
            return Err(ChatError::ToolNamedTwice(twin.spec().name.clone()));
        }

        let specs = tools.iter().map(|tool| tool.spec().clone()).collect();
        let mut request = Request { tools: specs, system: system.join("\n\n"), ..Request::default() };
        if !instructions.is_empty() {
            let instructions = instructions.join("\n\n");
            match placement {
                Placement::AfterHistory => request.messages.push(Message::System { text: instructions }),
                Placement::User => preface.insert(0, instructions),
                Placement::First => {
                    let gap = if request.system.is_empty() { "" } else { "\n\n" };
                    request.system = [&request.system, gap, &instructions].concat();
                    request.turn_system_bytes = gap.len() + instructions.len();
                }
            }
        }
        request.messages.push(Message::User { preface, parts });
        Ok(Self { tools, request, attachments_folder, placement, this_turn, system_record })
    }

    /// What is stored of it: its prefix, and its setup as JSON.
    pub(crate) fn record(&self, model: &Profile) -> (NewPrefix, String) {
        let tools = serde_json::to_string(&self.request.tools).expect("tools are plain data");
        let (system, record) = (self.request.lasting_system().to_owned(), self.system_record.as_deref());
        let setup = Setup {
            model: model.name.clone(),
            context: model.context,
            placement: self.placement,
            tools: digest(&tools),
            system: digest(&system),
            this_turn: self.this_turn.clone(),
        };
        let digest =
            digest(&[&*setup.tools, &setup.system, record.map_or("", |record| &record.digest)].concat());
        let prefix = NewPrefix {
            row: PrefixRow { digest, tools, system, record: record.map(|record| record.json.clone()) },
            skills: record.map(|record| record.quoted.clone()).unwrap_or_default(),
        };
        (prefix, serde_json::to_string(&setup).expect("a setup is plain data"))
    }
}
