//! `dot` and `convolution`.

use itertools::Itertools;
use llscribe::array::ElementType::*;

use crate::generator::{Generator, Value, WILD, braced};
use crate::operands::exact_limit;
use crate::random::count;
use crate::reduction::STEPS;

impl Generator {
    /// Two factors whose products sum exactly, and their result, which may be of a wider type.
    fn factors_of(&self, x: &Value, other: &[u64], terms: u64, dims: &[u64]) -> [Value; 3] {
        let limit = (exact_limit(F32) / 2.0 / terms.max(1) as f64).sqrt();
        let x = self.bounded(&self.computable(x), limit);
        let wider = match x.element() {
            Pred | S8 | U8 | S16 => S32,
            F16 | BF16 => F32,
            element => element,
        };
        let element = self.pick(&[x.element(), wider]);
        let y = self
            .bounded(&self.operand(self.pick(&[x.element(), x.element(), element]), other), limit);
        let bound = Some(2.0 * x.bound * y.bound * terms as f64)
            .filter(|&bound| bound <= exact_limit(element));
        let is_exact = x.element().component().is_float();
        [x, y, Value::planned(element, dims, bound.filter(|_| is_exact).unwrap_or(WILD))]
    }

    pub fn dot(&self, x: &Value) -> Option<Vec<Value>> {
        let order = self.shuffled(0..x.rank());
        let (batch, rest) = order.split_at(self.pick(&[0, 0, 1, 2]).min(x.rank()));
        let summed = &rest[..self.pick(&[0, 1, 1, 1, 2]).min(rest.len())];
        let free = (0..self.below(3)).map(|_| self.dim()).collect_vec();
        (count(&free) * x.element_count() <= 20_000).then_some(())?;
        self.contract(x, batch, summed, &free, |dims| self.affordable(dims, x))
    }

    /// The other factor has the dimensions `free` besides those that it shares with `x`.
    pub fn contract(
        &self,
        x: &Value,
        batch: &[usize],
        summed: &[usize],
        free: &[u64],
        accept: impl Fn(&[u64]) -> Option<()>,
    ) -> Option<Vec<Value>> {
        let sizes = |dims: &[usize]| dims.iter().map(|&dim| x.dims()[dim]).collect_vec();
        let shared = [batch, summed].concat();
        let (mut other, rank) = (free.to_vec(), shared.len() + free.len());
        let places = self.shuffled(self.positions(shared.len(), rank));
        places.iter().zip(sizes(&shared)).sorted().for_each(|(&at, size)| other.insert(at, size));
        let own = (0..x.rank()).filter(|dim| !shared.contains(dim)).collect_vec();
        let dims = [sizes(batch), sizes(&own), free.to_vec()].concat();
        accept(&dims).filter(|()| count(&other) <= 20_000)?;
        let [x, y, result] = self.factors_of(x, &other, count(&sizes(summed)), &dims);
        let (other_batch, other_summed) = places.split_at(batch.len());
        let [a, b, c, d] = [batch, summed, other_batch, other_summed].map(braced);
        let left = format!("lhs_batch_dims={a}, lhs_contracting_dims={b}");
        let right = format!("rhs_batch_dims={c}, rhs_contracting_dims={d}");
        Some(vec![self.emit(&result, format!("dot({x},{y}), {left}, {right}"))])
    }

    pub fn convolution(&self, x: &Value) -> Option<Vec<Value>> {
        (x.element() != Pred && (2..=5).contains(&x.rank()) && x.element_count() <= 3000)
            .then_some(())?;
        self.convolve(x, &self.shuffled(0..x.rank()), self.size(1..=3), self.one_in(4))
    }

    /// `order` lists the dimensions of the batch, of the features, and then the spatial ones. The gradient
    /// of a strided convolution dilates its input, and nothing else.
    pub fn convolve(
        &self,
        x: &Value,
        order: &[usize],
        outputs_per_group: u64,
        is_gradient: bool,
    ) -> Option<Vec<Value>> {
        let sizes = order.iter().map(|&dim| x.dims()[dim]).collect_vec();
        let steps: [&[u64]; 3] = if is_gradient { [&[1], &[1, 2, 2, 3], &[1]] } else { [STEPS; 3] };
        let window = self.window(&sizes[2..], steps, true)?;
        let (mut groups, grouped) = ([1, 1], self.pick(&[0, 1, 1]));
        groups[grouped] =
            self.pick(&(1..=4).filter(|&n| sizes[grouped].is_multiple_of(n)).collect_vec());
        let (outputs, features) = (outputs_per_group * groups[grouped], sizes[1] / groups[1]);
        let kernel = [&[outputs, features], &window.sizes[..]].concat();
        let result = [&[sizes[0] / groups[0], outputs], &window.positions[..]].concat();
        (count(&result) * count(&kernel[1..]).max(10) <= 60_000).then_some(())?;
        let orders = [order.to_vec(), self.shuffled(0..x.rank()), self.shuffled(0..x.rank())];
        let labels = |roles: &str, order: &[usize]| -> String {
            arranged(&format!("{roles}012").chars().collect_vec(), order).into_iter().collect()
        };
        let [x, y, like] = self.factors_of(
            x,
            &arranged(&kernel, &orders[1]),
            count(&kernel[1..]),
            &arranged(&result, &orders[2]),
        );
        let operation = format!(
            "convolution({x},{y}), {}, dim_labels={}_{}->{}, batch_group_count={}, feature_group_count={}",
            window.text,
            labels("bf", &orders[0]),
            labels("oi", &orders[1]),
            labels("bf", &orders[2]),
            groups[0],
            groups[1]
        );
        Some(vec![self.emit(&like, operation)])
    }
}

/// Puts each item at its place.
fn arranged<T: Copy>(items: &[T], places: &[usize]) -> Vec<T> {
    places.iter().zip(items).sorted_by_key(|pair| pair.0).map(|pair| *pair.1).collect()
}
