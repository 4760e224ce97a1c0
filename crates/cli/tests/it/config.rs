use crate::home::Home;

const CONFIG: &str = r#"
skills_dirs = ["team"]

[agents.north]
skills = ["planning", "weekly-report"]

[skills.weekly-report]
description = "Writes the weekly report."
instructions = """
Use the template.
Be brief."""
files = { "template.md" = "Done: …" }
"#;

#[test]
fn a_config_declares_skills_however_it_was_saved() {
    let windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [CONFIG.into(), windows.into_bytes(), utf16] {
        let home = Home::new();
        home.write("etc/app.toml", bytes).skill("etc/team/review", "Look closely.");
        let show = |what: &str| home.ok(&format!("skill show {what} --config etc/app.toml"));
        assert_eq!(show("weekly-report"), "Use the template.\nBe brief.\n");
        assert_eq!(show("weekly-report --file template.md"), "Done: …");
        assert_eq!(show("review"), "Look closely.\n");
        assert!(show("planning").starts_with("# Planning"));
    }
}

#[test]
fn a_mistake_in_it_names_the_cause() {
    for (config, words) in [
        ("\n[agents.north]\ninstruction = \"x\"", "line 3"),
        ("modle = \"x\"", "unknown field `modle`"),
        ("[skills.a]\ninstructions = \"i\"", "Skill \"a\": A description is needed"),
        (
            "[skills.\"Bad Name\"]\ndescription = \"d\"\ninstructions = \"i\"",
            "error: Skill \"Bad Name\": A name is lowercase letters and digits, words joined by dashes: weekly-report.\n",
        ),
    ] {
        Home::new().write("knowhow.toml", config).fails("serve", words);
    }
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let mut home = Home::new();
    for place in ["file", "smooth", "variable", "flag"] {
        home.skill(&format!("{place}/which"), place);
    }
    home.fails("skill show which", "No skill \"which\"");
    assert_eq!(home.write("knowhow.toml", "skills_dirs = [\"~/file\"]").ok("skill show which"), "file\n");
    assert_eq!(home.set("SMOOTH_SKILLS_DIR", "smooth").ok("skill show which"), "smooth\n");
    assert_eq!(home.set("KNOWHOW_SKILLS_DIR", " variable :: file").ok("skill show which"), "variable\n");
    assert_eq!(home.ok("skill show which --skills flag --skills file"), "flag\n");
}
