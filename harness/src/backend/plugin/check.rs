//! Tests a plugin's side of the protocol. The models here call no operator, so any plugin can run them.

use std::time::Duration;

use serde_json::json;
use tensorcert_program::{Argument, Dim, Extent, HostTensor, InputType, Layout, Program, RunOutputs, Scalar};

use super::messages::{self, Ran, Released};
use super::pipes::Message;
use super::session::{Launch, Session};
use crate::backend::{BackendError, Settings, trace};
use crate::placed::{Placed, Value};

/// Nothing, if the plugin's capabilities rule the test out.
type Finding = Option<Result<(), String>>;
type Test = fn(&mut Session) -> Finding;

const TESTS: [(&str, Test); 10] = [
    ("answers `ping`", |session| Some(session.tell(Message::of_type("ping")).map_err(|error| error.to_string()))),
    ("declines a request that it does not know", unknown_request),
    ("returns an input, and its buffer whole", |session| Echo::of(&[5]).test(session)),
    ("returns a constant", |session| Echo { is_constant: true, ..Echo::of(&[5]) }.test(session)),
    ("follows strides and offsets", |session| Echo { layout: Layout::Strided, ..Echo::of(&[3, 4]) }.test(session)),
    ("takes an empty tensor, and one with no dims", |session| {
        Echo::of(&[0]).test(session)?.map_or_else(|why| Some(Err(why)), |()| Echo::of(&[]).test(session))
    }),
    ("takes a buffer larger than a pipe holds", |session| Echo::of(&[300_000]).test(session)),
    ("runs one model at several sizes", |session| Echo { lengths: &[7, 2, 9], ..Echo::of(&[]) }.test(session)),
    ("declines an operator that it does not know", unknown_operator),
    ("exits when its input is closed", |session| {
        Some(match session.pipes.hang_up(session.patience.unwrap_or_default()) {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(format!("it failed ({status}){}", session.pipes.last_output())),
            None => Err("it went on running".to_owned()),
        })
    }),
];

/// Shows each test's name and finding. A failure is followed by a new process, so that it costs one test.
pub(crate) fn check(launch: &Launch, patience: Duration, show: &mut dyn FnMut(&str, Finding)) -> Result<(), String> {
    let start = || Session::start(launch, &Settings::default(), Some(patience));
    let mut running = match start() {
        Err(BackendError::Failed(why)) => return Err(why),
        started => {
            show("describes itself", Some(started.as_ref().map(drop).map_err(ToString::to_string)));
            let Ok(session) = started else { return Ok(()) };
            Some(session)
        }
    };
    for (name, test) in TESTS {
        let finding = match running.take().map_or_else(start, Ok) {
            Ok(session) => test(running.insert(session)),
            Err(error) => Some(Err(format!("it could not be started again: {error}"))),
        };
        running.take_if(|_| matches!(finding, Some(Err(_))));
        show(name, finding);
    }
    Ok(())
}

fn declined(session: &mut Session, answer: Result<(), BackendError>, as_what: &str) -> Finding {
    Some(match answer {
        Err(BackendError::Unsupported(_)) => session.ping().map_err(|error| error.to_string()),
        Err(BackendError::Crashed(why)) => Err(why),
        _ => Err(format!("it must answer {as_what} with an error of the kind `unsupported`")),
    })
}

fn unknown_request(session: &mut Session) -> Finding {
    let answer = session.tell(Message::of_type("from-a-later-version"));
    declined(session, answer, "such a request")
}

fn unknown_operator(session: &mut Session) -> Finding {
    let (echo, capabilities) = (Echo::of(&[]), &session.capabilities);
    let program = echo.program(session);
    let call = json!({"op": "aten.no_such_operator.default", "args": [["self", {"value": 0}]], "results": []});
    let request = messages::model("compile", &program, trace(&program).ok().as_ref()).with(json!({"calls": [call]}));
    if capabilities.source {
        return None;
    }
    let answer = session.tell(request);
    declined(session, answer, "`compile`")
}

