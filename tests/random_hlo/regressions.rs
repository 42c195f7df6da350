//! Small programs with the results that XLA gives for them.

use llscribe::Target;
use llscribe::run::{Device, Element};

use crate::generator::braced;
use crate::{gpu, run};

/// A sum that the compiler recognises, and one that it does not.
const SUMS: [&str; 2] = ["c = add(a, b)", "minus = negate(b)  c = subtract(a, minus)"];

/// Checks the last result of a module with no parameters, on every target.
#[track_caller]
fn check<T: Element + PartialEq + std::fmt::Debug>(text: &str, expected: &[T]) {
    for target in (0..6).map(gpu).chain([Target::host()]) {
        let results = run(&Device::sim(), target, text, &[]).unwrap();
        assert_eq!(results.last().unwrap().to_vec::<T>().unwrap(), expected, "{text}");
    }
}

#[test]
fn windows_pass_over_padding_whatever_their_initial_value() {
    for sum in SUMS {
        for (window, expected) in [
            ("size=2 pad=1_1", &[101, 103, 105, 103][..]),
            ("size=2 lhs_dilate=2", &[101, 102, 102, 103]),
            ("size=3 pad=2_0", &[101, 103, 106]),
            ("size=40 stride=20 pad=38_39", &[103, 106, 103]),
        ] {
            let text = format!(
                "sum {{ a = s32[] parameter(0)  b = s32[] parameter(1)  {sum} }}
                main {{
                  x = s32[3] constant({{1, 2, 3}})
                  start = s32[] constant(100)
                  y = reduce-window(x, start), window={{{window}}}, to_apply=sum
                }}"
            );
            check::<i32>(&text, expected);
        }
    }
}

#[test]
fn a_scan_in_chunks_takes_its_initial_value_once() {
    let expected: Vec<i32> = (0..1200).map(|at| 101 + at / 2).collect();
    for sum in SUMS {
        let text = format!(
            "sum {{ a = s32[] parameter(0)  b = s32[] parameter(1)  {sum} }}
            main {{
              one = s32[] constant(1)
              x = s32[600,2] broadcast(one), dimensions={{}}
              start = s32[] constant(100)
              y = reduce-window(x, start), window={{size=600x1 pad=599_0x0_0}}, to_apply=sum
            }}"
        );
        check(&text, &expected);
    }
}

/// The counter is about to wrap. Each result is the next state and then the last of five numbers.
#[test]
fn random_bits_are_those_of_xla() {
    const KEY: u64 = 0x0123_4567_89AB_CDEF;
    for (algorithm, element, expected) in [
        ("three_fry", "u8", &[KEY, 1, 137][..]),
        ("three_fry", "u32", &[KEY, 1, 2_862_930_057]),
        ("three_fry", "u64", &[KEY, 3, 10_291_147_241_650_447_857]),
        ("philox", "u16", &[KEY, 0, 23_027]),
        ("philox", "u64", &[KEY, 1, 15_501_342_494_259_860_068]),
        ("philox", "u32", &[KEY, 0, 78, 2_082_314_421]),
        ("philox", "u64", &[KEY, 1, 78, 14_999_211_823_719_494_166]),
    ] {
        let words = expected.len() - 1;
        let text = format!(
            "main {{
              state = u64[{words}] constant({state})
              both = (u64[{words}], {element}[5]) rng-bit-generator(state), algorithm=rng_{algorithm}
              next = get-tuple-element(both), index=0
              bits = get-tuple-element(both), index=1
              last = slice(bits), slice={{[4:5]}}
              wide = u64[1] convert(last)
              all = concatenate(next, wide), dimensions={{0}}
            }}",
            state = braced(&[KEY, u64::MAX - 1, 77][..words])
        );
        check(&text, expected);
    }
}
