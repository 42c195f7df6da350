//! Builds the body of one function.

use llscribe::abi::CSignature;
use llscribe::flow::OpenLoop;
use llscribe::unwind::Clause;
use llscribe::{Block, Builder, CallOptions, Convention, Function, Global, I8, I32, I64, Linkage};
use llscribe::{PTR, Type, VOID, Value, Variable};

use super::program::{Definition, Program};
use super::syntax::Tree::{self, List, Number, Text, Word};

/// Why an expression gives no value.
enum Stop {
    /// Control has left it, as by `return` or `throw`.
    Left,
    Mistake(String),
}

type Result<T = Value> = std::result::Result<T, Stop>;

pub struct Generator<'a> {
    b: Builder<'a>,
    program: &'a Program<'a>,
    /// The function's signature, if C calls it.
    signature: Option<&'a CSignature>,
    /// Those in scope, the innermost last.
    variables: Vec<(&'a str, Variable)>,
    loops: Vec<OpenLoop<()>>,
    /// The landing pad of the innermost `try`.
    handler: Option<Block>,
}

impl<'a> Generator<'a> {
    pub fn define(program: &'a Program<'a>, definition: Definition<'a>) -> super::Result<()> {
        let (function, signature) = &program.functions[definition.name];
        let mut generator = Generator::begin(program, *function, &definition);
        generator.signature = signature.as_ref();
        let args =
            signature.as_ref().map_or_else(|| generator.b.params(), |it| it.params(&generator.b));
        generator.finish(&definition, &args).map_err(|stop| match stop {
            Stop::Mistake(message) => message.into(),
            Stop::Left => unreachable!("`finish` stops it"),
        })
    }

    fn begin(program: &'a Program<'a>, function: Function, it: &Definition<'a>) -> Generator<'a> {
        let (b, shown) = (program.module.builder(function), |ty| program.shown_as[&ty]);
        let params: Vec<_> = it.params.iter().map(|param| shown(param.1)).collect();
        let line = program.place_of(it.name).0;
        let described =
            program.debug.function(it.name, program.path, line, Some(shown(it.result)), &params);
        program.debug.attach(&b, described);
        Generator {
            b,
            program,
            signature: None,
            variables: Vec::new(),
            loops: Vec::new(),
            handler: None,
        }
    }

    fn finish(mut self, definition: &Definition<'a>, args: &[Value]) -> Result<()> {
        for (index, (&(name, _), &arg)) in (0..).zip(definition.params.iter().zip(args)) {
            self.bind(name, arg, Some(index));
        }
        self.arm(|this| this.block(definition.body).and_then(|value| this.leave_with(value)))
            .map(drop)
    }

    /// Builds one of several paths, of which the others go on if control leaves this one.
    fn arm(&mut self, build: impl FnOnce(&mut Self) -> Result) -> Result {
        match build(self) {
            Err(Stop::Left) => Ok(self.b.i64(0)),
            outcome => outcome,
        }
    }

    /// Statements with a scope of their own. The last one gives the value.
    fn block(&mut self, statements: &'a [Tree<'a>]) -> Result {
        let (outer, scope) = (self.variables.len(), self.program.debug.begin_block(&self.b));
        let last = statements.iter().try_fold(self.b.i64(0), |_, statement| self.value(statement));
        self.variables.truncate(outer);
        scope.end(&self.b);
        last
    }

    fn bind(&mut self, name: &'a str, value: Value, parameter: Option<u16>) {
        let (b, debug, variable) = (&self.b, self.program.debug, self.b.variable(name, value));
        if let Some(&ty) = self.program.shown_as.get(&value.ty()) {
            let declare = |index| debug.parameter(b, index, name, ty);
            parameter
                .map_or_else(|| debug.variable(b, name, ty), declare)
                .lives_at(b, variable.address());
        }
        self.variables.push((name, variable));
    }

    fn variable(&self, name: &str) -> Result<Variable> {
        let found = self.variables.iter().rfind(|variable| variable.0 == name);
        found
            .map(|variable| variable.1)
            .ok_or_else(|| mistake(format!("there is no variable {name}")))
    }

    fn locate(&self, word: &str) {
        let (line, column) = self.program.place_of(word);
        self.b.set_location(self.program.path, line, column);
    }

