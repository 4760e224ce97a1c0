//! Collects a command's output: live for those who watch, and cut to size for the model.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use knowhow_catalog::unblocked;
use knowhow_chat::Output;
use knowhow_sandbox::DATA;
use knowhow_store::SecretRow;

use crate::folder::Folder;
use crate::mask::Mask;

/// How much of the start, and of the end, of a long output the model gets.
const END_BYTES: usize = 10_000;
/// Where long output goes while its command runs, out of the command's sight.
const SPOOL: &str = "output";
const LOGS: &str = ".logs";
/// The server writes these, so the sandbox's disk limit doesn't stop them.
const KEPT_LOGS: u64 = 10;

pub(crate) struct Capture<'a> {
    live: &'a Output,
    decoder: encoding_rs::Decoder,
    mask: Mask<'a>,
    root: &'a Folder,
    /// All of the output, until it is spooled. From then on it has only the two ends.
    kept: Vec<u8>,
    size: usize,
    spool: Option<io::Result<BufWriter<File>>>,
}

impl<'a> Capture<'a> {
    pub(crate) fn new(live: &'a Output, secrets: &'a [SecretRow], root: &'a Folder) -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self { live, decoder, mask: Mask::new(secrets), root, kept: Vec::new(), size: 0, spool: None }
    }

    pub(crate) fn push(&mut self, piece: &[u8], is_last: bool) {
        let piece = self.mask.push(piece, is_last);
        let mut text =
            String::with_capacity(self.decoder.max_utf8_buffer_length(piece.len()).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&piece, &mut text, is_last);
        if !text.is_empty() {
            self.live.progress(text);
        }
        self.size += piece.len();
        self.kept.extend_from_slice(&piece);
        if self.size <= 2 * END_BYTES {
            return;
        }
        let unwritten = if self.spool.is_some() { &piece } else { &self.kept };
        let spool = self.spool.take().unwrap_or_else(|| self.root.create(SPOOL, false).map(BufWriter::new));
        self.spool = Some(spool.and_then(|mut file| file.write_all(unwritten).map(|()| file)));
        self.kept.drain(END_BYTES..self.kept.len() - END_BYTES);
    }

    /// The text for the model. Long output is saved whole in `data`.
    pub(crate) async fn finish(mut self, data: &Folder) -> String {
        self.push(&[], true);
        let Some(spool) = self.spool else { return String::from_utf8_lossy(&self.kept).into_owned() };
        let (root, data) = (self.root.clone(), data.clone());
        let whole = match unblocked(move || spool?.flush().and_then(|()| keep_log(&root, &data))).await {
            Ok(name) => format!("The whole output is in {DATA}/{LOGS}/{name}"),
            Err(error) => format!("The whole output couldn't be saved: {error}"),
        };
        let [start, end] = [&self.kept[..END_BYTES], &self.kept[END_BYTES..]].map(String::from_utf8_lossy);
        format!("{start}\n[{} bytes are left out here. {whole}]\n{end}", self.size - 2 * END_BYTES)
    }
}

/// Moves the spooled output among the numbered logs, and removes the old ones.
fn keep_log(root: &Folder, data: &Folder) -> io::Result<String> {
    let logs = data.make_folder(LOGS)?;
    let number =
        |entry: cap_std::fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".txt")?.parse().ok();
    let numbers: Vec<u32> = logs.entries()?.flatten().filter_map(number).collect();
    let next = numbers.iter().max().map_or(1, |last| u64::from(*last) + 1);
    for old in numbers.into_iter().filter(|old| u64::from(*old) + KEPT_LOGS <= next) {
        logs.remove(&format!("{old}.txt"))?;
    }
    let name = format!("{next}.txt");
    root.move_to(SPOOL, &logs, &name)?;
    Ok(name)
}
