//! Loads NVIDIA's driver, and calls its functions by name.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ptr::null;
use std::sync::LazyLock;

use libloading::Library;

use crate::run::error::Error;

/// A `CUresult`. A newer driver may give any number, so this is no enum.
pub type Status = i32;

const SUCCESS: Status = 0;
const STUB_LIBRARY: Status = 34;

/// The driver's own name comes first, since the toolkit has a stub `libcuda.so` for linking.
const NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

// SAFETY: this loads the system's driver library, whose initialisers are trusted.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| NAMES.iter().find_map(|&name| unsafe { Library::new(name) }.ok()));

/// A function of the driver.
///
/// # Safety
///
/// `F` must be its type.
pub unsafe fn function<F: Copy>(name: &str) -> Result<F, Error> {
    let library = LIBRARY.as_ref().ok_or_else(|| no_driver(NAMES[0]))?;
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    let found = unsafe { library.get::<F>(name.as_bytes()) };
    found.map(|symbol| *symbol).map_err(|_| Error::Device(format!("the CUDA driver has no {name}")))
}

pub fn checked(function: &str, status: Status) -> Result<(), Error> {
    match status {
        SUCCESS => Ok(()),
        // The stub cannot describe errors either.
        STUB_LIBRARY => Err(no_driver("the libcuda that was loaded is the toolkit's stub")),
        _ => {
            let [name, meaning] = ["cuGetErrorName", "cuGetErrorString"]
                .map(|ask| description(ask, status).unwrap_or_else(|| format!("error {status}")));
            Err(Error::Device(format!("{function} failed: {name}: {meaning}")))
        }
    }
}

fn description(ask: &str, status: Status) -> Option<String> {
    let mut text = null();
    // SAFETY: both functions have this type, and leave `text` null or point it at a static string.
    unsafe {
        function::<unsafe extern "system" fn(Status, *mut *const c_char) -> Status>(ask).ok()?(
            status, &mut text,
        );
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into())
    }
}

fn no_driver(detail: &str) -> Error {
    let advice = "a GPU needs NVIDIA's driver; the sim and host devices need none";
    Error::Device(format!("found no CUDA driver ({detail}): {advice}"))
}
