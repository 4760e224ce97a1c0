//! What makes a skill that loads work badly, or deserve a second look.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use rayon::prelude::*;
use regex::bytes::{Regex, RegexBuilder};

use crate::import::ancestors;
use crate::{Found, Problem, Skill, decode, read_file};

/// The spec advises 500 lines and about 5,000 tokens. This leaves room for dense text.
const BODY_LINES: usize = 500;
const BODY_CHARS: usize = 40_000;
const MISSING_FILES_NAMED: usize = 10;

const FETCH: &str = r"\b(curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\s";

/// Few texts have one, and it is far quicker to look for than the whole.
static DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| ascii_pattern(FETCH));
static PIPED_DOWNLOAD: LazyLock<Regex> = LazyLock::new(|| {
    let shell = r"(/\S*/)?((ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)\b";
    let piped =
        format!(r"{FETCH}([^\n|]|\\\n)*\|\s*(sudo\s+(-\S+\s+)*)?(\w+=\S*\s+)*({shell}|python3?\s*(-\s|-?$))");
    let substituted = format!(r#"\b({shell}|source|eval)\s+(-c\s+)?["']?[<$]?\(\s*{FETCH}"#);
    ascii_pattern(&format!("{piped}|{substituted}"))
});

fn ascii_pattern(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).unicode(false).build();
    built.expect("the pattern is valid")
}

/// The parts of a `SKILL.md` that are looked at.
struct Texts<'a> {
    description: &'a str,
    instructions: &'a str,
    body_line: usize,
}

/// Adds the findings for skills on disk. It reads all of their files.
pub fn lint_folders(found: &mut [Found]) {
    found.par_iter_mut().for_each(lint_folder);
}

fn lint_folder(found: &mut Found) {
    let Some(skill) = &found.skill else { return };
    let (description, instructions) = (&skill.document.description, &skill.document.instructions);
    let texts = Texts { description, instructions, body_line: skill.body_line };
    let read = |file: &crate::FileInfo| {
        Some((file.path.to_string(), read_file(&skill.folder, &file.path).ok()?.into()))
    };
    let has_file = |path: &str| skill.folder.join(path).exists();
    found.problems.extend(lint(&texts, skill.files.iter().filter_map(read), has_file));
}

impl Skill {
    /// The findings, with the instructions taken to start at `body_line`.
    pub fn lint(&self, body_line: usize) -> Vec<Problem> {
        let texts = Texts { description: &self.description, instructions: &self.instructions, body_line };
        let files = self.files.iter().map(|(path, file)| (path.to_string(), (*file.bytes).into()));
        let paths: HashSet<_> =
            self.files.keys().flat_map(|path| ancestors(path).chain([path.as_str()])).collect();
        lint(&texts, files, |path| paths.contains(path))
    }
}

fn lint<'a>(
    texts: &Texts,
    files: impl Iterator<Item = (String, Cow<'a, [u8]>)>,
    has_file: impl Fn(&str) -> bool,
) -> Vec<Problem> {
    let body = texts.instructions;
    let in_body =
        |(offset, problem): (usize, Problem)| problem.at(texts.body_line + lines_before(body, offset));
    let mut problems: Vec<_> =
        hidden_unicode(texts.description, "The description").map(|(_, p)| p).into_iter().collect();
    problems.extend(long_body(body));
    problems.extend(missing_files(body, has_file).into_iter().chain(suspect(body, "This line")).map(in_body));
    for (path, bytes) in files {
        let Ok(text) = decode(&bytes) else { continue };
        for (offset, mut problem) in suspect(&text, "it") {
            problem.message =
                format!("{path}, line {}: {}", lines_before(&text, offset) + 1, problem.message);
            problems.push(problem);
        }
    }
    problems
}

fn lines_before(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count()
}

/// The first finding of each kind, with its offset.
fn suspect(text: &str, subject: &str) -> impl Iterator<Item = (usize, Problem)> {
    let download =
        DOWNLOAD.find(text.as_bytes()).and_then(|_| PIPED_DOWNLOAD.find(text.as_bytes())).map(|found| {
            let message =
                format!("{subject} pipes a download into a shell, which runs whatever that server sends.");
            (found.start(), Problem::warning("piped-download", message))
        });
    hidden_unicode(text, subject).into_iter().chain(download)
}

fn hidden_unicode(text: &str, subject: &str) -> Option<(usize, Problem)> {
    let is_selector = |c| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    let is_joiner = |c| matches!(c, '\u{200c}' | '\u{200d}');
    // All of them start with one of three bytes, and looking for those is far quicker than decoding.
    let starts = memchr::memchr3_iter(0xE2, 0xEF, 0xF3, text.as_bytes());
    let around =
        |at: usize| Some(((at, text[at..].chars().next()?), text[..at].chars().next_back().unwrap_or(' ')));
    let ((offset, hidden), _) = starts.filter_map(around).find(|&((_, c), before)| match c {
        // Emoji and many scripts need one of these after a letter of their own; a run of them carries data.
        _ if is_selector(c) => is_selector(before),
        _ if is_joiner(c) => before.is_ascii() || is_joiner(before),
        '\u{200b}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}' => true,
        _ => false,
    })?;
    let message =
        format!("{subject} has U+{:04X}, which a model reads and people don't see.", u32::from(hidden));
    Some((offset, Problem::warning("hidden-unicode", message)))
}

fn long_body(body: &str) -> Option<Problem> {
    let (lines, chars) = (lines_before(body, body.len().saturating_sub(1)) + 1, body.chars().count());
    (lines > BODY_LINES || chars > BODY_CHARS).then(|| {
        let advice = "Every use pays for all of it: move the detail to files.";
        Problem::warning(
            "long-body",
            format!("The instructions have {lines} lines and {chars} characters. {advice}"),
        )
    })
}

/// Parsing is slow, and most skills link only to the web and to their own headings.
fn may_link_to_file(body: &str) -> bool {
    let mut targets =
        memchr::memchr_iter(b']', body.as_bytes()).filter_map(|at| body[at + 1..].strip_prefix(['(', ':']));
    targets.any(|target| {
        !["https://", "http://", "#"].iter().any(|start| target.trim_start_matches(' ').starts_with(start))
    })
}

fn missing_files(body: &str, has_file: impl Fn(&str) -> bool) -> Vec<(usize, Problem)> {
    if !may_link_to_file(body) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let missing = Parser::new(body).into_offset_iter().filter_map(|(event, range)| {
        let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
            return None;
        };
        let target = dest_url.split(['#', '?']).next().unwrap_or_default().replace("%20", " ");
        // URLs, and placeholders such as `url` or `{path}`, name no file.
        let is_path = target.contains(['.', '/'])
            && !target.contains([':', '{', '$', '<', '@', '…'])
            && !target.starts_with('/');
        let is_there = || {
            crate::path::normalize(&target)
                .is_ok_and(|path| crate::path::is_skill_md(&path) || has_file(&path))
        };
        (is_path && !target.ends_with('.') && seen.insert(target.clone()) && !is_there()).then(|| {
            let message = format!("{target:?} isn't among the skill's files, so the agent can't read it.");
            (range.start, Problem::warning("missing-file", message))
        })
    });
    missing.take(MISSING_FILES_NAMED).collect()
}
