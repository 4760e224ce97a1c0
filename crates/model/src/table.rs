//! All that is known of vendors and their models. A [`ModelSpec`](crate::ModelSpec) overrides any of it.

use crate::{Api, Prices};

pub(crate) struct Vendor {
    pub(crate) prefix: &'static str,
    pub(crate) api: Api,
    pub(crate) url: &'static str,
    /// Empty if it needs no key.
    pub(crate) key_variable: &'static str,
}

#[rustfmt::skip]
pub(crate) const VENDORS: &[Vendor] = &[
    Vendor { prefix: "anthropic",  api: Api::Anthropic,  url: "https://api.anthropic.com/v1", key_variable: "ANTHROPIC_API_KEY" },
    Vendor { prefix: "openai",     api: Api::Responses,  url: "https://api.openai.com/v1",    key_variable: "OPENAI_API_KEY" },
    Vendor { prefix: "openrouter", api: Api::OpenRouter, url: "https://openrouter.ai/api/v1", key_variable: "OPENROUTER_API_KEY" },
    Vendor { prefix: "deepseek",   api: Api::DeepSeek,   url: "https://api.deepseek.com/v1",  key_variable: "DEEPSEEK_API_KEY" },
    Vendor { prefix: "ollama",     api: Api::Ollama,     url: "http://127.0.0.1:11434/v1",    key_variable: "" },
    Vendor { prefix: "gemini",     api: Api::Gemini,     url: "https://generativelanguage.googleapis.com/v1beta/openai", key_variable: "GEMINI_API_KEY" },
];

/// It honours a system message after the first.
pub(crate) const LATER_SYSTEM: u8 = 1;
/// It takes OpenAI's `prompt_cache_breakpoint`.
pub(crate) const BREAKPOINTS: u8 = 2;
/// It takes no reasoning effort: it doesn't reason, or only with a budget of tokens.
pub(crate) const NO_REASONING: u8 = 4;
pub(crate) const NO_IMAGES: u8 = 8;

/// What the models whose names start with `name` support.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    name: &'static str,
    /// Input tokens.
    pub(crate) context: usize,
    pub(crate) max_output: u32,
    traits: u8,
    /// Dollars for a million input, cached, written and output tokens, for exactly this model.
    prices: Option<[f64; 4]>,
    /// The longest prompt that those prices hold for.
    priced_up_to: u64,
}

const ANY: u64 = u64::MAX;
const UNKNOWN: Known = family("", 128_000, 8_192, 0);

const fn family(name: &'static str, context: usize, max_output: u32, traits: u8) -> Known {
    Known { name, context, max_output, traits, prices: None, priced_up_to: 0 }
}

const fn claude(
    name: &'static str,
    context: usize,
    traits: u8,
    prices: [f64; 4],
    priced_up_to: u64,
) -> Known {
    Known { prices: Some(prices), priced_up_to, ..family(name, context, 32_000, traits) }
}

const fn gpt(name: &'static str, context: usize, traits: u8, prices: [f64; 4], priced_up_to: u64) -> Known {
    claude(name, context, traits | LATER_SYSTEM, prices, priced_up_to)
}

