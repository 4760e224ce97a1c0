//! What a command can reach. Every server here is a mock on loopback.

use crate::rig::{Mock, Rig};

async fn curl(rig: &Rig, domain: &str, arguments: &str) -> String {
    let mut command = rig.command("a", &format!("curl -sS --noproxy '' {arguments}"));
    command.domains = vec![domain.parse().unwrap()];
    rig.run(command).await.text
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn only_an_allowed_domain_is_reached() {
    let (rig, site, other) = (
        Rig::with(|settings| settings.allow_private_addresses = true),
        Mock::start().await,
        Mock::start().await,
    );
    site.put("page", "hello");
    let allowed = format!("localhost:{}", site.port);
    assert_eq!(
        curl(&rig, &allowed, &format!("-d sent -H 'Host: else.test' http://{allowed}/page")).await,
        "hello"
    );
    let request = site.take_requests();
    assert!(
        request.starts_with("POST /page") && request.contains("sent") && !request.contains("else.test"),
        "{request}"
    );
    assert_eq!(curl(&rig, &allowed, &format!("--proxytunnel http://{allowed}/page")).await, "hello");
    site.take_requests();

    for url in [format!("localhost:{}", other.port), format!("127.0.0.1:{}", site.port)] {
        assert!(curl(&rig, &allowed, &url).await.contains("isn't among the sandbox's allowed domains"));
        assert!(curl(&rig, &allowed, &format!("--proxytunnel {url}")).await.contains("403"));
    }
    assert!(rig.ok("a", &format!("curl -s --noproxy '' {allowed}")).await.contains("isn't among"));
    assert_eq!(site.take_requests() + &other.take_requests(), "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn an_allowed_name_may_not_lead_to_a_private_address() {
    let (rig, site) = (Rig::new(), Mock::start().await);
    for host in ["localhost", "127.0.0.1"] {
        let domain = format!("{host}:{}", site.port);
        assert!(curl(&rig, &domain, &domain).await.contains("leads to a private address"));
        assert!(curl(&rig, &domain, &format!("--proxytunnel {domain}")).await.contains("403"));
    }
    assert_eq!(site.take_requests(), "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_hosts_proxy_is_used_and_its_credentials_stay_outside() {
    let (proxy, site) = (Mock::start().await, Mock::start().await);
    proxy.put("page", "by proxy");
    proxy.put("simple/tiny/index", "listed");
    let domain = format!("localhost:{}", site.port);
    let rig = Rig::with(|settings| {
        settings.allow_private_addresses = true;
        settings
            .host_variables
            .insert("all_proxy".into(), format!("http://ann:secret@127.0.0.1:{}", proxy.port));
        settings.host_variables.insert("PIP_INDEX_URL".into(), format!("http://{domain}/simple"));
    });
    for (arguments, request) in [
        (format!("{domain}/page"), format!("GET http://{domain}/page")),
        (format!("--proxytunnel {domain}"), format!("CONNECT {domain}")),
        ("${PIP_INDEX_URL}tiny/".to_owned(), format!("GET http://{domain}/simple/tiny/")),
    ] {
        let shown = curl(&rig, &domain, &format!("-v {arguments}; env")).await;
        assert!(!shown.contains("secret") && !shown.contains("YW5uOnNlY3JldA"), "{shown}");
        let seen = proxy.take_requests();
        assert!(seen.starts_with(&request) && seen.contains("Basic YW5uOnNlY3JldA"), "{seen}");
    }
    assert_eq!(curl(&rig, &domain, &format!("{domain}/page")).await, "by proxy");
    assert_eq!(site.take_requests(), "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_registry_serves_downloads_and_gets_nothing_of_the_commands() {
    let (registry, files) = (Mock::start().await, Mock::start().await);
    let link =
        format!("<a href=\"http://127.0.0.1:{}/tiny-1.tar.gz?token=signed#sha256=00\">tiny</a>", files.port);
    registry.put("simple/tiny/index", &link);
    registry.put("admin", "private");
    files.put("tiny-1.tar.gz", "archive");
    let address = format!("127.0.0.1:{}", registry.port);
    let index = format!("http://ann:secret@{address}/simple");
    let rig = Rig::with(|settings| drop(settings.host_variables.insert("PIP_INDEX_URL".into(), index)));

    let page = rig.ok("a", "curl -s -X GET -H 'X: leak' -d leak \"${PIP_INDEX_URL}tiny/?leak\"").await;
    assert_eq!(page, "<a href=\"./tiny-1.tar.gz#sha256=00\">tiny</a>");
    let seen = registry.take_requests();
    assert!(seen.contains("Basic YW5uOnNlY3JldA") && !seen.contains("leak"), "{seen}");
    assert_eq!(rig.ok("a", "curl -s ${PIP_INDEX_URL}tiny/tiny-1.tar.gz").await, "archive");
    let seen = files.take_requests();
    assert!(seen.contains("token=signed") && !seen.contains("authorization"), "{seen}");

    for (arguments, status) in [
        ("-d upload ${PIP_INDEX_URL}tiny/".to_owned(), "405"),
        ("-X PUT -d upload ${npm_config_registry}tiny".to_owned(), "405"),
        ("${PIP_INDEX_URL}tiny/unlisted.whl".to_owned(), "404"),
        ("--path-as-is ${PIP_INDEX_URL}../admin".to_owned(), "404"),
        ("${PIP_INDEX_URL}tiny/..%2f..%2fadmin".to_owned(), "404"),
        (format!("--noproxy '' http://{address}/admin"), "403"),
        (format!("--noproxy '' --proxytunnel -w '%{{http_connect}}' http://{address}/admin; true"), "403"),
    ] {
        assert_eq!(
            rig.ok("a", &format!("curl -s -o /dev/null -w '%{{http_code}}' {arguments}")).await,
            status,
            "{arguments}"
        );
    }
    assert_eq!(registry.take_requests() + &files.take_requests(), "");
}
