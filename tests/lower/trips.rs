//! Loops that count: how often they run, and what a trip costs.

use llscribe::lower::Step;

use crate::execution::{check, compile, sm_80};

/// Adds the counter to each element of an array in each trip.
fn counting(ty: &str, direction: &str, [start, end, step]: [i64; 3]) -> String {
    let state = format!("s = ({ty}[], s32[300]) parameter(0)  i = get-tuple-element(s), index=0");
    format!(
        "more {{ {state}  c = compare(i, {ty}[] constant({end})), direction={direction} }}
         next {{
           {state}  x = get-tuple-element(s), index=1
           is = s32[300] broadcast(s32[] convert(i)), dimensions={{}}
           t = tuple(add(i, {ty}[] constant({step})), add(x, is))
         }}
         main {{
           s = while(tuple({ty}[] constant({start}), s32[300] parameter(0))), condition=more, body=next
           y = get-tuple-element(s), index=1
         }}"
    )
}

fn trip_count(text: &str) -> Option<u64> {
    compile(text, sm_80()).plan().steps.iter().find_map(|step| match step {
        Step::While { trip_count, .. } => *trip_count,
        _ => None,
    })
}

#[test]
fn counts_up_and_down_are_known() {
    for (ty, direction, range, counters) in [
        ("s32", "LT", [0, 3, 1], &[0, 1, 2][..]),
        ("s64", "LE", [-3, 3, 3], &[-3, 0, 3]),
        ("s8", "GT", [5, 0, -2], &[5, 3, 1]),
        ("s16", "GE", [1, 1, -9], &[1]),
        ("u8", "LT", [200, 255, 55], &[200]),
        ("s32", "LT", [4, 2, 1], &[]),
    ] {
        let (text, sum) = (counting(ty, direction, range), counters.iter().sum::<i64>());
        assert_eq!(trip_count(&text), Some(counters.len() as u64), "{text}");
        check(&text, |x| vec![x[0].iter().map(|x| x + sum).collect()]);
    }
}

#[test]
fn a_counter_that_wraps_or_stands_still_has_no_count() {
    let wrapping = counting("u8", "LT", [100, 250, 100]);
    let counters = (1..).map(|trip| trip * 100 % 256).take_while(|&it| it < 250);
    let sum: i64 = counters.sum();
    check(&wrapping, |x| vec![x[0].iter().map(|x| x + sum).collect()]);
    for text in [
        wrapping,
        counting("s32", "LT", [0, 1, 0]),
        counting("s8", "LE", [0, 127, 1]),
        counting("s8", "LT", [0, 5, -1]),
    ] {
        assert_eq!(trip_count(&text), None, "{text}");
    }
}

#[test]
fn a_trip_of_a_recurrence_is_two_launches() {
    let program = compile(include_str!("../../benches/models/scan_rnn.hlo"), sm_80());
    let bodies = program.plan().steps.iter().filter_map(|step| match step {
        Step::While { trip_count, body, .. } => Some((*trip_count, body.len())),
        _ => None,
    });
    assert_eq!(Vec::from_iter(bodies), [(Some(512), 2)]);
}
