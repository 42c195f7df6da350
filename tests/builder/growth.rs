//! Uses that are cheap only if the builder avoids walking what it has built. Each is large enough
//! to take minutes otherwise, and checks that the shortcut gives the right text.

use std::collections::HashSet;

use llscribe::array::IrTuple;
use llscribe::{Block, Builder, Global, I8, I32, I64, Module, Target, Type, VOID, Value};

use crate::{Random, running};

const MANY: u32 = 40_000;

fn text(body: impl FnOnce(&Builder<'_>, Value) -> Value) -> String {
    let module = Module::new("growth", Target::host());
    module.function("f", I32, [I32], |b, [x]| body(b, x));
    module.finish().unwrap().to_string()
}

#[test]
fn many_ifs_can_go_before_a_long_tail() {
    let text = text(|b, x| {
        let first = b.mul(x, x);
        let last = (0..MANY).fold(first, |x, _| b.xor(x, first));
        b.position_before(first);
        (0..MANY).for_each(|i| b.if_(b.eq(x, i), || b.ret(i)));
        b.position_at_end(b.current_block());
        last
    });
    assert_eq!(text.matches("br i1").count(), MANY as usize);
    assert!(text.rfind("br i1").unwrap() < text.find(" = mul").unwrap());
}

#[test]
fn a_phi_follows_each_of_its_many_predecessors_through_a_split() {
    let text = text(|b, x| {
        let (end, default) = (b.block("end"), b.block("default"));
        let cases: Vec<(u32, Block)> = (0..MANY).map(|i| (i, b.block("case"))).collect();
        b.switch(x, default, cases.iter().copied());
        b.position_at_end(default);
        b.unreachable();
        b.position_at_end(end);
        let phi = b.phi(I32);
        for &(i, block) in &cases {
            b.position_at_end(block);
            b.br(end);
            b.add_incoming(phi, i, block);
        }
        for &(_, block) in &cases {
            b.position_at_start(block);
            b.br(b.split_block("moved"));
        }
        b.position_at_end(end);
        phi
    });
    assert!(text.contains("phi i32 [ 0, %moved ], [ 1, %moved.1 ], [ 2, %moved.2 ]"));
}

#[test]
fn a_phi_stays_with_a_block_whose_moved_terminator_leads_elsewhere() {
    let text = text(|b, x| {
        let (entry, side) = (b.current_block(), b.block("side"));
        b.ret(x);
        b.position_at_end(side);
        let phi = b.phi_of([(x, entry)]);
        b.position_at_start(entry);
        b.cond_br(b.eq(x, 0), side, b.split_block("tail"));
        b.position_at_end(side);
        phi
    });
    assert!(text.contains("phi i32 [ %0, %entry ]"));
}

#[test]
fn many_phis_can_be_added_behind_other_instructions() {
    let text = text(|b, x| {
        let (entry, next) = (b.current_block(), b.block("next"));
        b.br(next);
        b.position_at_end(next);
        (0..MANY).fold(x, |sum, _| b.add(sum, b.phi_of([(x, entry)])))
    });
    assert!(text.rfind(" = phi").unwrap() < text.find(" = add").unwrap());
}

#[test]
fn instructions_keep_their_order_through_random_splits() {
    let (module, random) = (Module::new("splits", Target::host()), Random::new(7));
    let mut digits = vec![0];
    module.function("f", I64, [], |b, []| {
        let slot = b.variable("hash", b.i64(0));
        let mix = |digit: i64| {
            let before = slot.get(b);
            slot.set(b, b.add(b.mul(before, 31), digit));
            before
        };
        let mut marks = vec![mix(0)];
        b.ret(slot.get(b));
        for digit in 1..500 {
            let at = random.below(marks.len());
            b.position_before(marks[at]);
            marks.insert(at, mix(digit));
            digits.insert(at, digit);
            if random.below(3) == 0 {
                b.br(b.split_block("tail"));
            }
        }
        b.position_before(marks[marks.len() - 1]);
        b.position_at_end(b.current_block());
    });
    let module = module.finish().unwrap();
    let expected =
        digits.iter().fold(0i64, |hash, &digit| hash.wrapping_mul(31).wrapping_add(digit));
    for version in running::extremes().into_iter().flatten() {
        assert_eq!(running::run(version, &[&module], &["f"]), [expected]);
    }
}

/// A chain of blocks with a handler each. All handlers are also reached from block `shared` of the
/// chain, and the last one uses a value from block `used`.
fn handlers(count: usize, shared: usize, used: usize) -> Result<(), llscribe::Error> {
    let module = Module::new("handlers", Target::host());
    module.function("f", I32, [I32], |b, [x]| {
        let handlers: Vec<Block> = (0..count).map(|_| b.block("handler")).collect();
        let mut values = Vec::new();
        for (at, &handler) in handlers.iter().enumerate() {
            values.push(b.mul(x, x));
            let next = b.block("next");
            match at == shared {
                true => b.switch(x, next, (0..).zip(handlers.iter().copied())),
                false => b.switch(x, handler, [(0, next)]),
            }
            b.position_at_end(next);
        }
        b.ret(x);
        for &handler in &handlers {
            b.position_at_end(handler);
            b.ret(if handler == handlers[count - 1] { values[used] } else { x });
        }
    });
    module.finish().map(drop)
}

#[test]
fn dominators_are_found_far_up_a_chain() {
    for shared in 0..40 {
        assert!(handlers(42, shared, shared).is_ok());
        assert!(
            handlers(42, shared, shared + 1).unwrap_err().message().contains("without passing")
        );
    }
    assert!(handlers(MANY as usize, 0, 0).is_ok());
}

#[test]
fn an_instruction_can_have_more_than_65535_operands() {
    for cases in [32_766, 32_767, 32_768] {
        let text = text(|b, x| b.match_(x, 0..cases, |case| b.i32(case.unwrap_or(-1))));
        assert_eq!(text.matches(", label %case").count(), cases as usize);
        assert_eq!(text.matches(", %case").count(), cases as usize);
    }
}

#[test]
fn a_constant_that_keeps_doubling_is_refused() {
    let seeds: [fn(&Module) -> Value; 3] = [
        |module| module.i32(1),
        |module| module.const_aggregate(Type::structure(&[]), ()),
        |module| module.const_data(I8, &[7; 1 << 20]),
    ];
    for seed in seeds {
        let module = Module::new("doubling", Target::host());
        let double = |half: Value, _| module.const_aggregate(half.ty().array(2), [half, half]);
        module.global("huge", Global::new((0..35).fold(seed(&module), double)));
        let error = module.finish().unwrap_err();
        assert!(error.message().contains("parts, but the limit is 16777216"), "{error}");
    }
}

#[test]
fn a_struct_that_keeps_doubling_is_refused_by_a_shuffle() {
    let module = Module::new("doubling", Target::nvptx64().with_sm(80));
    let huge = (0..50).fold(I32, |half, _| {
        let whole = module.named_struct("whole");
        module.set_fields(whole, Type::structure(&[half, half]));
        whole
    });
    module.function("f", VOID, [], |b, []| _ = b.warp().shuffle(b.undef(huge), 0));
    assert!(module.finish().unwrap_err().message().contains("too large for a thread's registers"));
}

#[test]
fn the_last_node_of_each_of_many_kinds_is_attached() {
    let text = text(|b, x| {
        let square = b.mul(x, x);
        for node in ["old", "new"] {
            (0..MANY).for_each(|i| b.attach(square, &format!("k{i}"), b.metadata(&[node.into()])));
        }
        square
    });
    assert_eq!(text.matches(" !1").count(), MANY as usize);
    assert!(text.contains("%0, !k0 !1, !k1 !1, ") && !text.contains(" !0"));
}

#[test]
fn names_that_look_numbered_stay_distinct_from_those_that_are() {
    let (module, random) = (Module::new("names", Target::host()), Random::new(3));
    let mut taken = HashSet::new();
    for _ in 0..3000 {
        let count = random.below(3);
        let suffixes = (0..count).map(|_| random.pick(&[".0", ".1", ".01", ".2", ".30", "."]));
        let name = format!("x{}", suffixes.collect::<String>());
        let numbered = (1..).map(|number| format!("{name}.{number}"));
        let expected = [name.clone()].into_iter().chain(numbered).find(|it| !taken.contains(it));
        let given = module.named_struct(&name).to_string()[1..].to_owned();
        assert_eq!(Some(&given), expected.as_ref());
        taken.insert(given);
    }
}

#[test]
fn many_kernels_can_reach_shared_memory_through_one_long_chain() {
    let module = Module::new("chain", Target::nvptx64());
    let first =
        module.function("", VOID, [], |b, []| b.shared_array("", "s32[12000]").write(b, [0], 1));
    let last = (0..MANY)
        .fold(first, |last, _| module.function("", VOID, [], |b, []| _ = b.call(last, ())));
    (0..MANY).for_each(|_| _ = module.kernel("", [], |b, []| _ = b.call(last, ())));
    module.kernel("over", [], |b, []| {
        b.call(last, ());
        b.shared_array("own", "s32[1000]").write(b, [0], 1);
    });
    let error = module.finish().unwrap_err();
    assert!(error.message().contains("shared memory of `over` to 52000 bytes"), "{error}");
}

#[test]
fn a_huge_tuple_is_refused() {
    let module = Module::new("tuple", Target::host());
    module.function("f", VOID, [I8.ptr(), I32], |b, [table, choice]| {
        let tuple = IrTuple::new(b, table, usize::MAX);
        tuple.select(b, choice, &tuple, &tuple);
    });
    assert!(module.finish().unwrap_err().message().contains("at most 1048576 elements"));
}
