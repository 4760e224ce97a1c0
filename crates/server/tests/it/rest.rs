//! A real HTTP client for the harness.

use serde_json::{Value, json};

use crate::harness::{Server, TOKEN};

/// It follows no redirect. Loading the system's certificates would slow every test.
pub(crate) fn http() -> reqwest::Client {
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    client.no_proxy().tls_certs_only([]).build().unwrap()
}

#[derive(Clone)]
pub(crate) struct Rest {
    http: reqwest::Client,
    base: String,
    token: String,
    headers: Vec<(&'static str, String)>,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: reqwest::header::HeaderMap,
    pub(crate) bytes: Vec<u8>,
    pub(crate) json: Value,
}

impl Server {
    /// As the owner.
    pub(crate) fn rest(&self) -> Rest {
        Rest {
            http: http(),
            base: format!("http://{}/api", self.address),
            token: TOKEN.into(),
            headers: Vec::new(),
        }
    }

    /// As the owner, for the routes outside `/api`.
    pub(crate) fn root(&self) -> Rest {
        Rest { base: format!("http://{}", self.address), ..self.rest() }
    }
}

impl Rest {
    pub(crate) fn token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub(crate) fn header(&self, name: &'static str, value: &str) -> Self {
        Self { headers: [self.headers.clone(), vec![(name, value.into())]].concat(), ..self.clone() }
    }

    pub(crate) async fn start(&self, route: &str, body: Vec<u8>) -> reqwest::Response {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request =
            self.http.request(method.parse().unwrap(), format!("{}{path}", self.base)).body(body);
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        self.headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value))
            .send()
            .await
            .unwrap()
    }

    pub(crate) async fn upload(&self, route: &str, body: impl Into<Vec<u8>>) -> Answer {
        let response = self.start(route, body.into()).await;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap().to_vec();
        Answer { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
    }

    /// `route` is a method and a path. A null body is none.
    pub(crate) async fn call(&self, route: &str, body: Value) -> Answer {
        if body.is_null() {
            return self.upload(route, "").await;
        }
        self.header("content-type", "application/json").upload(route, body.to_string()).await
    }

    pub(crate) async fn ok(&self, route: &str, body: Value) -> Value {
        let answer = self.call(route, body).await;
        assert!(answer.status < 300, "{route}: {}", answer.json);
        answer.json
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.ok(&format!("GET {path}"), Value::Null).await
    }

    /// One field of every item of a list, through all its pages.
    pub(crate) async fn list(&self, path: &str, field: &str) -> Vec<Value> {
        let (mut values, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = self
                .get(&format!("{path}{}cursor={cursor}", if path.contains('?') { '&' } else { '?' }))
                .await;
            values.extend(page["items"].as_array().unwrap().iter().map(|item| item[field].clone()));
            let Some(next) = page["next"].as_str() else { return values };
            next.clone_into(&mut cursor);
        }
    }

    /// Makes a skill, and gives its path.
    pub(crate) async fn skill(&self, space: &str, name: &str, instructions: &str) -> String {
        let new =
            json!({"name": name, "description": format!("About {name}."), "instructions": instructions});
        format!("/skills/{}", text(&self.ok(&format!("POST /spaces/{space}/skills"), new).await["skill"]))
    }

    /// Adds a user to a space, and gives their token.
    pub(crate) async fn user(&self, name: &str, space: &str, role: &str) -> Value {
        self.ok("POST /users", json!({"name": name})).await;
        self.ok(&format!("PUT /spaces/{space}/members/{name}"), json!({"role": role})).await;
        self.ok("POST /tokens", json!({"user": name})).await
    }
}

impl Answer {
    #[track_caller]
    pub(crate) fn refused(&self, status: u16, code: &str, words: &str) {
        let error = &self.json["error"];
        assert!(
            self.status == status && error["code"] == code && text(&error["message"]).contains(words),
            "{} {}",
            self.status,
            self.json
        );
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}
