//! Builds a kernel from a seed, as a tree of steps.
//!
//! Each step has a seed of its own and gives one value, which later steps may take as an operand.
//! A step that the shrinker omits gives an input of the same type, so all others stay as they were.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use llscribe::gpu::Axis;
use llscribe::{Access, Attribute, Builder, I8, I32, Module, Place, Promise, Type, Value};

use crate::data::{self, Field};
use crate::random::Random;
use crate::{addresses, arithmetic, control, idioms, memory};

pub const THREADS: u32 = 32;

/// A way to make a value, and how often it is chosen.
pub type Step = (usize, fn(&Scope<'_>) -> Value);

/// Which kernel to build.
#[derive(Clone, Default)]
pub struct Recipe {
    pub seed: u64,
    /// The seeds of the steps to leave out, with the types that they gave.
    pub omitted: BTreeMap<u64, Type>,
}

/// What a kernel reads and writes in each thread's part of its two buffers.
#[derive(Default)]
pub struct Layout {
    /// Each input with the seed of its values.
    pub inputs: Vec<(u64, Vec<Field>)>,
    pub outputs: Vec<Field>,
    pub input_bytes: u64,
    pub output_bytes: u64,
    /// The steps that were built, outer ones first, with the types that they gave.
    pub steps: Vec<(u64, Type)>,
}

impl Layout {
    /// The bytes from one thread's part of either buffer to the next.
    pub fn stride(&self) -> usize {
        self.input_bytes.max(self.output_bytes).max(1).next_multiple_of(128) as usize
    }

    pub fn input_buffer(&self) -> Vec<u8> {
        let mut buffer = vec![0; self.stride() * THREADS as usize];
        for (seed, fields) in &self.inputs {
            let random = Random::new(*seed);
            for part in buffer.chunks_mut(self.stride()) {
                fields.iter().for_each(|it| it.write(part, data::edge_bits(&random, it.ty)));
            }
        }
        buffer
    }
}

/// What all the functions of one kernel share.
pub struct Kernel<'a> {
    recipe: &'a Recipe,
    layout: RefCell<Layout>,
    /// The few types that most steps use, so that they feed each other.
    integers: [Type; 2],
    float: Type,
}

impl Recipe {
    pub fn symbol(&self) -> String {
        format!("k{}", self.seed)
    }

    /// Adds the kernel, whose parameters are the two buffers and their stride.
    pub fn build(&self, module: &Module) -> Layout {
        let random = Random::new(self.seed);
        let integers = [(); 2].map(|()| data::perhaps_vector(&random, data::integer_type(&random)));
        let float = data::float_type(&random, module.target().llvm() >= 19);
        let float = data::perhaps_vector(&random, float);
        let kernel = Kernel { recipe: self, layout: RefCell::default(), integers, float };
        let buffer = if random.one_in(4) { I8.ptr() } else { I8.global_ptr() };
        let separate = random.one_in(3);
        let function = module.kernel(&self.symbol(), [buffer, buffer, I32], |b, [x, y, stride]| {
            let start = b.mul(b.thread_id(Axis::X), stride);
            let scope = Scope::new(b, &kernel, [x, y].map(|it| b.gep(it, [start])), random.bits());
            scope.together.set(true);
            scope.block(random.size(2..=10), || ());
        });
        if separate {
            module.add_attribute(function, Place::Param(0), Attribute::NoAlias);
            module.add_attribute(function, Place::Param(0), Attribute::ReadOnly);
        }
        kernel.layout.into_inner()
    }
}

/// The values that a step can use, at one place in a function.
pub struct Scope<'a> {
    pub b: &'a Builder<'a>,
    pub kernel: &'a Kernel<'a>,
    pub random: Random,
    /// This thread's parts of the input and of the output.
    pub buffers: [Value; 2],
    /// Whether all threads come here together, as barriers and warp operations need.
    pub together: Cell<bool>,
    values: RefCell<Vec<Value>>,
    /// The positions in `values` of those that need no store to be seen.
    consumed: RefCell<BTreeSet<usize>>,
}

impl<'a> Scope<'a> {
    pub fn new(b: &'a Builder<'a>, kernel: &'a Kernel<'a>, buffers: [Value; 2], seed: u64) -> Self {
        let (together, values, consumed) = Default::default();
        Scope { b, kernel, random: Random::new(seed), buffers, together, values, consumed }
    }

    /// Makes a value available to the steps that follow.
    pub fn offer(&self, value: Value) {
        self.consumed.borrow_mut().insert(self.values.borrow().len());
        self.values.borrow_mut().push(value);
    }

    /// Builds some steps and then `last`, stores the values that nothing used, and forgets them.
    pub fn block<R>(&self, steps: u64, last: impl FnOnce() -> R) -> R {
        let first = self.values.borrow().len();
        (0..steps).for_each(|_| self.step(self.random.bits()));
        let result = last();
        let values = self.values.borrow_mut().split_off(first);
        let consumed = self.consumed.borrow_mut().split_off(&first);
        for (_, value) in (first..).zip(values).filter(|it| !consumed.contains(&it.0)) {
            self.output(value);
        }
        result
    }