/// The model `return x`.
struct Echo {
    sizes: &'static [usize],
    /// If there are any, `x` has one dynamic dim, and these are its values.
    lengths: &'static [usize],
    layout: Layout,
    is_constant: bool,
}

impl Echo {
    fn of(sizes: &'static [usize]) -> Echo {
        Echo { sizes, lengths: &[], layout: Layout::Contiguous, is_constant: false }
    }

    fn data(session: &Session, sizes: &[usize]) -> HostTensor {
        let values = (0..).map(|at| Scalar::Int((at + 1) % 101));
        HostTensor::from_values(session.capabilities.dtypes[0], sizes.to_vec(), values)
    }

    fn program(&self, session: &Session) -> Program {
        let dims: Vec<Dim> =
            self.lengths.iter().max().map(|&max| Dim { name: "n".into(), min: 2, max }).into_iter().collect();
        let dynamic = dims.iter().map(|_| Extent { constant: 0, terms: vec![(1, 0)] });
        let shape = dynamic.chain(self.sizes.iter().map(|&size| size.into())).collect();
        let input = InputType::Tensor { dtype: session.capabilities.dtypes[0], shape, layout: self.layout };
        let (inputs, constants) = match self.is_constant {
            true => (Vec::new(), vec![("x".to_owned(), Echo::data(session, self.sizes))]),
            false => (vec![("x".to_owned(), input)], Vec::new()),
        };
        let mut program = Program::new("return x", inputs);
        program.dims = dims;
        program.constants = constants;
        program
    }

    fn test(&self, session: &mut Session) -> Finding {
        let program = self.program(session);
        session.capabilities.require(&program, None).ok()?;
        Some(self.converse(session, &program).map_err(|error| error.to_string()))
    }

    fn converse(&self, session: &mut Session, program: &Program) -> Result<(), BackendError> {
        let request = messages::model("compile", program, Some(&trace(program)?));
        session.tell(if session.capabilities.source { request.with(messages::source(program)) } else { request })?;
        let runs = self.lengths.chunks(1).chain(self.lengths.is_empty().then_some(&[][..]));
        for dims in runs {
            let data = Echo::data(session, &[dims, self.sizes].concat());
            let values = (!self.is_constant).then(|| Value::laid_out(data.clone(), self.layout));
            let given = Placed::new(values.as_slice(), dims).for_device;
            let (Ran { outputs, .. }, buffers) = session.run(given.clone())?;
            let offset = given.arguments.first().map(|x| if let Argument::Tensor(x) = x { x.offset } else { 0 });
            if !buffers.starts_with(&given.buffers) {
                let why =
                    "a reply to `run` must start with the request's buffers, whole, and changed only by the model";
                return Err(BackendError::Failed(why.to_owned()));
            }
            judge(&RunOutputs { buffers, outputs }, &data, offset).map_err(BackendError::Failed)?;
        }
        session.ask::<Released>(Message::of_type("release"))?;
        session.ping()
    }
}

fn judge(
    RunOutputs { buffers, outputs }: &RunOutputs,
    wanted: &HostTensor,
    offset: Option<usize>,
) -> Result<(), String> {
    let [output] = &outputs[..] else { return Err(format!("it gave {} outputs for `return x`", outputs.len())) };
    if !output.fits(buffers) {
        return Err(format!(
            "its output does not lie within its buffer; offsets and strides count elements: {output:?}"
        ));
    }
    if (output.dtype, &output.sizes) != (wanted.dtype, &wanted.sizes) {
        return Err(format!("it gave {} {:?} for {} {:?}", output.dtype, output.sizes, wanted.dtype, wanted.sizes));
    }
    let hint = offset.map_or(String::new(), |offset| format!("; the input starts {offset} elements into its buffer"));
    match output.gather(&buffers[output.buffer]) == *wanted {
        true => Ok(()),
        false => Err(format!("its output for `return x` does not have the values of `x`{hint}")),
    }
}
