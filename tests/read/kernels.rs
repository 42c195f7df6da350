//! clang's CUDA kernels in the simulator and through each llc, and libdevice in a builder's kernel.

use std::fs;
use std::process::Command;

use llscribe::gpu::{Axis, Launch};
use llscribe::read::Source;
use llscribe::sim::{Kind, Simulator};
use llscribe::{F32, FinishedModule, Module, Target, Type};

use crate::compilers::{clangs, ir_of, program};
use crate::pipeline::Pipeline;
use crate::ptx_on_cpu::Argument;
use crate::read;
use crate::support::{self, pipe};

fn modules(levels: &[&str]) -> Vec<FinishedModule> {
    let of_one = |(_, clang): (_, std::path::PathBuf)| {
        Vec::from_iter(
            levels.iter().map(|it| read(&ir_of(&clang, it, "kernels.cu"), |it| it).unwrap()),
        )
    };
    clangs().into_iter().flat_map(of_one).collect()
}

fn line_with(words: &str) -> u32 {
    fs::read_to_string(program("kernels.cu"))
        .unwrap()
        .lines()
        .position(|it| it.contains(words))
        .unwrap() as u32
        + 1
}

#[test]
fn clangs_kernels_run() {
    for module in modules(&["-O0 -g", "-O2"]) {
        support::assemble(&module);
        let (mut simulator, mut values) =
            (Simulator::new(&module), Vec::from_iter((0..64).map(|it| it as f32)));
        simulator.launch("reverse", Launch::new(1, 64), (&mut values, 0)).unwrap();
        assert!(values.iter().rev().copied().eq((0..64).map(|it| it as f32)));

        let mut smooth = [0f32; 3];
        simulator
            .launch("_Z6smoothPfPKfi", Launch::new(1, 2), (&mut smooth, &[0f32, 4.0, 16.0], 3))
            .unwrap();
        assert_eq!(smooth, [1.0, 6.0, 13.0]);
        assert_eq!(module.kernels()[1].max_threads, Some(128));

        let (mut total, launch) = ([0], Launch::new(2, 64).with_shared_bytes(8));
        simulator.launch("total", launch, (&mut total, &Vec::from_iter(0..128i32))).unwrap();
        assert_eq!(total, [127 * 64]);
    }
}

#[test]
fn a_race_is_found_at_its_lines_in_the_source() {
    for module in modules(&["-O0 -g", "-O2 -g"]) {
        let finding = Simulator::new(&module)
            .launch("reverse", Launch::new(1, 64), (&mut [0f32; 64], 1))
            .unwrap_err();
        let mut origins = [finding.origin(), finding.related_origin()].map(Option::unwrap);
        origins.sort_by_key(|it| it.line());
        assert!(
            finding.kind() == Kind::DataRace && origins[0].file().ends_with("kernels.cu"),
            "{finding}"
        );
        assert_eq!(
            origins.map(|it| it.line()),
            ["The racy write.", "The racy read."].map(line_with)
        );
    }
}

#[test]
fn without_debug_information_a_finding_names_the_line_of_the_text() {
    let text = "define ptx_kernel void @k(ptr %p) {\n  %far = getelementptr i32, ptr %p, i64 1\n  store i32 0, ptr %far\n  ret void\n}";
    let finding = Simulator::new(&read(text, |it| it).unwrap())
        .launch("k", Launch::new(1, 1), (&mut [0i32],))
        .unwrap_err();
    assert!(finding.to_string().starts_with("a.ll:3: `k`, thread 0 of block 0: "), "{finding}");
}

/// libdevice as the oldest and the newest `llvm-dis` print it. It lies beside ptxas.
fn libdevices() -> Vec<String> {
    let Some(ptxas) = support::ptxas() else { return Vec::new() };
    let (bitcode, all) = (
        ptxas.canonicalize().unwrap().with_file_name("../nvvm/libdevice/libdevice.10.bc"),
        support::tools("llvm-dis"),
    );
    all.first()
        .into_iter()
        .chain(all.last())
        .map(|it| pipe(Command::new(&it.1).arg(&bitcode).arg("-o=-"), ""))
        .collect()
}

#[test]
fn a_builders_kernel_calls_libdevice() {
    for text in libdevices() {
        let module = Module::new("sine", Target::nvptx64().with_sm(80));
        let sine = module.declare("__nv_sinf", Type::function(F32, &[F32]));
        module.kernel("sine", [F32.global_ptr()], |b, [values]| {
            let at = b.gep(values, [b.thread_id(Axis::X)]);
            b.store(at, b.call(sine, [b.load(at)]));
        });
        module.link_used(&[&Source::new("libdevice.ll", &text).unwrap()], &[]).unwrap();
        let (module, angles) = (module.finish().unwrap(), [0.5f32, -3.0, 100.0, 1e9]);
        assert!(!module.to_string().contains("__nv_cosf"));
        assert!(support::assemble(&module).iter().all(|(_, ptx)| !ptx.contains(".extern")));
        // The last angle takes assembly that the simulator does not know.
        let mut simulated = angles[..3].to_vec();
        Simulator::new(&module).launch("sine", Launch::new(1, 3), (&mut simulated,)).unwrap();
        assert!(angles.iter().zip(simulated).all(|(x, it)| (x.sin() - it).abs() < 1e-6));
        for pipeline in Pipeline::all() {
            let mut bytes = angles.map(f32::to_le_bytes).concat();
            let mut device = pipeline.load(&module, false).unwrap();
            device.launch("sine", Launch::new(1, 4), &mut [Argument::Buffer(&mut bytes)]).unwrap();
            let sines =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)));
            assert!(
                angles.iter().zip(&sines).all(|(x, it)| (x.sin() - it).abs() < 1e-6),
                "{}: {sines:?}",
                pipeline.name
            );
        }
    }
}

#[test]
fn all_of_libdevice_compiles() {
    for (text, llc) in libdevices().iter().zip([22, 14]) {
        let module = read(text, |it| it.with_sm(70)).unwrap();
        let Some(llc) = crate::compilers::tool("llc", llc) else { continue };
        let ptx = pipe(Command::new(llc).args(module.target().llc_flags()), &module.to_string());
        assert!(ptx.contains("__nv_tgamma") && !ptx.contains(".extern"));
        support::check_ptx(&ptx, module.target()).unwrap();
    }
}
