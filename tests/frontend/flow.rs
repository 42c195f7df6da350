//! Ifs, matches and loops without closures.

use llscribe::{Builder, F32, I32, Value};

use crate::native::{MACHINES, check, passes_on};
use crate::{refused, x86};

/// Counts the steps of Collatz's sequence down to 1, but not those from 16, and gives up at 100.
fn steps(b: &Builder<'_>, start: Value) -> Value {
    let mut all = b.begin_loop((start, b.i32(0)));
    let (x, count) = all.state();
    all.break_unless(b, b.ne(x, 1), (x, count));
    let too_long = b.begin_if(b.eq(count, 100));
    all.break_(b, (x, b.i32(-1)));
    too_long.end(b);

    let mut special = b.begin_match(x);
    special.case(b, [16]);
    all.continue_(b, (b.i32(8), count));
    special.end_arm(b, x);
    special.default(b);
    let parity = b.begin_if(b.eq(b.and(x, 1), 0)).otherwise(b, b.lshr(x, 1));
    let next = parity.end(b, b.add(b.mul(x, 3), 1));
    special.end_arm(b, next);
    special.case(b, [0, -1]);
    b.ret(-2);
    let next = special.end(b, x);
    all.end(b, (next, b.add(count, 1))).1
}

#[test]
fn they_nest_and_carry_values() {
    passes_on(&MACHINES[..1], "", |b| {
        let steps = b.function("steps", I32, [I32], |b, [start]| steps(b, start));
        for (start, wanted) in [(1, 0), (6, 7), (27, -1), (0, -2), (-1, -2)] {
            check(b, b.eq(b.call(steps, [start]), wanted));
        }
    });
}

#[test]
fn one_can_go_before_an_instruction() {
    passes_on(&MACHINES[..1], "", |b| {
        let total = b.variable("total", b.i32(1));
        let (result, end) = (total.get(b), b.current_block());
        b.position_before(result);
        let mut three_times = b.begin_loop(b.i32(0));
        let count = three_times.state();
        three_times.break_unless(b, b.ult(count, 3), count);
        total.set(b, b.mul(total.get(b), 2));
        three_times.end(b, b.add(count, 1));
        assert_ne!(b.current_block(), end);
        b.position_at_end(b.current_block());
        check(b, b.eq(result, 8));
    });
}

#[test]
#[rustfmt::skip]
fn mistakes() {
    refused(x86(), "block `else` has no terminator", |b| b.begin_if(b.bool(true)));
    refused(x86(), "the condition is i32", |b| b.begin_if(b.i32(1)).end(b));
    refused(x86(), "one path gives (i32), but another gives (float)", |b| b.begin_if(b.bool(true)).otherwise(b, b.i32(1)).end(b, b.f32(1.0)));
    refused(x86(), "one path gives (i32), but another gives (float)", |b| b.begin_loop(b.i32(1)).break_(b, b.zero(F32)));
    refused(x86(), "the value is an integer, not float", |b| b.begin_match::<()>(b.f32(1.0)));
    refused(x86(), "no default arm", |b| { let mut it = b.begin_match(b.i32(1)); it.case(b, [1]); it.end(b, ()) });
    refused(x86(), "use end_arm", |b| { let mut it = b.begin_match::<()>(b.i32(1)); it.case(b, [1]); it.default(b) });
    refused(x86(), "no arm is open", |b| b.begin_match(b.i32(1)).end(b, ()));
    refused(x86(), "case 1 appears twice", |b| { let mut it = b.begin_match(b.i32(1)); it.case(b, [1, 1]); it.end_arm(b, ()); it.default(b); it.end(b, ()) });
    refused(x86(), "block `endloop` has no terminator", |b| b.begin_loop(()).break_unless(b, b.bool(true), ()));
}
