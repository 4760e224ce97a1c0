//! What a typed line means, and the commands that need no file of their own.

use std::fmt::Write;

use anyhow::{bail, ensure};
use knowhow::{Code, SkillName, Space};

use super::files::Pending;
use super::screen::{self, ACCENT, DIM, PLAIN};
use super::session::Session;
use super::turn::{Ending, Replies};
use super::wrap::Wrap;
use crate::client::{code_of, find_agent};
use crate::input::first_word;
use crate::output::word;
use crate::signals::interrupt;
use crate::terminal::{BOLD, count, printable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Command {
    Skills,
    Skill,
    Use,
    Attach,
    Prompt,
    New,
    Resume,
    Space,
    Agent,
    Help,
    Quit,
}

/// Each command with its name, its arguments and what it does.
#[rustfmt::skip]
pub(super) const COMMANDS: [(Command, &str, &str, &str); 12] = [
    (Command::Skills, "skills", "[WORDS]", "List the skills, or those with these words"),
    (Command::Skill, "skill", "NAME [FILE]", "Print what the agent gets when it reads a skill"),
    (Command::Use, "use", "NAME MESSAGE", "Use a skill whose name is also a command"),
    (Command::Attach, "attach", "[PATH]", "Send a file with the next message, or with no path take them all back"),
    (Command::Prompt, "prompt", "[SECTION]", "Show the prompt by cache section, or one section's text"),
    (Command::New, "new", "", "Start a new conversation"),
    (Command::Resume, "resume", "[N | WORDS]", "List your conversations, or go back to one"),
    (Command::Space, "space", "[NAME]", "List your spaces, or start a conversation in one"),
    (Command::Agent, "agent", "[NAME]", "List the agents, or choose who answers"),
    (Command::Help, "help", "", "Show this"),
    (Command::Quit, "quit", "", "Leave"),
    (Command::Quit, "exit", "", ""),
];

const KEYS: [(&str, &str); 6] = [
    ("Tab", "Complete a command or a name"),
    ("Alt-Enter", "Start a new line; so does \\ before Enter. A paste stays one message"),
    ("Up, Ctrl-R", "Recall or search what you typed before"),
    ("Ctrl-C", "Stop the turn, or clear the line"),
    ("Ctrl-D", "Leave"),
    ("Space, then /", "Send a message that starts with a slash"),
];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Line<'a> {
    Message(&'a str),
    Named { skill: &'a str, message: &'a str },
    Command(Command, &'a str),
}

/// What comes after a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Go,
    Failed,
    Stopped,
    Quit,
}

impl<'a> Line<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (name, rest) = first_word(text.strip_prefix('/').unwrap_or_default());
        // A skill such as `/standup` needs no words, but a turn does.
        let named = |skill, message: &'a str| Self::Named {
            skill,
            message: if message.is_empty() { text.trim() } else { message },
        };
        match COMMANDS.iter().find(|command| command.1 == name) {
            Some((Command::Use, ..)) if !rest.is_empty() => {
                let (skill, message) = first_word(rest);
                named(skill.trim_start_matches('/'), message)
            }
            Some((command, ..)) => Self::Command(*command, rest.trim()),
            None if text.trim_end() == "/" => Self::Command(Command::Help, ""),
            None if name.parse::<SkillName>().is_ok() => named(name, rest),
            None => Self::Message(text),
        }
    }
}

impl Session {
    pub(super) async fn obey(&mut self, line: Line<'_>) -> anyhow::Result<Flow> {
        let (skill, message) = match line {
            Line::Message(message) => (None, message),
            Line::Named { skill, message } => (Some(skill), message),
            Line::Command(Command::Quit, _) => return Ok(Flow::Quit),
            // It may follow a turn, which Ctrl-C has to stop.
            Line::Command(Command::Resume, words) => return self.resume(words).await.map(|()| Flow::Go),
            Line::Command(command, words) => {
                return tokio::select! {
                    done = self.run(command, words) => done.map(|()| Flow::Go),
                    () = interrupt() => Ok(Flow::Stopped),
                };
            }
        };
        match (
            self.say(message.to_owned(), skill.map(str::to_owned), Replies::Printable, interrupt()).await,
            skill,
        ) {
            (Ok(Ending::Answered), _) => Ok(Flow::Go),
            (Ok(Ending::Stopped), _) => Ok(Flow::Stopped),
            (Err(error), Some(skill)) if code_of(&error) == Some(Code::SkillNotFound) => bail!(
                "No skill or command {skill:?} here, so nothing was sent. /skills and /help list them. \
                 To send it as text, start with a space."
            ),
            (Err(error), _) => Err(error),
        }
    }

