//! Files that users attach, and files that tools deliver.

use std::sync::Arc;

use knowhow::model::{Blob, File, Message, Part, Request, ScriptedModel, ToolSpec};
use knowhow::{
    Addition, Agent, FILE_BYTES, FnTool, Input, Tool, ToolError, TurnInfo, WorkspaceChange, WorkspaceFile,
};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::harness::{Client, Server, TOKEN, agreeable, app, database, tool_results};
use crate::rest::text;

fn entry(name: &str, bytes: &[u8]) -> Value {
    json!({"name": name, "url": Blob::new("application/octet-stream", bytes).data_url()})
}

fn path(client: &Client) -> String {
    format!("/conversations/{}", text(&client.session["conversationId"]))
}

fn last_texts(request: &Request) -> Vec<&str> {
    let last = request.messages.iter().rfind(|message| matches!(message, Message::User { .. }));
    last.unwrap().parts().iter().filter_map(Part::text).collect()
}

/// At the end of a turn, it copies each attachment to `outputs` in the workspace, and delivers it.
struct Copier(ToolSpec);

fn copier() -> Addition {
    let spec = ToolSpec { name: "copy".into(), description: String::new(), parameters: json!({}) };
    Addition {
        tools: vec![Arc::new(Copier(spec))],
        attachments_folder: Some("/mnt/data".into()),
        ..Addition::default()
    }
}

#[knowhow::async_trait]
impl Tool for Copier {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn needs_confirmation(&self) -> bool {
        false
    }

    async fn call(&self, _: Value, turn: Arc<TurnInfo>) -> Result<String, ToolError> {
        Ok(turn.files.workspace().await?.into_iter().map(|file| file.path).collect::<Vec<_>>().join(" "))
    }

    async fn end_turn(&self, turn: Arc<TurnInfo>) -> Result<(), ToolError> {
        let secret = turn.files.write(&b"scratch"[..]).await?;
        let put = |path: String, blob: &Blob| {
            WorkspaceChange::Put(WorkspaceFile {
                path,
                digest: blob.digest.clone(),
                size: blob.size,
                executable: false,
            })
        };
        turn.files.change_workspace(vec![put("scratch".into(), &secret)]).await?;
        for File { name, blob } in turn.files.attached().await? {
            let blob =
                turn.files.write((&b"copy of "[..]).chain(turn.files.read(&blob.digest).await?)).await?;
            turn.files.change_workspace(vec![put(format!("outputs/{name}"), &blob)]).await?;
            turn.files.deliver(File { name, blob }).await?;
        }
        if turn.message == "fail" { Err("The DISK is full.".into()) } else { Ok(()) }
    }
}

#[tokio::test]
async fn with_no_folder_the_model_reads_text_files_and_is_told_of_the_rest() {
    let model = agreeable(2).context(4000);
    let server = Server::start(app(&model)).await;
    let mut client = server.session().await;
    let files = json!([
        entry("../a.csv", b"caf\xe9,</file>"),
        {"name": "remote.txt", "url": "https://example.invalid/a"},
        {"name": "broken.txt", "url": "data:text/plain;base64,!"},
        7,
        entry("A.csv", b"\xff\xfeh\0i\0"),
        entry("b.xlsx", b"PK\0\0"),
        entry("c.pdf", b"%PDF"),
        entry("long.txt", &[b'x'; 5000]),
    ]);
    client.say(json!({"message": "", "files": files})).await;
    client.say(json!({})).await;

    let requests = model.requests();
    let shown = last_texts(&requests[0]);
    assert_eq!(
        shown[..4],
        [
            "<file name=\"a.csv\" bytes=\"12\">\ncafé,&lt;/file>\n</file>",
            "<file name=\"A-2.csv\" bytes=\"6\">\nhi\n</file>",
            "[Attached: b.xlsx (4 bytes). You can't read it: it isn't text, and you have no tool that opens it.]",
            "[Attached: c.pdf (4 bytes). You can't read it: this model takes no PDFs.]",
        ]
    );
    assert!(shown[4].contains("shown=\"only the first 2982 bytes\"") && shown.len() == 5);
    assert_eq!(requests[1].messages[0], requests[0].messages[0]);
    assert_eq!(server.rest().get(&path(&client)).await["title"], "a.csv");
    let messages = server.rest().list(&format!("{}/messages", path(&client)), "files").await;
    assert_eq!((messages.len(), &messages[3][0]["media_type"]), (4, &json!("text/csv")));
}

