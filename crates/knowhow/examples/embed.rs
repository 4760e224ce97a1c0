//! An agent inside another program, with one declared skill, one tool and the host's own resolver.
//!
//! Run it with `cargo run --example embed`. A script plays the model, so it needs no key.

use std::collections::BTreeMap;
use std::error::Error;

use knowhow::model::ScriptedModel;
use knowhow::{
    Agent, Event, FnTool, Input, Knowhow, SessionOptions, SkillDraft, SkillList, SkillName, SkillResolver,
};
use serde_json::json;

/// Stands for wherever the host keeps its own text: each article has a description and instructions.
struct Handbook(BTreeMap<SkillName, (&'static str, &'static str)>);

#[knowhow::async_trait]
impl SkillResolver for Handbook {
    async fn resolve(&self, name: &SkillName) -> Option<String> {
        self.0.get(name).map(|(_, instructions)| (*instructions).to_owned())
    }

    async fn list(&self) -> SkillList {
        self.0.iter().map(|(name, (description, _))| (name.clone(), *description)).collect()
    }
}

async fn converse() -> Result<Vec<String>, Box<dyn Error>> {
    let model = ScriptedModel::new()
        .call("read_skill", json!({"name": "refunds"}))
        .call("issue_refund", json!({"order": "A-17"}))
        .say("Sorry about that. Order A-17 is refunded.");

    let refunds = SkillDraft::new(
        "refunds",
        "Use when a customer wants money back.",
        "Call issue_refund, then confirm.",
    );
    let handbook =
        Handbook([("apology".parse()?, ("How we say sorry.", "Say sorry once, and first."))].into());
    let parameters =
        json!({"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]});
    let issue_refund =
        FnTool::new("issue_refund", "Refunds an order.", parameters, |arguments, turn| async move {
            let order = arguments["order"].as_str().ok_or("`order` is needed.")?;
            Ok(format!("Refunded {order} for {}.", turn.user.name))
        });

    let app = Knowhow::builder()
        .model(model)
        .agent(Agent::new("support").instructions("You help the shop's customers."))
        .skill(refunds)
        .skill_resolver(handbook)
        .tool(issue_refund)
        .build()
        .await?;

    let me = app.owner();
    let session = me.open_session(SessionOptions::default()).await?;
    let mut turn =
        me.send(session.conversation_id, Input::new("Order A-17 came broken.").skill("apology")).await?;

    let mut transcript = Vec::new();
    while let Some(event) = turn.next().await {
        match event {
            // A real host asks its user here.
            Event::Confirm(question) => {
                transcript.push(format!("{} approved: {}", question.call.name, turn.confirm(true)));
            }
            Event::ToolResult(result) => transcript.push(format!("{}: {}", result.name, result.text)),
            Event::Ended(knowhow::Outcome::Answered(answer)) => transcript.push(answer.text()),
            Event::Ended(knowhow::Outcome::Failed(error)) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(transcript)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", converse().await?.join("\n"));
    Ok(())
}

#[tokio::test]
async fn the_example_runs() {
    let expected = [
        "read_skill: Call issue_refund, then confirm.",
        "issue_refund approved: true",
        "issue_refund: Refunded A-17 for owner.",
        "Sorry about that. Order A-17 is refunded.",
    ];
    assert_eq!(converse().await.unwrap(), expected);
}
