//! A running plugin that has described itself: typed requests, and what its misbehaviour means.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tensorcert_program::{Buffer, RunInputs};

use super::calls::Calls;
use super::code::files_of;
use super::messages::{self, Described, Done, PROTOCOL_VERSION, Ran, Refusal, Refused};
use super::pipes::{Message, Pipes};
use crate::backend::capabilities::Capabilities;
use crate::backend::{BackendError, Capacity, Description, Settings};
use crate::worker::KEY_PASSWORD;
use crate::yaml::Node;

const HIDDEN_MEMORY: &str =
    "the plugin does not show its memory, so damage to constants or earlier outputs is seen only in later results";

/// How to start a plugin.
#[derive(Clone)]
pub(crate) struct Launch {
    pub executable: PathBuf,
    pub arguments: Vec<OsString>,
    /// A file that amends what it declares.
    pub capabilities: Option<PathBuf>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Vendor,
    /// Only tensorcert's own Python may say that a model never reached the backend.
    Adapter,
    /// The Python process that has called `assert_conforms`. In place of an executable, it has a socket.
    Caller,
}

pub(super) struct Session {
    pub pipes: Pipes,
    pub description: Description,
    pub capabilities: Capabilities,
    /// `None` in a worker, whose supervisor keeps the time.
    pub patience: Option<Duration>,
    is_adapter: bool,
    /// What the current model calls.
    pub calls: Calls,
    /// It may rest on what the backend printed, which the adapter cannot repeat.
    last_error: Option<BackendError>,
}

fn broken(what: String) -> BackendError {
    BackendError::Crashed(format!("the plugin {what}"))
}

fn read<T: DeserializeOwned>(value: Value, request: &str) -> Result<T, BackendError> {
    serde_json::from_value(value).map_err(|error| broken(format!("sent a malformed reply to `{request}`: {error}")))
}

impl Session {
    pub(super) fn start(
        launch: &Launch,
        settings: &Settings,
        patience: Option<Duration>,
    ) -> Result<Self, BackendError> {
        let mut command = Command::new(&launch.executable);
        command.args(&launch.arguments).env_remove(KEY_PASSWORD);
        // A reply holds the inputs with their guards, the constants, and the outputs of two runs.
        let max_bytes = settings.memory_limit.map_or(u64::MAX, |limit| 3 * limit as u64 + (1 << 20));
        let pipes = match launch.origin {
            Origin::Caller => Pipes::connect(&launch.executable, max_bytes),
            Origin::Vendor | Origin::Adapter => Pipes::start(command, max_bytes),
        };
        let pipes = pipes.map_err(|error| {
            let advice = match (error.kind(), launch.executable.is_file()) {
                (std::io::ErrorKind::PermissionDenied, true) => "; is it executable?",
                (std::io::ErrorKind::NotFound, true) => "; is the interpreter in its first line installed?",
                _ => "",
            };
            BackendError::Failed(format!("cannot start {}: {error}{advice}", launch.executable.display()))
        })?;
        let (description, capabilities) = Default::default();
        let mut session = Session {
            pipes,
            description,
            capabilities,
            patience,
            is_adapter: launch.origin != Origin::Vendor,
            calls: Calls::default(),
            last_error: None,
        };
        session.describe(launch, settings).map(|()| session)
    }

