//! The line that the user types: editing, history, completion and hints.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use knowhow::{AgentInfo, SkillSummary, Space};
use rustyline::completion::{Completer, Pair};
use rustyline::config::BellStyle;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::Validator;
use rustyline::{Behavior, Cmd, ColorMode, CompletionType, Config, Context, KeyCode, KeyEvent, Modifiers};
use tokio::task::JoinSet;

use super::commands::COMMANDS;
use super::screen::{self, ACCENT, DIM, clipped};
use super::session::Session;
use crate::client::Client;
use crate::input::first_word;
use crate::terminal::printable;

const REMEMBERED_LINES: usize = 1000;
/// A longer paste would slow every start.
const REMEMBERED_BYTES: usize = 16 << 10;
/// How long Tab waits for names from the server, and how long any other key does.
const TAB_WAIT: Duration = Duration::from_secs(10);
const KEY_WAIT: Duration = Duration::from_millis(20);
const SECTIONS: [&str; 8] = ["all", "data", "history", "instructions", "steps", "system", "tools", "user"];

pub(super) struct Editor {
    lines: rustyline::Editor<Helper, FileHistory>,
    history: Option<PathBuf>,
}

impl Editor {
    pub(super) fn open() -> anyhow::Result<Self> {
        let config = Config::builder()
            .max_history_size(REMEMBERED_LINES)?
            .history_ignore_space(false)
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .bell_style(BellStyle::None)
            .behavior(Behavior::PreferTerm)
            // The highlighter also makes the line safe to print, so it must run without colours too.
            .color_mode(ColorMode::Forced)
            .build();
        let mut lines = rustyline::Editor::with_config(config)?;
        lines.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let folder = etcetera::choose_base_strategy()
            .ok()
            .map(|base| base.state_dir().unwrap_or_else(|| base.data_dir()));
        let folder =
            folder.map(|folder| folder.join("knowhow")).filter(|folder| crate::data::create(folder).is_ok());
        let history = folder.map(|folder| folder.join("history"));
        if let Some(path) = &history {
            // There is none at first, and a chat works without it.
            let _ = lines.load_history(path);
        }
        Ok(Self { lines, history })
    }

