//! One `SKILL.md`, from bytes to a [`Document`].

use std::borrow::Cow;

use crate::frontmatter::{self, Frontmatter};
use crate::{Problem, Rule, limits};

/// What a `SKILL.md` says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    /// The frontmatter's `name`, as written.
    pub name: Option<String>,
    pub description: String,
    /// The body, without the frontmatter.
    pub instructions: String,
    /// Every other key of the frontmatter, as valid YAML.
    pub extra: String,
    pub invocation: Invocation,
}

/// Who may call on a skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Invocation {
    /// False with `disable-model-invocation: true`.
    pub by_model: bool,
    /// False with `user-invocable: false`.
    pub by_user: bool,
}

impl Default for Invocation {
    fn default() -> Self {
        Self { by_model: true, by_user: true }
    }
}

/// The outcome of [`parse`]. Without a document, the last problem is the reason.
#[derive(Debug, Default)]
pub struct Parsed {
    pub document: Option<Document>,
    pub problems: Vec<Problem>,
    /// Whether a frontmatter gave a name or a description.
    pub has_skill_frontmatter: bool,
    /// The line that the instructions start on.
    pub(crate) body_line: usize,
    pub(crate) name_line: Option<usize>,
}

/// Reads a `SKILL.md` as people really save it.
pub fn parse(bytes: &[u8]) -> Parsed {
    let mut parsed = Parsed::default();
    match clean_text(bytes).and_then(|text| read(&text, &mut parsed)) {
        Ok(document) => parsed.document = Some(document),
        Err(problem) => parsed.problems.push(problem),
    }
    parsed
}

/// The text of a file, by its byte-order mark or else as UTF-8.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Problem> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || memchr::memchr(0, text.as_bytes()).is_some() {
        let line = text.lines().position(|line| line.contains(['\0', char::REPLACEMENT_CHARACTER]));
        let message = "The file isn't text in a Unicode encoding. Save it as UTF-8.";
        return Err(Problem::error("not-text", message).at(line.unwrap_or_default() + 1));
    }
    Ok(text)
}

fn clean_text(bytes: &[u8]) -> Result<String, Problem> {
    if bytes.len() > limits::SKILL_MD_BYTES {
        return Err(Problem::error("too-large", Rule::SkillMdTooLarge));
    }
    let text = decode(bytes)?;
    let text = text.trim_start_matches('\u{feff}');
    Ok(if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    })
}

fn read(text: &str, parsed: &mut Parsed) -> Result<Document, Problem> {
    let unwrapped = without_code_fence(text);
    let text = unwrapped.unwrap_or(text);
    let (frontmatter, body) = split(text)?.map_or((None, text), |(front, body)| (Some(front), body));
    let has_frontmatter = frontmatter.is_some();
    let Frontmatter { name, description, extra, invocation, problems } = frontmatter.unwrap_or_default();
    parsed.problems = problems;
    if unwrapped.is_some() {
        let message = "The code fence around the whole file was skipped. Start the file with `---`.";
        parsed.problems.retain(|problem| problem.code != "late-frontmatter");
        parsed.problems.insert(0, Problem::forgiven("late-frontmatter", message).at(1));
    }
    parsed.has_skill_frontmatter = name.is_some() || description.is_some();
    parsed.name_line = name.as_ref().map(|(_, line)| *line);

    let instructions = trim_blank_lines(body);
    if instructions.is_empty() {
        return Err(Problem::error(
            "empty-body",
            "The skill has no instructions. Write them below the frontmatter.",
        ));
    }
    parsed.body_line = text[..text.len() - body.trim_start().len()].matches('\n').count() + 1;
    let (description, line) = description.unwrap_or_else(|| {
        let (code, lack) = match (has_frontmatter, is_fence(text.lines().next().unwrap_or_default())) {
            (true, _) => ("no-description", "The frontmatter has no `description`"),
            (false, true) => ("no-frontmatter", "No frontmatter with keys is closed by a `---` line"),
            (false, false) => ("no-frontmatter", "The file has no frontmatter"),
        };
        let message = format!("{lack}, so the first line of prose describes the skill.");
        parsed.problems.push(Problem::forgiven(code, message).at(1));
        (first_prose(instructions).chars().take(limits::DESCRIPTION_CHARS).collect(), 1)
    });
    let chars = description.chars().count();
    if chars > limits::DESCRIPTION_CHARS {
        let message = format!("The description has {chars} characters; the prompt shortens it to 1,024.");
        parsed.problems.push(Problem::forgiven("long-description", message).at(line));
    }
    let name = name.map(|(name, _)| name);
    Ok(Document { name, description, instructions: instructions.to_owned(), extra, invocation })
}

