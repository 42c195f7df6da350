//! Turns the fuzzer's bytes into arguments: mostly sensible ones, and some at the edges.

use std::cell::Cell;

use llscribe::array::{ElementType, Shape};
use llscribe::*;

pub struct Choices<'a> {
    bytes: &'a [u8],
    used: Cell<usize>,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Choices { bytes, used: Cell::new(0) }
    }

    pub fn is_spent(&self) -> bool {
        self.used.get() >= self.bytes.len()
    }

    /// The next byte, or 0 at the end. Every choice is simplest at 0, so that recursion stops.
    pub fn byte(&self) -> u8 {
        self.bytes.get(self.used.replace(self.used.get() + 1)).copied().unwrap_or(0)
    }

    pub fn one_of<T: Clone>(&self, options: &[T]) -> T {
        options[usize::from(self.byte()) % options.len()].clone()
    }

    pub fn list<T>(&self, mut item: impl FnMut() -> T) -> Vec<T> {
        (0..self.byte() % 5).map(|_| item()).collect()
    }

    /// A small number, or one next to a power of two.
    pub fn u64(&self) -> u64 {
        match self.byte() {
            byte @ ..192 => u64::from(byte % 9),
            byte => (1u64 << (byte % 64))
                .wrapping_mul(self.one_of(&[1, 2]))
                .wrapping_add_signed(self.one_of(&[0, -1, 1])),
        }
    }

    pub fn u32(&self) -> u32 {
        self.u64() as u32
    }

    pub fn usize(&self) -> usize {
        self.u64() as usize
    }

    pub fn name(&self) -> &'static str {
        self.one_of(&[
            "",
            "x",
            "x.1",
            "0",
            "entry",
            "llvm.x",
            "é\0\"\n",
            "k_param_1",
            "malloc",
            "-",
            "%d %s %",
        ])
    }

    pub fn space(&self) -> AddressSpace {
        use AddressSpace as Space;
        self.one_of(&[Space::GENERIC, Space::GLOBAL, Space::SHARED, Space::CONSTANT, Space::LOCAL])
    }

    pub fn ty(&self) -> Type {
        match self.byte() {
            ..160 => self.one_of(&[I32, F32, I64, I1, I8, I16, I128, F16, BF16, F64, VOID]),
            160..170 => Type::int(self.u32()),
            170..200 => self.ty().ptr_in(self.space()),
            200..220 => self.ty().vector(self.u32()),
            220..235 => self.ty().array(self.u64()),
            235..245 => Type::structure(&self.list(|| self.ty())),
            245..249 => Type::packed(&self.list(|| self.ty())),
            249..253 => Type::function(self.ty(), &self.list(|| self.ty())),
            253.. => Type::variadic(self.ty(), &self.list(|| self.ty())),
        }
    }

    pub fn element(&self) -> ElementType {
        self.one_of(ElementType::ALL)
    }

    pub fn shape(&self) -> Shape {
        let shape = Shape::new(self.element(), self.list(|| self.u64()));
        let shape = shape.unwrap_or(Shape::scalar(ElementType::F32));
        shape.clone().with_layout(self.list(|| self.usize())).unwrap_or(shape)
    }

    pub fn flags(&self) -> Flags {
        self.one_of(&[Flags::NONE, Flags::NSW, Flags::NUW, Flags::EXACT, Flags::NNAN, Flags::FAST])
    }

    pub fn ordering(&self) -> Ordering {
        use Ordering::*;
        self.one_of(&[Monotonic, Acquire, Release, AcqRel, SeqCst])
    }

    pub fn atomic_op(&self) -> AtomicOp {
        use AtomicOp::*;
        self.one_of(&[Add, Xchg, Sub, And, Nand, Or, Xor, Max, Min, FAdd, FSub])
    }

    pub fn access(&self) -> Access {
        match self.byte() % 4 {
            0 => Access::new(),
            1 => Access::new().volatile(),
            2 => Access::new().align(self.u64()),
            _ => Access::new().atomic(self.ordering()),
        }
    }
}
