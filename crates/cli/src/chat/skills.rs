//! `/skills` and `/skill`.

use std::fmt::Write;
use std::io::{self, IsTerminal};

use anyhow::ensure;
use knowhow::{AgentInfo, SkillQuery, SkillSummary, UnusedSkill};

use super::screen::{self, DIM, PLAIN, number};
use super::session::Session;
use super::wrap::wrapped;
use crate::client::Client;
use crate::input::first_word;
use crate::output::word;
use crate::terminal::{BOLD, count, printable};

/// More would scroll the conversation out of a terminal's memory.
const SHOWN: usize = 40;

/// The skills that an agent has in a space, by name.
pub(super) async fn of_agent(
    client: &Client,
    space: &str,
    agent: &AgentInfo,
) -> anyhow::Result<Vec<SkillSummary>> {
    let query = SkillQuery { agent: Some(agent.name.clone()), ..SkillQuery::default() };
    let mut skills: Vec<SkillSummary> = client.all(&["spaces", space, "skills"], &query).await?;
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(skills)
}

impl Session {
    pub(super) async fn list_skills(&self, words: &str) -> anyhow::Result<()> {
        let skills = of_agent(&self.client, &self.space, &self.agent).await?;
        self.print_skills(skills, words)?;
        // Only managers are told of these.
        let unused: Vec<UnusedSkill> =
            self.client.all(&["spaces", &self.space, "unused-skills"], &()).await.unwrap_or_default();
        if words.is_empty() && !unused.is_empty() {
            screen::aside(format_args!(
                "Skipped or shadowed: {}. `knowhow skill list` says why.",
                count(unused.len(), "skill")
            ));
        }
        Ok(())
    }

    fn print_skills(&self, mut skills: Vec<SkillSummary>, words: &str) -> io::Result<()> {
        if skills.is_empty() {
            screen::aside(format_args!(
                "{} has no skills here. `knowhow skill new` writes one.",
                self.agent.name
            ));
            return Ok(());
        }
        let (wants_all, lowercase) = (words == "*", words.to_lowercase());
        let has_words = |text: &str| {
            let text = text.to_lowercase();
            wants_all || lowercase.split_whitespace().all(|word| text.contains(word))
        };
        skills.retain(|skill| has_words(&format!("{} {}", skill.name, skill.description)));
        skills.sort_by_cached_key(|skill| !has_words(&skill.name));
        let shown =
            if wants_all || !io::stdout().is_terminal() { skills.len() } else { skills.len().min(SHOWN) };
        let (mut list, width) = (String::new(), screen::width());
        for skill in &skills[..shown] {
            let limit = match (skill.user_invocable, skill.model_invocable) {
                (true, true) => "",
                (true, false) => ", only when you name it",
                (false, true) => ", only the agent can choose it",
                (false, false) => ", nobody can use it",
            };
            let _ = writeln!(
                list,
                "{BOLD}{}{BOLD:#}  {DIM}{}{limit}{DIM:#}",
                printable(&skill.name),
                word(skill.source)
            );
            list.push_str(&wrapped(&screen::clipped(&skill.description, usize::MAX), PLAIN, "  ", width));
        }
        screen::print(&list)?;
        if skills.is_empty() {
            screen::aside("No skill has those words in its name or description.");
        } else if shown < skills.len() {
            let all = number(skills.len());
            screen::aside(format_args!(
                "\n{shown} of {all}. /skills WORDS narrows the list, and /skills * shows every skill."
            ));
        }
        Ok(())
    }

    /// `NAME [FILE] [PAGE]`.
    pub(super) async fn show_skill(&self, words: &str) -> anyhow::Result<()> {
        ensure!(!words.is_empty(), "Name a skill: /skill NAME. /skills lists them.");
        let (name, rest) = first_word(words);
        let (before, last) = rest.rsplit_once(' ').unwrap_or(("", rest));
        let (file, page) = if last.parse::<usize>().is_ok() { (before, last) } else { (rest, "1") };
        let call = self.client.get(&["spaces", &self.space, "agents", &self.agent.name, "reading"]);
        let reading: serde_json::Value =
            call.query(&[("name", name), ("file", file), ("page", page)]).json().await?;
        Ok(screen::print(&format!(
            "{}\n",
            printable(reading["text"].as_str().unwrap_or_default().trim_end_matches('\n'))
        ))?)
    }
}
