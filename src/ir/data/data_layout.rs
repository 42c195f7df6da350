//! What LLVM's data layout string says about sizes, alignments and address spaces.

use super::error::{Checked, bail, ensure};
use super::types::AddressSpace;

/// Widths in bits, in rising order, each with its alignment in bytes.
#[derive(Clone, Debug, Default)]
struct Alignments(Vec<(u32, u64)>);

impl Alignments {
    fn set(&mut self, bits: u32, align: u64) {
        self.0.retain(|it| it.0 != bits);
        self.0.insert(self.0.partition_point(|it| it.0 < bits), (bits, align));
    }

    /// A width that is not listed is aligned to its own size.
    fn exact(&self, bits: u64) -> u64 {
        let listed = self.0.iter().find(|it| u64::from(it.0) == bits);
        listed.map_or(bits.div_ceil(8).next_power_of_two(), |it| it.1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PointerLayout {
    pub bits: u32,
    pub align: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct DataLayout {
    pub is_big_endian: bool,
    /// The generic address space comes first, and stands for any that is not listed.
    pointers: Vec<(AddressSpace, PointerLayout)>,
    ints: Alignments,
    floats: Alignments,
    vectors: Alignments,
    /// The least alignment of a struct that is not packed.
    pub struct_align: u64,
    /// Where stack slots, globals and functions lie.
    pub stack_space: AddressSpace,
    pub global_space: AddressSpace,
    pub program_space: AddressSpace,
    /// A version of LLVM that may read the module, and aligns integers of over 64 bits differently.
    pub i128_changes_in: Option<u32>,
}

/// What LLVM assumes where a string is silent.
impl Default for DataLayout {
    fn default() -> DataLayout {
        let generic = AddressSpace::GENERIC;
        DataLayout {
            is_big_endian: false,
            pointers: vec![(generic, PointerLayout { bits: 64, align: 8 })],
            ints: Alignments(vec![(8, 1), (16, 2), (32, 4), (64, 4)]),
            floats: Alignments::default(),
            vectors: Alignments::default(),
            struct_align: 1,
            stack_space: generic,
            global_space: generic,
            program_space: generic,
            i128_changes_in: None,
        }
    }
}

impl DataLayout {
    pub fn parse(text: &str) -> Checked<DataLayout> {
        let mut layout = DataLayout::default();
        for item in text.split('-') {
            layout.apply(item).map_err(|why| format!("{item:?} in the data layout {why}"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, item: &str) -> Checked {
        let start = item.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(item.len());
        let (letters, rest) = item.split_at(start);
        if letters == "m" {
            let is_known = [":e", ":l", ":o", ":m", ":x", ":w", ":a"].contains(&rest);
            return if is_known { Ok(()) } else { bail!("names no mangling") };
        }
        let number = |(at, text): (usize, &str)| match text.parse() {
            _ if at == 0 && text.is_empty() => Ok(0),
            Ok(number @ ..0x100_0000) => Ok(number),
            _ => Err("needs numbers below 2^24"),
        };
        let numbers: Vec<u32> =
            rest.split(':').enumerate().map(number).collect::<Result<_, _>>()?;
        match (letters, &numbers[..]) {
            ("e" | "E", _) if rest.is_empty() => self.is_big_endian = letters == "E",
            ("i", &[8, (16..), ..]) => bail!("must align a byte to 8 bits"),
            ("i", &[bits @ (1..), ref aligns @ ..]) => self.ints.set(bits, required(aligns)?),
            ("f", &[bits @ (1..), ref aligns @ ..]) => self.floats.set(bits, required(aligns)?),
            ("v", &[bits @ (1..), ref aligns @ ..]) => self.vectors.set(bits, required(aligns)?),
            ("a", &[0, ref aligns @ ..]) => {
                let aligns = Vec::from_iter(aligns.iter().map(|&it| if it == 0 { 8 } else { it }));
                self.struct_align = required(&aligns)?;
            }
            ("p", &[space, bits @ (1..), ref rest @ ..]) => {
                let (aligns, index) = rest.split_at(rest.len().min(2));
                ensure!(
                    index.len() <= 1 && index.iter().all(|it| (1..=bits).contains(it)),
                    "needs an index that fits in the pointer"
                );
                let pointer =
                    (AddressSpace(space), PointerLayout { bits, align: required(aligns)? });
                match self.pointers.iter_mut().find(|it| it.0 == pointer.0) {
                    Some(known) => *known = pointer,
                    None => self.pointers.push(pointer),
                }
            }
            ("A", &[space]) => self.stack_space = AddressSpace(space),
            ("G", &[space]) => self.global_space = AddressSpace(space),
            ("P", &[space]) => self.program_space = AddressSpace(space),
            ("S", [0]) if !rest.is_empty() => {}
            ("S" | "Fi" | "Fn", &[align]) => _ = bytes(align)?,
            ("n", widths) | ("ni", [0, widths @ ..])
                if !widths.is_empty() && !widths.contains(&0) => {}
            _ => bail!("is not one of LLVM's specifications"),
        }
        Ok(())
    }

    pub fn pointer(&self, space: AddressSpace) -> PointerLayout {
        self.pointers.iter().find(|it| it.0 == space).unwrap_or(&self.pointers[0]).1
    }

    /// A width that is not listed takes the alignment of the next wider one, or else of the widest.
    pub fn int_align(&self, bits: u32) -> u64 {
        let listed = self.ints.0.iter().find(|it| it.0 >= bits).or(self.ints.0.last());
        listed.map_or(1, |it| it.1)
    }

    pub fn set_int_align(&mut self, bits: u32, align: u64) {
        self.ints.set(bits, align);
    }

    pub fn float_align(&self, bits: u32) -> u64 {
        self.floats.exact(bits.into())
    }

    pub fn vector_align(&self, bits: u64) -> u64 {
        self.vectors.exact(bits)
    }
}

/// The first of a required alignment and perhaps a preferred one, in bytes.
fn required(aligns: &[u32]) -> Checked<u64> {
    match *aligns {
        [required] => bytes(required),
        [required, preferred] if required <= preferred => bytes(preferred).and(bytes(required)),
        _ => bail!("needs an alignment, and perhaps a preferred one that is no smaller"),
    }
}

fn bytes(align: u32) -> Checked<u64> {
    ensure!(align >= 8 && align.is_power_of_two(), "needs an alignment of 8, 16, 32 ... bits");
    Ok(u64::from(align / 8))
}
