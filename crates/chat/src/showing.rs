//! What a model is shown of a user's files. It depends only on the files, the agent and the model, so it stays cached.

use futures_util::TryStreamExt;
use knowhow_model::{File, Message, Part};
use knowhow_store::{Store, StoreError};

use crate::tokens::pdf_tokens;
use crate::{attachments, fenced};

/// Of all the text files in one message, unless that is over a quarter of the context.
const TEXT_BYTES: usize = 200_000;
const BYTES_PER_TOKEN: usize = 3;
/// Of all the PDFs in a prompt. With the images, that stays within Anthropic's 32 MB for a request.
const PDF_BYTES: usize = 10 << 20;

pub(crate) struct Showing {
    /// Where the agent's tools have the files, if they do.
    pub(crate) folder: Option<String>,
    /// How many tokens the model holds.
    pub(crate) context: usize,
    pub(crate) takes_pdfs: bool,
}

impl Showing {
    /// Puts text in place of each file of the user's. Only a PDF that the model is sent stays, with its bytes.
    pub(crate) async fn show(&self, store: &Store, messages: &mut [Message]) -> Result<(), StoreError> {
        let mut pdf_room = PDF_BYTES;
        // The latest PDFs get the room.
        for message in messages.iter_mut().rev() {
            let Message::User { parts, .. } = message else { continue };
            if parts.len() == 1 {
                continue;
            }
            let mut text_room = self.text_room();
            for part in std::mem::take(parts) {
                match (&self.folder, part) {
                    (_, Part::Text(text)) if text.trim().is_empty() => {}
                    (Some(folder), part) => {
                        let note = part.as_file().map(|File { name, blob }| {
                            Part::Text(format!("[Attached: {folder}/{name} ({} bytes)]", blob.size))
                        });
                        parts.extend(
                            note.into_iter().chain(Some(part).filter(|part| !matches!(part, Part::File(_)))),
                        );
                    }
                    (None, Part::File(mut file)) if self.sends(&file) && file.blob.size <= pdf_room => {
                        pdf_room -= file.blob.size;
                        attachments::load(store, vec![&mut file.blob]).await?;
                        parts.push(Part::File(file));
                    }
                    (None, Part::File(file)) => {
                        parts.push(Part::Text(self.as_text(store, &file, &mut text_room).await?));
                    }
                    (None, part) => parts.push(part),
                }
            }
        }
        Ok(())
    }

    /// About how many tokens the content of a stored message's files takes.
    pub(crate) fn tokens(&self, parts: &[Part]) -> usize {
        let (mut pdfs, mut bytes) = (0, 0);
        for part in parts.iter().filter(|_| self.folder.is_none()) {
            match part {
                Part::File(file) if self.sends(file) => pdfs += pdf_tokens(file),
                Part::File(file) => bytes += file.blob.size,
                Part::Text(_) | Part::Image(_) => {}
            }
        }
        pdfs + bytes.min(self.text_room()) / BYTES_PER_TOKEN
    }

    fn sends(&self, file: &File) -> bool {
        self.takes_pdfs && file.is_pdf()
    }

    fn text_room(&self) -> usize {
        TEXT_BYTES.min(self.context / 4 * BYTES_PER_TOKEN)
    }

    async fn as_text(&self, store: &Store, file: &File, room: &mut usize) -> Result<String, StoreError> {
        let File { name, blob } = file;
        let unread =
            |why: &str| Ok(format!("[Attached: {name} ({} bytes). You can't read it: {why}.]", blob.size));
        if file.is_pdf() {
            return unread(if self.takes_pdfs {
                "you are sent only the latest 10 MB of PDFs"
            } else {
                "this model takes no PDFs"
            });
        }
        if *room == 0 {
            return unread("the files before it took all the room");
        }
        let start = store.read_blob(&blob.digest, blob.size).try_next().await;
        let start = start.map_err(|error| StoreError::Database(error.to_string()))?.unwrap_or_default();
        let start = &start[..start.len().min(*room)];
        let Some(text) = decode(start, blob.media_type.starts_with("text/")) else {
            return unread("it isn't text, and you have no tool that opens it");
        };
        *room -= start.len();
        let cut =
            (start.len() < blob.size).then(|| format!(" shown=\"only the first {} bytes\"", start.len()));
        let attributes = format!(" name=\"{name}\" bytes=\"{}\"{}", blob.size, cut.unwrap_or_default());
        Ok(fenced("file", &attributes, &text))
    }
}

/// UTF-8, or UTF-16 with its mark. What is said to be text may also be in the encoding of older spreadsheets.
fn decode(bytes: &[u8], is_said_to_be_text: bool) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // The last character may have been cut.
    let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
    match (text.contains('\0'), text.contains(char::REPLACEMENT_CHARACTER)) {
        (false, false) => Some(text.into()),
        (false, true) if is_said_to_be_text => Some(encoding_rs::WINDOWS_1252.decode(bytes).0.into()),
        _ => None,
    }
}

/// Puts a note in place of the PDFs that a model was to be sent, and says whether there were any.
pub(crate) fn leave_out_pdfs(messages: &mut [Message]) -> bool {
    let users = messages.iter_mut().filter(|message| matches!(message, Message::User { .. }));
    let replaced = users.flat_map(Message::parts_mut).filter_map(|part| {
        let Part::File(File { name, .. }) = part else { return None };
        *part = Part::Text(format!("[Attached: {name}. You can't read it: your server refused it.]"));
        Some(())
    });
    replaced.count() > 0
}
