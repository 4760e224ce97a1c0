use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use knowhow_skill::{Found, Severity, hold_to_spec, mark_shadowed, read_file, scan};

const SKILL: &str = "---\ndescription: Does a thing.\n---\nBody.";

/// A temporary folder whose `root` is scanned; the rest of it is outside.
struct Tree(tempfile::TempDir);

impl Tree {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn file(self, path: &str, text: &str) -> Self {
        fs::write(self.path(path), text).unwrap();
        self
    }

    fn skill(self, folder: &str) -> Self {
        self.file(&format!("{folder}/SKILL.md"), SKILL)
    }

    fn link(self, path: &str, target: &str) -> Self {
        symlink(self.0.path().join(target), self.path(path)).unwrap();
        self
    }

    fn scan(&self) -> Vec<Found> {
        let mut found = scan(&self.path("root"), |_| {}).unwrap();
        mark_shadowed(&mut found);
        found
    }

    /// Expects a line for each find: its name, its files or `skipped`, and its problems.
    #[track_caller]
    fn check(&self, expected: &[&str]) {
        let line = |found: &Found| {
            let files = found.skill.as_ref().map_or("skipped".to_owned(), |skill| {
                format!("[{}]", skill.files.iter().map(|f| f.path.as_str()).collect::<Vec<_>>().join(" "))
            });
            let words = [found.name.as_str(), &files]
                .into_iter()
                .chain(found.problems.iter().map(|p| p.code.as_str()));
            words.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(self.scan().iter().map(line).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn skills_are_found_at_any_depth_up_to_the_limit() {
    Tree::new()
        .skill("root/.claude/skills/dotted")
        .skill("root/1/2/3/4/5/6/7/deep")
        .skill("root/1/2/3/4/5/6/7/8/deeper")
        .skill("root/top")
        .check(&["top []", "dotted []", "deep []", "deeper skipped too-deep"]);
}

#[test]
fn the_folder_names_the_skill() {
    Tree::new()
        .file("root/Mixed_Case/SKILL.md", "---\nname: other\ndescription: d\n---\nBody.")
        .skill("root/Weekly Report")
        .file("root/lower/skill.md", SKILL)
        .file("root/upper/SKILL.MD", SKILL)
        .skill("root/翻译")
        .check(&[
            "Mixed_Case [] name-mismatch",
            "weekly-report [] derived-name",
            "lower [] file-name-case",
            "upper [] file-name-case",
            "fan-yi [] derived-name",
        ]);
}

#[test]
fn of_two_with_one_name_the_shallower_then_the_first_path_wins() {
    let tree = Tree::new()
        .skill("root/a/a/twin")
        .skill("root/c/twin")
        .skill("root/b/twin")
        .file("root/twin/SKILL.md", "");
    tree.check(&["twin skipped empty-body", "twin []", "twin [] shadowed", "twin [] shadowed"]);
    assert!(tree.scan()[2].problems[0].message.contains("root/b/twin/SKILL.md"));
}

#[test]
fn a_skill_inside_a_skill_is_a_file_unless_the_outer_one_tops_a_root_or_repository() {
    Tree::new()
        .skill("root")
        .file("root/notes.md", "")
        .skill("root/outer")
        .skill("root/outer/inner")
        .skill("root/repo")
        .file("root/repo/.git/HEAD", "")
        .skill("root/repo/skills/own")
        .check(&["root [notes.md]", "outer [inner/SKILL.md] nested-skill", "repo []", "own []"]);
}

#[test]
fn secrets_and_droppings_are_not_walked_or_listed() {
    let hidden = [".env", ".env.local", "sub/.env", ".git/config", "__pycache__/a.pyc", ".DS_Store", "._a"];
    let tree = Tree::new().skill("root/a").skill("root/node_modules/b").skill("root/.venv/c");
    let tree = hidden.iter().fold(tree, |tree, path| tree.file(&format!("root/a/{path}"), "secret"));
    tree.file("root/a/docs/x.md", "").file("root/a/.env.example", "").check(&["a [.env.example docs/x.md]"]);
}

#[test]
fn links_to_folders_are_followed_and_loops_end() {
    Tree::new()
        .skill("elsewhere/real")
        .skill("group/member")
        .link("root/linked", "elsewhere/real")
        .link("root/group", "group")
        .link("root/loop", "root")
        .link("root/gone", "nowhere")
        .link("root/self", "root/self")
        .check(&["gone skipped dangling-link", "linked []", "self skipped dangling-link", "member []"]);
}

#[test]
fn a_linked_skill_md_must_lead_to_a_skill() {
    Tree::new()
        .file("real.md", SKILL)
        .file("diary.md", "---\ntitle: Private\n---\nSecret.")
        .file("settings.yaml", SKILL)
        .link("root/a/SKILL.md", "real.md")
        .link("root/b/SKILL.md", "diary.md")
        .link("root/c/SKILL.md", "settings.yaml")
        .link("root/d/SKILL.md", "nowhere.md")
        .check(&["a []", "b skipped unsafe-link", "c skipped unsafe-link", "d skipped unreadable"]);
}

#[test]
fn other_links_stay_inside_their_skill() {
    Tree::new()
        .file("outside/secret", "")
        .skill("root/a")
        .file("root/a/docs/x.md", "")
        .file("root/a/.env", "")
        .link("root/a/alias.md", "root/a/docs/x.md")
        .link("root/a/docs/up", "root/a")
        .link("root/a/env", "root/a/.env")
        .link("root/a/file", "outside/secret")
        .link("root/a/folder", "outside")
        .check(&["a [alias.md docs/x.md] file-left-out file-left-out file-left-out file-left-out"]);
}

#[test]
fn a_file_that_becomes_a_link_is_not_read() {
    let tree = Tree::new().skill("root/a").file("root/a/x.md", "mine").file("secret", "theirs");
    let skill = tree.scan().remove(0).skill.unwrap();
    assert_eq!(read_file(&skill.folder, &skill.files[0].path).unwrap(), b"mine");
    fs::remove_file(tree.path("root/a/x.md")).unwrap();
    let _tree = tree.link("root/a/x.md", "secret");
    assert!(
        read_file(&skill.folder, &skill.files[0].path).unwrap_err().to_string().contains("out of the skill")
    );
}

#[test]
fn a_skill_past_a_limit_is_skipped_and_the_others_load() {
    let tree = Tree::new().skill("root/big").skill("root/fine").skill("root/many");
    fs::File::create(tree.path("root/big/data")).unwrap().set_len((16 << 20) + 1).unwrap();
    let tree = (0..2001).fold(tree, |tree, n| tree.file(&format!("root/many/{n}"), ""));
    tree.check(&["big skipped too-large", "fine []", "many skipped too-large"]);
}

#[test]
fn a_missing_root_is_an_error_that_names_it() {
    let error = scan(&Tree::new().path("absent"), |_| {}).unwrap_err();
    assert!(error.to_string().contains("absent"), "{error}");
}

#[test]
fn strictness_is_the_open_spec() {
    for (yaml, errors) in [
        ("name: a\ndescription: d\nlicense: MIT\nmetadata: {v: '1'}\nallowed-tools: Read", &[][..]),
        ("description: d", &["no-name"]),
        ("name: A\ndescription: d: e", &["unquoted-text", "name-mismatch", "invalid-name"]),
        ("name: a\ndescription: d\nversion: 1\nmetadata: {v: [1]}", &["unknown-key", "invalid-value"]),
    ] {
        let mut found =
            Tree::new().file("root/a/SKILL.md", &format!("---\n{yaml}\n---\nBody.")).scan().remove(0);
        hold_to_spec(&mut found);
        let codes = found.problems.iter().filter(|p| p.severity == Severity::Error).map(|p| p.code.as_str());
        assert_eq!(codes.collect::<Vec<_>>(), errors, "{yaml}");
    }
}

#[test]
fn an_import_follows_no_link_out_of_its_source() {
    let tree = Tree::new()
        .skill("outside/real")
        .skill("root/a")
        .skill("root/a/inner")
        .file("root/a/docs/x.md", "")
        .link("root/a/secret", "outside/real/SKILL.md")
        .link("root/alias", "root/a/inner")
        .link("root/folder", "outside/real")
        .link("root/file/SKILL.md", "outside/real/SKILL.md");
    let (zip, left_out) = knowhow_skill::pack_folder(&tree.path("root"), false).unwrap();
    let summaries = |candidates: &[_]| candidates.iter().map(crate::archives::summary).collect::<Vec<_>>();
    assert_eq!(
        summaries(&knowhow_skill::unpack(&zip, None).unwrap()),
        ["a: a [docs/x.md inner/SKILL.md]", "alias: alias []"]
    );
    assert_eq!(
        summaries(&left_out),
        [
            "a: a refused file-left-out",
            "file: file refused unsafe-link",
            "folder: folder refused unsafe-link"
        ]
    );
}