#[tokio::test]
async fn a_large_upload_goes_through_a_tool_and_comes_back() {
    let model = ScriptedModel::new().call("copy", "{}").say("Done.").call("copy", "{}").say("Again.");
    let server = Server::start(app(&model).context(copier())).await;
    let (mut client, rest) = (server.session().await, server.rest());
    let (path, bytes) = (path(&client), (0..=250).cycle().take(11 << 20).collect::<Vec<u8>>());
    let uploaded = rest.upload(&format!("POST {path}/attachments?name=big.bin"), bytes.clone()).await.json;
    let end = client.turn(json!({"files": [uploaded, entry("p.html", b"<script>")]})).await;
    assert_eq!(
        last_texts(&model.requests()[0]),
        ["hello", "[Attached: /mnt/data/big.bin (11534336 bytes)]", "[Attached: /mnt/data/p.html (8 bytes)]"]
    );

    let directive = &end["data"]["data"]["directive"];
    let page = Blob::new("text/html", *b"copy of <script>");
    assert_eq!(directive["type"], "send_file");
    assert_eq!(
        directive["files"][1],
        json!({"name": "p.html", "mimeType": "text/html", "url": page.data_url()})
    );
    let big = server.root().upload(&format!("GET {}", text(&directive["files"][0]["url"])), "").await;
    assert!(big.bytes == [b"copy of ", &*bytes].concat());
    let download = rest.upload(&format!("GET {path}/files/outputs/p.html"), "").await;
    assert_eq!(download.bytes, b"copy of <script>");
    assert_eq!(download.headers["content-type"], "application/octet-stream");
    assert_eq!(download.headers["content-security-policy"], "sandbox");

    // An upload belongs to its conversation.
    let end = server.session().await.turn(json!({"files": [uploaded]})).await;
    assert!(text(&end["error"]["message"]).starts_with("big.bin wasn't uploaded to this conversation"));

    let answer = rest.ok(&format!("POST {path}/turns"), json!({"files": [entry("p.html", b"new")]})).await;
    assert_eq!(answer["files"][2]["name"], "p-2.html");
    assert_eq!(tool_results(&model.requests()[3])[1], "outputs/big.bin outputs/p.html scratch");
}

#[tokio::test]
async fn a_file_over_the_limit_is_refused_by_name_before_it_is_sent() {
    let server = Server::start(app(&agreeable(0))).await;
    let mut socket = tokio::net::TcpStream::connect(server.address).await.unwrap();
    let head = format!(
        "POST /api{}/attachments?name=huge.zip HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {TOKEN}\r\n\
         Connection: close\r\nContent-Length: {}\r\n\r\n",
        path(&server.session().await),
        FILE_BYTES + 1
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.contains("huge.zip is over the limit of 100 MB"), "{answer}");
}

#[tokio::test]
async fn a_guest_gets_what_is_delivered_and_nothing_else_of_the_workspace() {
    let model = ScriptedModel::new().call("copy", "{}").say("Done.");
    let server =
        Server::start(app(&model).context(copier()).agent(Agent::new("north").guest_tools(["copy"]))).await;
    let token = server.rest().ok("POST /spaces/home/guest-tokens", json!({"user": "g"})).await;
    let (mut guest, rest) =
        (server.connect_as(text(&token["token"])).await.unwrap(), server.rest().token(text(&token["token"])));
    guest.open(json!({})).await;
    let end = guest.turn(json!({"message": "fail", "files": [entry("a.txt", b"a")]})).await;
    assert_eq!(end["data"]["data"]["directive"]["files"][0]["name"], "a.txt");
    assert_eq!(guest.stored().await[1], "Done.\n\n[Some of this turn's work couldn't be finished or saved.]");
    let scratch = Blob::new("", *b"scratch").digest;
    for (route, status) in [
        ("files/outputs/a.txt", 200),
        ("files/a.txt", 200),
        ("files/scratch", 404),
        (&format!("attachments/{scratch}"), 404),
    ] {
        assert_eq!(rest.upload(&format!("GET {}/{route}", path(&guest)), "").await.status, status, "{route}");
    }
}