    fn describe(&mut self, launch: &Launch, settings: &Settings) -> Result<(), BackendError> {
        let (mut fields, _) = self.ask::<serde_json::Map<_, _>>(messages::describe(settings))?;
        // This comes first: another version may have other fields.
        match fields.remove("protocol") {
            Some(version) if version == PROTOCOL_VERSION => {}
            Some(version) => return Err(broken(format!("speaks protocol {version}, and not {PROTOCOL_VERSION}"))),
            None => return Err(broken("names no `protocol` in its reply to `describe`".to_owned())),
        }
        let Described { device, family, chip, simulator, versions, capabilities, files, free_bytes, exclusive } =
            read(fields.into(), "describe")?;
        let declared = self.capabilities.amend(&Node::of_json(&capabilities));
        declared.map_err(|problem| broken(format!("declares bad capabilities: {}", problem.message)))?;
        launch
            .capabilities
            .iter()
            .try_for_each(|path| self.capabilities.amend_from(path))
            .map_err(|error| BackendError::Failed(error.to_string()))?;
        self.description = Description {
            family: family.unwrap_or_default(),
            chip,
            hardware: Some(device),
            is_simulator: simulator,
            versions,
            relaxations: self.capabilities.relaxations.clone(),
            memory: self.capabilities.memory,
            caveat: (!self.capabilities.shows_memory).then(|| HIDDEN_MEMORY.to_owned()),
            files: [files, self.pipes.process().map(|process| files_of(launch, process)).unwrap_or_default()].concat(),
            capacity: Capacity { cards: 1, free_bytes, is_exclusive: exclusive },
            ..Description::default()
        };
        Ok(())
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: Message) -> Result<(T, Vec<Buffer>), BackendError> {
        let name = request.type_name();
        let reply = self.pipes.exchange(request, self.patience);
        let Message { mut fields, buffers } = reply.map_err(|what| broken(format!("was sent `{name}`, and {what}")))?;
        match fields.remove("error") {
            None | Some(Value::Null) => Ok((read(fields.into(), &name)?, buffers)),
            Some(error) => {
                let error = self.explained(read(error, &name)?, &name);
                Err(self.last_error.insert(error).clone())
            }
        }
    }

    fn explained(&self, Refused { kind, message, causes, lost }: Refused, request: &str) -> BackendError {
        let is_about_the_model = matches!(request, "compile" | "run");
        let output = self.pipes.last_output();
        let with_output = || message.clone() + &output;
        // Some compilers raise one error for everything, and print its cause.
        let named =
            causes.iter().map(|cause| cause.clone() + &output).find(|cause| self.capabilities.declines_with(cause));
        match kind {
            Refusal::Declined | Refusal::Unreached | Refusal::Adapter | Refusal::AsBefore if !self.is_adapter => {
                broken(format!("sent a malformed reply to `{request}`: its error has an unknown kind"))
            }
            Refusal::Invalid if lost => BackendError::InvalidAndLost(message),
            _ if lost => BackendError::DeviceLost(with_output()),
            Refusal::AsBefore => self.last_error.clone().unwrap_or(BackendError::Harness(message)),
            Refusal::Declined => self.calls.declined(&message),
            Refusal::Invalid | Refusal::Compile | Refusal::Failed | Refusal::DeviceLost if let Some(cause) = named => {
                self.calls.declined(&cause)
            }
            Refusal::Unsupported if is_about_the_model && !self.is_adapter => self.calls.declined(&message),
            Refusal::Unsupported => BackendError::Unsupported(message),
            Refusal::Unreached => BackendError::Unreached(message),
            Refusal::Adapter => BackendError::Harness(with_output()),
            Refusal::Invalid => BackendError::Invalid(message),
            Refusal::Memory => BackendError::OutOfMemory(message),
            Refusal::Compile => BackendError::CompileFailed(with_output()),
            Refusal::Failed => BackendError::Failed(with_output()),
            Refusal::DeviceLost => BackendError::DeviceLost(with_output()),
        }
    }

    pub(super) fn run(&mut self, inputs: RunInputs) -> Result<(Ran, Vec<Buffer>), BackendError> {
        let (ran, buffers) = self.ask::<Ran>(messages::run(inputs))?;
        if self.capabilities.shows_memory && (ran.constants.is_none() || ran.earlier_outputs.is_none()) {
            return Err(broken(
                "declares `memory.shown`, but replied without `constants` and `earlier_outputs`".to_owned(),
            ));
        }
        Ok((ran, buffers))
    }

    pub(super) fn tell(&mut self, request: Message) -> Result<(), BackendError> {
        self.ask::<Done>(request).map(drop)
    }

    /// Brings out whatever it did after its last reply. Any well-formed answer will do, an error too.
    pub(super) fn ping(&mut self) -> Result<(), BackendError> {
        self.tell(Message::of_type("ping")).or_else(|error| match error {
            BackendError::Crashed(_) | BackendError::DeviceLost(_) => Err(error),
            _ => Ok(()),
        })
    }
}
