use std::fs;
use std::path::Path;
use std::time::Duration;

use knowhow::model::ScriptedModel;
use knowhow::{DirSkillResolver, FnTool, Knowhow, SkillResolver};
use serde_json::json;

use crate::harness::{BODY, PATIENCE, Server, agreeable, app, greet, tool_results, write, write_skill};

async fn instructions(app: &Knowhow, name: &str) -> Option<String> {
    app.skills().await.find(name).await.unwrap().map(|skill| skill.text.instructions.to_string())
}

pub(crate) async fn becomes(app: &Knowhow, name: &str, expected: Option<&str>) {
    let wait = async {
        while instructions(app, name).await.as_deref() != expected {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("{name} never became {expected:?}"));
}

#[tokio::test]
async fn the_first_source_with_a_name_wins_and_the_losers_are_reported() {
    let (first, second) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (root, name, body) in [
        (&first, "greet", "first"),
        (&first, "deep/both", "first"),
        (&first, "empty", ""),
        (&second, "both", "second"),
        (&second, "empty", "second"),
    ] {
        write_skill(root.path(), name, "", body);
    }
    let roots = app(&agreeable(0))
        .skill(greet())
        .skills_dir(first.path())
        .skills_dir(second.path())
        .skills_dir(first.path());
    let app = roots.build().await.unwrap();
    for (name, expected) in [("greet", BODY), ("both", "first"), ("empty", "second")] {
        assert_eq!(instructions(&app, name).await.unwrap(), expected);
    }
    let unused: Vec<_> =
        app.skills().await.unused().into_iter().map(|u| (u.path.unwrap(), u.problem.code)).collect();
    let at = |root: &Path, name: &str| root.join(name).join("SKILL.md");
    let expected = [
        (at(first.path(), "empty"), "empty-body"),
        (at(second.path(), "both"), "shadowed"),
        (at(first.path(), "greet"), "shadowed"),
    ];
    assert_eq!(unused, expected.map(|(path, code)| (path, code.to_owned())));
}

#[tokio::test]
async fn edits_show_up_without_a_restart_and_leave_the_prefix_alone() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "greet", "", "One.");
    let model = agreeable(3);
    let server = Server::start(app(&model).skills_dir(root.path())).await;
    let mut client = server.session().await;
    client.say(json!({})).await;

    write_skill(root.path(), "greet", "", "Two.");
    becomes(&server.app, "greet", Some("Two.")).await;
    client.say(json!({})).await;

    write(root.path(), "team/new/SKILL.md", "---\ndescription: Is new.\n---\nThree.");
    becomes(&server.app, "new", Some("Three.")).await;
    fs::remove_dir_all(root.path().join("greet")).unwrap();
    becomes(&server.app, "greet", None).await;
    client.say(json!({})).await;

    let [first, edited, changed] = &model.requests()[..] else { panic!() };
    assert_eq!((&first.tools, &first.system), (&edited.tools, &edited.system));
    assert!(changed.system.contains("- new: Is new.") && !changed.system.contains("greet"));
}

#[tokio::test]
async fn a_turn_sees_one_snapshot() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "greet", "", "Old.");
    let model = ScriptedModel::new().call("pause", "").call("read_skill", json!({"name": "greet"})).say("ok");
    let pause = FnTool::new("pause", "Waits.", json!({}), async |_, _| Ok("paused".into()));
    let server = Server::start(app(&model).skills_dir(root.path()).tool(pause)).await;
    let mut client = server.session().await;
    client.send("send_message", json!({"message": "go"})).await;
    client.until("write_confirmation_required").await;

    write_skill(root.path(), "greet", "", "New.");
    becomes(&server.app, "greet", Some("New.")).await;
    client.send("confirm_tool_action", json!({"approved": true})).await;
    client.rest().await;
    assert_eq!(tool_results(&model.requests()[2]), ["paused", "Old."]);
}

#[tokio::test]
async fn the_folder_resolver_works_alone_and_as_a_hosts_resolver() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "greet", "", BODY);
    write_skill(root.path(), "hidden", "disable-model-invocation: true", BODY);
    let resolver = DirSkillResolver::new([root.path()]).unwrap();
    assert_eq!(resolver.resolve(&"greet".parse().unwrap()).await.unwrap(), BODY);
    assert_eq!(resolver.resolve(&"other".parse().unwrap()).await, None);

    let model = agreeable(1);
    Server::start(app(&model).skill_resolver(resolver)).await.session().await.say(json!({})).await;
    let system = &model.requests()[0].system;
    assert!(system.contains("- greet: About greet.") && !system.contains("hidden"));
}

#[cfg(unix)]
#[tokio::test]
async fn an_edit_reads_only_that_skill_again_under_each_of_its_names() {
    let root = tempfile::tempdir().unwrap();
    write_skill(root.path(), "greet", "", "One.");
    write_skill(root.path(), "other", "", "Other.");
    std::os::unix::fs::symlink("greet", root.path().join("alias")).unwrap();
    let app = app(&agreeable(0)).skills_dir(root.path()).build().await.unwrap();
    let other = async || std::sync::Arc::clone(app.skills().await.entry("other").unwrap());
    // A look may come when the file is half written, or when a whole scan is due anyway.
    for round in 0.. {
        let (before, text) = (other().await, format!("Text {round}."));
        write_skill(root.path(), "greet", "", &text);
        becomes(&app, "greet", Some(&text)).await;
        assert_eq!(instructions(&app, "alias").await, Some(text));
        if std::sync::Arc::ptr_eq(&before, &other().await) {
            break;
        }
        assert!(round < 20, "every edit read all the skills again");
    }
}
