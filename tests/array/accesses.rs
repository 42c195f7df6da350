//! Reads and writes of single elements, their metadata and their checks.

use llscribe::array::{ElementType, Index, IrArray, Shape};
use llscribe::{Builder, F32, I8, I32, I64, Module, Target, Type};

use crate::program::{kernel, mistake, run_everywhere, simulate};
use crate::support::{assemble, snapshot};

#[test]
fn text() {
    let module = Module::new("accesses", Target::nvptx64());
    module.kernel("scopes_survive_a_cast", [I8.global_ptr(); 2], |b, [x, y]| {
        let (input, output) = (b.alias_scope("input"), b.alias_scope("output"));
        let x = IrArray::new(b, x, "f32[4,5]").invariant().in_scope(input).noalias([output]);
        let y = IrArray::new(b, y, "s32[]").in_scope(output).noalias([input]);
        y.write(b, (), x.cast(b, "s32[20]").read(b, [7]));
    });
    module.kernel("checked", [F32.global_ptr(), I32, I32], |b, [x, row, col]| {
        IrArray::new(b, x, "f32[4,5]{0,1}").bounds_checked().write(b, [row, col], 1.0);
    });
    snapshot("array_accesses", &module.finish().unwrap());
}

#[test]
fn every_element_type_moves_its_own_bytes() {
    let input: [i64; 8] =
        std::array::from_fn(|at| 0x0807_0605_0403_0201 + 0x0808_0808_0808_0808 * at as i64);
    let shape = |element| Shape::new(element, [2, 2]).unwrap().with_layout([0, 1]).unwrap();
    let bytes =
        |words: &[i64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let results = run_everywhere(&input.repeat(ElementType::ALL.len()), |b, words| {
        for (at, &element) in ElementType::ALL.iter().enumerate() {
            assert_eq!(b.size_of(element.ir_type()), element.bytes());
            let array = IrArray::new(b, b.gep(words.base, [8 * at]), shape(element));
            array.write(b, [0, 1], array.read(b, [1, 0]));
            b.store(array.address(b, [0, 0]), array.read(b, [1, 1]));
        }
    });
    for (element, result) in ElementType::ALL.iter().zip(results.chunks(8)) {
        let (size, mut expected) = (element.bytes() as usize, bytes(&input));
        expected.copy_within(size..2 * size, 2 * size);
        expected.copy_within(3 * size..4 * size, 0);
        assert_eq!(bytes(result), expected, "{element}");
    }
}

#[test]
fn a_cast_claims_no_more_alignment_than_is_known() {
    let module = kernel(|b, words| {
        let bytes = IrArray::new(b, words.base, "u8[16]");
        bytes.cast(b, "s64[2]").write(b, [0], 1);
        bytes.aligned(64).cast(b, "s64[2]").write(b, [0], 2);
    });
    let text = module.to_string();
    let align_of =
        |store| text.lines().find(|line| line.contains(store)).unwrap().split("align ").last();
    assert_eq!((align_of("store i64 1"), align_of("store i64 2")), (Some("1"), Some("16")));
}

#[test]
fn an_invariant_read_uses_the_read_only_cache() {
    let module = Module::new("test", Target::nvptx64().with_sm(80));
    module.kernel("copy", [F32.global_ptr(); 2], |b, [x, y]| {
        b.store(y, IrArray::new(b, x, "f32[4]").invariant().read(b, [1]));
    });
    for (version, ptx) in assemble(&module.finish().unwrap()) {
        assert!(ptx.contains("ld.global.nc"), "llc {version}:\n{ptx}");
    }
}

/// Whether a checked access to the first words of a larger buffer traps.
fn traps(at: [i64; 2], access: fn(&Builder<'_>, &IrArray, [llscribe::Value; 2])) -> bool {
    let module = kernel(|b, words| {
        let array = IrArray::new(b, words.base, "s64[2,3]").aligned(16).bounds_checked();
        access(b, &array.cast(b, array.shape()), [words.get(0), words.get(1)]);
    });
    let fault = simulate(&module, &at.repeat(8)).err();
    fault.inspect(|fault| assert!(fault.contains("trap"), "{fault}")).is_some()
}

#[test]
fn a_bounds_check_traps_outside_the_shape() {
    for at in [[0, 0], [1, 2], [0, 3], [2, 0], [1, -1], [-1, 0], [i64::MIN, 0]] {
        let outside = !((0..2).contains(&at[0]) && (0..3).contains(&at[1]));
        assert_eq!(traps(at, |b, x, at| _ = x.read(b, at)), outside, "{at:?}");
        assert_eq!(traps(at, |b, x, at| x.write(b, at, 0)), outside, "{at:?}");
    }
    for (offset, outside) in [(5, false), (6, true), (-1, true)] {
        let trapped = traps([offset, 0], |b, x, [at, _]| {
            _ = x.address(b, &Index::from_linear(b, at, x.shape()))
        });
        assert_eq!(trapped, outside);
    }
    for (at, outside) in [([0, 0], false), ([0, 2], true), ([1, 1], true)] {
        assert_eq!(traps(at, |b, x, at| _ = x.read_vector(b, at, 4)), outside, "{at:?}");
    }
}

#[test]
fn mistakes() {
    let of = |access: fn(&Builder<'_>, IrArray)| {
        mistake(|b, words| access(b, IrArray::new(b, words.base, "f32[2,3]")))
    };
    assert_eq!(
        of(|b, x| _ = x.read(b, [0])),
        "read: f32[2,3] has rank 2, but the index has rank 1"
    );
    assert_eq!(
        of(|b, x| _ = x.read(b, &Index::from_linear(b, 0, "f32[3,2]"))),
        "read: an index of f32[3,2] cannot address f32[2,3]"
    );
    assert_eq!(of(|b, x| x.write(b, [0, 0], b.i32(0))), "write: f32[2,3] holds float, not i32");
    assert_eq!(of(|b, x| x.invariant().write(b, [0, 0], 0.0)), "write: the array is invariant");
    assert_eq!(
        of(|b, x| x.invariant().cast(b, "s32[6]").write(b, [0], 0)),
        "write: the array is invariant"
    );
    assert_eq!(
        of(|b, x| x.invariant().write_vector(b, [0, 0], b.zero(F32.vector(2)))),
        "write_vector: the array is invariant"
    );
    assert_eq!(of(|b, x| _ = x.cast(b, "f64[6]")), "cast: f64[6] is larger than f32[2,3]");
    assert_eq!(
        of(|b, x| _ = x.aligned(12).read(b, [0, 0])),
        "read: the array's alignment, 12, is no power of two"
    );
    assert_eq!(
        of(|b, x| _ = x.read_vector(b, [0, 0], 3)),
        "read_vector: the lanes must be a power of two, not 3"
    );
    assert_eq!(
        of(|b, x| x.write_vector(b, [0, 0], b.zero(I64.vector(2)))),
        "write_vector: f32[2,3] takes <2 x float>, not <2 x i64>"
    );
    assert_eq!(
        of(|b, x| x.write_vector(b, [0, 0], b.f32(0.0))),
        "write_vector: needs a vector, but got float"
    );
    assert_eq!(
        of(|b, x| _ = IrArray::new(b, x.base(), "f33[2]").read(b, [0])),
        "IrArray::new: unknown element type `f33`"
    );
    assert_eq!(
        of(|b, _| _ = IrArray::new(b, b.zero(Type::int(64)), "f32[2]")),
        "IrArray::new: needs a pointer, but got i64"
    );
}
