//! Takes cases that differ only in their data through one compiled model.
//!
//! A borrowed model can only give what it gave its first case: a pass, or the very same refusal to compile. That waits until the
//! model has been released well. Any other outcome is that of the case on a model of its own, so that it comes again when the case is run alone.

use std::sync::atomic::Ordering;

use tensorcert_program::Mode;
use tensorcert_reports::{CaseResult, Outcome};

use super::attempt::{Attempt, Subject};
use super::link::Link;
use super::workers::Workers;
use super::{Engine, Stop};
use crate::case::{Case, CaseRef};
use crate::expectations::Expectations;

/// A case, and the positions of the devices that it is to run on.
pub(crate) struct Task<'a> {
    pub case: &'a CaseRef,
    pub devices: Vec<(usize, &'a Expectations)>,
}

struct Batch<'a, Deliver> {
    engine: &'a Engine,
    workers: Workers,
    /// For each device, the attempts on the model that it keeps. Here and below, the number is a task's position.
    waiting: Vec<Vec<(usize, Subject<'a>, Attempt)>>,
    /// Those whose model was lost before it was released.
    orphans: Vec<(usize, Subject<'a>)>,
    deliver: Deliver,
}

impl Engine {
    /// It is equal for cases that can be a batch. `None` for one that needs a compile of its own.
    pub(crate) fn batch_key(&self, case: Case) -> Option<blake3::Hash> {
        let case = case.with(&self.config.overrides);
        let (options, expect) = (&case.options, &case.expect);
        let is_about_compiling = !(expect.counters.is_empty() && expect.graph.is_empty() && expect.code.is_empty())
            || options.mode != Mode::Jit
            || options.codegen.is_some()
            || options.matmul.is_some();
        let only_runs = !(is_about_compiling || case.has_steps || expect.error.is_some());
        let may_share = self.config.shares_compiles && !self.config.is_timing && !self.only_compiles();
        (may_share && only_runs).then(|| case.hash_without_data()).flatten()
    }

    /// Gives each task its outcome on each of its devices, which share one evaluation of the reference. The tasks have one
    /// `batch_key`, and `deliver` gets a task's position and a device's. Several threads may call it at once.
    pub(crate) fn check(&self, tasks: &[Task], deliver: impl FnMut(usize, usize, CaseResult)) {
        let Some(first) = tasks.first() else { return };
        let _share = (!self.is_stopped(first)).then(|| self.room.take(first.case.read().bytes()));
        let (workers, waiting) = (self.pool.take(&self.config), self.names.iter().map(|_| Vec::new()).collect());
        let mut batch = Batch { engine: self, workers, waiting, orphans: Vec::new(), deliver };
        for (at, task) in tasks.iter().enumerate() {
            batch.check(at, task, tasks.len() > 1);
        }
        (0..self.names.len()).for_each(|device| batch.release(device));
        for (at, subject) in std::mem::take(&mut batch.orphans) {
            batch.settle(at, subject, None);
        }
        self.pool.give_back(batch.workers);
    }

    /// On the first device.
    pub(crate) fn check_one(&self, case: &CaseRef, expectations: &Expectations) -> CaseResult {
        let mut checked = None;
        self.check(&[Task { case, devices: vec![(0, expectations)] }], |_, _, result| checked = Some(result));
        checked.expect("every task gets its results")
    }

    fn is_stopped(&self, task: &Task) -> bool {
        self.is_interrupted() || task.devices.iter().all(|&(device, _)| self.brakes.require_released(device).is_err())
    }
}

impl<'a, Deliver: FnMut(usize, usize, CaseResult)> Batch<'a, Deliver> {
    fn check(&mut self, at: usize, task: &Task<'a>, has_company: bool) {
        let (engine, case) = (self.engine, task.case);
        // Once the run is stopped, the cases that are left must not take time.
        let operators = if engine.is_stopped(task) {
            Engine::operators_by_text(case)
        } else {
            engine.operators(&mut self.workers, case)
        };
        self.workers.reference.shared_case =
            (task.devices.len() > 1).then(|| engine.cases_begun.fetch_add(1, Ordering::Relaxed));
        for &(device, expectations) in &task.devices {
            let rule = expectations.rule_for(&case.id, &operators);
            let subject = Subject { case, device, rule, operators: operators.clone() };
            if has_company && rule.is_none() && engine.config.devices[device].compiles() {
                self.share(at, subject);
            } else {
                self.release(device);
                self.settle(at, subject, None);
            }
        }
        self.workers.reference.shared_case = None;
    }

    fn share(&mut self, at: usize, subject: Subject<'a>) {
        let (engine, Subject { case, device, .. }) = (self.engine, &subject);
        let (mut attempt, device) = (engine.attempt(&mut self.workers, case, *device, None, true), *device);
        if self.waiting[device].first().is_some_and(|(.., first)| first.verdict != attempt.verdict) {
            let (borrowed, others) = (attempt.verdict, self.waiting[device].len());
            self.release(device);
            attempt = engine.attempt(&mut self.workers, case, device, None, true);
            if let (Ok(()), Err(Stop(borrowed, _))) = (&attempt.verdict, borrowed)
                && borrowed.is_failure()
                && borrowed != Outcome::NotRun
            {
                let how = format!(
                    "it passes alone, but gave `{}` on a model that had run {others} other cases",
                    borrowed.name()
                );
                attempt.remarks.notes.push(format!("{how}; the backend may keep something from run to run"));
            }
        }
        if self.workers.devices[device].kept.is_some() {
            self.waiting[device].push((at, subject, attempt));
        } else {
            self.settle(at, subject, Some(attempt));
        }
    }

    /// Only now does a backend say who computed the results.
    fn release(&mut self, device: usize) {
        let (waiting, own) = (std::mem::take(&mut self.waiting[device]), &mut self.workers.devices[device]);
        let released = own.kept.is_some().then(|| Link::new(self.engine, own, device).release().ok()).flatten();
        // What a run says of a fallback may hold for its data alone.
        let released = released.filter(|released| waiting.len() == 1 || released.placement.fallback.is_none());
        for (at, subject, mut attempt) in waiting {
            match &released {
                Some(released) => {
                    attempt.remarks.include(released);
                    self.settle(at, subject, Some(attempt));
                }
                None => self.orphans.push((at, subject)),
            }
        }
    }

    fn settle(&mut self, at: usize, subject: Subject, first: Option<Attempt>) {
        let device = subject.device;
        (self.deliver)(at, device, self.engine.settled(&mut self.workers, subject, first));
    }
}
