//! Arrays with extents from run time, and their views, against a model that lists every element.

use std::collections::HashMap;

use itertools::Itertools;
use llscribe::array::{ElementType, Index, IrArray, LoopEmitter};
use llscribe::gpu::{Launch, ParallelLoopEmitter};
use llscribe::sim::{Kind, Simulator};
use llscribe::{Builder, I16, I32, I64, Module, Operand, Target, VOID, Value};

use crate::random::Random;

const MEMORY: usize = 4096;

/// The extents of a view, and each of its elements' offset in memory or else its padding.
struct Model {
    extents: Vec<i32>,
    elements: HashMap<Vec<i32>, Result<usize, i16>>,
    /// What lies outside, if the view is padded.
    outside: Option<i16>,
    padding: i16,
}

fn all_coordinates(extents: &[i32]) -> Vec<Vec<i32>> {
    extents.iter().map(|&extent| 0..extent).multi_cartesian_product().collect()
}

impl Model {
    fn remap(&mut self, extents: Vec<i32>, source: impl Fn(&[i32]) -> Vec<i32>) {
        let find =
            |at: &[i32]| self.elements.get(&source(at)).copied().unwrap_or(Err(self.padding));
        self.elements =
            all_coordinates(&extents).into_iter().map(|at| (at.clone(), find(&at))).collect();
        self.extents = extents;
    }
}

/// Builds a random view. Each number is a literal, or is hidden from the builder in either width.
fn random_view(b: &Builder<'_>, memory: Value, random: &Random) -> (IrArray, Model) {
    let given = |numbers: &[i32]| -> Vec<Operand> {
        let one = |&number: &i32| match random.below(4) {
            0 => b.freeze(b.i32(number)).into(),
            1 => b.freeze(b.i64(number.into())).into(),
            _ => number.into(),
        };
        numbers.iter().map(one).collect()
    };
    let size = |_| random.pick(&[1, 2, 3, 4, 4, 7, 8, 8, 12]);
    let extents = (0..random.size(1..=3)).map(size).collect_vec();
    let (mut strides, mut stride, gap) = (extents.clone(), 1, random.pick(&[0, 0, 1, 4]));
    for dim in (0..extents.len()).rev() {
        (strides[dim], stride) = (stride, stride * extents[dim] + gap);
    }
    let mut view = match (gap, random.one_in(3)) {
        (0, true) => IrArray::new(b, memory, &format!("s16[{}]", extents.iter().format(","))),
        (0, false) => IrArray::with_extents(b, memory, ElementType::S16, given(&extents)),
        _ => IrArray::with_strides(b, memory, ElementType::S16, given(&extents), given(&strides)),
    };
    view = view.aligned(random.pick(&[2, 16, 256]));
    let mut offset: Box<dyn Fn(usize) -> usize> = Box::new(|offset| offset);
    if random.one_in(3) {
        let (bits, base, shift) =
            (random.size(1..=2) as u32, random.size(0..=2) as u32, random.size(2..=3) as u32);
        view =
            view.slice(b, vec![0; extents.len()], given(&extents)).swizzled(b, bits, base, shift);
        offset = Box::new(move |offset| offset ^ (offset >> shift & ((1 << bits) - 1) << base));
    }
    let place = |at: &[i32]| {
        Ok(offset(at.iter().zip(&strides).map(|(at, by)| at * by).sum::<i32>() as usize))
    };
    let elements =
        all_coordinates(&extents).into_iter().map(|at| (at.clone(), place(&at))).collect();
    let mut model = Model { extents, elements, outside: None, padding: 0 };
    for _ in 0..random.below(4) {
        let (old, rank) = (model.extents.clone(), model.extents.len());
        match random.below(6) {
            0 => {
                let origin =
                    old.iter().map(|&extent| random.below(extent as usize) as i32).collect_vec();
                let extents = old
                    .iter()
                    .zip(&origin)
                    .map(|(extent, at)| random.signed(1, (extent - at).into()) as i32)
                    .collect_vec();
                (view, model.outside) = (view.slice(b, given(&origin), given(&extents)), None);
                model.remap(extents, |at| at.iter().zip(&origin).map(|(x, y)| x + y).collect());
            }
            1 | 2 => {
                let (origin, extents) = (
                    (0..rank).map(|_| random.pick(&[-4, -1, 0, 0, 1, 4])).collect_vec(),
                    (0..rank as u64).map(size).collect_vec(),
                );
                (view, model.outside) = (view.tile(b, given(&origin), given(&extents)), None);
                model.remap(extents, |at| at.iter().zip(&origin).map(|(x, y)| x + y).collect());
            }
            3 => {
                let order = random.shuffled(0..rank);
                view = view.transposed(b, &order);
                let source = |at: &[i32]| {
                    (0..rank)
                        .map(|dim| at[order.iter().position(|&it| it == dim).unwrap()])
                        .collect()
                };
                model.remap(order.iter().map(|&dim| old[dim]).collect(), source);
            }
            4 if rank > 1 => {
                let dim = random.below(rank);
                let at =
                    random.below(old[dim] as usize) as i32 - i32::from(model.outside.is_some());
                view = view.subarray(b, dim, given(&[at])[0]);
                model.remap([&old[..dim], &old[dim + 1..]].concat(), |rest| {
                    [&rest[..dim], &[at], &rest[dim..]].concat()
                });
            }
            _ => {
                model.padding = -(random.size(1..=9) as i16);
                (view, model.outside) = (view.padded(b, model.padding), Some(model.padding));
                model.elements.values_mut().for_each(|it| *it = it.map_err(|_| model.padding));
            }
        }
    }
    (view, model)
}

