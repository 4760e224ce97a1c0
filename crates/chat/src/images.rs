//! Keeps images from making a request too large: each is scaled down once, and old ones leave the prompt.

use std::collections::VecDeque;
use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage};
use knowhow_model::{Blob, Image, ImageSource, Message, Part};
use knowhow_store::{Store, StoreError};
use tokio::sync::Semaphore;

/// Providers scale a larger image down to about this before a model sees it.
const LONGEST_SIDE: u32 = 1568;
/// An image with more bytes than this is compressed, even if its size in pixels is fine.
const SMALL_BYTES: usize = 512 << 10;
const JPEG_QUALITY: u8 = 85;
/// Providers refuse more. Only an image that can't be scaled down is this large.
const SENT_BYTES: usize = 4 << 20;
/// Enough for a photo of 50 megapixels.
const DECODED_BYTES: u64 = 160 << 20;
/// What a prompt may hold. As base64 that is 16 MiB, half of what Anthropic takes in a request.
const PROMPT_IMAGES: usize = 20;
const PROMPT_BYTES: usize = 12 << 20;
const TOO_OLD: &str = "[An image was here. It was left out to keep the conversation short.]";

/// A small file can decode to a great many pixels, so only one is in memory at a time.
static DECODING: Semaphore = Semaphore::const_new(1);

/// Gives each large image its smaller copy. One that can't be decoded is left for the provider to judge.
pub(crate) async fn scale(parts: &mut [Part]) {
    for part in parts {
        let Part::Image(Image { source: ImageSource::Bytes { original, scaled }, .. }) = part else {
            continue;
        };
        let Some(bytes) = original.bytes.clone() else { continue };
        // Files are often named for another format than their own, and providers refuse those.
        let media_type = image::guess_format(&bytes).map(|format| format.to_mime_type());
        if let Some(media_type) = media_type.ok().filter(|found| Image::MEDIA_TYPES.contains(found)) {
            original.media_type = media_type.into();
        }
        let permit = DECODING.acquire().await;
        let work = move || (smaller_copy(&bytes), drop(permit)).0;
        *scaled = tokio::task::spawn_blocking(work).await.ok().and_then(Result::ok).flatten();
    }
}

/// Whether this is an image that is too large for a model, even after [`scale`].
pub(crate) fn is_too_large(part: &Part) -> bool {
    part.image().and_then(Image::sent).is_some_and(|sent| sent.size > SENT_BYTES)
}

fn smaller_copy(bytes: &[u8]) -> ImageResult<Option<Blob>> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_photo = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let side = width.max(height);
    if side <= LONGEST_SIDE && bytes.len() <= SMALL_BYTES {
        return Ok(None);
    }
    let mut limits = Limits::default();
    limits.max_alloc = Some(DECODED_BYTES);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if side > 2 * LONGEST_SIDE {
        // Averaging is as sharp for a large step, and needs no second buffer.
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    } else if side > LONGEST_SIDE {
        image = image.resize(LONGEST_SIDE, LONGEST_SIDE, FilterType::CatmullRom);
    }
    image.apply_orientation(orientation);

    let mut copy = Vec::new();
    // A screenshot's text stays sharper as a PNG.
    if !is_photo && side > LONGEST_SIDE {
        image.write_to(Cursor::new(&mut copy), ImageFormat::Png)?;
        if copy.len() <= SMALL_BYTES {
            return Ok(Some(Blob::new("image/png", copy)));
        }
        copy.clear();
    }
    JpegEncoder::new_with_quality(&mut copy, JPEG_QUALITY).encode_image(&on_white(image))?;
    Ok((side > LONGEST_SIDE || copy.len() < bytes.len()).then(|| Blob::new("image/jpeg", copy)))
}

/// JPEG has no transparency, and dark text on a clear background would turn all black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0;
        let blend = |value: u8| 255 - (u16::from(255 - value) * u16::from(alpha) / 255).to_le_bytes()[0];
        Rgb([red, green, blue].map(blend))
    })
}

/// Whenever the images reach the limit, the older half give way to a note. That is a function of the messages so far,
/// so the prompt's start changes only at those rare points. Says whether any were left out.
pub(crate) fn trim(messages: &mut [Message]) -> bool {
    let (mut kept, mut bytes, mut has_trimmed) = (VecDeque::new(), 0, false);
    for message in messages {
        let earlier = kept.len();
        for part in message.parts_mut() {
            if let Some(size) = part.image().map(|image| image.sent().map_or(0, |blob| blob.size)) {
                bytes += size;
                kept.push_back((part, size));
            }
        }
        if kept.len() == earlier || kept.len() <= PROMPT_IMAGES && bytes <= PROMPT_BYTES {
            continue;
        }
        let newest = kept.len() - earlier;
        while kept.len() > newest && (kept.len() > PROMPT_IMAGES / 2 || bytes > PROMPT_BYTES / 2) {
            if let Some((part, size)) = kept.pop_front() {
                (*part, bytes, has_trimmed) = (Part::Text(TOO_OLD.into()), bytes - size, true);
            }
        }
    }
    has_trimmed
}

/// Puts `note` in place of the images that are `chosen`, and says whether there were any.
pub(crate) fn replace(messages: &mut [Message], chosen: impl Fn(&Image) -> bool, note: &str) -> bool {
    let parts = messages.iter_mut().flat_map(Message::parts_mut);
    let replaced =
        parts.filter(|part| part.image().is_some_and(&chosen)).map(|part| *part = Part::Text(note.into()));
    replaced.count() > 0
}

/// Loads the bytes that a model is sent, for the images that lack them.
pub(crate) async fn load(store: &Store, messages: &mut [Message]) -> Result<(), StoreError> {
    let sent = messages.iter_mut().flat_map(Message::parts_mut).filter_map(|part| match part {
        Part::Image(image) => image.sent_mut(),
        Part::Text(_) | Part::File(_) => None,
    });
    let blobs: Vec<_> = sent.filter(|blob| blob.bytes.is_none()).collect();
    crate::attachments::load(store, blobs).await
}
