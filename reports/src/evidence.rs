//! What a result says about a device's numbers, beyond right or wrong.

use serde::{Deserialize, Serialize};

/// The typical error against the truth, in ULP, for the device and for eager. Each is that of its worst result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub ulps: f32,
    pub eager_ulps: f32,
}

/// How wrong the result of one layer of a model is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    pub name: String,
    pub off: usize,
    pub elements: usize,
    pub accuracy: Accuracy,
}

/// The first tensor that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub label: String,
    pub shape: Vec<usize>,
    pub symptom: Symptom,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worst: Vec<Element>,
    /// The tensor with its last dim across and the others down. Each digit is the ninths of its part that are off, rounded up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub map: Vec<String>,
    /// For each of `Evidence::BINS`, and then for greater errors: how many elements pass, and how many are off.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histogram: Vec<[usize; 2]>,
}

impl Evidence {
    /// The greatest error in each bin of the histogram, in ULP.
    pub const BINS: [f64; 8] = [0.5, 4.0, 32.0, 256.0, 2048.0, 16384.0, 131072.0, 1048576.0];
}

/// The values are text, because JSON has no NaN and no 64-bit integers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    pub index: Vec<usize>,
    pub got: String,
    pub eager: String,
    pub truth: String,
    pub allowed: String,
    pub ulps: String,
}

/// What all the elements that are off have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Symptom {
    SignOfZero,
    NotFinite,
    /// They lie at the end of the tensor, or of its rows.
    Tail,
    /// Their leading digits are right.
    Imprecise,
    #[serde(other)]
    Wrong,
}
