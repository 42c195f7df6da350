//! The IR itself, and what the real tools make of it.

use llscribe::Target;
use llscribe::gpu::Launch;
use llscribe::lower::Step;
use llscribe::sim::Simulator;

use crate::execution::{combiners, compile, sm_80, strategies};
use crate::support;

const AXPY: &str = "
    axpy {
      a = f32[] parameter(0)  x = f32[4096] parameter(1)  y = f32[4096] parameter(2)
      scale = f32[4096] broadcast(a), dimensions={}
      sum = add(multiply(scale, x), y)
    }";

#[test]
fn axpy_moves_128_bits_at_a_time_on_every_llc() {
    for target in [Target::nvptx64(), sm_80()] {
        for (version, ptx) in support::assemble(compile(AXPY, target).module()) {
            let wide = |op| ptx.lines().filter(|l| l.contains(op) && l.contains(".v4.")).count();
            assert_eq!([wide("ld.global"), wide("st.global")], [2, 1], "llc {version}:\n{ptx}");
        }
    }
}

#[test]
fn every_strategy_assembles() {
    let text = format!(
        "{} less {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT }}
         main {{
           x = f32[40,36] parameter(0)  long = f32[2100] parameter(1)  i = s32[2100] parameter(2)
           zero = f32[] constant(0)
           rows = reduce(x, zero), dimensions={{1}}, to_apply=sum
           columns = reduce(x, zero), dimensions={{0}}, to_apply=max
           turned = f32[36,40]{{1,0}} transpose(x), dimensions={{1,0}}
           square = dot(x, x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}}
           scanned = reduce-window(long, zero), window={{size=2100 pad=2099_0}}, to_apply=sum
           sorted = sort(long), dimensions={{0}}, to_apply=less
           scattered = scatter(long, i, long), update_window_dims={{}}, inserted_window_dims={{0}},
               scatter_dims_to_operand_dims={{0}}, index_vector_dim=1, to_apply=sum
           y = tuple(rows, columns, turned, square, scanned, sorted, scattered)
         }}",
        combiners("f32")
    );
    let programs =
        [sm_80(), Target::nvptx64(), Target::host()].map(|target| compile(&text, target));
    let plan = strategies(&programs[0].plan().steps);
    for strategy in ["rows", "columns", "transpose", "dot", "scan", "sort", "merge", "scatter"] {
        assert!(plan.contains(strategy), "{plan}");
    }
    for program in &programs {
        support::assemble(program.module());
    }
}

/// Runs the first and last blocks of a kernel that reverses `count` bytes, and gives its IR.
fn reverse_ends(count: u64) -> String {
    let text = format!("main {{ x = u8[{count}] parameter(0)  y = reverse(x), dimensions={{0}} }}");
    let program = compile(&text, sm_80());
    let [Step::Launch { kernel, grid, block, .. }] = &program.plan().steps[..] else { panic!() };
    let mut sim = Simulator::new(program.module());
    let [x, y] = [(); 2].map(|()| sim.zeros(count).unwrap());
    sim.write(x, &[1u8, 2]).unwrap();
    sim.write(x.offset(count - 2), &[3u8, 4]).unwrap();
    sim.launch_sample(kernel, Launch::new(*grid, *block), [x, y], 2).unwrap();
    assert_eq!(sim.read::<u8>(y, 2).unwrap(), [4, 3], "{count}");
    assert_eq!(sim.read::<u8>(y.offset(count - 2), 2).unwrap(), [2, 1], "{count}");
    program.module().to_string()
}

#[test]
fn indices_are_64_bit_only_where_they_must_be() {
    let is_wide = |count| {
        let ir = reverse_ends(count);
        ir.lines().any(|line| {
            line.contains("= mul") && line.contains(" i64 ")
                || line.contains("= shl") && line.contains(" i64 ")
        })
    };
    assert!(!is_wide(1 << 30));
    for count in [(1 << 31) - 16, 1 << 31, (1 << 31) + 16, 1 << 32] {
        reverse_ends(count);
    }
    assert!(is_wide((1 << 32) + 16));
}

#[test]
fn snapshots() {
    let row_sum = format!(
        "HloModule row_sum\n{} main {{
           x = f32[64,32] parameter(0)
           sums = reduce(x, f32[] constant(0)), dimensions={{1}}, to_apply=sum
         }}",
        combiners("f32")
    );
    support::snapshot("lower_axpy", compile(AXPY, Target::nvptx64()).module());
    support::snapshot("lower_row_sum", compile(&row_sum, sm_80()).module());
    let serial = compile(&row_sum, Target::from_triple("x86_64-unknown-linux-gnu"));
    support::snapshot("lower_row_sum_serial", serial.module());
}

#[test]
fn a_baseline_grid_has_at_most_65535_blocks_along_x() {
    // The blocks of the first fill their rows, and those of the second do not.
    [1 << 30, 2_147_385_697].into_iter().for_each(reverses_on_the_baseline);
}

fn reverses_on_the_baseline(count: u64) {
    let text = format!("main {{ x = u8[{count}] parameter(0)  y = reverse(x), dimensions={{0}} }}");
    let program = compile(&text, llscribe::Target::nvptx64());
    let [Step::Launch { kernel, grid, block, .. }] = &program.plan().steps[..] else { panic!() };
    assert!(grid[0] <= 65_535 && grid[1] > 1, "{grid:?}");
    assert!(!program.module().to_string().contains("-mcpu"));
    let mut sim = Simulator::new(program.module());
    let [x, y] = [(); 2].map(|()| sim.zeros(count).unwrap());
    sim.write(x.offset(count - 2), &[3u8, 4]).unwrap();
    sim.launch_sample(kernel, Launch::new(*grid, *block), [x, y], 2).unwrap();
    assert_eq!(sim.read::<u8>(y, 2).unwrap(), [4, 3]);
}
