//! Seeded text whose words are as unevenly common as a language's.

use std::fs;
use std::path::Path;

const SYLLABLES: [&str; 16] =
    ["ba", "den", "fi", "gor", "hu", "jal", "ke", "lim", "mo", "nut", "pa", "res", "si", "tov", "vu", "wex"];

pub(crate) struct Text(fastrand::Rng);

impl Text {
    pub(crate) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub(crate) fn word(&mut self) -> String {
        let syllables = self.0.usize(1..=4);
        (0..syllables).map(|_| SYLLABLES[self.0.usize(..SYLLABLES.len())]).collect()
    }

    pub(crate) fn of(&mut self, bytes: usize) -> String {
        let mut text = self.word();
        while text.len() < bytes {
            text.push_str(if self.0.usize(..60) == 0 { ".\n\n" } else { " " });
            text.push_str(&self.word());
        }
        text
    }

    pub(crate) fn skill(&mut self, skills: usize) -> String {
        skill_name(self.0.usize(..skills))
    }

    /// Writes a folder of skills, each with a description of 200 bytes and instructions of 6,000.
    pub(crate) fn library(&mut self, root: &Path, skills: usize) -> std::io::Result<()> {
        for name in (0..skills).map(skill_name) {
            let (description, body) = (self.of(200).replace('\n', " "), self.of(6000));
            fs::create_dir_all(root.join(&name))?;
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n\n{body}\n");
            fs::write(root.join(name).join("SKILL.md"), text)?;
        }
        Ok(())
    }
}

pub(crate) fn skill_name(number: usize) -> String {
    format!("skill-{number:05}")
}