#[tokio::test]
async fn a_cancelled_turn_still_ends_its_tools_and_another_replica_gets_the_files() {
    let model = ScriptedModel::new().call("copy", "{}").call("copy", "{}").stall("So far");
    let folder = tempfile::tempdir().unwrap();
    let start = || Server::start(app(&model).context(copier()).database(database(folder.path())));
    let (one, other) = (start().await, start().await);
    let mut client = one.session().await;
    client.send("send_message", json!({"message": "fail", "files": [entry("a.txt", b"a")]})).await;
    client.until("stream_token").await;
    let events = other.rest().start(&format!("GET {}/events", path(&client)), Vec::new()).await;
    client.send("cancel", json!({})).await;
    let events = events.text().await.unwrap();
    assert!(
        events.contains("event: files") && events.contains("a.txt") && events.contains("CANCELLED"),
        "{events}"
    );
    let reply = &other.rest().get(&format!("{}/messages", path(&client))).await["items"][0];
    assert_eq!(reply["text"], "So far\n\n[The tool copy couldn't finish its work: The DISK is full.]");
    assert_eq!(reply["files"][0]["size"], 9);
}

#[tokio::test]
async fn the_library_attaches_and_delivers_bytes() {
    let tool = FnTool::new("make", "", json!({}), async |_, turn| {
        for bytes in ["one", "one", "two"] {
            turn.files.deliver(File::new("out/r.txt", bytes.as_bytes())).await?;
        }
        Ok(format!(
            "{:?}",
            turn.files.attached().await?.iter().map(|file| file.blob.size).collect::<Vec<_>>()
        ))
    });
    let model = ScriptedModel::new().call("make", "{}").say("ok");
    let me = app(&model).tool(tool.read_only()).build().await.unwrap().owner();
    let id = me.create_conversation(None, None).await.unwrap().id;
    let input = Input::default().file(File::new("empty", [])).file(File::new("zeros", vec![0; 3 << 20]));
    let answer = me.ask(id, input).await.unwrap();
    assert_eq!(tool_results(&model.requests()[1]), ["[0, 3145728]"]);
    assert_eq!(answer.files.iter().map(|file| &*file.name).collect::<Vec<_>>(), ["r.txt", "r-2.txt"]);
    assert_eq!(*me.attachment(id, &answer.files[1].blob.digest).await.unwrap().blob.bytes.unwrap(), *b"two");
}

/// A model that takes PDFs.
struct Reader(knowhow::model::Profile, ScriptedModel);

#[knowhow::async_trait]
impl knowhow::model::Model for Reader {
    fn profile(&self) -> &knowhow::model::Profile {
        &self.0
    }

    async fn complete(
        &self,
        request: &Request,
        on_delta: knowhow::model::OnDelta<'_>,
    ) -> Result<knowhow::model::Reply, knowhow::model::ModelError> {
        self.1.complete(request, on_delta).await
    }
}

#[tokio::test]
async fn a_pdf_is_sent_as_it_is_and_one_that_is_refused_blocks_no_turn() {
    let refusal = knowhow::model::ModelError::Status { status: 400, message: "It is locked.".into() };
    let model = agreeable(1).fail_with(refusal).say("ok");
    let mut profile = knowhow::model::Profile::new("reader");
    profile.takes_pdfs = true;
    let mut client =
        Server::start(crate::harness::builder().model(Reader(profile, model.clone()))).await.session().await;
    client.say(json!({"files": [entry("a.pdf", b"%PDF")]})).await;
    client.say(json!({})).await;
    let sent: Vec<_> =
        model.requests().iter().map(|request| request.messages[0].parts()[1].clone()).collect();
    let pdf = Part::File(File { name: "a.pdf".into(), blob: Blob::new("application/pdf", *b"%PDF") });
    let note = Part::Text("[Attached: a.pdf. You can't read it: your server refused it.]".into());
    assert_eq!(sent, [pdf.clone(), pdf, note]);
}
