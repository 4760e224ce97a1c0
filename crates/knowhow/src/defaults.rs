//! The app that one gets without any configuration.

use knowhow_skill::SkillDraft;

pub(crate) const AGENT: &str = "north";
pub(crate) const INSTRUCTIONS: &str = "You are a practical assistant for a small team. \
    If a skill matches the task, read it first and follow it.";

/// The default app's one skill, which turns a goal into projects, milestones and tasks.
pub fn planning() -> SkillDraft {
    let description =
        "Turns a goal into projects, milestones and tasks. Use when asked to plan or break down work.";
    SkillDraft::new("planning", description, include_str!("planning.md").trim_end())
}
