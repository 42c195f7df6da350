//! `run` on LLVM IR: launches one kernel on .npy files and numbers.

use std::io::BufReader;
use std::iter::zip;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use llscribe::array::{ElementType, Shape};
use llscribe::gpu::{Kernel, Launch, Parameter};
use llscribe::run::{self, Array, Device};
use llscribe::sim::Argument;
use llscribe::{BF16, F16, F32, F64, I1, Module, Target, Type};

use crate::arguments::{DeviceName, KernelLaunch, Libraries, Run};
use crate::commands::{open_gpu, with_limits};
use crate::error::Result;
use crate::progress::Spinner;
use crate::signals::with_cleanup;
use crate::{diagnostic, input, ir, output, report};

/// The simulator's GPU where neither the text nor `--sm` names one. It has all that the simulator runs.
const SIMULATED_SM: u32 = 80;

pub fn run(run: Run) -> Result {
    let (device, gpu) = match run.device {
        DeviceName::Cuda => {
            let gpu = open_gpu(&run.code)?;
            let target = gpu.best_target()?;
            (Device::cuda(gpu), target)
        }
        _ => (Device::sim(), Target::nvptx64().with_sm(SIMULATED_SM)),
    };
    let module = ir::for_a_gpu(&run.source, &Libraries::default(), gpu)?;
    let (kernels, device) = (module.kernels(), with_limits(device, &run.limits));
    let kernel = chosen(&kernels, run.launch.kernel.as_deref())?;
    let (launch, (wanted, given)) =
        (launch_of(kernel, &run.launch)?, (kernel.parameters.len(), run.inputs.len()));
    if wanted != given {
        let types = kernel.parameters.iter().map(|it| it.ty).format(", ");
        return Err(format!(
            "`{}` takes ({types}), but got {given} arguments: give a .npy file for each pointer",
            kernel.name
        )
        .into());
    }
    output::check_folder(&run.out)?;
    let read = |(index, (it, text)): (usize, (&Parameter, &PathBuf))| {
        Input::read(it.ty, text)
            .map_err(|why| format!("{}: argument {index}: {why}", input::name_of(text)))
    };
    let mut inputs: Vec<_> =
        zip(&kernel.parameters, &run.inputs).enumerate().map(read).try_collect()?;

    let mut work = || -> std::result::Result<_, run::Error> {
        let (_spinner, mut loaded) = (Spinner::new("running"), device.load(&module)?);
        let counters = loaded.launch(
            &kernel.name,
            launch,
            inputs.iter_mut().map(Input::argument).collect_vec(),
        );
        Ok((counters, loaded.simulator().map(|it| it.take_output()).unwrap_or_default()))
    };
    // The simulator leaves nothing behind, and would notice a signal only after the launch.
    let (counters, printed) =
        if run.device == DeviceName::Sim { work() } else { with_cleanup(work) }?;
    output::text(None, &printed)?;
    let counters = counters.map_err(|error| diagnostic::in_flags(&error.to_string()))?;
    let results: Vec<_> = inputs
        .iter()
        .enumerate()
        .filter_map(|(index, it)| Some(it.result()?.map(|it| (index, it))))
        .try_collect()?;
    with_cleanup(|| output::arrays(&run.out, results.iter().map(|it| (it.0, &it.1))))?;
    match counters.filter(|_| run.stats) {
        Some(counters) => output::text(None, &report::statistics([(&*kernel.symbol, 1, counters)])),
        None => Ok(()),
    }
}

/// A C++ kernel also goes by its name before mangling, if no other has that.
fn chosen<'a>(kernels: &'a [Kernel], name: Option<&str>) -> Result<&'a Kernel> {
    let is_meant = |it: &&Kernel| {
        name.is_none_or(|name| it.name.starts_with(&format!("_Z{}{name}", name.len())))
    };
    let exact = kernels.iter().find(|it| name == Some(&it.name) || name == Some(&it.symbol));
    exact.or(kernels.iter().filter(is_meant).exactly_one().ok()).ok_or_else(|| match kernels {
        [] => "the module has no kernel".into(),
        _ => {
            format!("--kernel must name one of: {}", kernels.iter().map(|it| &it.name).format(", "))
                .into()
        }
    })
}

