//! What a running tool call gives besides its text.

use std::fmt;
use std::sync::Arc;

use knowhow_model::Part;
use parking_lot::Mutex;

use crate::live::Live;
use crate::{Citation, Event, MESSAGE_BYTES, Progress, ToolError};

const MOST_PARTS: usize = 20;
const PART_BYTES: usize = 16 << 20;
/// About what an event takes besides its text, so that many tiny reports reach the limit too.
const EVENT_BYTES: usize = 128;

/// One tool call's way to report progress, and to add images, files and sources to its result.
#[derive(Clone, Default)]
pub struct Output(Option<Arc<Call>>);

struct Call {
    id: String,
    tool: String,
    live: Arc<Live>,
    /// `None` once the call has ended.
    given: Mutex<Option<Given>>,
}

#[derive(Default)]
pub(crate) struct Given {
    pub(crate) parts: Vec<Part>,
    pub(crate) sources: Vec<Citation>,
    progress_bytes: usize,
}

impl Output {
    pub(crate) fn new(call: &knowhow_model::ToolCall, live: &Arc<Live>) -> Self {
        let (id, tool, given) = (call.id.clone(), call.name.clone(), Mutex::new(Some(Given::default())));
        Self(Some(Arc::new(Call { id, tool, live: Arc::clone(live), given })))
    }

    /// Shows more text to those who follow the turn. The model doesn't see it, and it isn't stored. Past 1 MiB for
    /// a call, the rest is dropped.
    pub fn progress(&self, text: impl Into<String>) {
        let text = text.into();
        self.with(|call, given| {
            given.progress_bytes += text.len() + EVENT_BYTES;
            if given.progress_bytes <= MESSAGE_BYTES {
                let (call_id, name) = (call.id.clone(), call.tool.clone());
                call.live.push(Event::Progress(Progress { call_id, name, text }));
            }
        });
    }

    /// Adds a part to the result, after its text. A result takes 20 parts of at most 16 MiB each.
    pub fn attach(&self, part: Part) -> Result<(), ToolError> {
        let size = part.blobs().map(|blob| blob.size).sum::<usize>() + part.text().map_or(0, str::len);
        let attach = |_: &Call, given: &mut Given| {
            let fits = given.parts.len() < MOST_PARTS && size <= PART_BYTES;
            fits.then(|| given.parts.push(part)).ok_or("A result takes 20 parts of at most 16 MiB each.")
        };
        Ok(self.with(attach).unwrap_or(Ok(()))?)
    }

    /// Says that the result is text that was looked up in `source`. Such a result is never in the prompt twice, and a
    /// compaction leaves a pointer to it instead of a paraphrase.
    pub fn cite(&self, source: Citation) {
        self.with(|_, given| given.sources.push(source));
    }

    /// Ends the call. Whatever its tool gives after this is ignored.
    pub(crate) fn take(&self) -> Given {
        self.0.as_ref().and_then(|call| call.given.lock().take()).unwrap_or_default()
    }

    fn with<T>(&self, change: impl FnOnce(&Call, &mut Given) -> T) -> Option<T> {
        let call = self.0.as_ref()?;
        Some(change(call, call.given.lock().as_mut()?))
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Output")
    }
}
