//! NVIDIA GPUs. One source serves the card, the simulator and NVRTC alone.

mod cublas;
mod cutlass;
mod dialect;
mod driver;
mod nvrtc;
mod runtime;
mod toolkit;

use std::sync::Arc;

use driver::Card;
pub use driver::{card_count, chip_of_card};
use tensorcert_program::Fault;
pub use toolkit::{CudaTools, use_cuda_tools};

use super::execute::loaded;
use super::simulator::{Arithmetic, Maths, Simulator};
use super::{About, Cache, Device, Executable, Files};
use crate::kernel::{Capabilities, FusedLibrary, GpuLimits, MatmulLibrary};
use crate::schedule::{Plan, Routine, Step};
use crate::size::Size;

/// What `check` compiles for, and a package unless it is told otherwise.
const ARCHITECTURES: [&str; 2] = ["sm_80", "sm_90"];

pub(super) enum Cuda {
    Card(usize),
    Simulator(Maths),
}

impl Device for Cuda {
    fn capabilities(&self) -> Capabilities {
        let card = if let Cuda::Card(number) = self { Card::find(*number).ok() } else { None };
        let is_simulator = matches!(self, Cuda::Simulator(_));
        // In the simulator, the host's library stands in for cuBLAS.
        let has_library = is_simulator || cublas::is_present(card.as_ref());
        let obstacle = match card {
            _ if is_simulator => Some("the simulator cannot run it"),
            Some(card) if card.architecture != 90 => Some("the card is not an SM90"),
            // Without a card, code is only compiled.
            _ => None,
        };
        let is_installed = obstacle.is_none() && cutlass::is_installed();
        Capabilities {
            fused_library: Some(FusedLibrary { express: cutlass::express, obstacle, is_installed }),
            gpu: Some(GpuLimits { exchanged_bytes: 8, shared_bytes: 48 << 10 }),
            matmul_library: has_library.then_some(MatmulLibrary::LeadingDimension),
            lacking_dtypes: Vec::new(),
            lacking_functions: &[],
            flushes_subnormals: false,
            vector_bytes: 16,
        }
    }

    fn source(&self, plan: &Plan) -> String {
        dialect::source(&plan.kernels)
    }

    fn check(&self, plan: &Plan, source: &str, cache: &Cache) -> Result<Vec<String>, Fault> {
        ARCHITECTURES.iter().try_for_each(|chip| nvrtc::for_chip(chip)?.compile(source, chip, cache).map(drop))?;
        let sizes: Vec<i64> = plan.symbols.iter().map(|&(symbol, _)| Size::from(symbol).typical()).collect();
        let calls = plan.steps.iter().filter_map(|step| {
            if let Step::Fused { library, buffers, .. } = step { Some((library, buffers)) } else { None }
        });
        let accepted = calls.map(|(&library, buffers)| {
            // They are never followed, but are aligned as the driver's are.
            let addresses: Vec<u64> = (1..=buffers.len() as u64).map(|number| number << 32).collect();
            cutlass::Launcher::load(&cutlass::build(&plan.libraries[library], cache)?)?
                .call(&addresses, &sizes, false)?;
            Ok("nvcc built a CUTLASS kernel, and its can_implement accepts the arguments".to_owned())
        });
        accepted.collect()
    }

    fn build(&self, plan: &Plan, source: &str, chips: Option<&[String]>, cache: &Cache) -> Result<Files, Fault> {
        let &Cuda::Card(number) = self else {
            let calls = plan.kernels.iter().enumerate().map(|(number, kernel)| dialect::simulated_call(number, kernel));
            return Simulator::build(
                plan,
                &[include_str!("simulated.h"), source].concat(),
                &[],
                calls.collect(),
                cache,
            );
        };
        let own = Card::find(number).and_then(|card| nvrtc::for_card(&card));
        let for_chip = |chip: &str| Ok((nvrtc::for_chip(chip)?, chip.to_owned()));
        let wanted: Vec<Result<_, Fault>> = match (chips, own) {
            (None, own) => vec![own],
            // What this machine's driver can load serves newer drivers too.
            (Some([]), Ok((nvrtc, own))) => {
                ARCHITECTURES.map(str::to_owned).into_iter().chain([own]).map(|chip| Ok((nvrtc, chip))).collect()
            }
            (Some([]), Err(_)) => ARCHITECTURES.map(for_chip).into(),
            (Some(chips), _) => chips.iter().map(|chip| for_chip(chip)).collect(),
        };
        let code = wanted.into_iter().map(|wanted| {
            let (nvrtc, chip) = wanted?;
            Ok((nvrtc::file_name(&chip), nvrtc.compile(source, &chip, cache)?))
        });
        let libraries = plan
            .libraries
            .iter()
            .zip(0..)
            .map(|(source, at)| Ok((runtime::library_name(at), cutlass::build(source, cache)?)));
        code.chain(libraries).collect()
    }

    fn load(&self, routine: Routine, files: &Files) -> Result<Arc<dyn Executable>, Fault> {
        let card = match *self {
            Cuda::Card(number) => Card::find(number)?,
            Cuda::Simulator(maths) => {
                return Simulator::load(routine, files, Arithmetic { maths, flushes_subnormals: false });
            }
        };
        if routine.steps.iter().any(|step| matches!(step, Step::Gemm(_))) && !cublas::is_present(Some(&card)) {
            return Err(Fault::internal("it calls cuBLAS (libcublas), which is missing"));
        }
        runtime::OnCard::load(card, &routine.kernels, files).map(|runtime| loaded(routine, runtime))
    }

    fn fingerprint(&self) -> Result<String, Fault> {
        self.about().map(|about| format!("CUDA {:?}", about.versions))
    }

    fn about_compiler(&self) -> Result<About, Fault> {
        let nvrtc = nvrtc::for_chip(ARCHITECTURES[0])?;
        Ok(About {
            versions: vec![("nvrtc", nvrtc.to_string()), ("architectures", ARCHITECTURES.join(", "))],
            ..About::default()
        })
    }

    fn about(&self) -> Result<About, Fault> {
        let &Cuda::Card(number) = self else {
            return Simulator::about("CUDA");
        };
        let card = Card::find(number)?;
        let (nvrtc, chip) = nvrtc::for_card(&card)?;
        let cublas = if cublas::is_present(Some(&card)) { "present" } else { "missing, so all matmuls are generated" };
        let versions = vec![
            ("card", card.name.clone()),
            ("memory", format!("{} MiB", card.memory_bytes >> 20)),
            ("driver", format!("CUDA {}", card.driver_name())),
            ("nvrtc", nvrtc.to_string()),
            ("code", nvrtc::file_name(&chip)),
            ("cublas", cublas.to_owned()),
        ];
        let (free_bytes, is_exclusive) = (Some(card.free_bytes()? as u64), card.is_exclusive);
        Ok(About { chip: Some(card.chip()), versions, free_bytes, is_exclusive, ..About::default() })
    }
}