    /// A block that only some threads may enter, and that gives a value of a type.
    pub fn nested(&self, ty: Type, given: &[Value]) -> Value {
        let (outer, first) = (self.together.replace(false), self.values.borrow().len());
        given.iter().for_each(|&value| self.offer(value));
        let result = self.block(self.random.size(0..=2), || self.operand(ty));
        self.values.borrow_mut().truncate(first);
        self.consumed.borrow_mut().split_off(&first);
        self.together.set(outer);
        result
    }

    fn step(&self, seed: u64) {
        let outer = self.random.reseed(seed);
        if let Some(&ty) = self.kernel.recipe.omitted.get(&seed) {
            self.offer(self.b.only_if_used(|| self.input(ty)));
        } else {
            let steps =
                [arithmetic::STEPS, idioms::STEPS, memory::STEPS, control::STEPS, addresses::STEPS]
                    .concat();
            let weighted = steps.into_iter().flat_map(|(weight, step)| vec![step; weight]);
            let place = self.kernel.layout.borrow().steps.len();
            let value = self.random.pick(&weighted.collect::<Vec<_>>())(self);
            self.kernel.layout.borrow_mut().steps.insert(place, (seed, value.ty()));
            self.values.borrow_mut().push(value);
        }
        self.random.reseed(outer);
    }

    /// A recent value of a type, or else a new input.
    pub fn computed(&self, ty: Type) -> Value {
        let values = self.values.borrow().clone();
        let recent = (0..values.len()).rev().filter(|&at| values[at].ty() == ty).take(3);
        let Some(at) = recent.into_iter().find(|_| !self.random.one_in(3)) else {
            return self.b.only_if_used(|| self.input(ty));
        };
        if !self.random.one_in(5) {
            self.consumed.borrow_mut().insert(at);
        }
        values[at]
    }

    /// A computed value, or now and then a constant.
    pub fn operand(&self, ty: Type) -> Value {
        if self.random.one_in(4) { self.constant(ty) } else { self.computed(ty) }
    }

    pub fn constant(&self, ty: Type) -> Value {
        data::edge_constant(self.b, &self.random, ty)
    }

    /// A computed `i32` below a bound.
    pub fn index(&self, bound: u32) -> Value {
        self.b.urem(self.computed(I32), bound)
    }

    pub fn condition(&self) -> Value {
        match self.random.below(3) {
            0 => self.computed(llscribe::I1),
            1 => arithmetic::compare(self, self.integer_type().scalar()),
            _ => arithmetic::compare(self, self.number_type().scalar()),
        }
    }

    pub fn integer_type(&self) -> Type {
        self.recent_type(|ty| ty.scalar().is_int())
            .unwrap_or(self.random.pick(&self.kernel.integers))
    }

    pub fn float_type(&self) -> Type {
        self.recent_type(|ty| ty.scalar().is_float()).unwrap_or(self.kernel.float)
    }

    pub fn number_type(&self) -> Type {
        if self.random.one_in(3) { self.float_type() } else { self.integer_type() }
    }

    pub fn any_type(&self) -> Type {
        match self.random.one_in(4) {
            true => data::aggregate_type(&self.random, || self.number_type()),
            false => self.recent_type(|_| true).unwrap_or(self.number_type()),
        }
    }

    /// The type of the latest value that suits, half of the time.
    fn recent_type(&self, suits: fn(Type) -> bool) -> Option<Type> {
        let latest = self.values.borrow().iter().rev().map(|it| it.ty()).find(|&ty| suits(ty));
        latest.filter(|_| self.random.one_in(2))
    }

    pub fn input(&self, ty: Type) -> Value {
        let (address, align) = self.input_address(ty);
        let value = self.b.load_with(address, Access::new().align(align));
        if self.random.one_in(4) {
            self.b.promise(value, Promise::Invariant);
        }
        value
    }

    /// The address of a new input, and an alignment that it has.
    pub fn input_address(&self, ty: Type) -> (Value, u64) {
        let layout = &mut *self.kernel.layout.borrow_mut();
        let start = self.claim(&mut layout.input_bytes, ty);
        layout.inputs.push((self.random.bits(), Field::all(self.b, ty, start)));
        self.place(0, start, ty)
    }

    fn output(&self, value: Value) {
        let (address, align) = self.output_address(value.ty());
        self.b.store_with(address, value, Access::new().align(align));
    }

    /// The address of a new output, and an alignment that it has.
    pub fn output_address(&self, ty: Type) -> (Value, u64) {
        let layout = &mut *self.kernel.layout.borrow_mut();
        let start = self.claim(&mut layout.output_bytes, ty);
        layout.outputs.extend(Field::all(self.b, ty, start));
        self.place(1, start, ty)
    }

    /// Values lie side by side, so that llc can merge their accesses.
    fn claim(&self, used: &mut u64, ty: Type) -> u64 {
        let start = used.next_multiple_of(self.b.align_of(ty).min(128));
        *used = start + self.b.size_of(ty);
        start
    }

    fn place(&self, buffer: usize, start: u64, ty: Type) -> (Value, u64) {
        (self.at(self.buffers[buffer], start, ty), 1 << (start | 128).trailing_zeros())
    }

    /// A pointer to a type, so many bytes after another pointer.
    pub fn at(&self, base: Value, offset: u64, ty: Type) -> Value {
        let (b, space) = (self.b, base.ty().address_space().unwrap_or_default());
        let bytes = b.bitcast(base, I8.ptr_in(space));
        b.bitcast(if offset == 0 { bytes } else { b.gep(bytes, [offset]) }, ty.ptr_in(space))
    }
}
