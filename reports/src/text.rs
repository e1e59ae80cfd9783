//! Bounds on text that comes from users and backends.

/// At most about `limit` bytes. The end stays too, since that is where a dying process says why.
#[doc(hidden)]
pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(limit * 2 / 3), text.ceil_char_boundary(text.len() - limit / 3));
    format!("{} … {} bytes left out … {}", &text[..head], tail - head, &text[tail..])
}

/// The start of its first line.
pub(crate) fn summary(text: &str, limit: usize) -> String {
    let line = text.lines().next().unwrap_or_default();
    if line.len() <= limit { line.to_owned() } else { format!("{}…", &line[..line.floor_char_boundary(limit)]) }
}

/// Sizes, addresses and places differ between failures with one cause.
#[doc(hidden)]
pub fn without_numbers(message: &str) -> String {
    let line =
        summary(message.split_once(": ").filter(|_| message.starts_with("at ")).map_or(message, |(_, rest)| rest), 140);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words =
        line.split_inclusive(|c| !is_word(c)).map(|word| match word.starts_with(|c: char| c.is_ascii_digit()) {
            true => format!("N{}", word.trim_start_matches(is_word)),
            false => word.to_owned(),
        });
    words.collect()
}
