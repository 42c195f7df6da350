//! Adds nodes to a region. Equal nodes are merged, and arrays that are empty or repeat one value
//! are simplified.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::array::ElementType;
use crate::array::offset::Offsets;
use crate::hlo::{BinaryOp, Direction, Literal, Op};
use crate::lower::graph::{Array, ArrayType, Kind, Node, Origin, Region};

/// A region under construction.
pub(super) struct GraphBuilder {
    pub region: Region,
    /// The index of each node, for merging equal ones.
    pub ids: FxHashMap<Rc<Node>, usize>,
    pub offsets: Offsets,
    /// The instruction being translated.
    pub origin: Origin,
    /// Whether the region becomes GPU kernels, rather than serial loops.
    pub parallel: bool,
    /// The parameters that may be updated in place: a loop's state, and those that are donated.
    pub owned_parameters: FxHashSet<usize>,
}

impl GraphBuilder {
    pub fn new(name: &str, parallel: bool) -> GraphBuilder {
        GraphBuilder {
            region: Region { name: name.into(), ..Region::default() },
            ids: FxHashMap::default(),
            offsets: Offsets::default(),
            origin: Origin { name: name.into(), line: None },
            parallel,
            owned_parameters: FxHashSet::default(),
        }
    }

    pub fn finish(mut self, results: Vec<Array>) -> Region {
        self.region.results = results;
        if self.parallel {
            self.fold_transposes_into_products();
        }
        self.region
    }

    pub fn type_of(&self, array: Array) -> ArrayType {
        self.region.type_of(array)
    }

    /// Adds a node unless an equal one exists, and returns its outputs.
    pub fn add(&mut self, kind: Kind, operands: &[Array], outputs: &[ArrayType]) -> Vec<Array> {
        let empty = outputs.iter().all(|output| output.count == 0);
        if empty && !matches!(kind, Kind::Parameter(_) | Kind::Constant(_)) {
            return outputs.iter().map(|output| self.constant(output.element, &[])).collect();
        }
        let node = Node { kind, operands: operands.to_vec(), outputs: outputs.to_vec() };
        let index = *self.ids.entry(Rc::new(node)).or_insert_with_key(|node| {
            self.region.nodes.push(node.clone());
            self.region.origins.push(self.origin.clone());
            self.region.nodes.len() - 1
        });
        self.region.outputs(index).collect()
    }

    pub fn add_one(
        &mut self,
        kind: Kind,
        operands: &[Array],
        element: ElementType,
        count: u64,
    ) -> Array {
        self.add(kind, operands, &[ArrayType { element, count }])[0]
    }

    pub fn parameter(&mut self, ty: ArrayType) -> Array {
        let parameter = self.add(Kind::Parameter(self.region.parameters.len()), &[], &[ty])[0];
        self.region.parameters.push(parameter);
        parameter
    }

    /// A constant whose elements are all equal becomes a broadcast scalar, which takes no memory.
    pub fn constant(&mut self, element: ElementType, bytes: &[u8]) -> Array {
        let size = element.bytes() as usize;
        let count = (bytes.len() / size) as u64;
        if count > 1 && bytes.chunks(size).all(|other| other == &bytes[..size]) {
            let scalar = self.constant(element, &bytes[..size]);
            return self.splat(scalar, count);
        }
        self.add_one(Kind::Constant(bytes.into()), &[], element, count)
    }

    pub fn literal(&mut self, literal: &Literal) -> Array {
        self.constant(literal.shape().element(), literal.bytes())
    }

    /// An array of `count` elements that all have these bits.
    pub fn filled(&mut self, element: ElementType, bits: i128, count: u64) -> Array {
        let scalar = self.constant(element, &bits.to_le_bytes()[..element.bytes() as usize]);
        self.splat(scalar, count)
    }

    /// An integer constant of the type and count of `like`.
    pub fn constant_like(&mut self, like: Array, number: i128) -> Array {
        let ArrayType { element, count } = self.type_of(like);
        self.filled(element, number, count)
    }

    pub fn copy(&mut self, source: Array) -> Array {
        self.add(Kind::Copy(self.region.nodes.len()), &[source], &[self.type_of(source)])[0]
    }

    /// An elementwise operation. Scalar operands are broadcast, and if all are scalars or
    /// broadcasts of scalars, it is computed once.
    pub fn elementwise(&mut self, op: Op, operands: &[Array], element: ElementType) -> Array {
        let counts = operands.iter().map(|&operand| self.type_of(operand).count);
        let count = counts.into_iter().find(|&count| count != 1).unwrap_or(1);
        let scalars: Option<Vec<Array>> = operands.iter().map(|&x| self.as_scalar(x)).collect();
        if let Some(scalars) = scalars {
            let scalar = self.add_one(Kind::Elementwise(op), &scalars, element, 1);
            return self.splat(scalar, count);
        }
        let operands: Vec<Array> = operands.iter().map(|&x| self.splat(x, count)).collect();
        self.add_one(Kind::Elementwise(op), &operands, element, count)
    }

    pub fn binary(&mut self, op: BinaryOp, x: Array, y: Array) -> Array {
        self.elementwise(Op::Binary(op), &[x, y], self.type_of(x).element)
    }

    /// A binary operation whose second operand is an integer constant.
    pub fn binary_with(&mut self, op: BinaryOp, x: Array, number: i128) -> Array {
        let y = self.constant_like(x, number);
        self.binary(op, x, y)
    }

    pub fn compare(&mut self, direction: Direction, x: Array, y: Array) -> Array {
        self.elementwise(Op::Compare(direction.into()), &[x, y], ElementType::Pred)
    }

    pub fn select(&mut self, condition: Array, x: Array, y: Array) -> Array {
        self.elementwise(Op::Select, &[condition, x, y], self.type_of(x).element)
    }

    pub fn convert(&mut self, x: Array, element: ElementType) -> Array {
        if self.type_of(x).element == element {
            x
        } else {
            self.elementwise(Op::Convert, &[x], element)
        }
    }
}
