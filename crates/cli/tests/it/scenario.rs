//! One scenario through the library, REST and the command line, which must all give the same answers.

use knowhow::{Caller, Error, Knowhow, NewSkill, PageRequest, Restore, SkillPatch, SkillQuery};
use serde_json::{Value, json};

use crate::home::{Home, Run};

#[derive(Clone, Copy, Debug)]
enum Step {
    Create(&'static str, &'static str),
    Rename(&'static str, &'static str),
    /// Only if the skill is still at this revision.
    Edit(&'static str, &'static str, usize),
    Delete(&'static str),
    Restore(&'static str, Option<usize>),
    Archive,
    List,
    Read(&'static str),
    Log(&'static str),
}

const SCENARIO: &[(Step, &str)] = &[
    (Step::Create("report", "One."), "report"),
    (Step::Create("notes", "N."), "notes"),
    (Step::Create("Bad Name", "i"), "VALIDATION_ERROR"),
    (Step::Create("blank", " "), "VALIDATION_ERROR"),
    (Step::Create("report", "i"), "NAME_TAKEN"),
    (Step::Create("planning", "i"), "NAME_TAKEN"),
    (Step::Edit("report", "Two.", 1), "report 2 Two."),
    (Step::Edit("report", "Lost.", 1), "STALE_REVISION"),
    (Step::Rename("report", "notes"), "NAME_TAKEN"),
    (Step::Rename("report", "weekly"), "weekly 3 Two."),
    (Step::Rename("planning", "mine"), "FORBIDDEN"),
    (Step::Delete("notes"), "done"),
    (Step::List, "planning weekly"),
    (Step::Restore("notes", None), "notes 3 N."),
    (Step::Restore("weekly", Some(1)), "report 4 One."),
    (Step::Restore("report", Some(9)), "SKILL_NOT_FOUND"),
    (Step::Log("report"), "restore update update create"),
    (Step::Archive, "done"),
    (Step::Delete("report"), "SPACE_ARCHIVED"),
    (Step::Read("report"), "report 4 One."),
    (Step::List, "planning notes report"),
];

/// What is the same in every answer to a step: a short form, and a refusal's message.
fn gist(step: Step, answer: &Value) -> (String, Value) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let each = |field| {
        answer
            .get("items")
            .unwrap_or(answer)
            .as_array()
            .unwrap()
            .iter()
            .map(|item| text(&item[field]))
            .collect::<Vec<_>>()
    };
    let short = match step {
        _ if answer.get("error").is_some() => text(&answer["error"]["code"]),
        Step::Create(..) => text(&answer["name"]),
        Step::Delete(_) | Step::Archive => "done".into(),
        Step::List => each("name").join(" "),
        Step::Log(_) => each("action").join(" "),
        _ => format!("{} {} {}", text(&answer["name"]), answer["revision"], text(&answer["instructions"])),
    };
    (short, answer.pointer("/error/message").cloned().unwrap_or_default())
}

async fn by_library(me: &Caller, step: Step) -> Result<Value, Error> {
    let page = PageRequest::default();
    let id = async |name: &str| {
        let query = |deleted| SkillQuery { name: Some(name.into()), deleted, ..SkillQuery::default() };
        let found =
            [me.skills("home", &query(false), &page).await, me.skills("home", &query(true), &page).await];
        found.into_iter().flat_map(|page| page.unwrap().items).next().unwrap().id
    };
    let none = SkillPatch::default();
    Ok(match step {
        Step::Create(name, text) => json!(me.create_skill("home", NewSkill::new(name, "d", text)).await?),
        Step::Rename(name, to) => json!(
            me.update_skill(&id(name).await, &SkillPatch { name: Some(to.into()), ..none }, None).await?
        ),
        Step::Edit(name, text, seen) => {
            json!(
                me.update_skill(
                    &id(name).await,
                    &SkillPatch { instructions: Some(text.into()), ..none },
                    Some(seen)
                )
                .await?
            )
        }
        Step::Delete(name) => json!(me.delete_skill(&id(name).await, None).await?),
        Step::Restore(name, revision) => {
            json!(me.restore_skill(&id(name).await, &Restore { revision, name: None }, None).await?)
        }
        Step::Archive => {
            json!(me.update_space("home", &knowhow::SpacePatch { name: None, archived: Some(true) }).await?)
        }
        Step::List => json!(me.skills("home", &SkillQuery::default(), &page).await?),
        Step::Read(name) => json!(me.skill(&id(name).await, None).await?),
        Step::Log(name) => json!(me.revisions(&id(name).await, &page).await?),
    })
}

async fn by_rest(url: &str, step: Step) -> Value {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let call = async |method: &str, path: String, tag: String, body: Value| {
        let request = http
            .request(method.parse().unwrap(), format!("{url}/api{path}"))
            .bearer_auth("token")
            .header("if-match", tag);
        let response =
            request.header("content-type", "application/json").body(body.to_string()).send().await.unwrap();
        serde_json::from_slice::<Value>(&response.bytes().await.unwrap()).unwrap_or_default()
    };
    let send = async |method, path: &str, body| call(method, path.into(), "*".into(), body).await;
    let skill = async |name: &str, rest: &str| {
        let list = async |deleted| {
            send("GET", &format!("/spaces/home/skills?name={name}&deleted={deleted}"), json!({})).await
        };
        let found = [list(false).await, list(true).await];
        format!("/skills/{}{rest}", found.iter().find_map(|page| page["items"][0]["id"].as_str()).unwrap())
    };
    match step {
        Step::Create(name, text) => {
            send(
                "POST",
                "/spaces/home/skills",
                json!({"name": name, "description": "d", "instructions": text}),
            )
            .await
        }
        Step::Rename(name, to) => send("PATCH", &skill(name, "").await, json!({"name": to})).await,
        Step::Edit(name, text, seen) => {
            call("PATCH", skill(name, "").await, format!("\"{seen}\""), json!({"instructions": text})).await
        }
        Step::Delete(name) => send("DELETE", &skill(name, "").await, json!({})).await,
        Step::Restore(name, revision) => {
            send("POST", &skill(name, "/restore").await, json!({"revision": revision})).await
        }
        Step::Archive => send("PATCH", "/spaces/home", json!({"archived": true})).await,
        Step::List => send("GET", "/spaces/home/skills", json!({})).await,
        Step::Read(name) => send("GET", &skill(name, "").await, json!({})).await,
        Step::Log(name) => send("GET", &skill(name, "/revisions").await, json!({})).await,
    }
}

fn by_command(home: &Home, step: Step) -> Value {
    let (line, texts) = match step {
        Step::Create(name, text) => ("skill new -d d".into(), vec![name, "-i", text]),
        Step::Rename(name, to) => (format!("skill edit {name} --rename {to}"), vec![]),
        Step::Edit(name, text, seen) => (format!("skill edit {name} --if-revision {seen}"), vec!["-i", text]),
        Step::Delete(name) => (format!("skill rm {name}"), vec![]),
        Step::Restore(name, revision) => {
            (format!("skill restore {name} {}", revision.map(|n| n.to_string()).unwrap_or_default()), vec![])
        }
        Step::Archive => ("space archive home".into(), vec![]),
        Step::List => ("skill list".into(), vec![]),
        Step::Read(name) => (format!("skill show {name}"), vec![]),
        Step::Log(name) => (format!("skill log {name}"), vec![]),
    };
    let run = Run::of(home.command(&line).args(texts).arg("--json"));
    let answer: Value = run.out.parse().unwrap_or_else(|_| panic!("{run:?}"));
    assert_eq!(run.succeeded, answer.get("error").is_none());
    answer
}

#[tokio::test]
async fn every_front_end_gives_the_same_answers() {
    let me = Knowhow::builder().build().await.unwrap().owner();
    let [local, mut remote, mut for_rest] = [(); 3].map(|()| Home::new());
    let servers = [&mut remote, &mut for_rest]
        .map(|home| home.set("KNOWHOW_TOKEN", "token").serve("serve --data served"));
    remote.set("KNOWHOW_SERVER", &servers[0].url);

    for &(step, expected) in SCENARIO {
        let library =
            gist(step, &by_library(&me, step).await.unwrap_or_else(|error| json!({"error": error})));
        assert_eq!(library.0, expected, "{step:?}");
        for answer in
            [by_rest(&servers[1].url, step).await, by_command(&local, step), by_command(&remote, step)]
        {
            assert_eq!(gist(step, &answer), library, "{step:?}");
        }
    }
    assert!(!remote.path(".local").exists(), "the remote commands used a local data folder");
}