/// The longest matching name counts. Prices, and the sizes beside them, are from LiteLLM 1.115.1's list.
#[rustfmt::skip]
const MODELS: &[Known] = &[
    family("claude-",           200_000,    8_192, 0),
    family("claude-sonnet-5-6", 1_000_000, 32_000, LATER_SYSTEM),
    claude("claude-haiku-4-5",  200_000,   NO_REASONING, [1.0, 0.1, 1.25, 5.0],    ANY),
    claude("claude-haiku-5-5",  1_000_000, LATER_SYSTEM, [0.1, 0.01, 0.125, 0.5],  100_000),
    claude("claude-sonnet-4-5", 200_000,   NO_REASONING, [3.0, 0.3, 3.75, 15.0],   ANY),
    claude("claude-sonnet-4-6", 1_000_000, 0,            [3.0, 0.3, 3.75, 15.0],   ANY),
    claude("claude-sonnet-5",   1_000_000, 0,            [2.0, 0.2, 2.5, 10.0],    ANY),
    claude("claude-sonnet-5-5", 1_000_000, LATER_SYSTEM, [2.0, 0.1, 2.5, 10.0],    ANY),
    claude("claude-opus-4-5",   200_000,   NO_REASONING, [5.0, 0.5, 6.25, 25.0],   ANY),
    claude("claude-opus-4-6",   1_000_000, 0,            [5.0, 0.5, 6.25, 25.0],   ANY),
    claude("claude-opus-4-7",   1_000_000, 0,            [5.0, 0.5, 6.25, 25.0],   ANY),
    claude("claude-opus-4-8",   1_000_000, LATER_SYSTEM, [5.0, 0.5, 6.25, 25.0],   ANY),
    claude("claude-opus-5",     1_000_000, LATER_SYSTEM, [5.0, 0.5, 6.25, 25.0],   ANY),
    claude("claude-opus-5-5",   1_000_000, LATER_SYSTEM, [4.0, 0.2, 5.0, 20.0],    ANY),
    claude("claude-fable-5",    1_000_000, LATER_SYSTEM, [10.0, 1.0, 12.5, 50.0],  ANY),
    claude("claude-fable-5-1",  1_000_000, LATER_SYSTEM, [10.0, 0.25, 12.5, 50.0], ANY),
    claude("claude-fable-5-2",  1_000_000, LATER_SYSTEM, [8.0, 0.2, 10.0, 40.0],   ANY),

    family("gpt-4", 128_000, 0, LATER_SYSTEM | NO_REASONING),
    family("gpt-6", 922_000, 0, LATER_SYSTEM | BREAKPOINTS),
    gpt("gpt-4o",        128_000,   NO_REASONING, [2.5, 1.25, 2.5, 10.0],   ANY),
    gpt("gpt-4o-mini",   128_000,   NO_REASONING, [0.15, 0.075, 0.15, 0.6], ANY),
    gpt("gpt-4.1",       1_047_576, NO_REASONING, [2.0, 0.5, 2.0, 8.0],     ANY),
    gpt("gpt-4.1-mini",  1_047_576, NO_REASONING, [0.4, 0.1, 0.4, 1.6],     ANY),
    gpt("o3",            200_000,   0,            [2.0, 0.5, 2.0, 8.0],     ANY),
    gpt("o4-mini",       200_000,   0,            [1.1, 0.275, 1.1, 4.4],   ANY),
    gpt("gpt-5",         272_000,   0,            [1.25, 0.125, 1.25, 10.0], ANY),
    gpt("gpt-5-mini",    272_000,   0,            [0.25, 0.025, 0.25, 2.0], ANY),
    gpt("gpt-5.1",       272_000,   0,            [1.25, 0.125, 1.25, 10.0], ANY),
    gpt("gpt-5.2",       272_000,   0,            [1.75, 0.175, 1.75, 14.0], ANY),
    gpt("gpt-5.4",       1_050_000, 0,            [2.5, 0.25, 2.5, 15.0],   272_000),
    gpt("gpt-5.4-mini",  272_000,   0,            [0.75, 0.075, 0.75, 4.5], ANY),
    gpt("gpt-5.4-nano",  272_000,   0,            [0.2, 0.02, 0.2, 1.25],   ANY),
    gpt("gpt-5.5",       1_050_000, 0,            [5.0, 0.5, 5.0, 30.0],    272_000),
    gpt("gpt-5.6",       922_000,   BREAKPOINTS,  [5.0, 0.5, 6.25, 30.0],   272_000),
    gpt("gpt-5.6-sol",   922_000,   BREAKPOINTS,  [5.0, 0.5, 6.25, 30.0],   272_000),
    gpt("gpt-5.6-terra", 922_000,   BREAKPOINTS,  [2.0, 0.2, 2.5, 12.0],    272_000),
    gpt("gpt-5.6-luna",  922_000,   BREAKPOINTS,  [0.2, 0.02, 0.25, 1.2],   272_000),
    gpt("gpt-6-astra",   922_000,   BREAKPOINTS,  [10.0, 1.0, 12.5, 50.0],  272_000),
    gpt("gpt-6-sol",     922_000,   BREAKPOINTS,  [2.0, 0.2, 2.5, 10.0],    272_000),
    gpt("gpt-6-luna",    922_000,   BREAKPOINTS,  [0.1, 0.01, 0.125, 0.5],  272_000),
    gpt("gpt-6.1-terra", 922_000,   BREAKPOINTS,  [1.0, 0.05, 1.25, 5.0],   272_000),
    gpt("gpt-6.2-sol",   922_000,   BREAKPOINTS,  [2.0, 0.1, 2.5, 10.0],    272_000),
    gpt("gpt-6.3-astra", 922_000,   BREAKPOINTS,  [8.0, 0.4, 10.0, 40.0],   272_000),

    family("gemini-",           1_048_576, 0, 0),
    family("deepseek-chat",       131_072, 0, NO_IMAGES),
    family("deepseek-reasoner",   131_072, 0, NO_IMAGES),
    family("deepseek-v4",       1_000_000, 0, 0),
];

impl Known {
    /// `name` may have a router's `vendor/` before it.
    pub(crate) fn of(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name);
        let name = if name.starts_with("claude-") { name.replace('.', "-") } else { name.to_owned() };
        let matches = MODELS.iter().filter(|known| name.starts_with(known.name));
        let known = *matches.max_by_key(|known| known.name.len()).unwrap_or(&UNKNOWN);
        // A sibling such as `-pro` has other prices; a dated snapshot has the same.
        let rest = &name[known.name.len()..];
        let is_same = rest.is_empty() || rest.len() > 8 && rest.starts_with("-20");
        Self { prices: known.prices.filter(|_| is_same), ..known }
    }

    pub(crate) fn has(&self, traits: u8) -> bool {
        self.traits & traits != 0
    }

    pub(crate) fn prices(&self) -> Option<Prices> {
        let [input, cached, written, output] = self.prices?;
        Some(Prices {
            input,
            cached: Some(cached),
            written: Some(written),
            output,
            up_to: Some(self.priced_up_to),
        })
    }
}
