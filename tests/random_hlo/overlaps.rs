//! Programs that read elements many times, and are large enough for kernels that exploit it.

use itertools::Itertools;
use llscribe::array::ElementType;

use crate::generator::{Generator, Value, braced};
use crate::movement::padded;
use crate::random::count;
use crate::reduction::Window;

impl Generator {
    pub fn overlaps(&self, element: ElementType) -> Option<Vec<Value>> {
        let minor = self.pick(&[&[][..], &[3], &[16], &[50], &[64], &[129], &[9, 8], &[20, 24]]);
        let outer = self.pick(&[&[][..], &[], &[2]]);
        let kind = self.below(5);
        // A broadcast needs so many vectors, not elements.
        let lanes = if kind == 2 { (16 / element.bytes()).min(8) } else { 1 };
        let rows = lanes * self.size(40_000..=100_000) / count(minor) / count(outer);
        let x = self.input(element, &[outer, &[rows], minor].concat());
        match kind {
            0 | 1 => Some(self.reduce_over(&x, &self.small_window(x.dims())?)),
            2 => {
                let map = (0..x.rank()).filter(|&dim| dim != outer.len()).collect_vec();
                let bias = self.input(element, &[outer, minor].concat());
                let biased = self.mix(&x, &self.broadcast(&bias, x.dims(), &map));
                Some(vec![if self.one_in(3) {
                    self.normalise_along(&biased, &[x.rank() - 1])
                } else {
                    biased
                }])
            }
            _ => {
                let other = if self.one_in(3) { self.input(element, x.dims()) } else { x.clone() };
                let neighbours =
                    (0..self.size(2..=6)).map(|_| self.moved(self.pick(&[&x, &other])));
                Some(vec![neighbours.fold(x.clone(), |sum, next| self.mix(&sum, &next))])
            }
        }
    }

    fn small_window(&self, dims: &[u64]) -> Option<Window> {
        let side = |&dim: &u64| {
            let (size, stride) =
                self.pick(&[(1, 1), (1, 1), (2, 1), (3, 1), (3, 1), (3, 2), (5, 1)]);
            let (spread, [low, high]) =
                (self.pick(&[1, 1, 1, 2]), [(); 2].map(|()| self.signed(0, size as i64 - 1)));
            let room = padded(dim, 0, low, high)?.checked_sub((size - 1) * spread + 1)?;
            Some((size, room / stride + 1, stride, spread, format!("{low}_{high}")))
        };
        let (sizes, positions, strides, spreads, pads): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            dims.iter().map(side).collect::<Option<Vec<_>>>()?.into_iter().multiunzip();
        let [size, stride, spread] = [&sizes, &strides, &spreads].map(|all| all.iter().join("x"));
        let pad = pads.join("x");
        let text = format!("window={{size={size} stride={stride} rhs_dilate={spread} pad={pad}}}");
        (count(&sizes) <= 30).then_some(Window { text, sizes, positions })
    }

    /// An array moved a little along one dimension. What falls off wraps around, or is lost.
    fn moved(&self, x: &Value) -> Value {
        let dim = self.below(x.rank());
        let size = x.dims()[dim];
        let by = self.size(1..=(size - 1).min(2));
        if self.one_in(3) {
            let cut = self.pick(&[by, size - by]);
            let [front, back] = [(0, cut), (cut, size)].map(|(start, end)| {
                let mut ranges = x.dims().iter().map(|&size| (0, size)).collect_vec();
                ranges[dim] = (start, end);
                let dims = ranges.iter().map(|(start, end)| end - start).collect_vec();
                let ranges = braced(ranges.iter().map(|(start, end)| format!("[{start}:{end}]")));
                self.emit(&x.resized(&dims), format!("slice({x}), slice={ranges}"))
            });
            return self.emit(x, format!("concatenate({back},{front}), dimensions={{{dim}}}"));
        }
        let (low, fill) = (self.pick(&[1, -1]) * by as i64, self.operand_like(&x.resized(&[])));
        let lows = (0..x.rank()).map(|other| if other == dim { low } else { 0 });
        let padding = lows.map(|low| format!("{low}_{}", -low)).join("x");
        self.emit(x, format!("pad({x},{fill}), padding={padding}"))
    }
}
