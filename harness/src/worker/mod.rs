//! Long-lived child processes that answer requests, and that can be killed at any moment.
//!
//! A worker's standard input is a socket that carries messages both ways, so nothing that it prints can garble them.

mod frames;
mod log;
mod memory;
mod process;
pub(crate) mod watchdog;

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::Duration;

pub(crate) use log::Log;
pub(crate) use memory::Gauge;
pub(crate) use process::{Budget, Lost, Worker};
use rustix::process::{Signal, getpgrp, getpid, getppid, kill_current_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The variable with the password of a signing key. No backend gets it.
pub(crate) const KEY_PASSWORD: &str = "TENSORCERT_KEY_PASSWORD";

/// The worker's side: answers requests until the supervisor hangs up.
pub(crate) fn serve<Request: DeserializeOwned, Reply: Serialize>(mut answer: impl FnMut(Request) -> Reply) -> ExitCode {
    let socket = std::io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Some(mut socket) = socket.ok().filter(|socket| socket.local_addr().is_ok()) else {
        eprintln!("error: this is a worker, which `tensorcert` starts by itself");
        return ExitCode::from(2);
    };
    die_with_the_supervisor();
    while let Ok(request) = frames::read(&mut socket) {
        if frames::write(&mut socket, answer(request)).is_err() {
            break;
        }
    }
    end_the_group();
    ExitCode::SUCCESS
}

/// A worker that hangs would never see its socket close.
fn die_with_the_supervisor() {
    let supervisor = getppid();
    std::thread::spawn(move || {
        while getppid() == supervisor {
            std::thread::sleep(Duration::from_millis(200));
        }
        end_the_group();
    });
}

/// The supervisor is gone, so nothing else will end what this worker started, or remove its files.
fn end_the_group() {
    // The supervisor made this worker the leader of a group of its own.
    if getpgrp() == getpid() {
        let _ = std::env::var_os(process::SCRATCH).map(std::fs::remove_dir_all);
        let _ = kill_current_process_group(Signal::KILL);
    }
}
