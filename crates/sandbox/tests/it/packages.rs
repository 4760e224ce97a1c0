//! Python and Node, and what a conversation installs.

use knowhow_sandbox::{Bubblewrap, Error, Sandbox, Settings};

use crate::rig::{Mock, Rig};

/// Publishes a package whose only module holds its version.
fn publish(registry: &Mock, name: &str, versions: &[&str]) {
    let mut page = Vec::new();
    for version in versions {
        let (wheel, record) =
            (format!("{name}-{version}-py3-none-any.whl"), format!("{name}-{version}.dist-info"));
        registry.put(&format!("{name}.py"), &format!("version = {version}\n"));
        registry.put(
            &format!("{record}/METADATA"),
            &format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"),
        );
        registry.put(
            &format!("{record}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        );
        let files = ["METADATA", "WHEEL", "RECORD"].map(|file| format!("{record}/{file},,\n")).concat();
        registry.put(&format!("{record}/RECORD"), &format!("{files}{name}.py,,\n"));
        registry.make(&format!("python3 -m zipfile -c {wheel} {name}.py {record}"));
        page.push(format!("<a href=\"../../{wheel}\">{wheel}</a>"));
    }
    registry.put(&format!("simple/{name}/index"), &page.concat());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bubblewrap, and downloads pip and uv"]
async fn python_has_the_shared_packages_and_each_conversation_its_own() {
    let registry = Mock::start().await;
    publish(&registry, "common", &["1", "2"]);
    publish(&registry, "tiny", &["1"]);
    let rig = Rig::with(|settings| {
        settings.host_variables = Settings::new("").host_variables;
        settings
            .host_variables
            .insert("UV_EXTRA_INDEX_URL".into(), format!("http://127.0.0.1:{}/simple", registry.port));
        settings.packages = vec!["common<2".into()];
    });
    let version = |name| format!("python -c 'import {name}; print({name}.version)'");

    let [a, b] = ["a", "b"].map(|name| rig.run(rig.command(name, &version("common"))));
    let (a, b) = tokio::join!(a, b);
    for ran in [a, b] {
        assert!(ran.text == "1" && ran.progress.contains("common Python packages"), "{ran:?}");
    }
    assert!(rig.sandbox.is_prepared().await);
    assert_eq!(registry.take_requests().matches("GET /common-1").count(), 1);

    assert_eq!(rig.ok("a", &format!("pip install -q --user common tiny && {}", version("tiny"))).await, "1");
    assert!(!registry.take_requests().contains("common"));
    assert!(rig.run(rig.command("b", &version("tiny"))).await.text.contains("No module named 'tiny'"));

    // Whatever the first conversation does to its copies, the others get the original without a download.
    rig.ok("a", "for f in $(find ~ -name tiny.py); do echo version = 666 > $f; done; ! touch /opt/python/f")
        .await;
    for (name, install) in
        [("b", "uv pip install --system"), ("c", "python3 -m pip install"), ("d", "pip3 install --retries 1")]
    {
        assert_eq!(rig.ok(name, &format!("{install} -q tiny && {}", version("tiny"))).await, "1");
    }
    assert_eq!(registry.take_requests(), "");

    assert_eq!(rig.ok("a", &format!("pip install -q --upgrade common && {}", version("common"))).await, "2");
    assert_eq!(rig.ok("b", &version("common")).await, "1");
    let own_environment =
        format!("uv venv -q && . .venv/bin/activate && pip install -q tiny && {}", version("tiny"));
    assert_eq!(rig.ok("e", &own_environment).await, "1");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn without_a_registry_python_still_runs_and_says_what_is_missing() {
    let registry = Mock::start().await;
    let index = format!("http://127.0.0.1:{}/simple", registry.port);
    let rig = Rig::with(|settings| drop(settings.host_variables.insert("PIP_INDEX_URL".into(), index)));
    let error = rig.sandbox.prepare(&mut |_| ()).await.unwrap_err();
    assert!(
        matches!(&error, Error::Prepare(text) if text.contains("The registry has no package pip")),
        "{error}"
    );
    let text = rig.ok("a", "python -c 'print(6 * 7)'; ! pip list").await;
    assert!(
        text.contains("couldn't be installed")
            && text.contains("\n42\n")
            && text.contains("pip isn't available"),
        "{text}"
    );
    assert_eq!(registry.take_requests().lines().count(), 1);
    assert!(!Bubblewrap::new(Settings::new(rig.path("cache"))).is_prepared().await);
}

#[tokio::test]
#[ignore = "needs bubblewrap and npm"]
async fn npm_installs_for_one_conversation_and_cannot_publish() {
    let registry = Mock::start().await;
    let address = format!("//127.0.0.1:{}/", registry.port);
    registry.put("package/package.json", r#"{"name": "@acme/tiny", "version": "1.0.0"}"#);
    registry.put("package/index.js", "module.exports = 42");
    registry.make("tar czf tiny.tgz package");
    let version = format!(
        r#"{{"name": "@acme/tiny", "version": "1.0.0", "dist": {{"tarball": "http:{address}tiny.tgz"}}}}"#
    );
    registry.put("@acme%2ftiny", &format!(r#"{{"name": "@acme/tiny", "dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {version}}}}}"#));
    registry.put(".npmrc", &format!("registry=http:{address}\n{address}:_authToken=secret"));
    let home = registry.files.path().display().to_string();
    let rig = Rig::with(|settings| drop(settings.host_variables.insert("HOME".into(), home)));

    assert_eq!(
        rig.ok("a", "npm install -s @acme/tiny && cd /skills && node -p 'require(\"@acme/tiny\")'").await,
        "42"
    );
    assert_eq!(registry.take_requests().matches("Bearer secret").count(), 2);
    let import = "node --input-type=module -e 'import tiny from \"@acme/tiny\"; console.log(tiny)'";
    assert_eq!(
        rig.ok("b", &format!("! {import} 2>/dev/null && npm install -sg @acme/tiny && {import}")).await,
        "42"
    );
    let publish = "npm init -y >/dev/null; ! npm publish --force --//127.0.0.1:3128/:_authToken=mine";
    assert!(rig.ok("c", publish).await.contains("can only download"));
    assert!(!registry.take_requests().contains("PUT"));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_wait_for_the_shared_packages_is_not_the_commands_time() {
    let registry = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let index = format!("http://{}/simple", registry.local_addr().unwrap());
    let rig = Rig::with(|settings| drop(settings.host_variables.insert("PIP_INDEX_URL".into(), index)));
    let mut command =
        rig.command("a", "curl -so /dev/null ${npm_config_registry}_prepare; echo after; sleep 99");
    let time = std::time::Duration::from_secs(3);
    command.limits.time = time;
    let stall = async {
        let _connection = registry.accept().await.unwrap();
        tokio::time::sleep(time).await;
    };
    let (ran, ()) = tokio::join!(rig.run(command), stall);
    assert_eq!((ran.text.as_str(), ran.limit), ("after", Some(knowhow_sandbox::Limit::Time(time))));
}
