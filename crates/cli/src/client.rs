//! Commands speak REST: to a server, or to the same router in this process on a local data folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, IF_MATCH};
use axum::http::{Method, Request};
use axum::{Extension, Router};
use knowhow::model::is_loopback;
use knowhow::{AgentInfo, Code, Knowhow, Me, Page, PageRequest, UnusedSkill};
use knowhow_mcp_client::Servers;
use knowhow_server::Refusal;
use reqwest::{Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::ServiceExt;

use crate::terminal;

pub(crate) struct Client {
    base: Url,
    /// Tells this Knowhow from others: a server's address, or a data folder.
    pub(crate) place: String,
    /// The folders that a local app reads skills from. A server's aren't known.
    pub(crate) skills_dirs: Vec<PathBuf>,
    transport: Transport,
}

enum Transport {
    Local { router: Router, app: Knowhow, servers: Servers },
    Remote { http: reqwest::Client, token: String },
}

impl Client {
    /// Calls `app` as its owner.
    pub(crate) fn local(
        app: Knowhow,
        servers: Servers,
        data_folder: &Path,
        skills_dirs: Vec<PathBuf>,
    ) -> anyhow::Result<Self> {
        let router = knowhow_server::router(&app).layer(Extension(app.owner()));
        let (base, place) = ("http://localhost".parse()?, data_folder.display().to_string());
        Ok(Self { base, place, skills_dirs, transport: Transport::Local { router, app, servers } })
    }

    /// Without a token, a server on this machine gets the one in the data folder.
    pub(crate) fn remote(
        server: &str,
        token: Option<String>,
        data_folder: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let base = Url::parse(server).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.context("The server's URL must look like http://127.0.0.1:8787.")?;
        // The local owner's token goes to no other machine.
        let own = || std::fs::read_to_string(data_folder?.join("token")).ok().filter(|_| is_loopback(&base));
        let token = token.or_else(own).context("The server needs a token. Set KNOWHOW_TOKEN.")?;
        let http = http_client(&base).redirect(reqwest::redirect::Policy::none()).build()?;
        let place = base.origin().ascii_serialization() + base.path().trim_end_matches('/');
        let transport = Transport::Remote { http, token: token.trim().to_owned() };
        Ok(Self { base, place, skills_dirs: Vec::new(), transport })
    }

    /// Ends a local app's turns and its MCP servers.
    pub(crate) async fn close(&self) {
        if let Transport::Local { app, servers, .. } = &self.transport {
            app.shut_down(Duration::ZERO).await;
            servers.close().await;
        }
    }

    /// A call of the route under `/api` with these parts.
    pub(crate) fn call(&self, method: Method, parts: &[&str]) -> Call<'_> {
        self.call_outside_api(method, &[&["api"], parts].concat())
    }

    pub(crate) fn call_outside_api(&self, method: Method, parts: &[&str]) -> Call<'_> {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(parts);
        Call { client: self, url, request: Request::builder().method(method), body: Vec::new().into() }
    }

    pub(crate) fn get(&self, parts: &[&str]) -> Call<'_> {
        self.call(Method::GET, parts)
    }

    pub(crate) fn post(&self, parts: &[&str]) -> Call<'_> {
        self.call(Method::POST, parts)
    }

    /// Every item of a list.
    pub(crate) async fn all<T: DeserializeOwned>(
        &self,
        parts: &[&str],
        query: &impl Serialize,
    ) -> anyhow::Result<Vec<T>> {
        let (mut items, mut request) = (Vec::new(), PageRequest { cursor: None, limit: Some(1000) });
        loop {
            let page: Page<T> = self.get(parts).query(query).query(&request).json().await?;
            items.extend(page.items);
            if page.next.is_none() {
                return Ok(items);
            }
            request.cursor = page.next;
        }
    }

    pub(crate) async fn me(&self) -> anyhow::Result<Me> {
        self.get(&["me"]).json().await
    }

    /// `given`, or else the caller's own space.
    pub(crate) async fn space(&self, given: Option<String>) -> anyhow::Result<String> {
        match given {
            Some(space) => Ok(space),
            None => self.me().await?.space.context("You are in no space yet. Ask a manager to add you."),
        }
    }

    /// Only managers are told of these, and for others there is nothing to report.
    pub(crate) async fn warn_of_unused(&self, space: &str, name: Option<&str>) {
        let unused: Vec<UnusedSkill> =
            self.all(&["spaces", space, "unused-skills"], &()).await.unwrap_or_default();
        for unused in unused.iter().filter(|unused| name.is_none_or(|name| unused.name == name)) {
            terminal::warning(format_args!(
                "{}: {}",
                unused.path.as_ref().unwrap_or(&unused.name),
                unused.problem.message
            ));
        }
    }
}