    fn value(&mut self, tree: &'a Tree<'a>) -> Result {
        let (head, rest) = match tree {
            Number(number) => return Ok(self.b.i64(*number)),
            Text(text) => return Ok(self.b.c_string(text)),
            Word(name) => return Ok(self.variable(name)?.get(&self.b)),
            List(items) => match &items[..] {
                [Word(head), rest @ ..] => (*head, rest),
                _ => return Err(mistake(format!("{tree:?} is no expression"))),
            },
        };
        self.locate(head);
        match (head, rest) {
            ("do", body) => self.block(body),
            ("let", [Word(name), value]) => {
                self.value(value).inspect(|&it| self.bind(name, it, None))
            }
            ("set", [Word(name), value]) => {
                let (variable, value) = (self.variable(name)?, self.value(value)?);
                variable.set(&self.b, value);
                Ok(value)
            }
            ("if", [test, yes, no]) => self.if_(test, yes, no),
            ("while", [test, body @ ..]) => self.while_(test, body),
            ("break", []) => {
                let innermost =
                    self.loops.last_mut().ok_or_else(|| mistake("break is outside a loop"))?;
                innermost.break_(&self.b, ());
                Err(Stop::Left)
            }
            ("return", [value]) => self.value(value).and_then(|value| self.leave_with(value)),
            ("become", [Word(name), args @ ..]) => self.become_(name, args),
            ("throw", [value]) => self.throw(value),
            ("try", [body, Word("catch"), Word(name), handler @ ..]) => {
                self.try_(body, name, handler)
            }
            ("lambda", [Word(param), body @ ..]) => self.lambda(head, param, body),
            ("address", [Word(name)]) => Ok(self.b.ptrtoint(self.function(name)?.0.into(), I64)),
            (".", [record, Word(field)]) => self.value(record).and_then(|it| self.field(it, field)),
            _ => {
                let args = self.values(rest)?;
                self.locate(head);
                self.apply(head, &args)
            }
        }
    }

