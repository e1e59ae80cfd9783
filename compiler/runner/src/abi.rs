//! The functions of `tensorcert.h`. Each is unsafe in the same way: its pointers must be as the header describes.

// C hands over raw pointers.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::ptr::null;

use crate::tensors::{Constant, Tensor, Tensors, items};
use crate::{Buffer, Compiled, ConstantSet, Fault, HostTensor, Target};

struct Model {
    compiled: Compiled,
    manifest: CString,
    constant_names: Vec<CString>,
}

thread_local! {
    static ERROR: RefCell<CString> = RefCell::default();
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).expect("no NUL is left")
}

fn status(work: impl FnOnce() -> Result<(), Fault>) -> c_int {
    let done = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Fault::internal("the runner panicked")));
    done.map_err(|fault| ERROR.set(c_text(&fault.to_string()))).is_err().into()
}

fn given<T>(argument: Option<T>, name: &str) -> Result<T, Fault> {
    argument.ok_or_else(|| Fault::internal(format!("`{name}` is NULL")))
}

unsafe fn text<'a>(start: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller vouches for it.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })
}

fn constant_set(code: i32) -> Result<ConstantSet, Fault> {
    match code {
        0 => Ok(ConstantSet::Active),
        1 => Ok(ConstantSet::Inactive),
        _ => Err(Fault::internal(format!("{code} is no set of constants"))),
    }
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_abi_version() -> u32 {
    tensorcert_compiler::ABI_VERSION
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_error() -> *const c_char {
    ERROR.with_borrow(|error| error.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tensorcert_load(
    path: *const c_char,
    device: *const c_char,
    model: Option<&mut *mut Model>,
) -> c_int {
    status(|| {
        // SAFETY: both are null or text.
        let (path, device, model) = unsafe { (given(text(path), "path")?, text(device), given(model, "model")?) };
        let target = device.map(|name| Target::parse(&name.to_string_lossy())).transpose().map_err(Fault::internal)?;
        let compiled = Compiled::load(Path::new(OsStr::from_bytes(path.to_bytes())), target)?;
        let stored = compiled.description().constants.iter().filter(|constant| constant.is_stored);
        let constant_names = stored.map(|constant| c_text(&constant.name)).collect();
        *model = Box::into_raw(Box::new(Model { manifest: c_text(compiled.manifest()), constant_names, compiled }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_unload(_: Option<Box<Model>>) {}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_describe(model: Option<&Model>) -> *const c_char {
    model.map_or(null(), |model| model.manifest.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tensorcert_run(
    model: Option<&Model>,
    dims: *const usize,
    inputs: *const Tensor,
    count: usize,
    outputs: Option<&mut *mut Tensors>,
) -> c_int {
    status(|| {
        let (compiled, outputs) = (&given(model, "model")?.compiled, given(outputs, "outputs")?);
        let description = compiled.description();
        // SAFETY: there are so many of each.
        let (dims, inputs) =
            unsafe { (items(dims, description.dims.len(), "`dims`").ok(), items(inputs, count, "`inputs`")?) };
        let copies = inputs.iter().map(|input| {
            // SAFETY: each is a tensor.
            let parts = unsafe { input.parts() };
            parts.map(|(dtype, sizes, bytes)| HostTensor { dtype, sizes, data: Buffer(bytes.to_vec()) })
        });
        let mut copies: Vec<HostTensor> = copies.collect::<Result<_, _>>()?;
        let results = compiled.run_dense(dims, &mut copies)?;
        for ((input, copy), _) in inputs
            .iter()
            .zip(&copies)
            .zip(&description.inputs)
            .filter(|((_, copy), info)| info.is_mutated && !copy.data.is_empty())
        {
            // SAFETY: the copy has the input's length.
            unsafe { std::ptr::copy_nonoverlapping(copy.data.as_ptr(), input.data, copy.data.len()) };
        }
        *outputs = Tensors::for_caller(results);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_free(_: Option<Box<Tensors>>) {}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_constant_name(model: Option<&Model>, index: usize) -> *const c_char {
    model.and_then(|model| model.constant_names.get(index)).map_or(null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tensorcert_extract(
    model: Option<&Model>,
    set: i32,
    name: *const c_char,
    value: Option<&mut *mut Tensors>,
) -> c_int {
    status(|| {
        // SAFETY: it is null or text.
        let (name, value) = (given(unsafe { text(name) }, "name")?.to_string_lossy(), given(value, "value")?);
        *value = Tensors::for_caller(vec![given(model, "model")?.compiled.extract(constant_set(set)?, &name)?]);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tensorcert_update(
    model: Option<&Model>,
    set: i32,
    constants: *const Constant,
    count: usize,
) -> c_int {
    status(|| {
        // SAFETY: there are so many, and each is as the header describes.
        let taken: Vec<_> = unsafe {
            items(constants, count, "`constants`")?
                .iter()
                .map(|constant| (text(constant.name), constant.take()))
                .collect()
        };
        // All are taken before any is refused, so that all lent memory is released.
        let named =
            taken.into_iter().map(|(name, tensor)| Ok((given(name, "name")?.to_string_lossy().into_owned(), tensor?)));
        given(model, "model")?.compiled.update(constant_set(set)?, named.collect::<Result<_, Fault>>()?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_fold(model: Option<&Model>, set: i32) -> c_int {
    status(|| given(model, "model")?.compiled.fold(constant_set(set)?))
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_swap(model: Option<&Model>) -> c_int {
    status(|| given(model, "model")?.compiled.swap())
}

#[unsafe(no_mangle)]
extern "C" fn tensorcert_free_inactive(model: Option<&Model>) -> c_int {
    status(|| given(model, "model").map(|model| model.compiled.free_inactive()))
}
