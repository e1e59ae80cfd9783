//! One case in a bundle: its tensors, and what the reference made of them.

mod packing;
mod signs;
mod write;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use tensorcert_formats::{ArchiveWriter, FormatError, read_safetensors, write_safetensors};
use tensorcert_program::{Fault, Footprint, HostTensor, Outline, Relaxations};

pub(crate) use self::packing::Packing;
use self::packing::unpacked;
pub(crate) use self::signs::{Signs, Turned};
pub(crate) use self::write::BundleWriter;
use crate::bundle::Bundle;
use crate::reference::{Chance, Control, Evaluation, Freedom};
use crate::verdict::{Envelope, Spread};

const RECORD: &str = "record.json";
const TENSORS: &str = "tensors.safetensors";

#[derive(Serialize, Deserialize)]
struct Record {
    /// The sets that it has envelopes for, besides none.
    relaxations: Vec<Relaxations>,
    evaluations: BTreeMap<String, Evaluated>,
    /// Each with the names of the runs that have it. Version 1 lacks them.
    #[serde(default)]
    outlines: Vec<(Vec<String>, Outline)>,
}

/// Its results are the tensors `NAME/result/N`.
#[derive(Default, Serialize, Deserialize)]
struct Evaluated {
    dims: Vec<usize>,
    /// What eager raised, in which case there is nothing else.
    raised: Option<Fault>,
    results: usize,
    mutated: Vec<usize>,
    mask_calls: Vec<usize>,
    #[serde(default)]
    returned_choices: Vec<Option<usize>>,
    #[serde(default)]
    freedom: Freedom,
    #[serde(default)]
    notes: Vec<String>,
    /// Version 1 lacks this and the next three.
    footprint: Option<Footprint>,
    chance: Option<Chance>,
    /// Whether the spread of each result N that is drawn is the tensors `NAME/spread/N/…`.
    #[serde(default)]
    has_spreads: bool,
    /// For what eager raised.
    control: Option<StoredControl>,
    /// If there is one, the tensors `NAME/vector/N` have the vector whose sign each element of result N takes.
    signs: Option<StoredSigns>,
    envelopes: Vec<Envelopes>,
}

#[derive(Serialize, Deserialize)]
struct StoredSigns {
    is_all_that_is_open: bool,
}

/// Its inputs are the tensors `NAME/control/N`.
#[derive(Serialize, Deserialize)]
struct StoredControl {
    model: String,
    inputs: usize,
}

#[derive(Serialize, Deserialize)]
struct Envelopes {
    relaxations: Relaxations,
    /// The replays selected by eager's masks if it is 0, and else by the tensors `NAME/selectionS/N`.
    selection: usize,
    /// The envelope of result N is the tensors `PREFIX/N/…`.
    prefix: String,
    /// Why the replay failed, in which case there are none.
    failure: Option<String>,
}

pub(crate) struct Recording {
    record: Record,
    tensors: BTreeMap<String, HostTensor>,
}

impl Recording {
    pub(crate) fn new(relaxations: &[Relaxations]) -> Recording {
        Recording {
            record: Record { relaxations: relaxations.to_vec(), evaluations: BTreeMap::new(), outlines: Vec::new() },
            tensors: BTreeMap::new(),
        }
    }

    pub(crate) fn read(bundle: &Bundle, id: &str) -> Result<Recording, FormatError> {
        let (archive, folder) = (&bundle.archive, &bundle.manifest.cases[id]);
        let tensors = read_safetensors(&unpacked(archive, &format!("{folder}/{TENSORS}"))?)?;
        let tensors =
            tensors.into_iter().map(|(name, tensor)| Ok((name, tensor?))).collect::<Result<_, FormatError>>()?;
        Ok(Recording { record: archive.read_json(&format!("{folder}/{RECORD}"))?, tensors })
    }

    fn write(&self, archive: &mut ArchiveWriter<impl Write>, folder: &str, packing: Packing) -> io::Result<()> {
        archive.add(&format!("{folder}/{RECORD}"), &serde_json::to_vec(&self.record)?)?;
        let tensors = write_safetensors(self.tensors.iter().map(|(name, tensor)| (name.clone(), tensor)));
        packing.add(archive, &format!("{folder}/{TENSORS}"), &tensors.map_err(io::Error::other)?)
    }

    pub(crate) fn add_tensors(&mut self, tensors: impl IntoIterator<Item = (String, HostTensor)>) {
        self.tensors.extend(tensors);
    }

