//! The module-wide part of decoding: addresses and initializers of globals, constant registers, and
//! the members of types.

use rustc_hash::FxHashMap;

use super::scalar::{Scalars, width};
use crate::ir::{
    AddressSpace, Caller, Constant, F80, F128, GlobalData, Id, Linkage, ModuleData, Ref, Target,
    Type, TypeKind, mask,
};
use crate::sim::code::{CONSTANT, Program, Reg, ZERO};
use crate::sim::finding::{Finding, Kind};
use crate::sim::memory::{Allocation, ByteState, Memory, Space};
use crate::sim::register::{POISON, PoisonCause, Register, UNDEF, little_endian};

/// The most scalars in one value.
const MAX_SCALARS: usize = 1 << 16;

/// The error names what cannot be simulated.
pub(super) type Decoded<T> = Result<T, String>;

/// The program under construction, and the tables that all its functions share.
pub(super) struct Linker<'m> {
    pub data: &'m ModuleData,
    pub program: Program,
    /// The address of each global and of each function.
    globals: Vec<u64>,
    pub functions: Vec<u64>,
    constants: FxHashMap<(u64, Option<PoisonCause>), Reg>,
    pub sites: FxHashMap<Caller, u32>,
}

impl<'m> Linker<'m> {
    /// Gives every global and function an address, and initializes the globals.
    pub(super) fn new(
        data: &'m ModuleData,
        target: &Target,
        memory: &mut Memory,
    ) -> Result<Self, Finding> {
        let globals =
            data.globals.iter().map(|global| allocate_global(data, target, global, memory));
        let globals = globals.collect::<Result<_, _>>()?;
        let functions = data.functions.iter().zip(0..).map(|(function, index)| {
            memory.add(Allocation::new(Space::Code(index), format!("`{}`", function.symbol), 0), 16)
        });
        let mut linker = Linker {
            data,
            program: Program {
                target: target.clone(),
                steps: Vec::new(),
                sources: Vec::new(),
                operands: Vec::new(),
                constants: Vec::new(),
                sites: Vec::new(),
                blocks: Vec::new(),
                routines: Vec::new(),
                names: FxHashMap::default(),
                records_accesses: target.is_gpu(),
            },
            globals,
            functions: functions.collect::<Result<_, _>>()?,
            constants: FxHashMap::default(),
            sites: FxHashMap::default(),
        };
        // The first constant is `ZERO`.
        linker.number(0);
        for (global, &address) in data.globals.iter().zip(&linker.globals) {
            if let Some(value) = global.initializer.filter(|_| !global.is_alias) {
                let written = linker.initialize(memory.at_mut(address), 0, value);
                written.map_err(|why| Finding::new(Kind::Unsupported, why))?;
            }
        }
        Ok(linker)
    }

    pub(super) fn is_gpu(&self) -> bool {
        self.program.target.is_gpu()
    }

    /// The constant register that holds these bits.
    pub(super) fn number(&mut self, bits: u64) -> Reg {
        self.intern(bits, None)
    }

    pub(super) fn bits_in(&self, constant: Reg) -> u64 {
        self.program.constants[(constant & !CONSTANT) as usize].get(0)
    }

    fn intern(&mut self, bits: u64, poison: Option<PoisonCause>) -> Reg {
        *self.constants.entry((bits, poison)).or_insert_with(|| {
            self.program.constants.push(Register::constant(bits, poison));
            CONSTANT | (self.program.constants.len() as Reg - 1)
        })
    }

    pub(super) fn constant_value(&mut self, constant: Ref) -> Decoded<Scalars> {
        let data = self.data;
        self.check_distance(constant)?;
        if let Some(bits) =
            self.bits_of(constant).filter(|_| !matches!(data.constant_type(constant), F80 | F128))
        {
            return Ok(vec![[self.number(bits as u64), self.number((bits >> 64) as u64)]]);
        }
        let leaves = self.leaves(data.constant_type(constant))?;
        let filler = match data.constant(constant) {
            Some(Constant::Aggregate(members)) => {
                let members = members.iter().map(|&member| self.constant_value(member));
                return Ok(members.collect::<Decoded<Vec<_>>>()?.concat());
            }
            Some(Constant::Data(bytes)) if !leaves.is_empty() => {
                let elements = bytes.chunks(bytes.len() / leaves.len()).map(little_endian);
                return Ok(elements.map(|bits| [self.number(bits), ZERO]).collect());
            }
            Some(Constant::Undef) => self.intern(0, Some(UNDEF)),
            Some(Constant::Poison) => self.intern(0, Some(POISON)),
            _ => ZERO,
        };
        let scalar = |leaf| [filler, if width(leaf) > 64 { filler } else { ZERO }];
        Ok(leaves.into_iter().map(scalar).collect())
    }