    async fn run(&mut self, command: Command, words: &str) -> anyhow::Result<()> {
        match command {
            Command::Skills => self.list_skills(words).await?,
            Command::Skill => self.show_skill(words).await?,
            Command::Use => bail!("Name a skill: /use NAME MESSAGE"),
            Command::Attach if words.is_empty() => {
                ensure!(!self.pending.is_empty(), "Name a file: /attach PATH");
                screen::aside(format_args!(
                    "Took back {}.",
                    count(std::mem::take(&mut self.pending).len(), "file")
                ));
            }
            Command::Attach => {
                let file = Pending::typed(words)?;
                screen::aside(format_args!(
                    "{} goes with your next message. Enter alone sends it now.",
                    file.name
                ));
                self.pending.push(file);
            }
            Command::Prompt => self.show_prompt(words).await?,
            Command::New => {
                ensure!(
                    words.is_empty(),
                    "/new takes no words. For a skill with that name: /use new MESSAGE"
                );
                self.start_anew();
            }
            Command::Space if words.is_empty() => {
                let spaces: Vec<Space> = self.client.all(&["spaces"], &()).await?;
                let row = |space: Space| {
                    let archived = if space.archived { ", archived" } else { "" };
                    let about = format!(
                        "{}, {} of its own{archived}",
                        word(space.role),
                        count(space.skill_count, "skill")
                    );
                    (space.name, about)
                };
                choices(&spaces.into_iter().map(row).collect::<Vec<_>>(), &self.space)?;
            }
            Command::Space => {
                self.space = self.client.get(&["spaces", words]).json::<Space>().await?.name;
                self.start_anew();
            }
            Command::Agent if words.is_empty() => {
                let rows: Vec<_> =
                    self.agents.iter().map(|agent| (agent.name.clone(), agent.model.clone())).collect();
                choices(&rows, &self.agent.name)?;
            }
            Command::Agent => {
                self.agent = find_agent(&self.agents, Some(words))?;
                screen::title("Now answering:", self.place());
            }
            Command::Help => help()?,
            Command::Resume | Command::Quit => unreachable!("they are obeyed before"),
        }
        Ok(())
    }

    fn start_anew(&mut self) {
        self.conversation = None;
        screen::title("New conversation", self.place());
    }
}

fn choices(rows: &[(String, String)], current: &str) -> std::io::Result<()> {
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
    rows.iter().try_for_each(|(name, about)| {
        let (mark, style) = if name == current { ('*', BOLD) } else { (' ', PLAIN) };
        screen::print(&format!(
            "{mark} {style}{:width$}{style:#}  {DIM}{}{DIM:#}\n",
            printable(name),
            printable(about)
        ))
    })
}

fn help() -> std::io::Result<()> {
    const FIRST_COLUMN: usize = 21;
    let mut wrap = Wrap::new(screen::width());
    let mut section = |title: &str, rows: Vec<(String, &str)>| {
        let _ = writeln!(wrap.out, "{}{BOLD}{title}{BOLD:#}", if wrap.out.is_empty() { "" } else { "\n" });
        for (what, about) in rows {
            wrap.start_line(
                &format!("  {ACCENT}{what:FIRST_COLUMN$}{ACCENT:#}"),
                &" ".repeat(FIRST_COLUMN + 2),
            );
            wrap.push(PLAIN, about);
            wrap.end_line();
        }
    };
    let commands = COMMANDS.iter().filter(|(.., about)| !about.is_empty());
    let commands = commands.map(|(_, name, arguments, about)| (format!("/{name} {arguments}"), *about));
    let named = ("/NAME MESSAGE".to_owned(), "Use the skill NAME for this turn");
    section("Commands", std::iter::once(named).chain(commands).collect());
    section("Keys", KEYS.map(|(key, about)| (key.to_owned(), about)).into());
    screen::print(&wrap.out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_names_a_command_or_a_skill_but_not_a_path() {
        for (text, expected) in [
            ("hi /new", Line::Message("hi /new")),
            (" /new", Line::Message(" /new")),
            ("/etc/hosts is empty", Line::Message("/etc/hosts is empty")),
            ("// a comment", Line::Message("// a comment")),
            ("/skill  a b.md ", Line::Command(Command::Skill, "a b.md")),
            ("/review\nmy\n diff ", Line::Named { skill: "review", message: "my\n diff " }),
            ("/use new ideas", Line::Named { skill: "new", message: "ideas" }),
            ("/standup ", Line::Named { skill: "standup", message: "/standup" }),
        ] {
            assert_eq!(Line::parse(text), expected);
        }
    }
}
