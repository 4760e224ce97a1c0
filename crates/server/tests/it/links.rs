//! Folders of skills that are deployed by swapping a link.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::harness::{Server, agreeable, app, mentions, write, write_skill};

/// Points `link` at `target` in one step.
fn point(link: &Path, target: &str) {
    let new = link.with_file_name("..data_tmp");
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(target, &new).unwrap();
    fs::rename(new, link).unwrap();
}

#[tokio::test]
async fn the_turn_after_a_swap_has_the_new_text() {
    // The root, the links that stay, and the link that is swapped with its target for version N.
    for (root, fixed, (swapped, target)) in [
        ("root", None, ("root", "vN/skills")),
        ("current/skills", None, ("current", "vN")),
        ("root", Some(("root", "current/skills")), ("current", "vN")),
        ("root", None, ("root/greet", "../vN/skills/greet")),
        ("root", Some(("root/greet", "../current/skills/greet")), ("current", "vN")),
        ("root", Some(("root/greet/SKILL.md", "../../current/skills/greet/SKILL.md")), ("current", "vN")),
    ] {
        let (top, model) = (tempfile::tempdir().unwrap(), agreeable(3));
        let deploy = |version: usize| {
            let text = format!("Version {version}.");
            write_skill(&top.path().join(format!("v{version}/skills")), "greet", "", &text);
            point(&top.path().join(swapped), &target.replace('N', &version.to_string()));
            text
        };
        if let Some((link, target)) = fixed {
            point(&top.path().join(link), target);
        }
        deploy(0);
        let server = Server::start(app(&model).skills_dir(top.path().join(root))).await;
        let mut client = server.session().await;
        for version in 1..=3 {
            let text = deploy(version);
            client.say(json!({"skill": "greet"})).await;
            assert_eq!(mentions(&model.requests()[version - 1], &text), 1, "{root}, {fixed:?}, {swapped}");
        }
    }
}

#[tokio::test]
async fn the_turn_after_a_parent_of_the_root_is_replaced_has_the_new_text() {
    let (top, model) = (tempfile::tempdir().unwrap(), agreeable(1));
    let at = |path: &str| top.path().join(path);
    write_skill(&at("app/skills"), "greet", "", "Old text.");
    write_skill(&at("new/skills"), "greet", "", "New text.");
    let server = Server::start(app(&model).skills_dir(at("app/skills"))).await;
    fs::rename(at("app"), at("old")).unwrap();
    fs::rename(at("new"), at("app")).unwrap();
    server.session().await.say(json!({"skill": "greet"})).await;
    assert_eq!(mentions(&model.requests()[0], "New text."), 1);
}

#[tokio::test]
async fn a_config_map_lists_only_its_real_files_and_follows_updates() {
    // The volume is one skill's folder, or a whole root.
    for (volume, inside, links) in [("greet", "", &["SKILL.md", "docs"][..]), ("", "greet/", &["greet"])] {
        let (root, model) = (tempfile::tempdir().unwrap(), agreeable(1));
        let volume = root.path().join(volume);
        let update = |time: &str, text: &str| {
            write(&volume, &format!("{time}/{inside}SKILL.md"), text);
            write(&volume, &format!("{time}/{inside}docs/notes.md"), text);
            point(&volume.join("..data"), time);
        };
        update("..2030_01_01_00_00_00.1", "Old text.");
        for name in links {
            point(&volume.join(name), &format!("..data/{name}"));
        }
        let server = Server::start(app(&model).skills_dir(root.path())).await;

        update("..2030_01_02_00_00_00.2", "New text.");
        server.session().await.say(json!({"skill": "greet"})).await;
        assert_eq!(mentions(&model.requests()[0], "This skill's files"), 1);
        assert!(
            mentions(&model.requests()[0], "New text.") > 0
                && mentions(&model.requests()[0], "Old text.") == 0
        );
        let rest = server.rest();
        assert_eq!(rest.list("/skills/app:greet/files", "path").await, ["docs/notes.md"]);
        assert_eq!(rest.upload("GET /skills/app:greet/files/docs/notes.md", "").await.bytes, b"New text.");
        assert_eq!(server.app.skills().await.unused(), []);
    }
}
