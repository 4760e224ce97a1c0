//! Images and files: stored once, scaled for the model, and linked from pages.

use std::io::Cursor;

use image::{DynamicImage, GenericImageView, ImageFormat, RgbImage, Rgba, RgbaImage};
use knowhow::model::{Blob, File, Image, ModelError, Part, Request, ScriptedModel};
use knowhow::{Database, FnTool};
use serde_json::{Value, json};

use crate::harness::{Server, agreeable, app, code, mentions};
use crate::rest::text;

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Blob {
    let mut bytes = Vec::new();
    image.into().write_to(Cursor::new(&mut bytes), format).unwrap();
    Blob::new(format.to_mime_type(), bytes)
}

/// Bytes that are no picture, and so can't be made smaller.
fn opaque(seed: u8, size: usize) -> Blob {
    Blob::new("image/png", vec![seed; size])
}

fn with(blob: &Blob) -> Value {
    json!({"images": [{"url": blob.data_url()}]})
}

fn linked(name: &str) -> Value {
    json!({"images": [{"url": format!("https://example.com/{name}.png")}]})
}

fn images(request: &Request) -> Vec<&Image> {
    request.messages.iter().flat_map(knowhow::model::Message::parts).filter_map(Part::image).collect()
}

fn decoded(image: &Image) -> DynamicImage {
    image::load_from_memory(image.sent().unwrap().bytes.as_ref().unwrap()).unwrap()
}

fn status(status: u16, message: &str) -> ModelError {
    ModelError::Status { status, message: message.into() }
}

#[tokio::test]
async fn a_large_image_that_cannot_be_scaled_is_refused() {
    let mut client = Server::start(app(&agreeable(0))).await.session().await;
    assert_eq!(code(&client.turn(with(&opaque(1, 5 << 20))).await), "VALIDATION_ERROR");
    assert!(client.stored().await.is_empty());
}

#[tokio::test]
async fn the_model_gets_a_scaled_copy_and_people_keep_the_original() {
    let model = agreeable(2);
    let server = Server::start(app(&model)).await;
    let mut client = server.session().await;
    let wide = encoded(RgbImage::new(4000, 100), ImageFormat::Png);
    let misnamed = Blob { media_type: "image/jpeg".into(), ..wide.clone() };
    client.say(with(&misnamed)).await;
    client.say(json!({})).await;

    let requests = model.requests();
    let sent = images(&requests[0])[0];
    assert_eq!((decoded(sent).dimensions(), &*sent.sent().unwrap().media_type), ((1568, 39), "image/png"));
    assert_eq!(sent.url(), images(&requests[1])[0].url());

    let id = text(&client.session["conversationId"]);
    let page = String::from_utf8(server.root().upload(&format!("GET /chat/{id}"), "").await.bytes).unwrap();
    let route = format!("conversations/{id}/attachments/{}", wide.digest);
    assert!(page.contains(&format!("href=\"api/{route}?name=")) && !page.contains("base64"));
    let download = server.rest().upload(&format!("GET /{route}"), "").await;
    assert_eq!(
        (&*download.bytes, &download.headers["content-type"]),
        (&**wide.bytes.as_ref().unwrap(), &"image/png".parse().unwrap())
    );
    let export = server.rest().get(&format!("/conversations/{id}/export")).await;
    assert_eq!(export["messages"][0]["detail"], with(&wide));
}

#[tokio::test]
async fn a_heavy_image_is_compressed_and_what_was_clear_turns_white() {
    let mut state = 1_u32;
    let noise = RgbaImage::from_fn(600, 600, |x, _| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let [_, red, green, blue] = state.to_le_bytes();
        if x < 50 { Rgba([0; 4]) } else { Rgba([red, green, blue, 255]) }
    });
    let (model, heavy) = (agreeable(1), encoded(noise, ImageFormat::Png));
    Server::start(app(&model)).await.session().await.say(with(&heavy)).await;
    let requests = model.requests();
    let sent = images(&requests[0])[0];
    assert!(sent.sent().unwrap().size < heavy.size / 2);
    assert_eq!(decoded(sent).get_pixel(0, 0), Rgba([255; 4]));
}

#[tokio::test]
async fn old_images_leave_the_prompt_in_rare_large_steps() {
    for (size, expected) in
        [(10, (1..=20).chain(10..=14).collect::<Vec<_>>()), (2_800_000, vec![1, 2, 3, 4, 2, 3, 4, 2])]
    {
        let model = agreeable(expected.len());
        let server = Server::start(app(&model)).await;
        let mut client = server.session().await;
        for seed in (0..).take(expected.len()) {
            client.say(with(&opaque(seed, size))).await;
        }
        let requests = model.requests();
        assert_eq!(requests.iter().map(|request| images(request).len()).collect::<Vec<_>>(), expected);
        let turns = format!("/conversations/{}/turns", text(&client.session["conversationId"]));
        let changes = server.rest().list(&turns, "prefix_changes").await;
        for ([before, after], changes) in requests.array_windows().zip(changes.iter().rev().skip(1)) {
            let has_grown = images(after).len() > images(before).len();
            assert_eq!(after.messages.starts_with(&before.messages), has_grown);
            assert_eq!(*changes, if has_grown { json!([]) } else { json!(["history"]) });
        }
    }
}