    /// The bits of a number or an address.
    fn bits_of(&self, constant: Ref) -> Option<u128> {
        match (constant, self.data.constant(constant)) {
            (Ref::Global(id), _) => match &self.data.globals[id] {
                GlobalData { is_alias: true, initializer, .. } => self.bits_of((*initializer)?),
                GlobalData { linkage: Linkage::ExternWeak, .. } => Some(0),
                _ => Some(self.globals[id.index()].into()),
            },
            (Ref::Function(id), _) if self.data.functions[id].linkage == Linkage::ExternWeak => {
                Some(0)
            }
            (Ref::Function(id), _) => Some(self.functions[id.index()].into()),
            (_, Some(&Constant::PointerCast(address))) => self.bits_of(address),
            // Nothing can jump there, so it need only differ from every other address.
            (Ref::Pooled(id), Some(Constant::BlockAddress(..))) => Some(id.index() as u128 + 1),
            (_, Some(Constant::Sum(terms, number))) => {
                let [added, subtracted] =
                    [0, 1].map(|at| terms.get(at).map_or(Some(0), |&it| self.bits_of(it)));
                let sum = added?.wrapping_sub(subtracted?).wrapping_add(*number as u128);
                Some(sum & mask(width(self.data.constant_type(constant))))
            }
            _ => self.data.scalar_bits(constant),
        }
    }

    /// Allocations lie far apart, so that an access beyond one never lands in another.
    fn check_distance(&self, constant: Ref) -> Decoded<()> {
        let ty = self.data.constant_type(constant);
        match self.data.constant(constant) {
            Some(Constant::Sum(terms, _))
                if terms.len() == 2 && terms[0] != terms[1] && width(ty) < 64 =>
            {
                Err(format!("the distance between two symbols as an {ty}"))
            }
            _ => Ok(()),
        }
    }

    /// The types of a value's scalars.
    pub(super) fn leaves(&self, ty: Type) -> Decoded<Vec<Type>> {
        let too_many = || format!("a value of {ty}, with over {MAX_SCALARS} parts");
        let (element, count) = match (ty.kind(), self.data.types.fields(ty)) {
            (TypeKind::Void, _) => return Ok(Vec::new()),
            _ if matches!(ty.scalar(), F80 | F128) || ty.is_wide_int() => {
                return Err(format!("a value of {ty}"));
            }
            (TypeKind::Vector { element, lanes }, _) => (element, lanes.into()),
            (TypeKind::Array { element, len }, _) => (element, len),
            (_, Some((fields, _))) => {
                return fields.iter().try_fold(Vec::new(), |mut all, &field| {
                    all.extend(self.leaves(field)?);
                    if all.len() > MAX_SCALARS { Err(too_many()) } else { Ok(all) }
                });
            }
            _ => return Ok(vec![ty]),
        };
        let element = self.leaves(element)?;
        match count.saturating_mul(element.len().max(1) as u64) > MAX_SCALARS as u64 {
            true => Err(too_many()),
            false => Ok(element.repeat(count as usize)),
        }
    }

    /// Writes an initializer into an allocation that starts as zeros.
    fn initialize(&self, allocation: &mut Allocation, offset: u64, constant: Ref) -> Decoded<()> {
        let ty = self.data.constant_type(constant);
        self.check_distance(constant)?;
        match self.data.constant(constant) {
            Some(Constant::Zero) => {}
            Some(Constant::Undef | Constant::Poison) => {
                allocation.mark(offset, self.data.types.layout(ty)?.size, ByteState::Unwritten);
            }
            Some(Constant::Data(bytes)) => allocation.write(offset, bytes),
            Some(Constant::Aggregate(members)) => match self.data.types.members(ty) {
                Some(places) => {
                    for (&member, (member_offset, _)) in members.iter().zip(places) {
                        self.initialize(allocation, offset + member_offset, member)?;
                    }
                }
                None => allocation.write(offset, &self.packed(members, width(ty))),
            },
            _ => allocation.write(offset, &self.packed(&[constant], width(ty))),
        }
        Ok(())
    }

    /// The bytes of scalars packed with no padding bits, as a vector's elements are.
    fn packed(&self, scalars: &[Ref], width: u32) -> Vec<u8> {
        let width = width as usize;
        let mut bytes = vec![0; (scalars.len() * width).div_ceil(8)];
        for (lane, &scalar) in scalars.iter().enumerate() {
            let bits = self.bits_of(scalar).unwrap_or(0);
            for (bit, position) in (lane * width..).take(width).enumerate() {
                bytes[position / 8] |= ((bits >> bit) as u8 & 1) << (position % 8);
            }
        }
        bytes
    }
}

/// Allocates a global, and returns its address.
fn allocate_global(
    data: &ModuleData,
    target: &Target,
    global: &GlobalData,
    memory: &mut Memory,
) -> Result<u64, Finding> {
    let space = match (target.is_gpu(), global.space, global.initializer) {
        _ if global.is_alias => return Ok(0),
        (true, AddressSpace::SHARED, None) => return Ok(memory.dynamic_shared),
        (true, AddressSpace::SHARED, _) => Space::Shared,
        (_, _, None) => Space::External,
        (true, AddressSpace::CONSTANT, _) => Space::Constant,
        _ => Space::Global,
    };
    let size = data.types.layout(global.ty).map_or(0, |layout| layout.size);
    let mut allocation = Allocation::new(space, format!("`{}`", global.symbol), size);
    allocation.read_only = global.constant || space == Space::Constant;
    let undefined = |value| matches!(data.constant(value), Some(Constant::Undef));
    let starts_written = global.initializer.is_some_and(|value| !undefined(value));
    memory.add(if starts_written { allocation.zeroed() } else { allocation }, global.align.bytes())
}
