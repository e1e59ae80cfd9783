//! Finds the tensors in what `torch.save` pickled. It follows the opcodes as data: no name is looked up, and nothing is called.

use std::collections::HashMap;
use std::rc::Rc;

use tensorcert_program::DType;

/// Example arguments take a few hundred bytes.
const MAX_BYTES: usize = 1 << 16;
/// Shared references could make a few bytes stand for very many items.
const MAX_ITEMS: usize = 1000;

#[derive(Clone)]
pub(super) struct View {
    pub storage: String,
    pub dtype: DType,
    pub offset: usize,
    pub sizes: Vec<usize>,
    pub strides: Vec<usize>,
}

#[derive(Clone)]
enum Item {
    Count(usize),
    /// A string, or the name of a class or function.
    Text(Rc<str>),
    /// Any container, with how many items it holds at any depth.
    Group(Rc<[Item]>, usize),
    Tensor(Rc<View>),
    Other,
}

impl Item {
    fn group(items: Vec<Item>) -> Option<Item> {
        let weight = items.iter().map(|item| if let Item::Group(_, weight) = item { weight + 1 } else { 1 }).sum();
        (weight <= MAX_ITEMS).then(|| Item::Group(items.into(), weight))
    }

    fn items(&self) -> &[Item] {
        if let Item::Group(items, _) = self { items } else { &[] }
    }

    fn tensors(&self) -> Vec<View> {
        if let Item::Tensor(view) = self {
            vec![(**view).clone()]
        } else {
            self.items().iter().flat_map(Item::tensors).collect()
        }
    }
}

/// From the arguments of `_rebuild_tensor_v2`.
fn view(arguments: &[Item]) -> Option<View> {
    let [storage, Item::Count(offset), sizes, strides, ..] = arguments else { return None };
    let [_, Item::Text(class), Item::Text(key), ..] = storage.items() else { return None };
    let dtype = match class.strip_prefix("torch\n")?.strip_suffix("Storage")? {
        "Byte" => DType::UInt8,
        "Char" => DType::Int8,
        "ComplexFloat" => DType::Complex64,
        "ComplexDouble" => DType::Complex128,
        other => DType::parse(other)?,
    };
    let counts = |group: &Item| {
        group
            .items()
            .iter()
            .map(|item| if let Item::Count(count) = item { Some(*count) } else { None })
            .collect::<Option<_>>()
    };
    Some(View { storage: key.to_string(), dtype, offset: *offset, sizes: counts(sizes)?, strides: counts(strides)? })
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    stack: Vec<Item>,
    marks: Vec<usize>,
    memo: HashMap<usize, Item>,
}

impl Machine<'_> {
    fn count(&mut self, width: usize) -> Option<usize> {
        Some(self.rest.split_off(..width)?.iter().rev().fold(0, |count, &byte| count << 8 | usize::from(byte)))
    }

    fn text(&mut self, length: usize) -> Option<Item> {
        Some(Item::Text(String::from_utf8_lossy(self.rest.split_off(..length)?).into()))
    }

    /// The last items, or else all since the mark.
    fn pop(&mut self, count: Option<usize>) -> Option<Vec<Item>> {
        let start = count.map_or_else(|| self.marks.pop(), |count| self.stack.len().checked_sub(count))?;
        (start <= self.stack.len()).then(|| self.stack.split_off(start))
    }

    fn step(&mut self, opcode: u8) -> Option<()> {
        let item = match opcode {
            0x80 => return self.count(1).map(drop),
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            b'q' | b'r' => {
                let key = self.count(if opcode == b'q' { 1 } else { 4 })?;
                return self.stack.last().map(|item| drop(self.memo.insert(key, item.clone())));
            }
            b'h' | b'j' => self.count(if opcode == b'h' { 1 } else { 4 }).and_then(|key| self.memo.get(&key))?.clone(),
            b'K' => Item::Count(self.count(1)?),
            b'M' => Item::Count(self.count(2)?),
            b'J' => Item::Count(self.count(4)?),
            0x8a => self.count(1).and_then(|width| self.count(width)).map(Item::Count)?,
            b'G' => self.count(8).map(|_| Item::Other)?,
            b'N' | 0x88 | 0x89 => Item::Other,
            b'X' => self.count(4).and_then(|length| self.text(length))?,
            b'c' => {
                let (length, _) = self.rest.iter().enumerate().filter(|(_, byte)| **byte == b'\n').nth(1)?;
                self.text(length).filter(|_| self.count(1).is_some())?
            }
            b')' | b']' | b'}' => Item::group(Vec::new())?,
            b't' | 0x85..=0x87 => Item::group(self.pop((opcode != b't').then(|| usize::from(opcode - 0x84)))?)?,
            // A persistent id stands for itself.
            b'Q' => self.stack.pop()?,
            b'a' | b'b' | b's' | b'e' | b'u' => {
                let added = self.pop(
                    [(b'a', 1), (b'b', 1), (b's', 2)]
                        .into_iter()
                        .find(|&(own, _)| own == opcode)
                        .map(|(_, count)| count),
                )?;
                Item::group([self.stack.pop()?.items(), &added].concat())?
            }
            b'R' | 0x81 => match &self.pop(Some(2))?[..] {
                [Item::Text(name), arguments] if &**name == "torch._utils\n_rebuild_tensor_v2" => {
                    Item::Tensor(view(arguments.items())?.into())
                }
                [_, arguments] => arguments.clone(),
                _ => return None,
            },
            _ => return None,
        };
        self.stack.push(item);
        Some(())
    }
}

pub(super) fn tensors(bytes: &[u8]) -> Result<Vec<View>, String> {
    let mut machine = Machine { rest: &bytes[..bytes.len().min(MAX_BYTES)], ..Machine::default() };
    loop {
        let at = bytes.len().min(MAX_BYTES) - machine.rest.len();
        let unread = || format!("they hold more than plain tensors, at byte {at} of their pickle");
        match *machine.rest.split_off_first().ok_or_else(unread)? {
            b'.' => return machine.stack.pop().map(|item| item.tensors()).ok_or_else(unread),
            opcode => machine.step(opcode).ok_or_else(unread)?,
        }
    }
}
