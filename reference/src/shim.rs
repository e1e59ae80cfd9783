//! The Rust side of `shim.cpp`.

// Calling C++, and passing tch's tensors to it.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tch::Tensor;
use tensorcert_program::{Fault, FaultKind, Operator, Scalar};

/// What [`running_node`] gives outside the backward pass.
pub(crate) const NO_NODE: u64 = u64::MAX;

/// An argument or result of libtorch's dispatcher.
pub(crate) enum Boxed {
    None,
    Tensor(Tensor),
    Scalar(Scalar),
    Text(String),
    List(Vec<Boxed>),
}

/// A tensor's clone shares its memory.
impl Clone for Boxed {
    fn clone(&self) -> Boxed {
        self.mapped(&Tensor::shallow_clone)
    }
}

#[derive(Clone, Copy)]
#[repr(i32)]
#[expect(dead_code, reason = "only the shim makes the errors")]
enum Tag {
    None,
    Tensor,
    Bool,
    Int,
    Float,
    Complex,
    Text,
    List,
    Error,
    OutOfMemory,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Item {
    tag: Tag,
    integer: i64,
    real: f64,
    imaginary: f64,
    pointer: *const c_void,
}

type Sink = unsafe extern "C" fn(context: *mut c_void, item: *const Item);

type RawHandler =
    unsafe extern "C" fn(context: *mut c_void, name: *const c_char, overload: *const c_char, call: *mut c_void);

unsafe extern "C" {
    fn tensorcert_begin_interception(handler: RawHandler, context: *mut c_void);
    fn tensorcert_end_interception();
    fn tensorcert_intercepted_arguments(call: *mut c_void, sink: Sink, context: *mut c_void);
    fn tensorcert_proceed(call: *mut c_void, sink: Sink, context: *mut c_void);
    /// tch asks each error for its backtrace, which nobody reads, and whose names take longer to find than most cases do to run.
    #[link_name = "tensorcert_omit_backtraces"]
    pub(crate) safe fn omit_backtraces();
    /// The number that autograd's next node will get.
    #[link_name = "tensorcert_next_node"]
    pub(crate) safe fn next_node() -> u64;
    /// The number of the node that the backward pass is at.
    #[link_name = "tensorcert_running_node"]
    pub(crate) safe fn running_node() -> u64;
    fn tensorcert_call(
        name: *const c_char,
        overload: *const c_char,
        items: *const Item,
        sink: Sink,
        context: *mut c_void,
    );
    fn tensorcert_storage(tensor: *const c_void) -> usize;
    fn tensorcert_scalar_type(tensor: *const c_void) -> i64;
    fn tensorcert_storage_offset(tensor: *const c_void) -> i64;
    fn tensorcert_materialized(tensor: *const c_void) -> *mut c_void;
    #[link_name = "tensorcert_limit_memory"]
    safe fn limit_memory(bytes: usize);
    /// Whether the last allocation met the limit. Asking forgets that.
    #[link_name = "tensorcert_take_memory_refusal"]
    pub(crate) safe fn take_memory_refusal() -> bool;
    #[link_name = "tensorcert_default_to_double"]
    pub(crate) safe fn default_to_double(enabled: bool);
    #[link_name = "tensorcert_enable_gradients"]
    pub(crate) safe fn enable_gradients(enabled: bool);
}

/// Meanwhile libtorch refuses to hold more than so many bytes in tensors.
pub(crate) fn within_memory<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    limit_memory(bytes);
    let result = work();
    limit_memory(usize::MAX);
    result
}

/// Equal for live tensors exactly if they share memory.
pub(crate) fn storage(tensor: &Tensor) -> usize {
    // SAFETY: tch's handle points to an `at::Tensor`.
    unsafe { tensorcert_storage(tensor.as_ptr().cast()) }
}

/// c10's number for its dtype.
pub(crate) fn scalar_type(tensor: &Tensor) -> i64 {
    // SAFETY: tch's handle points to an `at::Tensor`.
    unsafe { tensorcert_scalar_type(tensor.as_ptr().cast()) }
}

/// In elements.
pub(crate) fn storage_offset(tensor: &Tensor) -> usize {
    // SAFETY: tch's handle points to an `at::Tensor`.
    unsafe { tensorcert_storage_offset(tensor.as_ptr().cast()) as usize }
}

/// The same values in strided memory. Autograd gives some gradients as sparse tensors, or as zeros with no memory.
pub(crate) fn materialized(tensor: &Tensor) -> Result<Tensor, Fault> {
    // SAFETY: tch's handle points to an `at::Tensor`.
    let made = unsafe { tensorcert_materialized(tensor.as_ptr().cast()) };
    if made.is_null() {
        return Err(Fault::new(FaultKind::OutOfMemory, "a dense gradient would take the case past the memory limit"));
    }
    // SAFETY: the shim made this tensor with `new`, as tch does, and gives it up.
    Ok(unsafe { Tensor::from_ptr(made.cast()) })
}

fn flatten(value: &Boxed, items: &mut Vec<Item>) {
    let plain = |tag, integer| Item { tag, integer, real: 0.0, imaginary: 0.0, pointer: std::ptr::null() };
    items.push(match value {
        Boxed::None => plain(Tag::None, 0),
        Boxed::Tensor(tensor) => Item { pointer: tensor.as_ptr().cast(), ..plain(Tag::Tensor, 0) },
        Boxed::Scalar(Scalar::Bool(value)) => plain(Tag::Bool, (*value).into()),
        Boxed::Scalar(Scalar::Int(value)) => plain(Tag::Int, *value),
        Boxed::Scalar(Scalar::Float(real)) => Item { real: *real, ..plain(Tag::Float, 0) },
        Boxed::Scalar(Scalar::Complex(real, imaginary)) => {
            Item { real: *real, imaginary: *imaginary, ..plain(Tag::Complex, 0) }
        }
        Boxed::Text(text) => Item { pointer: text.as_ptr().cast(), ..plain(Tag::Text, text.len() as i64) },
        Boxed::List(list) => plain(Tag::List, list.len() as i64),
    });
    if let Boxed::List(list) = value {
        list.iter().for_each(|value| flatten(value, items));
    }
}

