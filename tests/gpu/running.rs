//! Runs a kernel in the simulator and as the PTX of every llc, which must agree bit for bit.

use llscribe::FinishedModule;
use llscribe::gpu::Launch;
use llscribe::sim::{self, Counters, Element, Simulator};

use crate::pipeline::Pipeline;
use crate::ptx_on_cpu::Argument;

/// Runs `k`, which must give the simulator nothing to find.
#[track_caller]
pub fn run(module: &FinishedModule, launch: Launch, args: impl Buffers) -> Counters {
    run_named(module, "k", launch, args)
}

#[track_caller]
pub fn run_named(
    module: &FinishedModule,
    name: &str,
    launch: Launch,
    mut args: impl Buffers,
) -> Counters {
    let before = args.bytes();
    let counters = Simulator::new(module).launch(name, launch, args.arguments()).unwrap();
    for (pipeline, after) in run_ptx(module, name, launch, &before) {
        for (index, (got, wanted)) in after.iter().zip(args.bytes()).enumerate() {
            let difference = got.iter().zip(wanted).position(|(&got, wanted)| got != wanted);
            let which = format!("the byte of buffer {index} that differs with {pipeline}");
            assert_eq!(difference, None, "{which}\n{module:.9000}");
        }
    }
    counters
}

/// What becomes of some buffers with each llc, alone and after `opt`.
#[track_caller]
pub fn run_ptx(
    module: &FinishedModule,
    name: &str,
    launch: Launch,
    before: &[Vec<u8>],
) -> Vec<(String, Vec<Vec<u8>>)> {
    let mut outcomes = Vec::new();
    for pipeline in Pipeline::all().iter().filter(|it| it.suits(module.target())) {
        let (symbol, mut buffers) = (module.symbol(name).unwrap(), before.to_vec());
        let mut args: Vec<_> = buffers.iter_mut().map(Argument::Buffer).collect();
        let device = pipeline.load(module, false);
        if let Err(why) = device.and_then(|mut it| it.launch(symbol, launch, &mut args)) {
            panic!("{}: {why}\n{module:.9000}", pipeline.name);
        }
        outcomes.push((pipeline.name.clone(), buffers));
    }
    outcomes
}

pub trait Number: Element + std::fmt::Debug + PartialEq {
    fn bytes(numbers: &[Self]) -> Vec<u8>;
    #[cfg(feature = "cuda")]
    fn numbers(bytes: &[u8]) -> Vec<Self>;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(
        impl Number for $ty {
            fn bytes(numbers: &[Self]) -> Vec<u8> {
                numbers.iter().flat_map(|it| it.to_le_bytes()).collect()
            }

            #[cfg(feature = "cuda")]
            fn numbers(bytes: &[u8]) -> Vec<Self> {
                bytes.as_chunks().0.iter().map(|&it| Self::from_le_bytes(it)).collect()
            }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 f32 f64);

pub trait Buffer {
    fn bytes(&self) -> Vec<u8>;
    fn argument(&mut self) -> sim::Argument<'_>;
}

macro_rules! buffers {
    ($($ty:ty $(, $n:ident)? => |$it:ident| $slice:expr;)*) => {$(
        impl<T: Number $(, const $n: usize)?> Buffer for $ty {
            fn bytes(&self) -> Vec<u8> {
                T::bytes(&self[..])
            }

            fn argument(&mut self) -> sim::Argument<'_> {
                let $it = self;
                $slice.into()
            }
        }
    )*};
}
buffers! {
    &[T] => |it| &it[..];
    &Vec<T> => |it| &it[..];
    &[T; N], N => |it| &it[..];
    &mut Vec<T> => |it| &mut it[..];
    &mut [T; N], N => |it| &mut it[..];
}

/// A kernel's arguments, as a tuple.
pub trait Buffers {
    fn bytes(&self) -> Vec<Vec<u8>>;
    fn arguments(&mut self) -> Vec<sim::Argument<'_>>;
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt)*))*) => {$(
        impl<$($ty: Buffer),*> Buffers for ($($ty,)*) {
            fn bytes(&self) -> Vec<Vec<u8>> {
                vec![$(self.$index.bytes()),*]
            }

            fn arguments(&mut self) -> Vec<sim::Argument<'_>> {
                vec![$(self.$index.argument()),*]
            }
        }
    )*};
}
tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));
