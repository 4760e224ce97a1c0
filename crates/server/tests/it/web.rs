//! What the web app promises below the browser. Its journeys are in `e2e/web`.

use axum::Router;
use reqwest::header::{CONTENT_SECURITY_POLICY, LOCATION, SET_COOKIE};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::harness::{Server, TOKEN, agreeable, app};
use crate::rest::http;

fn browser(server: &Server, method: Method, path: &str) -> RequestBuilder {
    http().request(method, format!("http://{}{path}", server.address)).header("accept", "text/html")
}

/// The `Set-Cookie` header, or the status of a refusal.
async fn sign_in(server: &Server, mount: &str, origin: &str, token: &str) -> Result<String, u16> {
    let request = browser(server, Method::POST, &format!("{mount}/sign-in")).header("origin", origin);
    let request =
        request.header("content-type", "application/json").body(json!({"token": token}).to_string());
    let response = request.send().await.unwrap();
    let cookie = response.headers().get(SET_COOKIE).map(|cookie| cookie.to_str().unwrap().to_owned());
    cookie.ok_or(response.status().as_u16())
}

#[tokio::test]
async fn the_cookie_works_only_for_requests_that_our_own_pages_make() {
    let odd_token = "a;b=\"c%20";
    let server = Server::start(app(&agreeable(0)).owner_token(odd_token)).await;
    let own = format!("http://{}", server.address);
    assert_eq!(sign_in(&server, "", "http://127.0.0.1:1", odd_token).await, Err(403));
    assert_eq!(sign_in(&server, "", &own, "wrong").await, Err(401));
    let cookie = sign_in(&server, "", &own, odd_token).await.unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && !cookie.contains("Secure"));
    assert!(sign_in(&server, "", &own.replace("http", "https"), odd_token).await.unwrap().contains("Secure"));

    for (method, headers, is_let_in) in [
        (Method::GET, &[][..], true),
        (Method::GET, &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")], true),
        (Method::GET, &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "image")], false),
        (Method::GET, &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "iframe")], false),
        (Method::GET, &[("origin", "http://127.0.0.1:1")], false),
        (Method::POST, &[("origin", &*own)], true),
        (Method::POST, &[("sec-fetch-site", "same-origin"), ("origin", "https://behind.a.proxy")], true),
        (Method::POST, &[], false),
        (Method::POST, &[("origin", "null")], false),
        (Method::POST, &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "document")], false),
    ] {
        let request = browser(&server, method.clone(), "/api/conversations")
            .header("cookie", cookie.split(';').next().unwrap());
        let response =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)).send().await;
        assert_eq!(response.unwrap().status() != 401, is_let_in, "{method} {headers:?}");
    }
}

#[tokio::test]
async fn a_mounted_app_keeps_its_pages_and_its_cookie_under_its_path() {
    let app = app(&agreeable(0)).build().await.unwrap();
    let server = Server::serve(Router::new().nest("/agent", knowhow_server::router(&app)), app).await;
    let asked = browser(&server, Method::GET, "/agent/skill/app:planning?space=home").send().await.unwrap();
    assert_eq!(asked.headers()[LOCATION], "/agent/sign-in?next=skill%2Fapp:planning%3Fspace%3Dhome");
    let cookie = sign_in(&server, "/agent", &format!("http://{}", server.address), TOKEN).await.unwrap();
    assert!(cookie.contains("Path=/agent;"), "{cookie}");

    let get = async |path| browser(&server, Method::GET, path).bearer_auth(TOKEN).send().await.unwrap();
    assert_eq!(get("/agent").await.headers()[LOCATION], "/agent/space/home");
    let page = get("/agent/space/home").await;
    assert!(
        page.headers()[CONTENT_SECURITY_POLICY]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'; script-src 'self';")
    );
    let page = page.text().await.unwrap();
    assert!(page.contains(r#"<base href="/agent/">"#));
    let script = page.split(r#"<script type="module" src=""#).nth(1).unwrap().split('"').next().unwrap();
    let script = browser(&server, Method::GET, &format!("/agent/{script}")).send().await.unwrap();
    assert_eq!(script.headers()["content-type"], "text/javascript; charset=utf-8");
}

#[tokio::test]
async fn no_page_shows_an_outsider_or_a_guest_what_the_api_would_not() {
    let server = Server::start(app(&agreeable(1))).await;
    let owner = server.app.owner();
    let new = knowhow::NewSkill::new("tone", "Sets the tone.", "SECRET");
    let skill = owner.create_skill("home", new).await.unwrap().skill;
    let chat = owner.create_conversation(None, None).await.unwrap().id;
    let turn = owner.ask(chat, knowhow::Input::new("SECRET")).await.unwrap().turn_id;
    owner.create_user("outsider").await.unwrap();
    let outsider = knowhow::NewToken { user: Some("outsider".into()), ..Default::default() };
    let guest = knowhow::NewGuestToken { user: "guest".into(), ..Default::default() };
    let strangers =
        [owner.create_token(outsider).await.unwrap(), owner.create_guest_token("home", guest).await.unwrap()];

    let of_skill = ["", "/edit", "/conflict?from=0", "/history", "/history/rows", "/history/1", "/use"];
    let of_turn = ["parts", "prompt", "why?skill=tone"].map(|rest| format!("/turns/{turn}/{rest}"));
    let tabs =
        ["skills", "skills/rows", "members", "members/rows", "tokens", "tokens/rows", "connect", "space"];
    let paths = (of_skill.iter().map(|rest| format!("/skill/{skill}{rest}")))
        .chain(
            of_turn
                .iter()
                .map(String::as_str)
                .chain(["", "/turns"])
                .map(|rest| format!("/chat/{chat}{rest}")),
        )
        .chain(tabs.iter().map(|tab| format!("/space/home/settings/{tab}")))
        .chain(["/space/home/new-skill".to_owned()]);
    for path in paths {
        let status = async |token: &str| {
            browser(&server, Method::GET, &path).bearer_auth(token).send().await.unwrap().status()
        };
        assert_eq!(status(TOKEN).await, 200, "{path}");
        assert_eq!(status("wrong").await, 303, "{path}");
        for stranger in &strangers {
            assert!(
                matches!(status(&stranger.token).await.as_u16(), 403 | 404),
                "{path} as {}",
                stranger.about.user
            );
        }
    }
}
