//! Modules that grow in one way each.

use llscribe::{Attribute, Builder, Global, I32, Module, Place, Target, Type, VOID, Value};

use crate::Case;

pub const CASES: &[Case] = &[
    ("instructions in one block", 2_000_000, |n| repeated(n, |b, x, _| b.mul(x, x))),
    ("equal names of values", 300_000, |n| repeated(n, |b, x, _| b.name("x", b.mul(x, x)))),
    ("stack slots", 300_000, |n| repeated(n, |b, x, _| b.variable("", x).get(b))),
    ("pooled constants", 300_000, |n| {
        repeated(n, |b, x, i| b.select(b.eq(b.zext(x, llscribe::I64), u64::from(i) << 32), x, 1))
    }),
    ("ifs in a row", 100_000, |n| {
        repeated(n, |b, x, i| b.if_else(b.ult(x, i), || b.mul(x, x), || x))
    }),
    ("loops in a row", 100_000, |n| repeated(n, |b, x, _| b.fold(..x, x, |i, x| b.add(x, i)))),
    ("ifs before a long tail", 100_000, |n| {
        function(|b, x| {
            let first = b.mul(x, x);
            let last = (0..n).fold(first, |x, _| b.mul(x, x));
            b.position_before(first);
            let x = (0..n).fold(x, |x, i| b.if_else(b.ult(x, i), || b.mul(x, x), || x));
            b.position_at_end(b.current_block());
            b.add(x, last)
        })
    }),
    ("ifs put into each arm of a switch", 100_000, |n| {
        function(|b, x| {
            let mut arms = Vec::new();
            let result = b.match_(x, 0..n, |_| {
                arms.push(b.mul(x, x));
                arms[arms.len() - 1]
            });
            let end = b.position();
            for arm in arms {
                b.position_before(arm);
                b.if_(b.eq(x, 0), || b.ret(x));
            }
            b.restore(end);
            result
        })
    }),
    ("phis of one block", 300_000, |n| {
        function(|b, x| {
            let (entry, next) = (b.current_block(), b.block("next"));
            b.br(next);
            b.position_at_end(next);
            (0..n).fold(x, |sum, _| b.add(sum, b.phi_of([(x, entry)])))
        })
    }),
    ("blocks far from their dominator", 100_000, |n| {
        function(|b, x| {
            let (handlers, chain) =
                ((0..n).map(|i| (i, b.block("handler"))).collect::<Vec<_>>(), b.block("chain"));
            b.switch(x, handlers[0].1, handlers.iter().copied().chain([(n, chain)]));
            b.position_at_end(chain);
            for &(i, handler) in &handlers {
                let next = b.block("chain");
                b.cond_br(b.eq(x, i), handler, next);
                b.position_at_end(handler);
                b.ret(i);
                b.position_at_end(next);
            }
            x
        })
    }),
    ("cases of one switch", 200_000, |n| function(|b, x| b.match_(x, 0..n, |_| b.mul(x, x)))),
    ("exits from one loop", 100_000, |n| {
        function(|b, x| {
            b.loop_(x, |x, iteration| {
                (0..n).fold(x, |x, i| {
                    b.if_(b.eq(x, i), || iteration.break_(x));
                    b.mul(x, x)
                })
            })
        })
    }),
    ("source files", 200_000, |n| {
        repeated(n, |b, x, i| {
            b.set_line_tables(true);
            b.set_location(&format!("{i}.src"), i, 1);
            b.mul(x, x)
        })
    }),
    ("kinds and lists of metadata", 200_000, |n| {
        function(|b, x| {
            let (square, node) = (b.mul(x, x), b.metadata(&[]));
            for name in (0..n).map(|i| format!("k{i}")) {
                b.attach(square, &name, node);
                b.add_named_metadata(&name, node);
            }
            square
        })
    }),
    ("parameters with attributes", 500_000, |n| {
        module(|module| {
            let function = module.declare("f", Type::function(VOID, &vec![I32; n as usize]));
            for param in 0..n as usize {
                module.add_attribute(function, Place::Param(param), Attribute::NoUndef);
            }
        })
    }),
    ("named structs of one name", 200_000, |n| {
        module(|module| {
            for _ in 0..n {
                let node = module.named_struct("node");
                module.set_fields(node, Type::structure(&[I32, node.ptr()]));
            }
        })
    }),
    ("attributes of one function", 200_000, |n| {
        module(|module| {
            let function = module.declare("f", Type::function(VOID, &[]));
            for attribute in (0..n).map(|i| Attribute::Custom(format!("k{i}"), "on".into())) {
                module.add_attribute(function, Place::Function, attribute);
            }
        })
    }),
    ("offsets in a wide struct, and functions that take it", 4_000, |n| {
        module(|module| {
            let state = module.named_struct("state");
            module.set_fields(state, Type::structure(&vec![I32; n as usize]));
            for field in 0..n {
                module.declare(
                    &format!("at{}", module.offset_of(state, field)),
                    Type::function(VOID, &[state]),
                );
            }
        })
    }),
    ("globals", 200_000, |n| {
        repeated(n, |b, x, _| b.add(x, b.load(b.global("", Global::new(b.i32(1))))))
    }),
    ("functions of one name, each calling the last", 100_000, |n| {
        module(|module| {
            let first = module.function("", I32, [I32], |_, [x]| x);
            (0..n)
                .fold(first, |last, _| module.function("", I32, [I32], |b, [x]| b.call(last, [x])));
        })
    }),
    ("kernels that call one long chain", 50_000, |n| {
        module(|module| {
            let first =
                module.function("", I32, [I32], |b, [x]| b.block_reduce(x, |x, y| b.add(x, y)));
            let call = |last, _| module.function("", I32, [I32], |b, [x]| b.call(last, [x]));
            let last = (0..n).fold(first, call);
            for _ in 0..n {
                module.kernel("", [I32], |b, [x]| _ = b.call(last, [x]));
            }
        })
    }),
    ("kernels with shared memory", 50_000, |n| {
        module(|module| {
            for _ in 0..n {
                module.kernel("", [I32], |b, [x]| b.shared_array("", "s32[4]").write(b, [0], x));
            }
        })
    }),
];

fn module(build: impl FnOnce(&Module)) -> String {
    let module = Module::new("scaling", Target::nvptx64());
    build(&module);
    module.finish().unwrap().to_string()
}

fn function(body: impl FnOnce(&Builder<'_>, Value) -> Value) -> String {
    module(|module| _ = module.function("f", I32, [I32], |b, [x]| body(b, x)))
}

fn repeated(count: u32, step: fn(&Builder<'_>, Value, u32) -> Value) -> String {
    function(|b, x| (0..count).fold(x, |x, i| step(b, x, i)))
}
