//! Inline assembly, and the bodies that the simulator runs in its place.

use itertools::Itertools;

use super::builder::Builder;
use super::outcome::Values;
use super::value::{Function, Value};
use crate::ir::data::*;

/// What inline assembly says besides its text, for [`Builder::asm_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct AsmOptions {
    side_effects: bool,
    aligns_stack: bool,
    is_intel: bool,
    attributes: Vec<(Place, Attribute)>,
}

impl AsmOptions {
    /// Assembly that does only what its constraints say.
    pub fn new() -> AsmOptions {
        AsmOptions::default()
    }

    /// It may do more.
    pub fn side_effects(self) -> AsmOptions {
        AsmOptions { side_effects: true, ..self }
    }

    /// It needs the stack aligned as for a call.
    pub fn align_stack(self) -> AsmOptions {
        AsmOptions { aligns_stack: true, ..self }
    }

    /// It has Intel's syntax for x86.
    pub fn intel(self) -> AsmOptions {
        AsmOptions { is_intel: true, ..self }
    }

    /// Adds an attribute. The argument of an indirect constraint needs [`Attribute::ElementType`].
    pub fn attribute(mut self, place: Place, attribute: Attribute) -> AsmOptions {
        self.attributes.push((place, attribute));
        self
    }
}

/// # Inline assembly
impl Builder<'_> {
    /// Inline assembly that gives a `ty` and may have side effects. Several outputs are a struct.
    ///
    /// The constraints are matched with the types. The caller vouches for the template.
    #[track_caller]
    pub fn asm(&self, ty: Type, template: &str, constraints: &str, args: &[Value]) -> Value {
        self.build("asm", || {
            self.emit_asm(
                ty,
                [template, constraints],
                args,
                &AsmOptions::new().side_effects(),
                None,
            )
        })
    }

    /// Like [`asm`](Self::asm), for assembly that only computes its result.
    #[track_caller]
    pub fn pure_asm(&self, ty: Type, template: &str, constraints: &str, args: &[Value]) -> Value {
        self.build("asm", || {
            self.emit_asm(ty, [template, constraints], args, &AsmOptions::new(), None)
        })
    }

    /// Inline assembly with attributes, or in another syntax.
    #[track_caller]
    pub fn asm_with(
        &self,
        ty: Type,
        template: &str,
        constraints: &str,
        args: &[Value],
        options: &AsmOptions,
    ) -> Value {
        self.build("asm", || self.emit_asm(ty, [template, constraints], args, options, None))
    }

    /// Like [`asm`](Self::asm), with a body that the simulator runs in its place.
    ///
    /// The body is a function of the arguments, with a builder of its own, and stays out of the text.
    ///
    /// ```
    /// use llscribe::{I32, I64, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.function("high_product", I32, [I32; 2], |b, args| {
    ///     b.pure_asm_with_body(I32, "mul.hi.u32 $0, $1, $2;", "=r,r,r", &args, |b, args| {
    ///         b.trunc(b.lshr(b.mul(b.zext(args[0], I64), b.zext(args[1], I64)), 32), I32)
    ///     })
    /// });
    /// assert!(!module.finish()?.to_string().contains("lshr"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn asm_with_body<R: Values>(
        &self,
        ty: Type,
        template: &str,
        constraints: &str,
        args: &[Value],
        body: impl FnOnce(&Builder<'_>, &[Value]) -> R,
    ) -> Value {
        let body = self.asm_body(ty, args, body);
        self.build("asm", || {
            self.emit_asm(
                ty,
                [template, constraints],
                args,
                &AsmOptions::new().side_effects(),
                Some(body),
            )
        })
    }

    /// Like [`asm_with_body`](Self::asm_with_body), for assembly that only computes its result.
    #[track_caller]
    pub fn pure_asm_with_body<R: Values>(
        &self,
        ty: Type,
        template: &str,
        constraints: &str,
        args: &[Value],
        body: impl FnOnce(&Builder<'_>, &[Value]) -> R,
    ) -> Value {
        let body = self.asm_body(ty, args, body);
        self.build("asm", || {
            self.emit_asm(ty, [template, constraints], args, &AsmOptions::new(), Some(body))
        })
    }

    /// One PTX instruction that gives an `i32` from words and floats, if the target has the GPU
    /// `sm`. Otherwise, and in the simulator, `meaning` computes the same.
    #[track_caller]
    pub(crate) fn ptx_or<const N: usize>(
        &self,
        (mnemonic, sm): (&str, Option<u32>),
        args: [Value; N],
        meaning: impl FnOnce(&Builder<'_>, [Value; N]) -> Value,
    ) -> Checked<Value> {
        if !self.target().is_gpu() || self.target().sm() < sm {
            return Ok(meaning(self, args));
        }
        let (name, params) = (format!("asm.{mnemonic}"), args.map(Value::ty));
        let body = self.helper_function(&name, I32, &params, |b, args| {
            meaning(b, std::array::from_fn(|index| args[index]))
        });
        let template = format!("{mnemonic} {};", (0..=N).map(|at| format!("${at}")).join(", "));
        let inputs = params.map(|ty| if ty == F32 { ",f" } else { ",r" }).concat();
        self.emit_asm(
            I32,
            [&template, &format!("=r{inputs}")],
            &args,
            &AsmOptions::new(),
            Some(body),
        )
    }

    #[track_caller]
    fn asm_body<R: Values>(
        &self,
        ty: Type,
        args: &[Value],
        body: impl FnOnce(&Builder<'_>, &[Value]) -> R,
    ) -> Function {
        let name = format!("llscribe.asm.{}", self.data.borrow().functions.len());
        let params = args.iter().map(|arg| arg.ty).collect_vec();
        let function = self.function(&name, ty, params, |b, args| body(b, &args).to_values());
        self.set_linkage(function, Linkage::Internal);
        function
    }

    fn emit_asm(
        &self,
        ty: Type,
        text: [&str; 2],
        args: &[Value],
        options: &AsmOptions,
        body: Option<Function>,
    ) -> Checked<Value> {
        self.check_type(ty)?;
        let body =
            body.and_then(|it| if let Ref::Function(id) = it.0.at { Some(id) } else { None });
        let ([template, constraints], mut attributes) =
            (text.map(str::to_owned), Default::default());
        let AsmOptions { side_effects, aligns_stack, is_intel, .. } = *options;
        if !options.attributes.is_empty() {
            let signature = Type::function(ty, &args.iter().map(|it| it.ty).collect_vec());
            self.check_type(signature)?;
            for (place, attribute) in options.attributes.iter().cloned() {
                self.add_to(&mut attributes, signature, place, attribute)?;
            }
        }
        let assembly = Assembly {
            template,
            constraints,
            side_effects,
            aligns_stack,
            is_intel,
            attributes,
            body,
        };
        let id = self.data.borrow_mut().assembly.intern(assembly);
        self.emit(Op::Asm(id), ty, args)
    }
}