/// What is inside a file that was copied from a chat with its code fence. Lines keep their numbers.
fn without_code_fence(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("```")?.trim_end().strip_suffix("```")?.trim_end_matches('`');
    Some(&inside[inside.find('\n')?..]).filter(|inside| inside.starts_with("\n---"))
}

fn is_fence(line: &str) -> bool {
    line.trim_end() == "---"
}

/// The frontmatter and the body, if the text has a frontmatter.
fn split(text: &str) -> Result<Option<(Frontmatter, &str)>, Problem> {
    let from_fence = skip_preamble(text);
    let Some((_, inside)) = from_fence.split_once('\n').filter(|(first, _)| is_fence(first)) else {
        return Ok(None);
    };
    let length: usize = inside.split_inclusive('\n').take_while(|line| !is_fence(line)).map(str::len).sum();
    if length == inside.len() {
        return Ok(None);
    }
    let (yaml, from_closing) = inside.split_at(length);
    let preamble = &text[..text.len() - from_fence.len()];
    let fence_line = preamble.matches('\n').count() + 1;
    if yaml.len() > limits::FRONTMATTER_BYTES {
        return Err(Problem::error("frontmatter-too-large", Rule::FrontmatterTooLarge).at(fence_line));
    }
    let Some(mut frontmatter) = frontmatter::read(yaml, fence_line + 1)? else { return Ok(None) };
    if !preamble.is_empty() {
        // Under a `# Title`, two `---` lines are more often rules than fences.
        if frontmatter.name.is_none() && frontmatter.description.is_none() && preamble.contains('#') {
            return Ok(None);
        }
        let message = "What comes before the frontmatter was skipped. Start the file with `---`.";
        frontmatter.problems.insert(0, Problem::forgiven("late-frontmatter", message).at(1));
    }
    Ok(Some((frontmatter, from_closing.split_once('\n').map_or("", |(_, body)| body))))
}

/// Skips blank lines, `<!-- comments -->` and `# comments`.
fn skip_preamble(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.as_bytes() {
            [b'<', b'!', b'-', b'-', ..] => "-->",
            [b'#', ..] => "\n",
            _ => return text,
        };
        let Some((_, rest)) = text.split_once(end) else { return text };
        text = rest;
    }
}

/// Keeps the first line's indentation, which Markdown gives a meaning.
fn trim_blank_lines(body: &str) -> &str {
    let blank = &body[..body.len() - body.trim_start().len()];
    body[blank.rfind('\n').map_or(0, |end| end + 1)..].trim_end()
}

fn first_prose(body: &str) -> &str {
    let mut in_header = body.starts_with("---");
    let mut open_block = None;
    let prose = body.lines().find(|line| {
        let text = line.trim();
        in_header &= is_fence(line) || line.starts_with(' ') || frontmatter::key_of(line).is_some();
        if let Some(end) = open_block {
            open_block = Some(end).filter(|end| !text.contains(end));
            return false;
        }
        open_block = [("```", "```"), ("~~~", "~~~"), ("<!--", "-->")]
            .into_iter()
            .find(|(start, end)| text.strip_prefix(start).is_some_and(|rest| !rest.contains(end)))
            .map(|(_, end)| end);
        let is_markup =
            text.starts_with(['#', '<', '|']) || text.starts_with("![") || text.starts_with("[![");
        open_block.is_none() && !in_header && !is_markup && text.contains(char::is_alphanumeric)
    });
    let any_words = || body.lines().find(|line| line.contains(char::is_alphanumeric));
    prose.or_else(any_words).map_or(body.trim(), |line| line.trim().trim_start_matches(['#', '>', ' ']))
}
