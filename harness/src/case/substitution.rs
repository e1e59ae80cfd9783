//! Replaces `$name` and `${name}` by a matrix's values.

use std::ops::Range;

use tensorcert_program::DType;

use super::matrix::Bindings;
use crate::yaml::{MAX_FILE_BYTES, Node, Read, Value};

pub(super) struct Substitution<'a> {
    bindings: Bindings<'a>,
    /// How many more bytes the values may add.
    allowance: usize,
}

/// A model's text, and the way back to the text that was written.
pub(super) struct ModelText {
    pub text: String,
    /// Where each value stands in `text`, and where its variable stood.
    replaced: Vec<(Range<usize>, Range<usize>)>,
}

impl ModelText {
    pub(super) fn written_offset(&self, offset: usize) -> usize {
        match self.replaced.iter().rfind(|(new, _)| new.start <= offset) {
            Some((new, old)) if offset < new.end => old.start,
            Some((new, old)) => old.end + offset - new.end,
            None => offset,
        }
    }
}

fn python_literal(node: &Node) -> Read<String> {
    Ok(match &node.value {
        Value::Null => "None".to_owned(),
        Value::Bool(value) => if *value { "True" } else { "False" }.to_owned(),
        Value::Float(value) if !value.is_finite() => format!("float('{node}')"),
        // Without brackets, `$x ** 2` would bind tighter than the sign.
        Value::Int(_) | Value::Float(_) if node.float()?.is_sign_negative() => format!("({node})"),
        Value::Int(_) | Value::Float(_) => node.to_string(),
        Value::Text(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::List(items) => format!("[{}]", items.iter().map(python_literal).collect::<Read<Vec<_>>>()?.join(", ")),
        Value::Map(_) => return node.refuse("a mapping cannot be put into a model"),
    })
}

impl<'a> Substitution<'a> {
    pub(super) fn new(bindings: Bindings<'a>) -> Self {
        Substitution { bindings, allowance: MAX_FILE_BYTES }
    }

    /// The variables in `text`. A `$` that names none is left as it is.
    fn variables(&mut self, node: &Node, text: &str) -> Read<Vec<(Range<usize>, &'a Node)>> {
        let mut found = Vec::new();
        for (start, _) in text.match_indices('$') {
            let braced = text[start + 1..].strip_prefix('{');
            let rest = braced.unwrap_or(&text[start + 1..]);
            let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            let is_closed = braced.is_none() || rest[name.len()..].starts_with('}');
            if let Some(&(_, value)) = self.bindings.iter().find(|(known, _)| is_closed && *known == name) {
                let Some(allowance) = self.allowance.checked_sub(value.weight()) else {
                    return node.refuse("the matrix's values expand this case past the limit of 16 MiB");
                };
                self.allowance = allowance;
                found.push((start..start + name.len() + if braced.is_some() { 3 } else { 1 }, value));
            }
        }
        Ok(found)
    }

    /// A scalar that is one variable becomes its value, whatever the type. Within text, a value becomes text.
    pub(super) fn node(&mut self, node: &Node) -> Read<Node> {
        let value = match &node.value {
            Value::List(items) => Value::List(items.iter().map(|item| self.node(item)).collect::<Read<_>>()?),
            Value::Map(entries) => Value::Map(
                entries.iter().map(|(key, value)| Ok((self.node(key)?, self.node(value)?))).collect::<Read<_>>()?,
            ),
            Value::Text(text) => match &self.variables(node, text)?[..] {
                [(whole, value)] if whole.len() == text.len() => return Ok((*value).clone()),
                found => Value::Text(replace(text, found, |_, value| Ok(value.to_string()))?.text),
            },
            scalar => scalar.clone(),
        };
        Ok(Node { at: node.at, value })
    }

    pub(super) fn model(&mut self, node: &Node, text: &str) -> Read<ModelText> {
        replace(text, &self.variables(node, text)?, |place, value| {
            let names_dtype = text[..place.start].ends_with("torch.") && !text[place.end..].starts_with(['(', '_']);
            match value.as_text() {
                Some(word) if names_dtype => Ok(DType::parse(word).map_or(word, |dtype| dtype.name()).to_owned()),
                Some(code) => Ok(code.to_owned()),
                None => python_literal(value),
            }
        })
    }
}

fn replace(
    text: &str,
    found: &[(Range<usize>, &Node)],
    spell: impl Fn(&Range<usize>, &Node) -> Read<String>,
) -> Read<ModelText> {
    let mut result = ModelText { text: String::new(), replaced: Vec::new() };
    let mut copied = 0;
    for (place, value) in found {
        result.text += &text[copied..place.start];
        let start = result.text.len();
        result.text += &spell(place, value)?;
        result.replaced.push((start..result.text.len(), place.clone()));
        copied = place.end;
    }
    result.text += &text[copied..];
    Ok(result)
}
