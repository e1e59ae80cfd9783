//! How much memory the machine, or its container, still has for this process and its workers.

use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// A sixteenth of all memory is left to others, within these bounds. It is also the time to react in.
const LEAST_RESERVE: u64 = 128 << 20;
const MOST_RESERVE: u64 = 8 << 30;

pub(crate) struct Gauge {
    system: System,
    /// What the user allows all our processes together.
    limit: Option<u64>,
}

fn own_pid() -> Pid {
    Pid::from_u32(std::process::id())
}

impl Gauge {
    /// `None` on a system that does not tell.
    pub(crate) fn new(limit: Option<u64>) -> Option<Gauge> {
        let mut gauge = Gauge { system: System::new().ok()?, limit };
        gauge.look_at(ProcessesToUpdate::Some(&[own_pid()]));
        Some(gauge)
    }

    fn look_at(&mut self, processes: ProcessesToUpdate) {
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        self.system.refresh_processes_specifics(processes, true, memory);
    }

    /// Swap does not count: a machine that needs it no longer answers.
    pub(crate) fn free_bytes(&mut self) -> u64 {
        self.system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let machine = (self.system.total_memory(), self.system.available_memory());
        let container = self.system.process(own_pid()).and_then(|process| process.cgroup_limits());
        // A container's own figure for what is free counts its cache of files as taken.
        let container = container.map(|own| (own.total_memory, own.total_memory.saturating_sub(own.rss)));
        let past_the_reserve =
            |(total, free): (u64, u64)| free.saturating_sub((total / 16).clamp(LEAST_RESERVE, MOST_RESERVE));
        let allowed = self.limit.map(|limit| limit.saturating_sub(self.resident_bytes(&[std::process::id()])[0]));
        container.map(past_the_reserve).into_iter().chain(allowed).fold(past_the_reserve(machine), u64::min)
    }

    /// Of each of these processes, with all that it has started.
    pub(super) fn resident_bytes(&mut self, roots: &[u32]) -> Vec<u64> {
        self.look_at(ProcessesToUpdate::All);
        let (processes, mut sums) = (self.system.processes(), vec![0; roots.len()]);
        for (&pid, process) in processes {
            // Numbers are reused, so a chain of parents may lead in a circle.
            let parents = std::iter::successors(Some(pid), |pid| processes.get(pid)?.parent());
            let root =
                parents.take(processes.len()).find_map(|pid| roots.iter().position(|&root| root == pid.as_u32()));
            root.into_iter().for_each(|at| sums[at] += process.memory());
        }
        sums
    }
}