    fn add_numbered(&mut self, prefix: &str, tensors: &[HostTensor]) {
        self.add_tensors(tensors.iter().enumerate().map(|(at, tensor)| (format!("{prefix}/{at}"), tensor.clone())));
    }

    pub(crate) fn tensor(&self, name: &str) -> Result<HostTensor, FormatError> {
        self.tensors.get(name).cloned().ok_or_else(|| FormatError::Lacks(format!("the tensor `{name}`")))
    }

    fn numbered(&self, prefix: &str, count: usize) -> Result<Vec<HostTensor>, FormatError> {
        (0..count).map(|at| self.tensor(&format!("{prefix}/{at}"))).collect()
    }

    pub(crate) fn add_evaluation(&mut self, name: &str, dims: &[usize], evaluation: &Result<Evaluation, Fault>) {
        let mut own =
            Evaluated { dims: dims.to_vec(), raised: evaluation.as_ref().err().cloned(), ..Evaluated::default() };
        if let Ok(Evaluation {
            results,
            mutated,
            mask_calls,
            returned_choices,
            freedom,
            notes,
            footprint,
            chance,
            ..
        }) = evaluation
        {
            own.returned_choices = returned_choices.clone();
            (own.footprint, own.chance) = (footprint.clone(), chance.clone());
            (own.freedom, own.notes) = (*freedom, notes.clone());
            (own.results, own.mutated, own.mask_calls) = (results.len(), mutated.clone(), mask_calls.clone());
            self.add_numbered(&format!("{name}/result"), results);
        }
        self.record.evaluations.insert(name.to_owned(), own);
    }

    fn evaluated(&self, name: &str) -> Result<&Evaluated, FormatError> {
        self.record.evaluations.get(name).ok_or_else(|| FormatError::Lacks(format!("the evaluation `{name}`")))
    }

    pub(crate) fn evaluation(&self, name: &str) -> Result<Result<Evaluation, Fault>, FormatError> {
        let own = self.evaluated(name)?;
        let evaluation = Evaluation {
            results: self.numbered(&format!("{name}/result"), own.results)?,
            mutated: own.mutated.clone(),
            mask_calls: own.mask_calls.clone(),
            returned_choices: own.returned_choices.clone(),
            freedom: own.freedom,
            notes: own.notes.clone(),
            footprint: own.footprint.clone(),
            chance: own.chance.clone(),
            vectors: Vec::new(),
        };
        Ok(own.raised.clone().map_or(Ok(evaluation), Err))
    }

    fn added(&mut self, name: &str) -> &mut Evaluated {
        self.record.evaluations.get_mut(name).expect("it was added")
    }

    pub(crate) fn add_outline(&mut self, name: &str, outline: Outline) {
        match self.record.outlines.iter_mut().find(|(_, known)| *known == outline) {
            Some((names, _)) => names.push(name.to_owned()),
            None => self.record.outlines.push((vec![name.to_owned()], outline)),
        }
    }

    pub(crate) fn outline(&self, name: &str) -> Option<&Outline> {
        let found = self.record.outlines.iter().find(|(names, _)| names.iter().any(|own| own == name));
        found.map(|(_, outline)| outline)
    }

    pub(crate) fn add_control(&mut self, name: &str, Control { model, inputs }: Control) {
        self.add_numbered(&format!("{name}/control"), &inputs);
        self.added(name).control = Some(StoredControl { model, inputs: inputs.len() });
    }

    pub(crate) fn control(&self, name: &str) -> Result<Option<Control>, FormatError> {
        let Some(StoredControl { model, inputs }) = &self.evaluated(name)?.control else { return Ok(None) };
        Ok(Some(Control { model: model.clone(), inputs: self.numbered(&format!("{name}/control"), *inputs)? }))
    }

    pub(crate) fn add_signs(&mut self, name: &str, Signs { vector_of, is_all_that_is_open }: Signs) {
        self.add_numbered(&format!("{name}/vector"), &vector_of);
        self.added(name).signs = Some(StoredSigns { is_all_that_is_open });
    }

    pub(crate) fn signs(&self, name: &str) -> Option<Signs> {
        let own = self.evaluated(name).ok()?;
        let StoredSigns { is_all_that_is_open } = *own.signs.as_ref()?;
        Some(Signs { vector_of: self.numbered(&format!("{name}/vector"), own.results).ok()?, is_all_that_is_open })
    }