#[tokio::test]
async fn bytes_are_stored_once_and_go_with_their_last_conversation() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let server = Server::start(app(&agreeable(3)).database(Database::Sqlite(path.clone()))).await;
    let (mut first, mut second, picture) = (server.session().await, server.session().await, opaque(1, 1000));
    first.say(with(&picture)).await;
    first.say(with(&picture)).await;
    second.say(with(&picture)).await;
    let database = rusqlite::Connection::open(path).unwrap();
    let blobs = || database.query_row("SELECT COUNT(*) FROM blobs", [], |row| row.get::<_, i64>(0)).unwrap();
    for (client, before) in [(first, 1), (second, 1)] {
        assert_eq!(blobs(), before);
        server
            .rest()
            .ok(&format!("DELETE /conversations/{}", text(&client.session["conversationId"])), Value::Null)
            .await;
    }
    assert_eq!(blobs(), 0);
}

#[tokio::test]
async fn an_earlier_image_that_the_server_objects_to_is_left_out_of_that_turn_alone() {
    for (error, expected) in [
        (status(400, "Timeout while downloading image"), [1, 2, 2, 1, 2]),
        (status(413, "<html>Request Entity Too Large</html>"), [1, 2, 2, 0, 2]),
    ] {
        let model = agreeable(2).fail_with(error).say("ok").say("ok");
        let mut client = Server::start(app(&model)).await.session().await;
        for message in [linked("old"), with(&opaque(1, 10)), json!({}), json!({})] {
            client.say(message).await;
        }
        assert_eq!(
            model.requests().iter().map(|request| images(request).len()).collect::<Vec<_>>(),
            expected
        );
    }
}

#[tokio::test]
async fn a_turns_own_refused_image_fails_that_turn_and_is_kept_for_other_models() {
    let refused = || ModelError::Failed("Invalid image data".into());
    let model = agreeable(1).fail_with(refused()).fail_with(refused()).say("ok");
    let other = agreeable(1).name("other");
    let mut client = Server::start(app(&model).other_model(other.clone())).await.session().await;
    client.say(linked("old")).await;
    assert_eq!(code(&client.turn(linked("broken")).await), "MODEL_ERROR");
    client.say(json!({})).await;
    client.say(json!({"model": "other"})).await;
    let seen = |request: &Request| (mentions(request, "old.png"), mentions(request, "broken.png"));
    assert_eq!(model.requests().iter().map(seen).collect::<Vec<_>>(), [(1, 0), (1, 1), (0, 1), (1, 0)]);
    assert_eq!(seen(&other.requests()[0]), (1, 1));
}

#[tokio::test]
async fn another_failure_leaves_the_images_alone() {
    let model = ScriptedModel::new()
        .fail_with(status(400, "No credit"))
        .fail_with(status(429, "Too many images a minute"))
        .say("ok");
    let mut client = Server::start(app(&model)).await.session().await;
    client.turn(linked("kept")).await;
    client.turn(json!({})).await;
    client.say(json!({})).await;
    assert_eq!(mentions(&model.requests()[2], "kept.png"), 1);
}

#[tokio::test]
async fn a_message_with_too_many_images_is_refused() {
    let mut client = Server::start(app(&agreeable(0))).await.session().await;
    let end = client.turn(json!({"images": vec![json!({"url": opaque(1, 3).data_url()}); 101]})).await;
    assert_eq!(end["error"]["message"], "A message holds at most 100 images, and this one has 101.");
}

#[tokio::test]
async fn a_tool_reports_progress_and_gives_an_image_and_a_file() {
    let (chart, page) = (opaque(1, 10), Blob::new("text/html", *b"<script>alert(1)</script>"));
    let parts = [
        Part::Image(Image::from_blob(chart.clone()).unwrap()),
        Part::File(File { name: "Bericht \"Ü\".html".into(), blob: page.clone() }),
    ];
    let given = parts.clone();
    let tool = FnTool::new("report", "", json!({}), move |_, turn| {
        turn.output.progress("Half way.");
        std::future::ready(
            given.iter().try_for_each(|part| turn.output.attach(part.clone())).map(|()| "Made.".into()),
        )
    });
    let model = ScriptedModel::new().call("report", "{}").say("ok").say("ok").call("report", "{}").say("ok");
    let agent = knowhow::Agent::new("north").tool(tool.read_only()).guest_tools(["report"]);
    let server = Server::start(app(&model).agent(agent)).await;
    let mut client = server.session().await;
    client.send("send_message", json!({"message": "m"})).await;
    assert_eq!(client.rest().await[2]["data"]["state"]["rawResponse"]["toolProgress"]["text"], "Half way.");
    client.say(json!({})).await;
    let requests = model.requests();
    assert_eq!(requests[1].messages[2].parts()[1..], parts);
    assert_eq!(images(&requests[2])[0].url(), chart.data_url());

    let route = |client: &crate::harness::Client| {
        format!("GET /conversations/{}/attachments/{}", text(&client.session["conversationId"]), page.digest)
    };
    let download = server.rest().upload(&route(&client), "").await;
    assert_eq!(download.bytes, **page.bytes.as_ref().unwrap());
    assert_eq!(download.headers["content-type"], "application/octet-stream");
    assert_eq!(
        download.headers["content-disposition"],
        "attachment; filename*=UTF-8''Bericht%20%5F%C3%9C%5F%2Ehtml"
    );
    let elsewhere = server.session().await;
    server.rest().upload(&route(&elsewhere), "").await.refused(404, "FILE_NOT_FOUND", "no such file");

    let token = server.rest().ok("POST /spaces/home/guest-tokens", json!({"user": "g"})).await;
    let mut guest = server.connect_as(text(&token["token"])).await.unwrap();
    guest.open(json!({})).await;
    guest.say(json!({})).await;
    assert_eq!(server.rest().token(text(&token["token"])).upload(&route(&guest), "").await.status, 404);
}