/// Copies a view to the second buffer, and negates it in place, by elements or by vectors.
#[test]
fn random_views_reach_the_right_elements() {
    for seed in 0..crate::support::setting("LLSCRIBE_VIEWS", 1500) {
        let (random, module) = (Random::new(seed), Module::new("test", Target::nvptx64()));
        let mut accessed = Vec::new();
        module.kernel("k", [I16.global_ptr(); 2], |b, [memory, out]| {
            let (view, model) = random_view(b, memory, &random);
            let (minor, lanes) = (view.shape().layout()[0], random.pick(&[1, 2, 4, 8]));
            let mut starts = all_coordinates(&model.extents);
            if model.outside.is_some() {
                starts.iter_mut().flatten().for_each(|at| *at += random.pick(&[-2, 0, 0, 1]));
            }
            starts
                .retain(|at| model.outside.is_some() || at[minor] + lanes <= model.extents[minor]);
            // Only a view takes a vector that is not aligned.
            let view = if model.outside.is_some() {
                view
            } else {
                view.slice(b, vec![0; model.extents.len()], view.extents(b))
            };
            for start in random.shuffled(starts).into_iter().take(12) {
                let at = start
                    .iter()
                    .map(|&at| if random.one_in(2) { b.i32(at) } else { b.freeze(b.i32(at)) })
                    .collect_vec();
                let vector = if lanes == 1 {
                    b.splat(view.read(b, &at), 1)
                } else {
                    view.read_vector(b, &at, lanes as u32)
                };
                for lane in 0..lanes {
                    b.store(b.gep(out, [accessed.len()]), b.extractelement(vector, lane));
                    let mut at = start.clone();
                    at[minor] += lane;
                    accessed.push(model.elements.get(&at).copied().unwrap_or(Err(model.padding)));
                }
                match lanes {
                    1 => view.write(b, &at, b.neg(b.extractelement(vector, 0))),
                    _ => view.write_vector(b, &at, b.neg(vector)),
                }
            }
        });
        let mut sim =
            Simulator::new(&module.finish().unwrap_or_else(|error| panic!("seed {seed}: {error}")));
        let (mut memory, mut out) = ((1..=MEMORY as i16).collect_vec(), vec![0i16; accessed.len()]);
        let mut wanted = memory.clone();
        sim.launch("k", Launch::new(1, 1), (&mut memory, &mut out))
            .unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        for (element, got) in accessed.into_iter().zip(out) {
            assert_eq!(got, element.map_or_else(|padding| padding, |at| wanted[at]), "seed {seed}");
            element.into_iter().for_each(|at| wanted[at] *= -1);
        }
        assert!(memory == wanted, "seed {seed}");
    }
}

#[test]
fn loop_emitters_visit_each_element_of_a_view_once() {
    for seed in 0..400 {
        let (random, module) = (Random::new(seed), Module::new("test", Target::nvptx64()));
        let (is_parallel, mut wanted) = (seed % 2 == 0, vec![0i16; MEMORY]);
        module.kernel("k", [I16.global_ptr()], |b, [memory]| {
            let ((view, model), unroll) =
                (random_view(b, memory, &random), random.pick(&[1, 2, 3, 4]));
            let number = |index: &Index| {
                b.assume(index.in_bounds(b));
                let digits = index
                    .coordinates()
                    .iter()
                    .fold(b.expr(b.zero(index.ty())), |it, &at| it * 16 + at);
                (digits.trunc(I16) + view.read(b, index) + 1).value()
            };
            match is_parallel {
                true => ParallelLoopEmitter::over(&view).unroll(unroll).fill(b, [&view], number),
                false => LoopEmitter::over(&view).unroll(unroll).fill(b, [&view], number),
            }
            for (at, element) in model.elements {
                element.into_iter().for_each(|it| {
                    wanted[it] = at.iter().fold(0, |it, at| it * 16 + at) as i16 + 1
                });
            }
        });
        let mut sim =
            Simulator::new(&module.finish().unwrap_or_else(|error| panic!("seed {seed}: {error}")));
        let (launch, mut memory) =
            (if is_parallel { Launch::new(3, 5) } else { Launch::new(1, 1) }, vec![0i16; MEMORY]);
        sim.launch("k", launch, [&mut memory]).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        assert!(memory == wanted, "seed {seed}");
    }
}

