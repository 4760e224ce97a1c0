use crate::{Skill, yaml};

impl Skill {
    /// Its `SKILL.md`: always valid YAML, with the other keys as they were written.
    pub fn to_markdown(&self) -> String {
        markdown(&self.name, &self.description, &self.frontmatter, &self.instructions)
    }
}

/// The `SKILL.md` with these parts. `frontmatter` has the other keys, as YAML.
pub fn markdown(name: &str, description: &str, frontmatter: &str, instructions: &str) -> String {
    let end = if instructions.ends_with('\n') { "" } else { "\n" };
    format!("{}{instructions}{end}", head(name, description, frontmatter))
}

/// All that comes before the instructions.
pub(crate) fn head(name: &str, description: &str, frontmatter: &str) -> String {
    let name = yaml::write_entry("name", &name.into());
    let description = yaml::write_entry("description", &description.into());
    format!("---\n{name}{description}{frontmatter}---\n\n")
}
