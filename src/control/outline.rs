//! Outlining: code that is emitted once as an internal function, and called wherever it is needed.

use itertools::Itertools;

use super::group::regroup;
use crate::ir::{
    Attribute, Builder, Flags, Function, FunctionData, Linkage, Outcome, Place, Type, VOID, Value,
    Values, ensure,
};

/// The attribute that lists which of an outlined function's arguments are absent. The function's
/// type alone cannot tell `[Some(x), None]` from `[None, Some(x)]`.
const ABSENT: &str = "llscribe-absent";

/// The name and options of a function for [`Builder::outlined`]. A name alone converts to one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Outline<'a> {
    name: &'a str,
    result: Type,
    fast_math: Flags,
    optimize_for_size: bool,
}

impl<'a> Outline<'a> {
    /// A function that returns nothing.
    pub fn new(name: &'a str) -> Self {
        Outline { name, result: VOID, fast_math: Flags::NONE, optimize_for_size: false }
    }

    /// Sets the type that the function returns.
    pub fn returns(self, result: Type) -> Self {
        Outline { result, ..self }
    }

    /// Builds the body under [`Builder::fast_math`] with these flags.
    pub fn fast_math(self, flags: Flags) -> Self {
        Outline { fast_math: flags, ..self }
    }

    /// Marks the function `optsize`.
    pub fn optimize_for_size(self) -> Self {
        Outline { optimize_for_size: true, ..self }
    }
}

impl<'a> From<&'a str> for Outline<'a> {
    fn from(name: &'a str) -> Self {
        Outline::new(name)
    }
}

/// # Outlined functions
impl Builder<'_> {
    /// Calls the internal function of this name, which `body` builds if the name is new.
    ///
    /// `args` is an array or a `Vec` of values, or of `Option`s. An absent argument is left out of
    /// the function, and `body` sees `None` in its place. It is an error to use the name again with
    /// other types, or with other arguments absent.
    ///
    /// ```
    /// use llscribe::{F32, Module, Target, VOID};
    ///
    /// let module = Module::new("demo", Target::host());
    /// module.function("clear_both", VOID, [F32.ptr(); 2], |b, pointers| {
    ///     for pointer in pointers {
    ///         b.outlined("clear", [pointer], |b, [pointer]| b.store(pointer, 0.0));
    ///     }
    /// });
    /// let text = module.finish()?.to_string();
    /// assert_eq!(text.matches("define internal void @clear(").count(), 1);
    /// assert_eq!(text.matches("call void @clear(").count(), 2);
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn outlined<'a, A, R: Outcome>(
        &self,
        outline: impl Into<Outline<'a>>,
        args: A,
        body: impl FnOnce(&Builder<'_>, A) -> R,
    ) -> R::With<Value>
    where
        A: Values + IntoIterator<Item: Into<Option<Value>>>,
    {
        let (site, outline, values) = (self.call_site(), outline.into(), args.to_values());
        let params = values.iter().map(|value| value.ty()).collect_vec();
        let slots = regroup(&args, &values).into_iter();
        let absent = slots.positions(|slot| slot.into().is_none()).format(",").to_string();
        let ty = Type::function(outline.result, &params);
        if let Some(known) = self.get_function(outline.name) {
            self.edit("outlined", known, |known| check_reuse(known, ty, &absent));
            return R::wrap(Ok(self.call(known, values)));
        }
        let function = self.declare_outlined(outline, ty, absent);
        let built = self.build_body(function, params, |b, params| {
            let args = regroup(&args, &params);
            b.fast_math(outline.fast_math, || site.callback(|| body(b, args)))
        });
        R::wrap(built.map(|()| self.call(function, values)))
    }

    fn declare_outlined(&self, outline: Outline<'_>, ty: Type, absent: String) -> Function {
        let function = self.declare(outline.name, ty);
        self.set_linkage(function, Linkage::Internal);
        if outline.optimize_for_size {
            self.add_attribute(function, Place::Function, Attribute::OptSize);
        }
        if !absent.is_empty() {
            self.add_attribute(function, Place::Function, Attribute::Custom(ABSENT.into(), absent));
        }
        function
    }
}

fn check_reuse(function: &FunctionData, ty: Type, absent: &str) -> Result<(), String> {
    let name = &function.symbol;
    ensure!(function.linkage == Linkage::Internal, "`{name}` is not an internal function");
    ensure!(function.ty == ty, "`{name}` has type {}, not {ty}", function.ty);
    let known = function.attributes.at(Place::Function).iter().find_map(|it| match &it.attribute {
        Attribute::Custom(key, positions) if key == ABSENT => Some(positions.as_str()),
        _ => None,
    });
    let known = known.unwrap_or_default();
    ensure!(known == absent, "`{name}` goes without arguments [{known}], not [{absent}]");
    Ok(())
}
