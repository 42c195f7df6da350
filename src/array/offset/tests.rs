//! The algebra against plain arithmetic, at every value of two unknowns.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Atom, Offset, Offsets};

fn value(o: &Offsets, offset: Offset, unknowns: [i128; 2]) -> i128 {
    let term = |&(atom, scale): &(Atom, i128)| {
        let dividend = |inner| Some(value(o, inner, unknowns)).filter(|&n| n >= 0).unwrap();
        scale
            * match atom {
                Atom::Variable(id, _) => unknowns[id as usize - 1],
                Atom::Quotient(inner, by) => dividend(inner) / i128::from(by),
                Atom::Remainder(inner, by) => dividend(inner) % i128::from(by),
                Atom::Clamped(inner, bound) => {
                    value(o, inner, unknowns).clamp(0, i128::from(bound) - 1)
                }
            }
    };
    o.sum(offset).terms.iter().map(term).sum::<i128>() + o.sum(offset).constant
}

fn size() -> impl Strategy<Value = u64> {
    select(&[1, 2, 2, 3, 4, 4, 5, 6, 8, 12, 24][..])
}

proptest! {
    #[test]
    fn offsets_keep_their_values(
        bounds in [size(), size()],
        steps in prop::collection::vec((0..7, any::<[Index; 2]>(), size(), size(), -9..9i128), 1..16),
    ) {
        let o = Offsets::default();
        let mut known = vec![o.variable(bounds[0] * 4), o.variable(bounds[1])];
        let points = (0..bounds[0] * 4).cartesian_product(0..bounds[1]);
        let points = points.map(|(x, y)| [x.into(), y.into()]).collect_vec();
        let values = |offset| points.iter().map(|&at| value(&o, offset, at)).collect_vec();
        for (kind, picks, first, second, shift) in steps {
            let [x, y] = picks.map(|pick| *pick.get(&known[known.len().saturating_sub(4)..]));
            let (m, n) = (i128::from(first), i128::from(second));
            let lift = -values(x).into_iter().min().unwrap().min(0);
            let natural = o.plus(x, lift);
            let mut check = |result: Offset, holds: &dyn Fn(i128, i128, i128) -> bool| {
                let (least, greatest) = o.range(result);
                for (result, x, y) in itertools::multizip((values(result), values(x), values(y))) {
                    assert!(holds(result, x, y) && (least..=greatest).contains(&result));
                }
                known.push(result);
            };
            match kind {
                0 => check(o.linear([(x, m), (y, shift)], shift), &|r, x, y| r == x * m + (y + 1) * shift),
                1 => check(o.mul_add(x, first, y), &|r, x, y| r == x * m + y),
                2 => {
                    let (quotient, remainder) = o.div_rem(natural, first);
                    check(quotient, &|r, x, _| r == (x + lift) / m);
                    check(remainder, &|r, x, _| r == (x + lift) % m);
                }
                3 => {
                    let at = o.coordinates(natural, &[1 << 40, first, second]);
                    check(o.mul_add(at[1], second, at[2]), &|r, x, _| r == (x + lift) % (m * n));
                    check(o.mul_add(at[0], first, at[1]), &|r, x, _| r == (x + lift) / n);
                    check(o.mul_add(at[2], first, at[1]), &|r, x, _| r == (x + lift) % n * m + (x + lift) / n % m);
                }
                4 => check(o.confined(o.plus(x, shift), first), &|r, x, _| {
                    (0..m).contains(&r) && (r == x + shift || !(0..m).contains(&(x + shift)))
                }),
                5 => {
                    let parts = o.decompose(x, &[first * second, second, 1]);
                    check(o.linear(parts.into_iter().zip([m * n, n, 1]), 0), &|r, x, _| r == x);
                    let shifted = o.plus(o.atom(Atom::Variable(1, bounds[0] * 4)), shift);
                    let free = o.unconfined(o.confined(shifted, first));
                    let mut kept = points.iter().filter(|at| (0..m).contains(&(at[0] + shift)));
                    assert!(kept.all(|&at| value(&o, free, at) == at[0] + shift));
                }
                _ => {
                    let (coarse, bound, ..) = o.coarsened(x, first);
                    check(coarse, &|r, x, _| (0..bound.into()).contains(&r) == (0..m).contains(&x));
                }
            }
        }
    }
}
