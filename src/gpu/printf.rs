//! `printf` and assertions.

use crate::ir::{bail, ensure};
use crate::{Builder, F64, I1, I8, I32, I64, Operand, Operands, Type, VOID, Value};

/// The CUDA runtime prints any further conversions as they are written.
const MAX_ARGUMENTS: usize = 32;

/// # Debugging
impl Builder<'_> {
    /// Prints as C's `printf` does, on a GPU or a CPU. The format is checked against the arguments.
    ///
    /// | Conversion | Argument |
    /// |---|---|
    /// | `%d`, `%i` | a signed integer of up to 32 bits, or an `i1` |
    /// | `%u`, `%x`, `%X`, `%o`, `%c` | an unsigned integer of up to 32 bits |
    /// | `%lld`, `%llu` and so on | an `i64` |
    /// | `%f`, `%e`, `%E`, `%g`, `%G`, `%a`, `%A` | any float |
    /// | `%s` | a pointer to `i8`, such as a [`c_string`](crate::Module::c_string) |
    /// | `%p` | any pointer |
    ///
    /// Flags, a width and a precision may be written out, but not given as `*`.
    ///
    /// ```
    /// use llscribe::{Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64());
    /// module.kernel("hello", [], |b, []| b.printf("thread %d\n", [b.global_thread_id()]));
    /// let error = module.finish().unwrap_err();
    /// assert_eq!(error.message(), "printf: argument 0: %d takes an integer of up to 32 bits, not i64");
    /// ```
    #[track_caller]
    pub fn printf(&self, format: &str, args: impl Operands) {
        self.build("printf", || {
            let mut args = self.printf_arguments(format, args.into_operands())?;
            let (text, format) = (I8.ptr(), self.c_string(format));
            if !self.target().is_gpu() {
                args.insert(0, format);
                return Ok(self.call(self.declare("printf", Type::variadic(I32, &[text])), args));
            }
            let vprintf = self.declare("vprintf", Type::function(I32, &[text, text]));
            Ok(self.call(vprintf, [format, self.argument_buffer(&args)]))
        });
    }

    /// Stops the kernel unless a condition is true. The CUDA runtime then prints the message with
    /// the thread, the block and the Rust line of this call. On a CPU it only traps.
    #[track_caller]
    pub fn assert(&self, condition: Value, message: &str) {
        self.build("assert", || {
            let failed = self.not(self.operand(condition.into(), I1)?);
            self.if_(failed, || match self.target().is_gpu() {
                true => self.report_failure(message),
                false => self.trap(),
            });
            Ok(condition)
        });
    }

    fn report_failure(&self, message: &str) {
        let (text, caller) = (I8.ptr(), self.caller());
        let function = self.symbol(self.current_function());
        let (message, file) = (self.c_string(message), self.c_string(caller.file()));
        let function = self.c_string(function);
        let fail =
            self.declare("__assertfail", Type::function(VOID, &[text, text, I32, text, I64]));
        self.call(fail, (message, file, caller.line(), function, 1));
    }

    fn printf_arguments(
        &self,
        format: &str,
        args: impl ExactSizeIterator<Item = Operand>,
    ) -> Result<Vec<Value>, String> {
        let conversions = conversions(format)?;
        let (wanted, given) = (conversions.len(), args.len());
        ensure!(wanted == given, "{format:?} takes {wanted} arguments, but {given} are given");
        ensure!(
            given <= MAX_ARGUMENTS || !self.target().is_gpu(),
            "a GPU prints at most {MAX_ARGUMENTS} arguments, not {given}"
        );
        let promote = |(index, (conversion, arg))| {
            self.promote(conversion, arg).map_err(|why| format!("argument {index}: {why}"))
        };
        conversions.into_iter().zip(args).enumerate().map(promote).collect()
    }

    /// An argument as C would pass it.
    fn promote(&self, conversion: Conversion<'_>, arg: Operand) -> Result<Value, String> {
        let Conversion { text, kind, passed } = conversion;
        let arg = self.operand(arg, arg.ty().unwrap_or(passed))?;
        let ty = arg.ty();
        let (fits, wanted) = match kind {
            Kind::Float => (ty.is_float(), "a float"),
            Kind::Text => {
                (ty.is_pointer() && ty.pointee().is_none_or(|it| it == I8), "a pointer to i8")
            }
            Kind::Pointer => (ty.is_pointer(), "a pointer"),
            _ if passed == I64 => (ty == I64, "an i64"),
            _ => (ty.is_int() && ty.bits() <= Some(32), "an integer of up to 32 bits"),
        };
        ensure!(fits, "{text} takes {wanted}, not {ty}");
        Ok(match kind {
            Kind::Signed if ty != I1 => self.sext(arg, passed),
            Kind::Signed | Kind::Unsigned => self.zext(arg, passed),
            Kind::Float => self.fpext(arg, passed),
            Kind::Text | Kind::Pointer => self.pointer_cast(arg, passed),
        })
    }

    /// A GPU takes the arguments in memory, each at its own alignment.
    fn argument_buffer(&self, args: &[Value]) -> Value {
        if args.is_empty() {
            return self.zero(I8.ptr());
        }
        let types = args.iter().map(|arg| arg.ty()).collect::<Vec<_>>();
        let buffer = self.alloca_aligned(Type::structure(&types), 8);
        for (field, &arg) in (0..).zip(args) {
            self.store(self.struct_gep(buffer, field), arg);
        }
        self.bitcast(buffer, I8.ptr())
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Text,
    Pointer,
}

struct Conversion<'f> {
    text: &'f str,
    kind: Kind,
    passed: Type,
}

fn conversions(format: &str) -> Result<Vec<Conversion<'_>>, String> {
    ensure!(!format.contains('\0'), "a NUL would end the format early");
    let (mut found, mut rest) = (Vec::new(), format);
    while let Some(start) = rest.find('%') {
        rest = match rest[start..].strip_prefix("%%") {
            Some(after) => after,
            None => {
                let conversion = conversion(&rest[start..])?;
                let after = &rest[start + conversion.text.len()..];
                found.push(conversion);
                after
            }
        };
    }
    Ok(found)
}

/// The conversion at the start of a text, which begins with `%`.
fn conversion(text: &str) -> Result<Conversion<'_>, String> {
    let digit = |c: char| c.is_ascii_digit();
    let rest = text[1..].trim_start_matches(['-', '+', ' ', '#', '0']).trim_start_matches(digit);
    let sized = rest.strip_prefix('.').map_or(rest, |rest| rest.trim_start_matches(digit));
    let mut rest = sized.trim_start_matches(['h', 'l']).chars();
    let (size, letter) = (&sized[..sized.len() - rest.as_str().len()], rest.next());
    let text = &text[..text.len() - rest.as_str().len()];
    let integer = if size.starts_with('l') { I64 } else { I32 };
    let (kind, passed) = match (size, letter) {
        ("" | "h" | "l" | "ll", Some('d' | 'i')) => (Kind::Signed, integer),
        ("" | "h" | "l" | "ll", Some('u' | 'x' | 'X' | 'o')) | ("", Some('c')) => {
            (Kind::Unsigned, integer)
        }
        ("" | "l", Some('f' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A')) => (Kind::Float, F64),
        ("", Some('s')) => (Kind::Text, I8.ptr()),
        ("", Some('p')) => (Kind::Pointer, I8.ptr()),
        _ => bail!("`{text}` is not a conversion that a GPU has: write %% for a %"),
    };
    Ok(Conversion { text, kind, passed })
}
