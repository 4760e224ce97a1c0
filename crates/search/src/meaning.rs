//! What a text is about, as a vector.

use std::sync::Arc;

use crate::real;

/// Messages that call for no skill in particular.
const EVERYDAY: &str = include_str!("everyday.txt");

/// Any error. A space's members are shown its message.
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// A model that turns texts into vectors, which are near when the texts are about the same thing.
#[async_trait::async_trait]
pub trait Embedder: Send + Sync {
    /// Vectors are stored under it, so it must change when the model does.
    fn name(&self) -> &str;

    /// One vector a text, in order. It is empty for a text that the model can't read.
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError>;

    /// What it is busy with before it can answer, such as a download, as a sentence.
    fn progress(&self) -> Option<String> {
        None
    }
}

/// An embedder that has been tried and calibrated.
///
/// A model puts all texts somewhat near each other, and how near differs by model. With the middle of everyday
/// talk as the origin, one threshold serves every model, and a vague skill no longer matches every vague request.
pub struct Meaning {
    embedder: Arc<dyn Embedder>,
    origin: Vec<f32>,
}

impl Meaning {
    pub async fn new(embedder: Arc<dyn Embedder>) -> Result<Self, EmbedError> {
        let vectors = embedder.embed(EVERYDAY.lines().map(Into::into).collect()).await?;
        let mut origin = vec![0.0; vectors.iter().map(Vec::len).max().unwrap_or_default()];
        for vector in &vectors {
            origin.iter_mut().zip(unit(vector)).for_each(|(sum, part)| *sum += part / real(vectors.len()));
        }
        Ok(Self { embedder, origin })
    }

    /// All that a vector depends on besides its text.
    pub fn identity(&self) -> String {
        format!("{}\n{}\n{EVERYDAY}", self.embedder.name(), self.origin.len())
    }

    pub async fn vectors(&self, texts: Vec<String>) -> Result<Vec<Vector>, EmbedError> {
        let asked = texts.len();
        let vectors = self.embedder.embed(texts).await?;
        let fits = |vector: &Vec<f32>| {
            [0, self.origin.len()].contains(&vector.len()) && vector.iter().all(|part| part.is_finite())
        };
        if vectors.len() != asked || !vectors.iter().all(fits) {
            return Err("the model didn't give one vector of its usual length for each text".into());
        }
        let centred =
            |vector: &Vec<f32>| unit(vector).zip(&self.origin).map(|(a, b)| a - b).collect::<Vec<_>>();
        Ok(vectors.iter().map(|vector| Vector::quantized(&centred(vector))).collect())
    }
}

fn unit(vector: &[f32]) -> impl Iterator<Item = f32> {
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter().map(move |part| part / length)
}

/// A direction, at a byte a dimension.
#[derive(Debug, Clone)]
pub struct Vector {
    parts: Box<[i8]>,
    length: f32,
}

impl Vector {
    fn quantized(parts: &[f32]) -> Self {
        let largest = parts.iter().fold(f32::MIN_POSITIVE, |largest, part| largest.max(part.abs()));
        #[expect(clippy::cast_possible_truncation, reason = "it is within 127 of zero")]
        Self::new(parts.iter().map(|part| (part / largest * 127.0).round() as i8).collect())
    }

    fn new(parts: Box<[i8]>) -> Self {
        Self { length: dot(&parts, &parts).sqrt(), parts }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self::new(bytes.iter().map(|byte| byte.cast_signed()).collect())
    }

    pub fn to_bytes(&self) -> Arc<[u8]> {
        self.parts.iter().map(|part| part.cast_unsigned()).collect()
    }

    /// `None` if the model couldn't read one of the texts.
    pub(crate) fn cosine(&self, other: &Self) -> Option<f32> {
        let lengths = self.length * other.length;
        (lengths > 0.0).then(|| dot(&self.parts, &other.parts) / lengths)
    }
}

#[expect(clippy::cast_precision_loss, reason = "a cosine needs few digits")]
fn dot(a: &[i8], b: &[i8]) -> f32 {
    a.iter().zip(b).fold(0_i32, |sum, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b))) as f32
}
