use crate::{Skill, yaml};

impl Skill {
    /// Its `SKILL.md`: always valid YAML, with the other keys as they were written.
    pub fn to_markdown(&self) -> String {
        let end = if self.instructions.ends_with('\n') { "" } else { "\n" };
        format!("{}{}{end}", self.head(), self.instructions)
    }

    /// All that comes before the instructions.
    pub(crate) fn head(&self) -> String {
        let name = yaml::write_entry("name", &self.name.as_str().into());
        let description = yaml::write_entry("description", &self.description.as_str().into());
        format!("---\n{name}{description}{}---\n\n", self.frontmatter)
    }
}