    pub(crate) fn add_spreads(&mut self, name: &str, spreads: &[Option<Spread>]) {
        self.added(name).has_spreads = true;
        for (at, spread) in spreads.iter().enumerate() {
            let parts = spread.iter().flat_map(Spread::stored);
            self.add_tensors(parts.map(|(part, tensor)| (format!("{name}/spread/{at}/{part}"), tensor)));
        }
    }

    pub(crate) fn spreads(&self, name: &str, eager: &Evaluation) -> Result<Option<Vec<Option<Spread>>>, FormatError> {
        let (true, Some(chance)) = (self.evaluated(name)?.has_spreads, &eager.chance) else { return Ok(None) };
        let spread = |at: usize, result| {
            let restored = Spread::restored(result, |part| self.tensors.get(&format!("{name}/spread/{at}/{part}")));
            restored.ok_or_else(|| FormatError::Malformed(format!("the spread `{name}/spread/{at}` is malformed")))
        };
        let results = eager.results.iter().zip(&chance.is_drawn).enumerate();
        results
            .map(|(at, (result, is_drawn))| is_drawn.then(|| spread(at, result)).transpose())
            .collect::<Result<_, _>>()
            .map(Some)
    }

    /// The device's own, if those were recorded. Otherwise a recorded part of them, since what passes under that passes under all.
    pub(crate) fn relaxations_within(&self, declared: &Relaxations) -> Relaxations {
        let within = || self.record.relaxations.iter().filter(|own| own.beyond(declared).are_none());
        within().max_by_key(|own| (*own == declared, own.names().len())).cloned().unwrap_or_default()
    }

    /// The evaluation is there already. Equal envelopes are stored once.
    pub(crate) fn add_envelopes(
        &mut self,
        name: &str,
        relaxations: Relaxations,
        (selection, masks): (usize, &[HostTensor]),
        envelopes: &Result<Vec<Envelope>, String>,
        eager: &[HostTensor],
    ) {
        if selection > 0 {
            self.add_numbered(&format!("{name}/selection{selection}"), masks);
        }
        let parts = envelopes.iter().flatten().zip(eager).enumerate().flat_map(|(at, (envelope, eager))| {
            envelope.stored(eager).into_iter().map(move |(part, tensor)| (format!("/{at}/{part}"), tensor))
        });
        let parts: BTreeMap<String, HostTensor> = parts.collect();
        let known = &mut self.record.evaluations.get_mut(name).expect("it was added").envelopes;
        let is_same = |earlier: &&Envelopes| {
            let own =
                self.tensors.iter().filter_map(|(name, tensor)| Some((name.strip_prefix(&earlier.prefix)?, tensor)));
            own.filter(|(rest, _)| rest.starts_with('/')).eq(parts.iter().map(|(rest, tensor)| (&rest[..], tensor)))
        };
        let prefix = known
            .iter()
            .find(is_same)
            .map_or_else(|| format!("{name}/envelope{}", known.len()), |same| same.prefix.clone());
        self.tensors.extend(parts.into_iter().map(|(rest, tensor)| (prefix.clone() + &rest, tensor)));
        known.push(Envelopes { relaxations, selection, prefix, failure: envelopes.as_ref().err().cloned() });
    }

    pub(crate) fn selection_with(&self, name: &str, masks: &[HostTensor]) -> Option<usize> {
        let mut recorded = (1..).map_while(|selection| {
            Some((selection, self.numbered(&format!("{name}/selection{selection}"), masks.len().max(1)).ok()?))
        });
        recorded.find(|(_, own)| own == masks).map(|(selection, _)| selection)
    }

    /// The inner error says why the replay failed.
    pub(crate) fn envelopes(
        &self,
        name: &str,
        relaxations: &Relaxations,
        selection: usize,
        eager: &[HostTensor],
    ) -> Result<Result<Vec<Envelope>, String>, FormatError> {
        let found = self
            .evaluated(name)?
            .envelopes
            .iter()
            .find(|own| (&own.relaxations, own.selection) == (relaxations, selection));
        let Envelopes { prefix, failure, .. } =
            found.ok_or_else(|| FormatError::Lacks(format!("the envelopes of `{name}`")))?;
        let envelopes = eager.iter().enumerate().map(|(at, eager)| {
            let envelope = Envelope::restored(eager, |part| self.tensors.get(&format!("{prefix}/{at}/{part}")));
            envelope.ok_or_else(|| FormatError::Malformed(format!("the envelope `{prefix}/{at}` is malformed")))
        });
        let envelopes = envelopes.collect::<Result<_, _>>()?;
        Ok(failure.clone().map_or(Ok(envelopes), Err))
    }
}