fn launch_of(
    kernel: &Kernel,
    KernelLaunch { grid, block, shared, .. }: &KernelLaunch,
) -> Result<Launch> {
    let block = block.or(kernel.block).ok_or("--block must give the threads of a block")?;
    let shared = shared.unwrap_or(0).try_into().unwrap_or(u32::MAX);
    Ok(Launch::new(grid.unwrap_or([1; 3]), block).with_shared_bytes(shared))
}

/// Defines [`Elements`] from a row for each type that a launch tells apart: the element types and sizes
/// that it holds, its variant and its Rust type.
macro_rules! elements {
    ($($held:pat => $variant:ident($rust:ty),)*) => {
        enum Elements { $($variant(Vec<$rust>)),* }

        impl Elements {
            fn of(array: &Array) -> Elements {
                let (element, bytes) = (array.shape().element().component(), array.bytes());
                match (element, element.bytes()) {
                    $($held => Elements::$variant(bytes.as_chunks().0.iter().map(|&it| <$rust>::from_le_bytes(it)).collect()),)*
                }
            }

            fn argument(&mut self) -> Argument<'_> {
                match self { $(Elements::$variant(values) => values.into()),* }
            }

            fn bytes(&self) -> Vec<u8> {
                match self { $(Elements::$variant(values) => values.iter().flat_map(|it| it.to_le_bytes()).collect()),* }
            }
        }
    };
}

elements! {
    (ElementType::F32, _) => Floats(f32),
    (ElementType::F64, _) => Doubles(f64),
    (_, 8) => Longs(u64),
    (_, 4) => Words(u32),
    (_, 2) => Halves(u16),
    _ => Bytes(u8),
}

enum Input {
    Buffer(Shape, Elements),
    /// A type, and the bits of a number.
    Number(Type, u128),
}

impl Input {
    fn read(ty: Type, text: &Path) -> Result<Input> {
        if ty.is_pointer() {
            let array = Array::read_any_npy(BufReader::new(input::open(text)?))?;
            return Ok(Input::Buffer(array.shape().clone(), Elements::of(&array)));
        }
        let (text, module) = (text.to_string_lossy(), Module::new("", Target::nvptx64()));
        let constant = match ty {
            F16 | BF16 | F32 | F64 => text.parse::<f64>().ok().map(|it| module.constant(ty, it)),
            I1 if text == "true" || text == "false" => Some(module.bool(text == "true")),
            _ if matches!(ty.bits(), Some(1 | 8 | 16 | 32 | 64)) => {
                text.parse::<i128>().ok().map(|it| module.constant(ty, it))
            }
            _ => return Err(format!("the command line cannot give a {ty}").into()),
        };
        let constant = constant.ok_or_else(|| format!("expected a number of the type {ty}"))?;
        let bits =
            module.as_bits(constant).ok_or_else(|| format!("the number does not fit in {ty}"))?;
        Ok(Input::Number(ty, bits))
    }

    fn argument(&mut self) -> Argument<'_> {
        match *self {
            Input::Buffer(_, ref mut elements) => elements.argument(),
            Input::Number(F32, bits) => f32::from_bits(bits as u32).into(),
            Input::Number(F64, bits) => f64::from_bits(bits as u64).into(),
            Input::Number(ty, bits) => match ty.bits() {
                Some(1) => (bits == 1).into(),
                Some(8) => (bits as u8).into(),
                Some(16) => (bits as u16).into(),
                Some(32) => (bits as u32).into(),
                _ => (bits as u64).into(),
            },
        }
    }

    /// A buffer as the kernel has left it.
    fn result(&self) -> Option<std::result::Result<Array, run::Error>> {
        let Input::Buffer(shape, elements) = self else { return None };
        Some(Array::new(shape, elements.bytes()))
    }
}
