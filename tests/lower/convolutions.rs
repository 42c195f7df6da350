//! Convolutions, and the gradients that dilate their input.

use itertools::iproduct;

use crate::execution::{check, compile, counters, sm_80};

#[test]
fn convolutions_with_few_and_many_features() {
    let plans = [3, 18].map(|outputs| {
        let text = format!(
            "main {{
               x = f32[2,21,4] parameter(0)  w = f32[3,4,{outputs}] parameter(1)
               y = convolution(x, w), window={{size=3 stride=2 pad=1_1}}, dim_labels=b0f_0io->b0f
             }}"
        );
        check(&text, |x| {
            let element = |(b, at, output): (usize, usize, usize)| {
                let taps = (0..3).filter(|tap| (1..=21).contains(&(2 * at + tap)));
                let term = |(tap, input)| {
                    x[0][(b * 21 + 2 * at + tap - 1) * 4 + input]
                        * x[1][(tap * 4 + input) * outputs + output]
                };
                iproduct!(taps, 0..4).map::<i64, _>(term).sum()
            };
            vec![iproduct!(0..2, 0..11, 0..outputs).map(element).collect()]
        })
    });
    assert_eq!(plans.map(|plan| plan.contains("dot")), [false, true]);
}

/// The gradient of a convolution with this many taps and this stride.
fn gradient(
    ty: &str,
    [len, features]: [usize; 2],
    [taps, stride, low, high]: [usize; 4],
) -> String {
    format!(
        "main {{
           x = {ty}[2,{len},{features}] parameter(0)  w = {ty}[{taps},{features},{features}] parameter(1)
           y = convolution(x, w), window={{size={taps} lhs_dilate={stride} pad={low}_{high}}}, dim_labels=b0f_0io->b0f
         }}"
    )
}

#[test]
fn a_dilated_input_with_every_overlap_of_taps_and_stride() {
    let (len, features) = (9, 8);
    for (ty, taps, stride, (low, high)) in
        iproduct!(["bf16", "s32"], 1..=5, [2, 3], [(0, 0), (2, 1), (4, 5)])
    {
        let dilated = (len - 1) * stride + 1;
        check(&gradient(ty, [len, features], [taps, stride, low, high]), |x| {
            let element = |(b, at, output): (usize, usize, usize)| {
                let term = |(tap, input): (usize, usize)| {
                    let from = (at + tap)
                        .checked_sub(low)
                        .filter(|&it| it < dilated && it % stride == 0)?;
                    let weight = x[1][(tap * features + input) * features + output];
                    Some(x[0][(b * len + from / stride) * features + input] * weight)
                };
                iproduct!(0..taps, 0..features).filter_map(term).sum()
            };
            vec![
                iproduct!(0..2, 0..=dilated + low + high - taps, 0..features)
                    .map(element)
                    .collect(),
            ]
        });
    }
}

/// Each input meets each tap once, whatever the stride.
#[test]
fn the_zeros_of_a_dilation_cost_no_work_and_no_memory() {
    let work = |taps, stride| {
        let text = gradient("f32", [126, 64], [taps, stride, taps - 1, taps - 1]);
        let bytes = 4 * 2 * 128 * 64 * stride as u64;
        assert!(compile(&text, sm_80()).plan().temp_bytes <= bytes, "more than the result: {text}");
        counters(&text).iter().map(|it| it.instructions).sum::<u64>() as f64
    };
    for (taps, stride) in [(3, 2), (4, 4)] {
        let ratio = work(taps, stride) / work(taps, 1);
        assert!(ratio <= 1.5, "{taps} taps with the stride {stride}: {ratio}");
    }
}
