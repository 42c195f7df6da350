//! Where the elements of a view lie: strides, an origin, the edges that it may reach past, and a
//! swizzle.

use itertools::Itertools;

use super::address::{Address, advance};
use super::offset::Algebra;
use super::swizzle::Swizzle;
use crate::{Builder, I32, I64, Type, Value};

/// A coordinate `i` is within the edge if `start + i` is in `0..len`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Edge {
    pub start: Value,
    pub len: Value,
}

#[derive(Clone, Debug)]
pub(super) struct Dim {
    pub extent: Value,
    /// In elements.
    pub stride: Value,
    pub edges: Vec<Edge>,
}

/// Its integers are `i32` or `i64`. Origins are signed, and all else is unsigned.
#[derive(Clone, Debug)]
pub(super) struct Geometry {
    pub dims: Vec<Dim>,
    /// The offset of the first element, in a type that holds every offset.
    pub origin: Value,
    /// The coordinates and strides whose products make the origin.
    pub origin_terms: Vec<(Value, Value)>,
    /// An `i1`: whether the coordinates of the dimensions that were dropped are within their edges.
    pub exists: Value,
    /// Whether any coordinates may be accessed, and not only those within the extents.
    pub is_padded: bool,
    /// What is read past an edge, if that is not zero.
    pub padding: Option<Value>,
    pub swizzle: Option<Swizzle>,
    /// How many elements along the minor dimension are known to be aligned, contiguous, and on one
    /// side of every edge, from each multiple of that number on.
    pub granule: u32,
}

impl Geometry {
    pub fn new(b: &Builder<'_>, ty: Type, dims: impl Iterator<Item = (Value, Value)>) -> Geometry {
        Geometry {
            dims: dims.map(|(extent, stride)| Dim { extent, stride, edges: Vec::new() }).collect(),
            origin: b.zero(ty),
            origin_terms: Vec::new(),
            exists: b.bool(true),
            is_padded: false,
            padding: None,
            swizzle: None,
            granule: 0,
        }
    }

    /// This with its own extents as edges.
    pub fn padded(mut self, b: &Builder<'_>) -> Geometry {
        if !std::mem::replace(&mut self.is_padded, true) {
            self.dims
                .iter_mut()
                .for_each(|dim| dim.edges.push(Edge { start: b.i32(0), len: dim.extent }));
        }
        self
    }

    /// Makes `to` the first coordinate of a dimension.
    pub fn move_origin(&mut self, b: &Builder<'_>, dim: usize, to: Value) {
        let (ty, Dim { stride, edges, .. }) = (self.origin.ty(), &mut self.dims[dim]);
        for edge in edges {
            let ty = widest(&[edge.start, to]);
            edge.start = b.add(b.sext(edge.start, ty), b.sext(to, ty));
        }
        // A GPU multiplies two unsigned words in one instruction.
        let wide =
            if is_forward(b, to) { b.zext_or_trunc(to, ty) } else { b.sext_or_trunc(to, ty) };
        let step = b.mul(wide, b.zext_or_trunc(*stride, ty));
        (self.origin, self.granule) = (b.add(self.origin, step), 0);
        self.origin_terms.push((to, *stride));
    }

    /// Drops a dimension, at its first coordinate.
    pub fn drop_dim(&mut self, b: &Builder<'_>, dim: usize) {
        for edge in self.dims.remove(dim).edges {
            self.exists = b.and(self.exists, edge.holds(b, b.i32(0), false));
        }
    }

    pub fn is_inside(&self, b: &Builder<'_>, coordinates: &[Value]) -> Value {
        let dims = self.dims.iter().zip(coordinates);
        let tests = dims.flat_map(|(dim, &at)| dim.edges.iter().map(move |edge| (edge, at)));
        tests.fold(self.exists, |inside, (edge, at)| {
            b.and(inside, edge.holds(b, at, self.is_padded))
        })
    }

    pub fn is_within_extents(&self, b: &Builder<'_>, coordinates: &[Value]) -> Value {
        let dims = self.dims.iter().zip(coordinates).filter(|_| !self.is_padded);
        dims.fold(b.bool(true), |inside, (dim, &at)| {
            b.and(inside, Edge { start: b.i32(0), len: dim.extent }.holds(b, at, true))
        })
    }

    pub fn has_edges(&self, b: &Builder<'_>) -> bool {
        self.exists != b.bool(true) || self.dims.iter().any(|dim| !dim.edges.is_empty())
    }

    pub fn is_swizzled(&self) -> bool {
        self.swizzle.is_some()
    }

