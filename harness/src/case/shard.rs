//! `--shard I/N`, and the hash by which shards and journals know their cases.

use std::collections::BTreeMap;

use tensorcert_reports::Shard;

use super::Suite;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    index: usize,
    count: usize,
}

impl Part {
    pub(crate) fn parse(text: &str) -> Result<Part, String> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let part = numbers.filter(|&(index, count)| (1..=count).contains(&index) && count <= Shard::MOST);
        let expected = || format!("expected I/N, where I is from 1 to N and N is at most {}", Shard::MOST);
        part.map(|(index, count)| Part { index, count }).ok_or_else(expected)
    }
}

impl Suite {
    /// Of the ids, and of the text and the other files behind them. Paths and their order do not count.
    pub(crate) fn hash(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        let mut add = |bytes: &[u8]| _ = hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
        let mut ids: Vec<&str> = self.cases.iter().map(|case| case.id.as_str()).collect();
        ids.sort_unstable();
        ids.iter().for_each(|id| add(id.as_bytes()));
        let files: BTreeMap<_, _> = self.cases.iter().map(|case| (&case.file().label, case.file())).collect();
        for file in files.values() {
            add(file.text.as_bytes());
            file.folder.named().iter().for_each(|name| add(&file.folder.read(name, usize::MAX).unwrap_or_default()));
        }
        hasher.finalize()
    }

    /// Deals the cases out in the order of their ids, so that every shard gets its share of each family.
    pub(super) fn keep_shard(&mut self, Part { index, count }: Part) {
        let suite = self.hash().to_hex()[..32].to_owned();
        self.shard = Some(Shard { index, count, cases: self.cases.len(), suite });
        let mut order: Vec<usize> = (0..self.cases.len()).collect();
        order.sort_unstable_by_key(|&at| &self.cases[at].id);
        let mut own: Vec<usize> = order.into_iter().skip(index - 1).step_by(count).collect();
        own.sort_unstable();
        self.cases = own.into_iter().map(|at| self.cases[at].clone()).collect();
    }
}