    fn values(&mut self, trees: &'a [Tree<'a>]) -> Result<Vec<Value>> {
        trees.iter().map(|tree| self.value(tree)).collect()
    }

    fn holds(&mut self, test: &'a Tree<'a>) -> Result {
        self.value(test).map(|number| self.b.ne(number, 0))
    }

    /// The value of a construct, unless control has left it on every path.
    fn unless_left(&self, value: Value) -> Result {
        if self.b.is_terminated() { Err(Stop::Left) } else { Ok(value) }
    }

    fn if_(&mut self, test: &'a Tree<'a>, yes: &'a Tree<'a>, no: &'a Tree<'a>) -> Result {
        let holds = self.holds(test)?;
        let branch = self.b.begin_if(holds);
        let yes = self.arm(|this| this.block(std::slice::from_ref(yes)))?;
        let branch = branch.otherwise(&self.b, yes);
        let no = self.arm(|this| this.block(std::slice::from_ref(no)))?;
        self.unless_left(branch.end(&self.b, no))
    }

    fn while_(&mut self, test: &'a Tree<'a>, body: &'a [Tree<'a>]) -> Result {
        self.loops.push(self.b.begin_loop(()));
        self.arm(|this| {
            let holds = this.holds(test)?;
            this.loops.last_mut().into_iter().for_each(|it| it.break_unless(&this.b, holds, ()));
            this.block(body)
        })?;
        self.loops.pop().into_iter().for_each(|it| it.end(&self.b, ()));
        self.unless_left(self.b.i64(0))
    }

    fn leave_with(&self, value: Value) -> Result {
        match self.signature {
            Some(signature) => signature.ret(&self.b, value),
            None => self.b.ret(value),
        }
        Err(Stop::Left)
    }

    /// A call that takes the place of the running function, and so needs no more stack.
    fn become_(&mut self, name: &str, args: &'a [Tree<'a>]) -> Result {
        if self.handler.is_some() {
            return Err(mistake("become would leave its try"));
        }
        let args = self.values(args)?;
        self.b.tail_call(self.function(name)?.0, args);
        Err(Stop::Left)
    }

    /// An exception is a C++ `long`, so the C++ runtime unwinds it, through C's frames too.
    fn throw(&mut self, value: &'a Tree<'a>) -> Result {
        let (value, b) = (self.value(value)?, &self.b);
        let exception =
            b.call(b.declare("__cxa_allocate_exception", Type::function(PTR, &[I64])), [8]);
        b.store(exception, value);
        let throw = b.declare("__cxa_throw", Type::function(VOID, &[PTR; 3]));
        self.call(
            throw.into(),
            &[exception, self.exception_type(), b.zero(PTR)],
            &CallOptions::new(),
        );
        b.unreachable();
        Err(Stop::Left)
    }

    fn try_(&mut self, body: &'a Tree<'a>, name: &'a str, handler: &'a [Tree<'a>]) -> Result {
        let personality = self.b.declare("__gxx_personality_v0", Type::variadic(I32, &[]));
        self.b.set_personality(self.b.current_function(), personality);
        let (pad, done, result) =
            (self.b.block("catch"), self.b.block("endtry"), self.b.alloca(I64));
        let finish = |this: &mut Self, statements| {
            let value = this.block(statements)?;
            this.b.store(result, value);
            this.b.br(done);
            Ok(value)
        };
        let outer = self.handler.replace(pad);
        self.arm(|this| finish(this, std::slice::from_ref(body)))?;
        self.handler = outer;

        self.b.position_at_end(pad);
        let caught = self.catch();
        self.bind(name, caught, None);
        self.arm(|this| finish(this, handler))?;
        self.variables.pop();
        self.b.position_at_end(done);
        Ok(self.b.load(result))
    }

    fn catch(&self) -> Value {
        let b = &self.b;
        let exception = b.extractvalue(b.landingpad(&[Clause::Catch(self.exception_type())]), 0);
        let thrown =
            b.call(b.declare("__cxa_begin_catch", Type::function(PTR, &[PTR])), [exception]);
        let value = b.load_as(I64, thrown);
        b.call(b.declare("__cxa_end_catch", Type::function(VOID, &[])), ());
        value
    }

    fn exception_type(&self) -> Value {
        self.b
            .get_global("_ZTIl")
            .unwrap_or_else(|| self.b.global("_ZTIl", Global::declared(PTR).constant()))
    }

    /// A function from `int` to `int`, with a copy of the variables in scope. Nothing frees that.
    fn lambda(&mut self, keyword: &'a str, param: &'a str, body: &'a [Tree<'a>]) -> Result {
        let b = &self.b;
        let values: Vec<_> = self.variables.iter().map(|variable| variable.1.get(b)).collect();
        let captured = Type::structure(&values.iter().map(|it| it.ty()).collect::<Vec<_>>());
        let copy = b.call(b.declare("malloc", Type::function(PTR, &[I64])), [b.size_of(captured)]);
        b.store(copy, b.aggregate(captured, values));

        let code = b.declare("", closure_code());
        b.set_linkage(code, Linkage::Internal);
        b.set_convention(code, Convention::Tail);
        let definition =
            Definition { name: keyword, params: vec![(param, I64)], result: I64, body };
        let mut inner = Generator::begin(self.program, code, &definition);
        let args = inner.b.params();
        for (at, &(name, _)) in (0..).zip(&self.variables) {
            let value = inner.b.extractvalue(inner.b.load_as(captured, args[1]), at);
            inner.bind(name, value, None);
        }
        inner.finish(&definition, &args)?;
        Ok(b.aggregate(self.program.types["closure"], [code.into(), copy]))
    }

    fn field(&self, record: Value, field: &str) -> Result {
        let names = self.program.field_names.get(&record.ty());
        let index = names.and_then(|names| names.iter().position(|name| *name == field));
        let index =
            index.ok_or_else(|| mistake(format!("{} has no field {field}", record.ty())))?;
        Ok(self.b.extractvalue(record, index as u32))
    }

    fn function(&self, name: &str) -> Result<&'a (Function, Option<CSignature>)> {
        self.program
            .functions
            .get(name)
            .ok_or_else(|| mistake(format!("there is no function {name}")))
    }

    /// An operator, `printf`, a closure, a struct's constructor or a function.
    fn apply(&self, name: &str, args: &[Value]) -> Result {
        let b = &self.b;
        Ok(match (name, args, self.variable(name), self.program.types.get(name)) {
            ("+", &[x, y], ..) => b.add(x, y),
            ("-", &[x, y], ..) => b.sub(x, y),
            ("*", &[x, y], ..) => b.mul(x, y),
            ("/", &[x, y], ..) => b.sdiv(x, y),
            ("%", &[x, y], ..) => b.srem(x, y),
            ("<", &[x, y], ..) => b.zext(b.slt(x, y), I64),
            ("=", &[x, y], ..) => b.zext(b.eq(x, y), I64),
            ("printf", ..) => {
                b.sext(b.call(b.declare(name, Type::variadic(I32, &[I8.ptr()])), args), I64)
            }
            (_, &[x], Ok(closure), _) => {
                let [code, captured] =
                    ["code", "captured"].map(|it| self.field(closure.get(b), it));
                let options =
                    CallOptions::new().signature(closure_code()).convention(Convention::Tail);
                self.call(code?, &[x, captured?], &options)
            }
            (.., Some(&ty)) => b.aggregate(ty, args),
            _ => match (self.function(name)?, self.handler) {
                ((function, Some(signature)), Some(pad)) => {
                    signature.invoke(b, *function, args, pad)
                }
                ((function, Some(signature)), None) => signature.call(b, *function, args),
                ((function, None), _) => self.call((*function).into(), args, &CallOptions::new()),
            },
        })
    }

    /// A call whose exceptions go to the innermost `try`, if there is one.
    fn call(&self, callee: Value, args: &[Value], options: &CallOptions) -> Value {
        let Some(pad) = self.handler else { return self.b.call_with(callee, args, options) };
        let returned = self.b.block("returned");
        let result = self.b.invoke_with(callee, args, returned, pad, options);
        self.b.position_at_end(returned);
        result
    }
}

/// A closure's code takes its argument, and a pointer to what it has captured.
fn closure_code() -> Type {
    Type::function(I64, &[I64, PTR])
}

fn mistake(message: impl Into<String>) -> Stop {
    Stop::Mistake(message.into())
}
