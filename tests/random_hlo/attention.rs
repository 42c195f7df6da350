//! A product, a softmax and a product, in forms that the compiler fuses and in some that it must not.
//!
//! The scores lie at least 128 apart, so every weight is exactly 0 or 1.

use itertools::Itertools;
use llscribe::array::ElementType::*;

use crate::generator::{Generator, Value, WILD};

impl Generator {
    pub fn attention(&self) -> Option<Vec<Value>> {
        let element = self.pick(&[BF16, BF16, F16, F32]);
        let [heads, group] = [(); 2].map(|()| self.pick(&[1, 1, 2]));
        let [queries, keys] = [&[16, 20, 66][..], &[16, 40, 130]].map(|sizes| self.near(sizes));
        let [depth, width] = [(); 2].map(|()| self.near(&[8, 16, 16, 20, 32]));
        let q = self.input(element, &[heads, group, queries, depth]);
        let dots = self.contract(&q, &[0], &[3], &[keys], |_| Some(()))?.remove(0);

        // Dimension `at` of `[heads, group, queries, keys]` goes to `place(at)`.
        let order = if self.one_in(2) { self.shuffled(0..4) } else { vec![0, 1, 2, 3] };
        let place = |dim: usize| order.iter().position(|&it| it == dim).unwrap();
        let scores = self.scores(&self.transpose(&dots, &order), [2, 3].map(place));
        let along = place(if self.one_in(8) { 2 } else { 3 });
        let weights = self.convert(&self.softmax(&scores, along), element).with_bound(1.0);
        self.offer(self.one_in(8).then(|| weights.clone()));
        let sums = self.contract(&weights, &[place(0)], &[place(3)], &[width], |_| Some(()))?;
        // Adding zero leaves no negative one, whose sign depends on the order of the sum.
        Some(vec![self.with_number("add", &sums[0], 0).with_bound(WILD)])
    }

    /// No two are equal along either of these dimensions, unless they are masked.
    fn scores(&self, dots: &Value, dims: [usize; 2]) -> Value {
        let dots = self.convert(&self.whole(dots, 100.0), F32);
        let [query, key] =
            dims.map(|dim| self.emit(&dots, format!("iota(), iota_dimension={dim}")));
        let bias = self.with_number("multiply", &self.apply("add", &query, &key), 128);
        let scores = self.apply("add", &self.with_number("multiply", &dots, 1 << 16), &bias);
        let mask = match self.below(4) {
            0 => self.compare("GE", &query, &key),
            1 => self.operand(Pred, dots.dims()),
            2 => {
                let dim = self.pick(&dims);
                self.broadcast(&self.input(Pred, &[dots.dims()[dim]]), dots.dims(), &[dim])
            }
            _ => return scores,
        };
        self.select(&mask, &scores, &self.splat(&scores, "-inf"))
    }

    fn softmax(&self, x: &Value, dim: usize) -> Value {
        let kept = (0..x.rank()).filter(|&it| it != dim).collect_vec();
        let like = x.resized(&kept.iter().map(|&it| x.dims()[it]).collect_vec());
        let reduced = |x: &Value, op: &str, initial: &str| {
            let initial = self.splat(&x.resized(&[]), initial);
            let combiner = self.computation(|| {
                let pair = self.scalar_parameters(&[x.clone(), x.clone()]);
                self.apply(op, &pair[0], &pair[1]);
            });
            let operation =
                format!("reduce({x},{initial}), dimensions={{{dim}}}, to_apply={combiner}");
            self.broadcast(&self.emit(&like, operation), x.dims(), &kept)
        };
        let shifted = self.apply("subtract", x, &reduced(x, "maximum", "-inf"));
        let shares = self.emit(&shifted.with_bound(WILD), format!("exponential({shifted})"));
        self.apply("divide", &shares, &reduced(&shares, "add", "0"))
    }
}