#[test]
fn a_coordinate_is_checked_against_an_extent_from_run_time() {
    let module = Module::new("test", Target::host());
    module.function("f", I16, [I16.ptr(), I32, I32], |b, [x, columns, at]| {
        IrArray::with_extents(b, x, ElementType::S16, (2, columns)).read(b, (0, at))
    });
    module.function("g", I16, [I16.ptr(), I64, I32], |b, [x, len, at]| {
        IrArray::with_extents(b, x, ElementType::S16, [len]).bounds_checked().read(b, [at])
    });
    let (mut sim, x) = (Simulator::new(&module.finish().unwrap()), [5i16, 6, 7, 8]);
    assert_eq!([sim.call("f", (&x, 2, 1)), sim.call("g", (&x, 2, 1))], [Ok(6i16), Ok(6)]);
    let finding = sim.call::<i16>("f", (&x, 2, 2)).unwrap_err();
    assert_eq!(finding.message(), "out-of-bounds index 2 in dimension 1, whose size is 2");
    assert_eq!(sim.call::<i16>("g", (&x, 2, 2)).unwrap_err().kind(), Kind::Trap);
}

#[test]
fn offsets_from_run_time_have_64_bits() {
    let module = Module::new("test", Target::host());
    module.function("f", I64, [I16.ptr(), I32], |b, [x, size]| {
        let all = IrArray::with_extents(b, x, ElementType::S16, [size; 2]);
        b.ptr_diff(all.tile(b, [b.sub(size, 2); 2], [2, 2]).address(b, [1, 1]), x)
    });
    assert_eq!(
        Simulator::new(&module.finish().unwrap()).call("f", (&[0i16], 100_000)),
        Ok(10i64.pow(10) - 1)
    );
}

#[test]
fn misuse_is_refused() {
    type Case = fn(&Builder<'_>, IrArray, IrArray);
    let cases: [(Case, &str); 11] = [
        (
            |b, x, _| _ = x.slice(b, [1, 0], [4, 8]),
            "slice: it reaches past dimension 0 of s16[4,8]: use tile",
        ),
        (
            |b, x, _| _ = x.tile(b, [0], [4, 8]),
            "tile: s16[4,8] has rank 2, but the origin has rank 1",
        ),
        (|b, x, _| _ = x.tile(b, [0, 0], [4, -8]), "tile: a size cannot be negative"),
        (
            |b, x, _| _ = x.tile(b, [b.f32(0.0); 2], [4, 8]),
            "tile: an index is an integer of up to 64 bits, not float",
        ),
        (
            |b, x, _| _ = x.transposed(b, [1, 1]),
            "transposed: [1, 1] must list each dimension of s16[4,8] once",
        ),
        (|b, x, _| _ = x.subarray(b, 2, 0), "subarray: s16[4,8] has no dimension 2"),
        (
            |b, x, _| _ = x.swizzled(b, 3, 3, 3),
            "swizzled: it moves elements within runs of 64, but s16[4,8] has 32",
        ),
        (|b, x, _| _ = x.padded(b, b.f32(0.0)), "padded: s16[4,8] holds i16, not float"),
        (
            |b, _, y| _ = y.cast(b, "u8[1]"),
            "cast: a view cannot be cast: cast what it is a view of",
        ),
        (
            |b, _, y| LoopEmitter::new(y.shape()).for_each(b, |_| ()),
            "LoopEmitter: s16[?,8] has sizes that only its array knows",
        ),
        (
            |b, x, y| {
                LoopEmitter::over(&y).for_each(b, |at| _ = x.transposed(b, [1, 0]).read(b, at))
            },
            "read: an index of s16[?,8] cannot address s16[8,4]",
        ),
    ];
    for (build, wanted) in cases {
        let module = Module::new("test", Target::host());
        module.function("f", VOID, [I16.ptr(), I32], |b, [p, rows]| {
            build(
                b,
                IrArray::new(b, p, "s16[4,8]"),
                IrArray::with_extents(b, p, ElementType::S16, (rows, 8)),
            );
        });
        let error = module.finish().unwrap_err();
        assert_eq!((error.message(), error.location().file()), (wanted, file!()));
    }
}
