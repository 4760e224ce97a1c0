//! BERT's forward pass.

use anyhow::{Context, ensure};
use ndarray::{Array1, Array2, ArrayView2, Axis, AxisDescription, Slice};
use safetensors::{Dtype, SafeTensors};

use crate::model::Config;

pub(crate) struct Bert {
    words: Array2<f32>,
    /// With the embedding of the first token type added.
    positions: Array2<f32>,
    norm: Norm,
    layers: Vec<Layer>,
    head_size: usize,
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Linear {
    /// Inputs by outputs.
    weight: Array2<f32>,
    bias: Array1<f32>,
}

struct Norm {
    weight: Array1<f32>,
    bias: Array1<f32>,
    epsilon: f32,
}

struct Weights<'a>(SafeTensors<'a>, &'a Config);

impl Weights<'_> {
    fn numbers(&self, name: &str, shape: &[usize]) -> anyhow::Result<Vec<f32>> {
        let tensor = self.0.tensor(name).or_else(|_| self.0.tensor(&format!("bert.{name}")));
        let tensor = tensor.ok().with_context(|| format!("it has no {name}"))?;
        ensure!(
            tensor.dtype() == Dtype::F32 && tensor.shape() == shape,
            "{name} isn't {shape:?} 32-bit floats"
        );
        Ok(tensor.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect())
    }

    fn matrix(&self, name: &str, shape: [usize; 2]) -> anyhow::Result<Array2<f32>> {
        Ok(Array2::from_shape_vec(shape, self.numbers(&format!("{name}.weight"), &shape)?)?)
    }

    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> anyhow::Result<Linear> {
        let weight = self.matrix(name, [outputs, inputs])?.t().as_standard_layout().into_owned();
        Ok(Linear { weight, bias: self.numbers(&format!("{name}.bias"), &[outputs])?.into() })
    }

    fn norm(&self, name: &str) -> anyhow::Result<Norm> {
        let part = |part| self.numbers(&format!("{name}.LayerNorm.{part}"), &[self.1.hidden_size]);
        Ok(Norm {
            weight: part("weight")?.into(),
            bias: part("bias")?.into(),
            epsilon: self.1.layer_norm_eps,
        })
    }

    fn layer(&self, number: usize) -> anyhow::Result<Layer> {
        let (size, wide) = (self.1.hidden_size, self.1.intermediate_size);
        let name = |part| format!("encoder.layer.{number}.{part}");
        Ok(Layer {
            query: self.linear(&name("attention.self.query"), size, size)?,
            key: self.linear(&name("attention.self.key"), size, size)?,
            value: self.linear(&name("attention.self.value"), size, size)?,
            attended: self.linear(&name("attention.output.dense"), size, size)?,
            attended_norm: self.norm(&name("attention.output"))?,
            widen: self.linear(&name("intermediate.dense"), size, wide)?,
            narrow: self.linear(&name("output.dense"), wide, size)?,
            output_norm: self.norm(&name("output"))?,
        })
    }
}

impl Bert {
    pub(crate) fn new(config: &Config, safetensors: &[u8]) -> anyhow::Result<Self> {
        let tensors = SafeTensors::deserialize(safetensors).map_err(|error| anyhow::anyhow!("{error}"))?;
        let (weights, size) = (Weights(tensors, config), config.hidden_size);
        ensure!(
            size > 0 && size.is_multiple_of(config.num_attention_heads) && config.type_vocab_size > 0,
            "the sizes in its config don't fit each other"
        );
        let table = |name, rows| weights.matrix(&format!("embeddings.{name}_embeddings"), [rows, size]);
        let types = table("token_type", config.type_vocab_size)?;
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)? + types.row(0),
            norm: weights.norm("embeddings")?,
            layers: (0..config.num_hidden_layers)
                .map(|number| weights.layer(number))
                .collect::<Result<_, _>>()?,
            head_size: size / config.num_attention_heads,
        })
    }

    /// The mean of each text's last states, and nothing for a text with no tokens.
    ///
    /// The texts' rows are stacked, so no work goes to padding.
    pub(crate) fn mean_states(&self, texts: &[Vec<u32>]) -> anyhow::Result<Vec<Vec<f32>>> {
        let (mut states, mut spans) = (Array2::zeros((0, self.words.ncols())), Vec::new());
        for tokens in texts {
            spans.push(states.nrows()..states.nrows() + tokens.len());
            for (position, token) in tokens.iter().map(|token| *token as usize).enumerate() {
                ensure!(
                    token < self.words.nrows() && position < self.positions.nrows(),
                    "its tokenizer is another model's"
                );
                states.push_row((&self.words.row(token) + &self.positions.row(position)).view())?;
            }
        }
        states = self.norm.apply(states);
        for layer in &self.layers {
            let parts = [&layer.query, &layer.key, &layer.value].map(|part| part.apply(&states));
            let mut attended = Array2::zeros(states.raw_dim());
            for span in &spans {
                for start in (0..states.ncols()).step_by(self.head_size) {
                    let head = |axis: AxisDescription| {
                        Slice::from(if axis.axis == Axis(0) {
                            span.clone()
                        } else {
                            start..start + self.head_size
                        })
                    };
                    let parts = parts.each_ref().map(|part| part.slice_each_axis(head));
                    attended.slice_each_axis_mut(head).assign(&attend(parts));
                }
            }
            states = layer.attended_norm.apply(layer.attended.apply(&attended) + states);
            let wide = layer.widen.apply(&states).mapv_into(gelu);
            states = layer.output_norm.apply(layer.narrow.apply(&wide) + states);
        }
        let means = spans.into_iter().map(|span| states.slice_axis(Axis(0), span.into()).mean_axis(Axis(0)));
        Ok(means.map(|mean| mean.map(|mean| mean.to_vec()).unwrap_or_default()).collect())
    }
}

impl Linear {
    fn apply(&self, rows: &Array2<f32>) -> Array2<f32> {
        rows.dot(&self.weight) + &self.bias
    }
}

impl Norm {
    fn apply(&self, mut rows: Array2<f32>) -> Array2<f32> {
        for mut row in rows.rows_mut() {
            row -= row.mean().unwrap_or_default();
            row /= (row.pow2().mean().unwrap_or_default() + self.epsilon).sqrt();
        }
        rows * &self.weight + &self.bias
    }
}

fn attend([queries, keys, values]: [ArrayView2<f32>; 3]) -> Array2<f32> {
    #[expect(clippy::cast_precision_loss, reason = "a head is small")]
    let mut attention = queries.dot(&keys.t()) / (keys.ncols() as f32).sqrt();
    for mut row in attention.rows_mut() {
        let largest = row.fold(f32::MIN, |largest, score| largest.max(*score));
        row.mapv_inplace(|score| (score - largest).exp());
        row /= row.sum();
    }
    attention.dot(&values)
}

/// The usual approximation by tanh, written as a sigmoid.
fn gelu(x: f32) -> f32 {
    x / (1.0 + (-1.595_769 * (x + 0.044_715 * x * x * x)).exp())
}
