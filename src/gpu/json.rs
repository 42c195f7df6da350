//! A module's kernels as JSON, for hosts in other languages. `docs/launching.md` defines the format.

use serde_json::{Value, json};

use super::signature::{Kernel, Parameter};
use crate::FinishedModule;

/// Raise this only if a reader of the previous format would misread the new one.
const VERSION: u32 = 1;

impl FinishedModule {
    /// What [`kernels`](Self::kernels) gives, and the flags for llc, as JSON.
    pub fn kernels_json(&self) -> String {
        let kernels: Vec<_> = self.kernels().iter().map(kernel).collect();
        let (sm, flags) = (self.target().sm(), self.target().llc_flags());
        format!(
            "{:#}\n",
            json!({ "version": VERSION, "sm": sm, "llc_flags": flags, "kernels": kernels })
        )
    }
}

fn kernel(kernel: &Kernel) -> Value {
    json!({
        "name": kernel.name,
        "symbol": kernel.symbol,
        "parameters": Value::from_iter(kernel.parameters.iter().map(parameter)),
        "grid": kernel.grid,
        "block": kernel.block,
        "max_threads": kernel.max_threads,
        "shared_bytes": kernel.shared_bytes,
    })
}

fn parameter(Parameter { ty, bytes, buffer_sizes }: &Parameter) -> Value {
    let sizes = buffer_sizes.iter().map(|size| json!({ "bytes": size.bytes, "times": size.times }));
    json!({
        "type": ty.to_string(),
        "bytes": bytes,
        "element": ty.pointee().map(|pointee| pointee.to_string()),
        "buffer_sizes": Value::from_iter(sizes),
    })
}