    /// `None` at Ctrl-D.
    pub(super) fn read(&mut self, session: &Session) -> anyhow::Result<Option<String>> {
        self.lines.set_helper(Some(Helper::new(session)));
        match tokio::task::block_in_place(|| self.message()) {
            Ok(line) => {
                self.remember(&line);
                Ok(Some(line))
            }
            Err(ReadlineError::Interrupted) => {
                screen::aside("Ctrl-D or /quit leaves.");
                Ok(Some(String::new()))
            }
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                crate::terminal::error("What was typed isn't UTF-8. Check the terminal's encoding.");
                Ok(Some(String::new()))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// A backslash before Enter starts a new line, for terminals that keep Alt-Enter to themselves.
    fn message(&mut self) -> rustyline::Result<String> {
        let styled = if screen::is_styled() { format!("{ACCENT}>{ACCENT:#} ") } else { "> ".to_owned() };
        let mut message = self.lines.readline(&("> ", styled))?;
        while message.ends_with('\\') {
            message.pop();
            message.extend(["\n", &self.lines.readline("  ")?]);
        }
        Ok(message)
    }

    fn remember(&mut self, line: &str) {
        if line.len() <= REMEMBERED_BYTES
            && !line.trim().is_empty()
            && let Ok(true) = self.lines.add_history_entry(printable(line))
            && let Some(path) = &self.history
        {
            let _ = self.lines.append_history(path);
        }
    }
}

/// It serves one line, so its names are never stale.
struct Helper {
    client: Arc<Client>,
    space: String,
    agent: AgentInfo,
    agents: Vec<String>,
    skills: Fetched<SkillSummary>,
    spaces: Fetched<Space>,
    is_styled: bool,
}

impl Helper {
    fn new(session: &Session) -> Self {
        Self {
            client: Arc::clone(&session.client),
            space: session.space.clone(),
            agent: session.agent.clone(),
            agents: session.agents.iter().map(|agent| agent.name.clone()).collect(),
            skills: Fetched::new(),
            spaces: Fetched::new(),
            is_styled: screen::is_styled(),
        }
    }

    fn skills(&self, wait: Duration) -> impl Iterator<Item = &SkillSummary> {
        let (client, space, agent) = (Arc::clone(&self.client), self.space.clone(), self.agent.clone());
        self.skills.get(wait, async move { super::skills::of_agent(&client, &space, &agent).await }).iter()
    }

    /// Where the name that is being typed starts, and the names that it may become, each with a few words on it.
    fn candidates(&self, typed: &str, wait: Duration) -> (usize, Vec<(&str, &str)>) {
        fn entry(skill: &SkillSummary) -> (&str, &str) {
            (&skill.name, &skill.description)
        }
        let Some(rest) = typed.strip_prefix('/') else { return (0, Vec::new()) };
        let nameable = || self.skills(wait).filter(|skill| skill.user_invocable).map(entry);
        let (command, start) =
            if rest.contains(char::is_whitespace) { first_word(rest) } else { ("/", rest) };
        let mut names: Vec<_> = match command {
            "/" => {
                let commands = COMMANDS.iter().map(|(_, name, _, about)| (*name, *about));
                commands
                    .chain(nameable().filter(|(name, _)| COMMANDS.iter().all(|command| command.1 != *name)))
                    .collect()
            }
            "use" => nameable().collect(),
            "skill" => self.skills(wait).map(entry).collect(),
            "agent" => self.agents.iter().map(|name| (name.as_str(), "")).collect(),
            "prompt" => SECTIONS.map(|name| (name, "")).into(),
            "space" => {
                let client = Arc::clone(&self.client);
                let spaces = self.spaces.get(wait, async move { client.all(&["spaces"], &()).await });
                spaces.iter().map(|space| (space.name.as_str(), "")).collect()
            }
            _ => Vec::new(),
        };
        names.retain(|(name, _)| name.starts_with(start));
        (typed.len() - start.len(), names)
    }
}

/// A list that is fetched in the background, from when it is first wanted.
struct Fetched<T> {
    list: OnceCell<Vec<T>>,
    fetching: RefCell<JoinSet<anyhow::Result<Vec<T>>>>,
}

impl<T: Send + 'static> Fetched<T> {
    fn new() -> Self {
        Self { list: OnceCell::new(), fetching: RefCell::default() }
    }

    /// Empty if it doesn't come in time.
    fn get(
        &self,
        wait: Duration,
        fetch: impl Future<Output = anyhow::Result<Vec<T>>> + Send + 'static,
    ) -> &[T] {
        if let Some(list) = self.list.get() {
            return list;
        }
        let mut fetching = self.fetching.borrow_mut();
        if fetching.is_empty() {
            fetching.spawn(fetch);
        }
        match tokio::runtime::Handle::current().block_on(tokio::time::timeout(wait, fetching.join_next())) {
            Ok(Some(Ok(Ok(list)))) => self.list.get_or_init(|| list),
            _ => &[],
        }
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let (start, names) = self.candidates(&line[..at], TAB_WAIT);
        let pair = |(name, _): (&str, &str)| {
            let name = printable(name);
            Pair {
                display: format!("{}{name}", if start == 1 { "/" } else { "" }),
                replacement: format!("{name} "),
            }
        };
        Ok((start, names.into_iter().map(pair).collect()))
    }
}

/// The rest of the only name that fits, and what that is for.
struct Ghost {
    shown: String,
    rest: String,
}

impl Hint for Ghost {
    fn display(&self) -> &str {
        &self.shown
    }

    fn completion(&self) -> Option<&str> {
        Some(&self.rest)
    }
}

impl Hinter for Helper {
    type Hint = Ghost;

    /// Without styles, a hint would look like typed text.
    fn hint(&self, line: &str, at: usize, _: &Context) -> Option<Ghost> {
        if !self.is_styled || at < line.len() || !(2..80).contains(&line.len()) {
            return None;
        }
        let (start, names) = self.candidates(line, KEY_WAIT);
        let typed = &line[start..];
        let (name, about) = names.iter().find(|(name, _)| names.len() == 1 || *name == typed)?;
        let rest = printable(&name[typed.len()..]).into_owned();
        let room = screen::width().saturating_sub(line.len() + rest.len() + 5);
        Some(Ghost { shown: format!("{rest}  {}", clipped(about, room)), rest: rest + " " })
    }
}

impl Highlighter for Helper {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        printable(line)
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("{DIM}{hint}{DIM:#}").into()
    }

    /// A line that has a control character is always drawn whole, and so through `highlight`.
    fn highlight_char(&self, line: &str, _: usize, _: CmdKind) -> bool {
        matches!(printable(line), Cow::Owned(_))
    }
}

impl Validator for Helper {}

impl rustyline::Helper for Helper {}
