//! What targets mean for data, calls and the flags of llc.

use std::process::Command;

use llscribe::gpu::Launch;
use llscribe::{F64, I8, Module, Target};

use crate::support::{self, Scratch};

#[test]
fn risc_v_passes_floats_as_the_systems_c_does() {
    const FLOAT_ABI: u8 = 6;
    for (triple, abi) in [("riscv64-unknown-linux-gnu", 4), ("riscv64-unknown-none-elf", 0)] {
        let module = Module::new("demo", Target::from_triple(triple));
        module.function("square", F64, [F64], |b, [x]| b.fmul(x, x));
        let (module, scratch) = (module.finish().unwrap(), Scratch::new());
        for (version, llc) in support::tools("llc") {
            let (mut llc, object) = (Command::new(llc), scratch.join("square.o"));
            llc.args(module.target().llc_flags()).args(["-filetype=obj", "-o"]).arg(&object);
            support::pipe(&mut llc, &module.to_string());
            let elf_flags = std::fs::read(object).unwrap()[48];
            assert_eq!(elf_flags & FLOAT_ABI, abi, "{triple} with llc {version}");
        }
    }
}

#[test]
fn pointers_are_narrow_under_x32() {
    let module = Module::new("demo", Target::from_triple("x86_64-unknown-linux-gnux32"));
    assert_eq!(module.size_of(I8.ptr()), 4);
    module.function("same", I8.ptr(), [I8.ptr()], |_, [pointer]| pointer);
    support::assemble(&module.finish().unwrap());
}

#[test]
fn every_new_sm_is_left_to_llc() {
    let verdict = |sm| Module::new("demo", Target::nvptx64().with_sm(sm)).finish().is_ok();
    assert_eq!([81, 89, 101, 107, 130].map(verdict), [false, true, true, true, true]);
}

#[test]
fn a_wide_grid_asks_for_a_gpu_that_has_it() {
    for (blocks, flags) in [(65_535, "-march=nvptx64 ("), (65_536, "-march=nvptx64 -mcpu=sm_30 (")]
    {
        let module = Module::new("demo", Target::nvptx64());
        module.kernel("k", [], |b, []| b.set_launch(Launch::new(blocks, 32)));
        let module = module.finish().unwrap();
        assert!(module.to_string().starts_with(&format!("; llc {flags}")), "{module}");
        for (version, ptx) in support::assemble(&module) {
            assert_eq!(ptx.contains(".target sm_20"), blocks == 65_535 && version < 16);
        }
    }
}
