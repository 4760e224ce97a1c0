//! The skills `docx`, `xlsx`, `pptx` and `pdf`, from the folders in `skills/`.

use knowhow_skill::SkillDraft;

macro_rules! skill {
    ($name:literal: $($script:literal),+) => {
        from_markdown($name, include_bytes!(concat!("../skills/", $name, "/SKILL.md")))
            $(.file(
                concat!("scripts/", $script),
                include_bytes!(concat!("../skills/", $name, "/scripts/", $script)),
            ))+
    };
}

pub(crate) fn skills() -> Vec<SkillDraft> {
    vec![
        skill!("docx": "make_docx.py", "read_docx.py", "replace_text.py"),
        skill!("pdf": "pdf_text.py", "read_pdf.py"),
        skill!("pptx": "read_pptx.py", "slides.py"),
        skill!("xlsx": "read_sheet.py", "write_sheet.py"),
    ]
}

fn from_markdown(name: &str, markdown: &[u8]) -> SkillDraft {
    let document = knowhow_skill::parse(markdown).document.expect("our own skills load");
    let skill = SkillDraft::new(name, document.description, document.instructions);
    SkillDraft { frontmatter: document.extra, ..skill }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_of_the_folders_is_compiled_in() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("skills");
        let (folders, skills) = (knowhow_skill::scan(&root, |_| {}).unwrap(), super::skills());
        assert_eq!(folders.len(), skills.len());
        for (folder, skill) in folders.into_iter().zip(skills) {
            assert_eq!(folder.problems, []);
            let on_disk = folder.skill.unwrap().files.into_iter().map(|file| file.path);
            assert!(on_disk.eq(skill.check().unwrap().files.into_keys()), "{}", folder.name);
        }
    }
}
