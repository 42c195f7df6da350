//! Runs kernels in the simulator, as they were written, and through llc, and compares the two.

use llscribe::gpu::Launch;
use llscribe::sim::Simulator;
use llscribe::{FinishedModule, Module, Target};

use crate::kernel::{Layout, Recipe, THREADS};
use crate::pipeline::{Device, Pipeline};
use crate::ptx_on_cpu::Argument;

/// A kernel with its inputs, and the outputs that the simulator gives.
pub struct Trial {
    pub recipe: Recipe,
    /// A module of this kernel alone.
    pub module: FinishedModule,
    pub layout: Layout,
    input: Vec<u8>,
    expected: Vec<u8>,
}

impl Trial {
    /// `None` if the target lacks something that the kernel uses.
    pub fn new(recipe: Recipe, target: &Target) -> Option<Trial> {
        let module = Module::new("random", target.clone());
        let layout = recipe.build(&module);
        assert_eq!(module.error(), None, "the generator's mistake in kernel {}", recipe.seed);
        let module = module.finish().inspect_err(|error| {
            let has_way_out =
                ["use ", "with_", "limit"].iter().any(|it| error.message().contains(it));
            assert!(has_way_out, "kernel {}: {error}", recipe.seed);
        });
        let (module, input) = (module.ok()?, layout.input_buffer());
        let mut expected = vec![0u8; input.len()];
        let args = (&input, &mut expected, layout.stride() as u32);
        if let Err(finding) = Simulator::new(&module).launch(&recipe.symbol(), launch(), args) {
            panic!("the generator's mistake in kernel {}: {finding}\n{module}", recipe.seed);
        }
        Some(Trial { recipe, module, layout, input, expected })
    }

    /// Runs the kernel in a loaded module, and describes the first output that differs.
    pub fn check(&self, device: &mut Device) -> Result<(), String> {
        let (mut input, mut output) = (self.input.clone(), vec![0; self.input.len()]);
        let stride = self.layout.stride();
        let [x, y] = [&mut input, &mut output].map(Argument::Buffer);
        device.launch(
            &self.recipe.symbol(),
            launch(),
            &mut [x, y, Argument::Scalar(stride as u128)],
        )?;
        let parts = output.chunks(stride).zip(self.expected.chunks(stride)).enumerate();
        for (thread, (got, wanted)) in parts.filter(|(_, (got, wanted))| got != wanted) {
            for field in &self.layout.outputs {
                let (got, wanted, byte) =
                    (field.read(got), field.read(wanted), field.first_bit / 8);
                if got != wanted {
                    let inputs = self.describe_inputs(&self.input[thread * stride..]);
                    return Err(format!(
                        "thread {thread} gives {} {got:#x} at byte {byte}, not {wanted:#x}\n\
                         its inputs, by byte: {inputs:.600}",
                        field.ty
                    ));
                }
            }
        }
        Ok(())
    }

    fn describe_inputs(&self, part: &[u8]) -> String {
        let fields = self.layout.inputs.iter().flat_map(|input| &input.1);
        fields.map(|it| format!("{}={:#x} ", it.first_bit / 8, it.read(part))).collect()
    }

    pub fn check_alone(&self, pipeline: &Pipeline, assemble: bool) -> Result<(), String> {
        self.check(&mut pipeline.load(&self.module, assemble)?)
    }

    /// Omits steps for as long as the kernel still fails.
    pub fn shrunk(&self, pipeline: &Pipeline, assemble: bool) -> Option<Trial> {
        self.layout.steps.iter().rev().find_map(|&(seed, ty)| {
            let mut recipe = self.recipe.clone();
            recipe.omitted.insert(seed, ty);
            let smaller = Trial::new(recipe, self.module.target())?;
            smaller.check_alone(pipeline, assemble).err()?;
            smaller.shrunk(pipeline, assemble).or(Some(smaller))
        })
    }
}

fn launch() -> Launch {
    Launch::new(1, THREADS)
}
