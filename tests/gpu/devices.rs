//! Launches a kernel on every device at hand: the simulator, the interpreter with the PTX of each llc,
//! and each llc's PTX through a CUDA driver if there is one. A GPU may round otherwise than the
//! simulator, so a test checks each result against its own reference.

use std::time::Duration;

use llscribe::FinishedModule;
use llscribe::gpu::Launch;
use llscribe::run::{Device, Gpu, LoadedModule};
use llscribe::sim::{self, Counters};
use llscribe::toolchain::Llc;

use crate::pipeline::{self, Pipeline};
use crate::running::Number;
use crate::{ptx_on_cpu, support};

/// A module on one device.
pub struct Runner<'a> {
    pub name: String,
    module: &'a FinishedModule,
    place: Place<'a>,
}

enum Place<'a> {
    Loaded(LoadedModule<'a>),
    Compiled(pipeline::Device),
}

impl Runner<'_> {
    /// Launches the module's one kernel, which takes buffers and then numbers.
    #[track_caller]
    pub fn launch<T: Number>(
        &mut self,
        launch: Launch,
        buffers: &mut [Vec<T>],
        numbers: &[u32],
    ) -> Option<Counters> {
        let kernel = &self.module.kernels()[0];
        let outcome = match &mut self.place {
            Place::Loaded(loaded) => {
                let buffers = buffers.iter_mut().map(sim::Argument::from);
                let arguments: Vec<_> =
                    buffers.chain(numbers.iter().map(|&it| it.into())).collect();
                loaded.launch(&kernel.name, launch, arguments).map_err(|error| error.to_string())
            }
            Place::Compiled(device) => {
                let mut bytes: Vec<_> = buffers.iter().map(|it| T::bytes(it)).collect();
                let numbers = numbers.iter().map(|&it| ptx_on_cpu::Argument::Scalar(it.into()));
                let mut arguments: Vec<_> =
                    bytes.iter_mut().map(ptx_on_cpu::Argument::Buffer).chain(numbers).collect();
                let outcome = device.launch(&kernel.symbol, launch, &mut arguments);
                buffers
                    .iter_mut()
                    .zip(bytes)
                    .for_each(|(buffer, bytes)| *buffer = T::numbers(&bytes));
                outcome.map(|()| None)
            }
        };
        outcome.unwrap_or_else(|why| panic!("{}: {why}", self.name))
    }
}

/// The simulator, and a GPU for each llc that suits the target. `LLSCRIBE_REQUIRE_CUDA` makes it a
/// failure to have no driver.
pub fn devices(module: &FinishedModule) -> Vec<(String, Device)> {
    let mut devices = vec![("the simulator".to_owned(), Device::sim())];
    let llcs = support::tools("llc").into_iter();
    for (version, path) in llcs.filter(|llc| llc.0 >= support::oldest_llc(module.target())) {
        let llc = Llc::at(path).unwrap().with_time_limit(Duration::from_secs(120));
        match Gpu::open() {
            Ok(gpu) => {
                devices.push((format!("CUDA with llc {version}"), Device::cuda(gpu.with_llc(llc))))
            }
            Err(why) => assert!(std::env::var_os("LLSCRIBE_REQUIRE_CUDA").is_none(), "{why}"),
        }
    }
    devices
}

pub fn on_every_device(module: &FinishedModule, mut test: impl FnMut(&mut Runner<'_>)) {
    for (name, device) in devices(module) {
        test(&mut Runner { name, module, place: Place::Loaded(device.load(module).unwrap()) });
    }
    // What was an intrinsic may be assembly in the text, which the simulator must know too.
    #[cfg(feature = "read")]
    {
        let (text, device) = (module.to_string(), Device::sim());
        let source = llscribe::read::Source::new("printed.ll", &text).unwrap();
        let read = llscribe::Module::read(&source, module.target().clone()).unwrap();
        let (name, module) = ("the simulator, from the text".into(), &read.finish().unwrap());
        test(&mut Runner { name, module, place: Place::Loaded(device.load(module).unwrap()) });
    }
    let pipelines = Pipeline::all().iter().filter(|it| it.suits(module.target()));
    for (number, pipeline) in pipelines.enumerate() {
        // ptxas is slow on these kernels, so it checks only the first.
        let device = pipeline
            .load(module, number == 0)
            .unwrap_or_else(|why| panic!("{}: {why}", pipeline.name));
        test(&mut Runner { name: pipeline.name.clone(), module, place: Place::Compiled(device) });
    }
}
