//! Programs with sizes on both sides of the points at which the compiler changes its strategy.

use llscribe::array::ElementType::{self, *};

use crate::generator::{Generator, Value};

const ROWS: &[u64] = &[2, 4, 5, 8, 16, 17, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 20_000];

impl Generator {
    /// A size at or near one of these.
    pub fn near(&self, sizes: &[u64]) -> u64 {
        let size = self.pick(sizes);
        self.pick(&[size, size, size - 1, size + 1, size + 4, self.size(size.div_ceil(2)..=size)])
            .max(1)
    }

    /// A number of lines of this length that keeps the array small.
    fn lines(&self, len: u64) -> u64 {
        self.size(1..=(6000 / len).clamp(2, 70))
    }

    pub fn large(&self) -> Vec<Value> {
        std::iter::repeat_with(|| self.try_large(self.element())).flatten().next().unwrap()
    }

    fn try_large(&self, element: ElementType) -> Option<Vec<Value>> {
        let start = |dims: &[u64]| {
            let x = self.input(element, dims);
            self.offer([x.clone()]);
            if self.one_in(3) { self.binary(&x).unwrap().remove(0) } else { x }
        };
        let line = |len: u64| start(&[self.lines(len), len]);
        match self.below(52) {
            35..=39 => self.attention(),
            40..=46 => {
                // Tiles of each size, a few rows, and sums that are long enough to be divided.
                let sizes = self.pick(&[
                    [64, 64, 64],
                    [130, 40, 32],
                    [8, 200, 64],
                    [200, 4, 16],
                    [16, 8, 1100],
                ]);
                let [m, n, k] = sizes.map(|size| self.near(&[size]));
                let element = self.pick(&[BF16, BF16, F16, S8, F64, F32]);
                let x = match self.one_in(4) {
                    true => self.convert(&self.input(S8, &[m, k]), element),
                    false => self.input(element, &[m, k]),
                };
                let (x, summed) =
                    if self.one_in(2) { (x, 1) } else { (self.transpose(&x, &[1, 0]), 0) };
                let y = self.contract(&x, &[], &[summed], &[n], |_| Some(()))?.remove(0);
                if self.one_in(2) { self.binary(&y) } else { Some(vec![y]) }
            }
            47..=49 => {
                let dims =
                    [self.size(1..=2), self.size(2..=4), self.size(2..=4), self.pick(&[3, 8])];
                let x = self.input(self.pick(&[BF16, F16, S8, F32]), &dims);
                self.convolve(&x, &[0, 3, 1, 2], self.near(&[8]), true)
            }
            50 | 51 => self.leading(&line(self.near(&[100, 2048, 5000])), self.size(1..=60)),
            32..=34 => self.overlaps(element),
            0..=9 => Some(self.chain(line(self.near(ROWS)), &[1, 1, 1, 1, 1, 1, 1, 0])),
            10..=13 => {
                let len = self.near(&[8, 32, 33, 40, 64, 150, 600]);
                let inner = self.near(&[2, 4, 16, 32, 130]).min(12_000 / len);
                Some(self.chain(start(&[self.pick(&[1, 1, 2]), len, inner]), &[1, 1, 1, 2]))
            }
            14 => {
                let inner = self.pick(&[1, 1, 1, 3, 8, 128, 130]);
                let len = self.near(&[32_768, 36_000, 41_000]).div_ceil(inner.min(128));
                Some(self.chain(start(&[len, inner]), &[0]))
            }
            15..=19 => {
                let [rows, columns] = [(); 2].map(|()| self.near(&[8, 32, 34, 64, 70]));
                Some(self.transposes(&start(&self.shuffled([
                    rows,
                    columns,
                    self.pick(&[1, 1, 2, 3]),
                ]))))
            }
            20..=22 => {
                let [m, n] = [(); 2].map(|()| self.near(&[1, 16, 16, 20, 65]));
                let x = start(&[self.pick(&[1, 1, 2]), m, self.near(&[8, 8, 16, 33])]);
                let (x, summed) =
                    if self.one_in(2) { (x, 2) } else { (self.transpose(&x, &[0, 2, 1]), 1) };
                self.contract(&x, &[0], &[summed], &[n], |_| Some(()))
            }
            23 => {
                let x = start(&[2, self.size(3..=6), self.size(3..=6), self.pick(&[2, 4, 8])]);
                self.convolve(&x, &[0, 3, 1, 2], self.near(&[16]), false)
            }
            24 | 25 => self.cumulative(&self.squeezed(line(self.near(&ROWS[6..14])))),
            26 => self.cumulative(&start(&match self.one_in(4) {
                true => vec![self.near(&[32_768, 37_000])],
                false => vec![self.near(&[512, 600, 4100]), self.size(2..=3)],
            })),
            29 => self.sort(&self.squeezed(line(self.near(&[32, 64, 256, 256, 512, 2048])))),
            27 | 28 => self.scatter(&line(self.near(&[8, 128, 512]))),
            _ => Some(vec![line(self.near(&[32, 128, 512]))]),
        }
    }

    fn squeezed(&self, x: Value) -> Value {
        if self.one_in(2) { self.reshape(&x, &[x.element_count()]) } else { x }
    }

    /// Reductions that feed each other, along some of these dimensions.
    fn chain(&self, mut x: Value, dims: &[usize]) -> Vec<Value> {
        for _ in 0..self.below(4) {
            x = self.normalise_along(&x, &[self.pick(dims)]);
            self.offer(self.one_in(4).then(|| x.clone()));
        }
        let mut results = self.reduce_along(&x, &[self.pick(dims)]);
        results.extend(self.one_in(2).then_some(x));
        results
    }

    /// Transposes with elementwise work on both sides, perhaps several in one kernel.
    fn transposes(&self, x: &Value) -> Vec<Value> {
        let order = self.shuffled(0..x.rank());
        let mut result = self.transpose(x, &order);
        for _ in 0..self.below(4) {
            let other = self.transpose(&self.operand(self.element(), x.dims()), &order);
            result = self.mix(&result, &self.convert(&other, x.element()));
        }
        vec![result]
    }
}
