//! The only module that uses serde_yaml, which is archived upstream.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Node, Position, Problem, Read, Value};

/// `positions` has one entry for each node, in the order in which they start.
pub(super) fn load(text: &str, positions: Vec<Position>) -> Read<Node> {
    let mut loader = Loader { positions: positions.into_iter(), problem: None };
    let loaded = loader.deserialize(serde_yaml::Deserializer::from_str(text));
    loaded.or_else(|error| {
        let at = error.location().map_or(Position::START, |place| Position::new(place.line(), place.column()));
        match (loader.problem, error.to_string()) {
            (Some(problem), _) => Err(problem),
            (None, cause) if cause == "repetition limit exceeded" => {
                at.refuse("aliases of aliases repeat more than 100 times for each node that is written")
            }
            (None, cause) => at.refuse(format!("this is not valid YAML: {cause}")),
        }
    })
}

struct Loader {
    positions: std::vec::IntoIter<Position>,
    /// Ours, whose position serde_yaml would not keep.
    problem: Option<Problem>,
}

impl<'de> DeserializeSeed<'de> for &mut Loader {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        let at = self.positions.next().unwrap_or(Position::START);
        deserializer.deserialize_any(self).map(|value| Node { at, value })
    }
}

macro_rules! scalars {
    ($($method:ident($($name:ident: $type:ty)?) => $value:expr;)*) => {$(
        fn $method<E: de::Error>(self $(, $name: $type)?) -> Result<Value, E> {
            Ok($value)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Loader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value without a tag")
    }

    scalars! {
        visit_unit() => Value::Null;
        visit_none() => Value::Null;
        visit_bool(value: bool) => Value::Bool(value);
        visit_i64(value: i64) => Value::Int(value.into());
        visit_u64(value: u64) => Value::Int(value.into());
        visit_i128(value: i128) => Value::Int(value);
        visit_u128(value: u128) => i128::try_from(value).map_or(Value::Float(value as f64), Value::Int);
        visit_f64(value: f64) => Value::Float(value);
        visit_str(value: &str) => Value::Text(value.to_owned());
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(&mut *self)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(&mut *self)? {
            entries.push((key, map.next_value_seed(&mut *self)?));
        }
        merged(entries).map(Value::Map).map_err(|problem| {
            self.problem = Some(problem);
            de::Error::custom("see the loader's problem")
        })
    }
}

/// Puts the entries of `<<` in its place. As in PyYAML, they come first, and a key written again overrides their value.
fn merged(written: Vec<(Node, Node)>) -> Read<Vec<(Node, Node)>> {
    let mut seen = HashSet::new();
    if let Some((key, _)) = written.iter().find(|(key, _)| !seen.insert(key.to_string())) {
        return key.refuse(format!("the key `{key}` is given twice"));
    }
    let (merges, own): (Vec<_>, Vec<_>) = written.into_iter().partition(|(key, _)| key.as_text() == Some("<<"));
    let Some((_, merge)) = merges.first() else { return Ok(own) };
    let mut entries: Vec<(Node, Node)> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for source in merge.list().unwrap_or(std::slice::from_ref(merge)) {
        for entry in source.entries()? {
            places.entry(entry.0.to_string()).or_insert_with(|| {
                entries.push(entry.clone());
                entries.len() - 1
            });
        }
    }
    for entry in own {
        match places.get(&entry.0.to_string()) {
            Some(&place) => entries[place] = entry,
            None => entries.push(entry),
        }
    }
    Ok(entries)
}
