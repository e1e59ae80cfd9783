//! Text in which `*` stands for anything. Ids are full of brackets, so nothing else is special, but `\*` and `\\`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    /// What lies between the stars.
    pieces: Vec<String>,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Pattern {
        let (mut pieces, mut piece, mut rest) = (Vec::new(), String::new(), text.chars().peekable());
        while let Some(c) = rest.next() {
            match c {
                '*' => pieces.push(std::mem::take(&mut piece)),
                '\\' => piece.push(rest.next_if(|next| matches!(next, '*' | '\\')).unwrap_or(c)),
                _ => piece.push(c),
            }
        }
        pieces.push(piece);
        Pattern { pieces }
    }

    /// How to write the pattern that matches just this text.
    pub(crate) fn escape(text: &str) -> String {
        text.replace('\\', r"\\").replace('*', r"\*")
    }

    /// All that comes before the first star.
    pub(crate) fn prefix(&self) -> &str {
        &self.pieces[0]
    }

    pub(crate) fn is_just(&self, text: &str) -> bool {
        self.pieces == [text]
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match &self.pieces[..] {
            [first, middle @ .., last] => {
                let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
                between.is_some_and(|between| occur_in_order(middle, between))
            }
            _ => self.is_just(text),
        }
    }

    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        occur_in_order(&self.pieces, text)
    }

    /// A case's name without a matrix's values stands for all of them.
    pub(crate) fn names_case(&self, id: &str) -> bool {
        let start = id.find("::").unwrap_or(0);
        self.matches(id) || id[start..].find('[').is_some_and(|bracket| self.matches(&id[..start + bracket]))
    }
}

fn occur_in_order(pieces: &[String], text: &str) -> bool {
    pieces.iter().try_fold(text, |rest, piece| Some(rest.split_once(piece.as_str())?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_agrees_with_a_regular_expression(pattern in "[ab*]{0,6}", text in "[ab]{0,7}") {
            let regex = |text: String| regex_lite::Regex::new(&text).unwrap();
            let anything = pattern.replace('*', ".*");
            prop_assert_eq!(Pattern::new(&pattern).matches(&text), regex(format!("^{anything}$")).is_match(&text));
            prop_assert_eq!(Pattern::new(&pattern).occurs_in(&text), regex(anything).is_match(&text));
        }

        #[test]
        fn escaped_text_stands_for_itself(text in r"[a*\\\[]{0,6}") {
            prop_assert!(Pattern::new(&Pattern::escape(&text)).is_just(&text));
        }
    }
}