pub(crate) struct Call<'a> {
    client: &'a Client,
    url: Url,
    request: axum::http::request::Builder,
    body: reqwest::Body,
}

impl Call<'_> {
    pub(crate) fn query(mut self, fields: &impl Serialize) -> Self {
        let serializer = serde_urlencoded::Serializer::new;
        fields.serialize(serializer(&mut self.url.query_pairs_mut())).expect("a query is flat");
        self
    }

    pub(crate) fn with(self, body: &impl Serialize) -> Self {
        let body = serde_json::to_vec(body).expect("a body is plain data").into();
        Self { request: self.request.header(CONTENT_TYPE, "application/json"), body, ..self }
    }

    pub(crate) fn upload(self, body: impl Into<reqwest::Body>) -> Self {
        let body = body.into();
        Self { request: self.request.header(CONTENT_TYPE, "application/octet-stream"), body, ..self }
    }

    pub(crate) fn header(self, name: &str, value: &str) -> Self {
        Self { request: self.request.header(name, value), ..self }
    }

    /// Makes it depend on `revision` being still the skill's latest.
    pub(crate) fn seen(self, revision: Option<usize>) -> Self {
        let request = revision
            .into_iter()
            .fold(self.request, |request, number| request.header(IF_MATCH, format!("\"{number}\"")));
        Self { request, ..self }
    }

    /// The answer, whatever its status.
    pub(crate) async fn exchange(self) -> anyhow::Result<Response> {
        let request = self.request.uri(self.url.as_str());
        Ok(match &self.client.transport {
            Transport::Local { router, .. } => {
                let response =
                    router.clone().oneshot(request.body(axum::body::Body::new(self.body))?).await?;
                Response::from(response.map(|body| reqwest::Body::wrap_stream(body.into_data_stream())))
            }
            Transport::Remote { http, token } => {
                let request = request.header(AUTHORIZATION, format!("Bearer {token}")).body(self.body)?;
                let sent = http.execute(request.try_into()?).await.map_err(reqwest::Error::without_url);
                sent.with_context(|| format!("{} can't be reached", self.url.origin().ascii_serialization()))?
            }
        })
    }

    /// A refusal comes back as a [`knowhow::Error`].
    pub(crate) async fn send(self) -> anyhow::Result<Response> {
        let response = self.exchange().await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match serde_json::from_slice::<Refusal>(&response.bytes().await?) {
            Ok(Refusal { mut error, .. }) => {
                if error.code == Code::Unauthorized {
                    error.message += " Set KNOWHOW_TOKEN to one that this server gave out.";
                }
                Err(error.into())
            }
            Err(_) => bail!("The server answered {status}. Is it a Knowhow server?"),
        }
    }

    pub(crate) async fn json<T: DeserializeOwned>(self) -> anyhow::Result<T> {
        serde_json::from_slice(&self.send().await?.bytes().await?)
            .context("The server's answer can't be read")
    }
}

pub(crate) fn http_client(url: &Url) -> reqwest::ClientBuilder {
    knowhow::model::http_client(url).read_timeout(Duration::from_mins(5))
}

/// The agent with this name or id, or else the default one.
pub(crate) fn find_agent(agents: &[AgentInfo], key: Option<&str>) -> anyhow::Result<AgentInfo> {
    let is_meant = |agent: &&AgentInfo| {
        key.map_or(agent.default, |key| agent.name == key.trim() || key.parse() == Ok(agent.id))
    };
    agents.iter().find(is_meant).cloned().ok_or_else(|| {
        let names = agents.iter().map(|agent| agent.name.as_str()).collect::<Vec<_>>().join(", ");
        let lack =
            key.map_or("Name an agent with --agent.".to_owned(), |key| format!("No agent {key:?} here."));
        anyhow!("{lack} The agents: {names}.")
    })
}

/// The code of a refusal.
pub(crate) fn code_of(error: &anyhow::Error) -> Option<Code> {
    error.downcast_ref::<knowhow::Error>().map(|error| error.code)
}