    /// Whether an aligned run of elements along a dimension is one piece of memory.
    pub fn is_contiguous(&self, b: &Builder<'_>, dim: usize, lanes: u32) -> bool {
        b.as_u128(self.dims[dim].stride) == Some(1)
            && self.swizzle.is_none_or(|swizzle| lanes.ilog2() <= swizzle.base)
    }

    /// Whether the run from a minor coordinate on lies within one granule.
    pub fn keeps_together(&self, b: &Builder<'_>, at: Value, lanes: u32) -> bool {
        lanes <= self.granule && Algebra::of(b).known_factor(at) >= lanes.into()
    }

    /// The numbers that are not known to be multiples of `lanes`, and would make it the granule if
    /// they were.
    pub fn doubts(&self, b: &Builder<'_>, minor: usize, lanes: u32) -> Vec<Value> {
        let algebra = Algebra::of(b);
        let factor = |value| algebra.known_factor(value).min(lanes.into());
        let terms =
            self.origin_terms.iter().filter(|term| factor(term.0) * factor(term.1) < lanes.into());
        let origins = terms.map(|&(at, stride)| if stride.is_constant() { at } else { stride });
        let others = self.dims.iter().enumerate().filter(|&(dim, _)| dim != minor);
        let strides =
            others.filter(|(_, dim)| b.as_u128(dim.extent) != Some(1)).map(|it| it.1.stride);
        let edges = self.dims[minor].edges.iter().flat_map(|edge| [edge.start, edge.len]);
        origins
            .chain(strides)
            .chain(edges)
            .filter(|&it| factor(it) < lanes.into())
            .unique()
            .collect()
    }

    /// An element's address, and a power of two that divides its offset. Past an edge the address is
    /// arbitrary, so no step promises to stay in bounds.
    ///
    /// The steps are ordered so that a loop which moves the origin shares most: first the strides of
    /// run time, then the other coordinates, then the origin, and last a constant, which llc folds.
    pub fn locate(&self, b: &Builder<'_>, base: Address, coordinates: &[Value]) -> (Value, u64) {
        let (algebra, ty) = (Algebra::of(b), self.origin.ty());
        let (mut fixed, mut strided) = (b.zero(ty), b.zero(ty));
        for (dim, &at) in self.dims.iter().zip(coordinates) {
            // A coordinate before the origin of a padded tile is negative, and still has an element.
            let at = if self.is_padded { b.sext_or_trunc(at, ty) } else { b.zext_or_trunc(at, ty) };
            let sum = if dim.stride.is_constant() { &mut fixed } else { &mut strided };
            *sum = b.add(*sum, b.mul(at, b.zext_or_trunc(dim.stride, ty)));
        }
        let factors = [strided, fixed, self.origin].map(|part| algebra.known_factor(part));
        let factor = factors.into_iter().min().unwrap_or(1);
        if let Some(swizzle) = self.swizzle {
            let pointer = swizzle.locate(b, base, self.origin, b.add(strided, fixed));
            return (pointer, factor.min(1 << swizzle.base));
        }
        let (o, offset) = (algebra.offsets(), algebra.offset(fixed));
        let (variable, constant) = o.split_constant(offset);
        // A step is read as signed, so the parts must not wrap on their own.
        let steps = match [offset, variable].iter().all(|&it| o.always_in_bounds(it, 1 << 30)) {
            true => {
                vec![strided, algebra.value(variable, ty), self.origin, b.constant(ty, constant)]
            }
            false if ty == I32 => vec![b.add(fixed, self.origin)],
            false => vec![strided, fixed, self.origin],
        };
        (advance(b, base.pointer, &steps), factor)
    }
}

impl Edge {
    /// Unless the coordinate is `unbounded`, it is known to be below 2^31.
    fn holds(self, b: &Builder<'_>, at: Value, unbounded: bool) -> Value {
        let ty = widest(&[self.start, self.len, at]);
        let (start, len) = (b.sext(self.start, ty), b.zext(self.len, ty));
        let at = if unbounded { b.sext(at, ty) } else { b.zext(at, ty) };
        match is_forward(b, self.start) && !unbounded {
            // All of a tile's tests then share the subtraction.
            true => b.slt(at, b.sub(len, start)),
            false => b.ult(b.add(start, at), len),
        }
    }
}

/// Whether an origin is known to be in `0..2^31`.
fn is_forward(b: &Builder<'_>, origin: Value) -> bool {
    Algebra::of(b).greatest(origin) <= i32::MAX as u64
}

pub(super) fn widest(values: &[Value]) -> Type {
    if values.iter().any(|value| value.ty() == I64) { I64 } else { I32 }
}