#[derive(Default)]
struct Received {
    values: Vec<Boxed>,
    /// Where each list stands among `values`, and its length.
    lists: Vec<(usize, usize)>,
    fault: Option<Fault>,
}

impl Received {
    /// What `send` passes to `receive`, given the context for that.
    fn from(send: impl FnOnce(*mut c_void)) -> Result<Vec<Boxed>, Fault> {
        let mut received = Received::default();
        send((&raw mut received).cast());
        let Received { mut values, lists, fault } = received;
        for (start, length) in lists.into_iter().rev() {
            let list = values.drain(start..start + length).collect();
            values.insert(start, Boxed::List(list));
        }
        fault.map_or(Ok(values), Err)
    }
}

unsafe extern "C" fn receive(context: *mut c_void, item: *const Item) {
    // SAFETY: `Received::from` passes itself as the context, and the shim passes a live item.
    let (received, item) = unsafe { (&mut *context.cast::<Received>(), *item) };
    let text = || {
        // SAFETY: with a text or an error, the shim passes this many bytes.
        let bytes = unsafe { std::slice::from_raw_parts(item.pointer.cast::<u8>(), item.integer as usize) };
        String::from_utf8_lossy(bytes).into_owned()
    };
    let value = match item.tag {
        Tag::None => Boxed::None,
        Tag::Text => Boxed::Text(text()),
        // SAFETY: the shim made this tensor with `new`, as tch does, and gives it up.
        Tag::Tensor => Boxed::Tensor(unsafe { Tensor::from_ptr(item.pointer.cast_mut().cast()) }),
        Tag::Bool => Boxed::Scalar(Scalar::Bool(item.integer != 0)),
        Tag::Int => Boxed::Scalar(Scalar::Int(item.integer)),
        Tag::Float => Boxed::Scalar(Scalar::Float(item.real)),
        Tag::Complex => Boxed::Scalar(Scalar::Complex(item.real, item.imaginary)),
        Tag::List => return received.lists.push((received.values.len(), item.integer as usize)),
        Tag::Error | Tag::OutOfMemory => {
            let kind = if matches!(item.tag, Tag::OutOfMemory) { FaultKind::OutOfMemory } else { FaultKind::Invalid };
            received.fault = Some(Fault::new(kind, text()));
            return;
        }
    };
    received.values.push(value);
}

pub(crate) fn call(operator: &Operator, args: &[Boxed]) -> Result<Vec<Boxed>, Fault> {
    assert_eq!(args.len(), operator.params.len(), "the shim reads one value for each parameter");
    let text = |text: String| CString::new(text).expect("names hold no NUL");
    let (name, overload) =
        (text(format!("{}::{}", operator.namespace, operator.name)), text(operator.overload.to_owned()));
    let mut items = Vec::new();
    args.iter().for_each(|arg| flatten(arg, &mut items));
    // SAFETY: all that the items point to is borrowed from `args`, and the shim lets no exception out.
    Received::from(|context| unsafe {
        tensorcert_call(name.as_ptr(), overload.as_ptr(), items.as_ptr(), receive, context)
    })
}

/// Makes a call as PyTorch does, and gives its results. Whoever holds it may then change their values.
pub(crate) type Proceed<'a> = Box<dyn FnOnce() -> Result<Vec<Boxed>, Fault> + 'a>;

/// Sees a call on its way to a kernel. If it does not proceed, the kernel runs afterwards.
type Handler<'a> = &'a dyn Fn(&'static Operator, &[Boxed], Proceed);

unsafe extern "C" fn handle(context: *mut c_void, name: *const c_char, overload: *const c_char, call: *mut c_void) {
    // SAFETY: `intercepting` passes its handler as the context, and the shim passes the names of a live schema.
    let (handler, name, overload) =
        unsafe { (*context.cast::<Handler>(), CStr::from_ptr(name), CStr::from_ptr(overload)) };
    let overloads = Operator::aten(name.to_string_lossy().trim_start_matches("aten::"));
    let Some(operator) = overloads.iter().find(|own| own.overload.as_bytes() == overload.to_bytes()) else { return };
    // SAFETY: the call lives until this function returns, and has not run yet.
    let Ok(args) = Received::from(|context| unsafe { tensorcert_intercepted_arguments(call, receive, context) }) else {
        return;
    };
    // SAFETY: likewise, and the handler can proceed only once.
    let proceed = || Received::from(|context| unsafe { tensorcert_proceed(call, receive, context) });
    // No panic may cross the shim. The kernel's results then stay as they are.
    let _ = catch_unwind(AssertUnwindSafe(|| handler(operator, &args, Box::new(proceed))));
}

/// Meanwhile `handler` sees each kernel that is called, in the backward pass too, but for those that make views.
/// An operator that ATen defines by others has no kernel, so the handler sees those others.
pub(crate) fn intercepting<T>(mut handler: Handler, work: impl FnOnce() -> T) -> T {
    struct Interception;
    impl Drop for Interception {
        fn drop(&mut self) {
            // SAFETY: one has begun on this thread.
            unsafe { tensorcert_end_interception() }
        }
    }
    // SAFETY: the interception ends before `handler` does, even on a panic.
    unsafe { tensorcert_begin_interception(handle, (&raw mut handler).cast()) };
    let _interception = Interception;
    work()
}
