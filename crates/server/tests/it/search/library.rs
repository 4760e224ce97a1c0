//! Libraries for the tests of search, and an embedder that knows a few synonyms.

use std::sync::{Arc, Mutex};

use knowhow::{EmbedError, Embedder, SkillList, SkillName, SkillResolver};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::rest::{Rest, text};

/// `count` skills that match no request here.
pub(super) struct Filler(pub(super) SkillList);

pub(super) fn filler(count: usize) -> Filler {
    let about = |n| format!("Tends machine m{n}, and {}logs it.", "oils it, cleans it, ".repeat(8));
    Filler((0..count).map(|n| (format!("filler-{n:06}").parse().unwrap(), about(n))).collect())
}

#[knowhow::async_trait]
impl SkillResolver for Filler {
    async fn resolve(&self, name: &SkillName) -> Option<String> {
        name.starts_with("filler-").then(|| "Oil it.".into())
    }

    async fn list(&self) -> SkillList {
        self.0.clone()
    }
}

pub(super) const INVOICES: &str = "Sends an invoice to a customer, and chases it when the payment is late.";

impl Rest {
    /// Makes a skill in `home`, and gives its id.
    pub(super) async fn described(&self, name: &str, description: &str, more: Value) -> String {
        let mut new = json!({"name": name, "description": description, "instructions": "Do it well."});
        new.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        text(&self.ok("POST /spaces/home/skills", new).await["skill"]).to_owned()
    }

    pub(super) async fn search(&self, request: Value) -> Value {
        self.ok("POST /spaces/home/search", request).await
    }

    pub(super) async fn found(&self, request: Value) -> Vec<String> {
        names(&self.search(request).await["results"])
    }
}

pub(super) fn names(skills: &Value) -> Vec<String> {
    skills.as_array().unwrap().iter().map(|skill| text(&skill["name"]).to_owned()).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mood {
    Works,
    Hangs,
    Fails,
}

/// A dimension for each topic, and one for everything else.
#[derive(Clone)]
pub(super) struct Thesaurus {
    texts: Arc<Mutex<Vec<String>>>,
    pub(super) mood: watch::Sender<Mood>,
}

impl Thesaurus {
    pub(super) fn new(mood: Mood) -> Self {
        Self { texts: Arc::default(), mood: watch::Sender::new(mood) }
    }

    /// What it was given since this was last asked.
    pub(super) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.texts.lock().unwrap())
    }
}

#[knowhow::async_trait]
impl Embedder for Thesaurus {
    fn name(&self) -> &'static str {
        "thesaurus"
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        if *self.mood.subscribe().wait_for(|mood| *mood != Mood::Hangs).await? == Mood::Fails {
            return Err("it is out of order".into());
        }
        self.texts.lock().unwrap().extend(texts.clone());
        let topics = [["invoice", "bill"], ["machine", "engine"], ["milestone", "roadmap"]];
        let vector = |text: &String| {
            topics
                .iter()
                .map(|words| f32::from(words.iter().any(|word| text.contains(word))))
                .chain([0.1])
                .collect()
        };
        Ok(texts.iter().map(vector).collect())
    }
}
