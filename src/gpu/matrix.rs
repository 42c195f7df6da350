//! The instructions of tensor cores: `mma.sync` and `ldmatrix`.

use itertools::Itertools;

use crate::ir::{Intrinsic::*, Mma, bail, ensure};
use crate::{AddressSpace, Builder, I8, I32, Type, Value};

/// # Tensor cores
///
/// All 32 threads of a warp must reach the same call. An [`Accumulator`](super::Accumulator) makes
/// these calls for a whole tile.
impl Builder<'_> {
    /// `left * right + sums`, on matrices of which each lane holds the registers that [`Mma`] lists.
    /// It needs `sm_80`.
    ///
    /// A register of factors is the `i32` that [`ldmatrix`](Self::ldmatrix) gives, or has their own
    /// type: `<2 x half>`, `<2 x i16>`, `float`, `<4 x i8>` or `double`.
    ///
    /// ```
    /// use llscribe::gpu::Mma;
    /// use llscribe::{F64, Module, Target};
    ///
    /// let module = Module::new("demo", Target::nvptx64().with_sm(80));
    /// module.function("first", F64, [F64; 2], |b, [x, y]| {
    ///     b.mma(Mma::F64, &[x], &[y], &[b.f64(0.0); 2])[0]
    /// });
    /// assert!(module.finish()?.to_string().contains("mma.sync.aligned.m8n8k4.row.col.f64"));
    /// # Ok::<(), llscribe::Error>(())
    /// ```
    #[track_caller]
    pub fn mma(&self, form: Mma, left: &[Value], right: &[Value], sums: &[Value]) -> Vec<Value> {
        let wanted = form.registers();
        let result = self.build("mma", || {
            self.require_sm(80)?;
            let given = [left, right, sums].map(<[Value]>::len);
            ensure!(given == wanted, "{form:?} takes {wanted:?} registers, not {given:?}");
            let factors = left.iter().chain(right).map(|&it| self.factor_register(form, it));
            let sums = sums.iter().map(|&sum| self.operand(sum.into(), form.sum()));
            let args: Vec<_> = factors.chain(sums).try_collect()?;
            Ok(self.intrinsic(form.intrinsic(), &args))
        });
        self.registers(result, wanted[2])
    }

    /// Loads `N` matrices, which is 1, 2 or 4, of 8 rows of 16 bytes from shared memory. It needs
    /// `sm_75`.
    ///
    /// Lane `8 * m + r` gives the address of row `r` of matrix `m`, which is a multiple of 16. Of each
    /// matrix, a lane gets the `i32` number `lane % 4` of row `lane / 4`.
    #[track_caller]
    pub fn ldmatrix<const N: usize>(&self, row: Value) -> [Value; N] {
        let registers = self.load_matrices(row, N, false);
        std::array::from_fn(|matrix| registers[matrix])
    }

    /// Like [`ldmatrix`](Self::ldmatrix), of the transposes of matrices of 16-bit elements.
    #[track_caller]
    pub fn ldmatrix_transposed<const N: usize>(&self, row: Value) -> [Value; N] {
        let registers = self.load_matrices(row, N, true);
        std::array::from_fn(|matrix| registers[matrix])
    }

    #[track_caller]
    pub(super) fn load_matrices(&self, row: Value, count: usize, transposed: bool) -> Vec<Value> {
        let result = self.build("ldmatrix", || {
            self.require_sm(75)?;
            let forms = match count {
                1 => [Ldmatrix1, Ldmatrix1Trans],
                2 => [Ldmatrix2, Ldmatrix2Trans],
                4 => [Ldmatrix4, Ldmatrix4Trans],
                _ => bail!("it loads 1, 2 or 4 matrices, not {count}"),
            };
            let row = self.byte_pointer(row, AddressSpace::SHARED)?;
            Ok(self.intrinsic(forms[usize::from(transposed)], &[row]))
        });
        if count == 1 { vec![result] } else { self.registers(result, count) }
    }

    /// A pointer that must be into one address space, as an `i8*`.
    pub(super) fn byte_pointer(
        &self,
        pointer: Value,
        space: AddressSpace,
    ) -> Result<Value, String> {
        let (given, name) = (self.own(pointer)?.ty(), space_name(space));
        ensure!(
            given.address_space() == Some(space),
            "needs a pointer to {name} memory, not {given}"
        );
        Ok(self.bitcast(pointer, I8.ptr_in(space)))
    }

    fn factor_register(&self, form: Mma, register: Value) -> Result<Value, String> {
        let (given, own) = (self.own(register)?.ty(), typed_register(form));
        let is_word = given == I32 && form != Mma::F64;
        ensure!(given == own || is_word, "a register of {form:?} is {own}, not {given}");
        Ok(self.only_if_used(|| self.bitcast(register, form.register())))
    }

    #[track_caller]
    fn registers(&self, all: Value, count: usize) -> Vec<Value> {
        let _site = self.call_site();
        self.only_if_used(|| (0..count as u32).map(|at| self.extractvalue(all, at)).collect())
    }
}

/// The type of a register's factors, as a vector if there are several.
pub(super) fn typed_register(form: Mma) -> Type {
    match form.factors_per_register() {
        1 => form.factor(),
        count => form.factor().vector(count),
    }
}

fn space_name(space: AddressSpace) -> &'static str {
    if space == AddressSpace::SHARED { "shared" } else { "global" }
}
