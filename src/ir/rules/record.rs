//! The fields of each of LLVM's specialized metadata nodes, and the words that they can hold.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Each kind of node with its fields, as `name:form`. A `!` after that means that the field is
/// required, and a number is the first LLVM that has the field or the kind.
const KINDS: &str = "\
DIBasicType tag:tag name:text size:u64 align:u32 encoding:encoding flags:flags \
    num_extra_inhabitants:u32@20 dataSize:u32@22
DICommonBlock scope:scope! declaration:any name:text file:file line:u32
DICompileUnit language:language! file:file! producer:text isOptimized:bool flags:text \
    runtimeVersion:u32 splitDebugFilename:text emissionKind:emission enums:list retainedTypes:list \
    globals:list imports:list macros:list dwoId:u64 splitDebugInlining:bool \
    debugInfoForProfiling:bool nameTableKind:table rangesBaseAddress:bool sysroot:text sdk:text
DICompositeType tag:tag! name:text file:file line:u32 scope:scope baseType:type size:u64 align:u32 \
    offset:u64 flags:flags elements:list runtimeLang:language vtableHolder:type templateParams:list \
    identifier:text discriminator:any dataLocation:any associated:any allocated:any rank:bound \
    annotations:list num_extra_inhabitants:u32@20 specification:any@20 enumKind:enumkind@21 \
    bitStride:any@21
DIDerivedType tag:tag! name:text file:file line:u32 scope:scope baseType:type! size:u64 align:u32 \
    offset:u64 flags:flags extraData:any dwarfAddressSpace:u32 annotations:list
DIEnumerator name:text! value:integer! isUnsigned:bool
DIFile filename:path! directory:text! checksumkind:checksum checksum:text source:text
DIGenericSubrange count:bound lowerBound:bound upperBound:bound stride:bound
DIGlobalVariable name:text scope:scope linkageName:text file:file line:u32 type:type isLocal:bool \
    isDefinition:bool templateParams:list declaration:any align:u32 annotations:list
DIGlobalVariableExpression var:variable! expr:expression!
DIImportedEntity tag:tag! scope:scope! entity:any file:file line:u32 name:text elements:list
DILabel scope:local! name:text! file:file! line:u32! column:u32@21 isArtificial:bool@21 \
    coroSuspendIdx:u32@21
DILexicalBlock scope:local! file:file line:u32 column:u16
DILexicalBlockFile scope:local! file:file discriminator:u32!
DILocalVariable name:text arg:u16 scope:local! file:file line:u32 type:type flags:flags align:u32 \
    annotations:list
DILocation line:u32 column:u16 scope:local! inlinedAt:location isImplicitCode:bool atomGroup:u32@21 \
    atomRank:u8@21
DIMacro type:macro! line:u32 name:text! value:text
DIMacroFile type:macro line:u32 file:file! nodes:list
DIModule scope:scope! name:text! configMacros:text includePath:text apinotes:text file:file line:u32 \
    isDecl:bool
DINamespace scope:scope! name:text exportSymbols:bool
DIObjCProperty name:text file:file line:u32 setter:text getter:text attributes:u32 type:type
DIStringType tag:tag name:text stringLength:any stringLengthExpression:expression \
    stringLocationExpression:expression size:u64 align:u32 encoding:encoding
DISubprogram scope:scope name:text linkageName:text file:file line:u32 type:signature isLocal:bool \
    isDefinition:bool scopeLine:u32 containingType:type virtuality:virtuality virtualIndex:u32 \
    thisAdjustment:i32 flags:flags spFlags:spflags isOptimized:bool unit:unit templateParams:list \
    declaration:subprogram retainedNodes:list thrownTypes:list annotations:list \
    targetFuncName:text@15 keyInstructions:bool@21
DISubrange count:count lowerBound:bound upperBound:bound stride:bound
DISubrangeType@21 name:text file:file line:u32 scope:scope baseType:type size:u64 align:u32 \
    flags:flags lowerBound:any upperBound:any stride:any bias:any
DISubroutineType flags:flags cc:convention types:list!
DITemplateTypeParameter name:text type:type! defaulted:bool
DITemplateValueParameter tag:tag name:text type:type defaulted:bool value:any!";

/// Each form that is a keyword, with the prefix of its words and then those. After `@` comes the first
/// LLVM that has a word, and after `=` what an older one gets in its place, if anything.
const KEYWORDS: &str = "\
bool - true false
tag DW_TAG_ array_type class_type enumeration_type imported_declaration member pointer_type \
    reference_type string_type structure_type typedef union_type variant inheritance \
    ptr_to_member_type set_type base_type const_type friend namelist template_value_parameter \
    variant_part volatile_type restrict_type imported_module unspecified_type rvalue_reference_type \
    atomic_type immutable_type GNU_template_template_param GNU_template_parameter_pack \
    variable@18=member template_alias@19=typedef
encoding DW_ATE_ address boolean complex_float float signed signed_char unsigned unsigned_char \
    imaginary_float packed_decimal numeric_string edited signed_fixed unsigned_fixed decimal_float \
    UTF UCS ASCII
language DW_LANG_ C89 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java \
    C99 Ada95 Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell \
    C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 Fortran08 \
    RenderScript BLISS Mips_Assembler C17@19=C11 C_plus_plus_17@19=C_plus_plus_14 \
    C_plus_plus_20@19=C_plus_plus_14 Ada2005@19=Ada95 Ada2012@19=Ada95 Fortran18@19=Fortran08 \
    Kotlin@19=C99 Zig@19=C99 Crystal@19=C99 Mojo@19=C99 HIP@19=C_plus_plus_14 Assembly@19=Mips_Assembler
convention DW_CC_ normal program nocall pass_by_reference pass_by_value BORLAND_stdcall BORLAND_pascal \
    BORLAND_msfastcall BORLAND_thiscall LLVM_vectorcall LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS \
    LLVM_AAPCS_VFP LLVM_SpirFunction LLVM_OpenCLKernel LLVM_Swift LLVM_PreserveMost LLVM_PreserveAll \
    LLVM_X86RegCall LLVM_SwiftTail@19=LLVM_Swift LLVM_PreserveNone@19=nocall LLVM_DeviceKernel@21=normal
virtuality DW_VIRTUALITY_ none virtual pure_virtual
macro DW_MACINFO_ define undef start_file end_file
enumkind DW_APPLE_ENUM_KIND_ Closed Open
emission - NoDebug FullDebug LineTablesOnly DebugDirectivesOnly
table - Default GNU None Apple@19=Default
checksum CSK_ MD5 SHA1 SHA256
flags DIFlag Private Protected Public FwdDecl AppleBlock ReservedBit4 Virtual Artificial Explicit \
    Prototyped ObjcClassComplete ObjectPointer Vector StaticMember LValueReference RValueReference \
    ExportSymbols SingleInheritance MultipleInheritance VirtualInheritance IntroducedVirtual BitField \
    NoReturn TypePassByValue TypePassByReference EnumClass Thunk NonTrivial BigEndian LittleEndian \
    AllCallsDescribed IndirectVirtualBase NameIsSimplified@22
spflags DISPFlag Virtual PureVirtual LocalToUnit Definition Optimized Pure Elemental Recursive \
    MainSubprogram Deleted ObjCDirect
operation0 DW_OP_ stack_value swap plus minus mul div mod or and xor shl shr shra deref xderef lit0 not \
    dup push_object_address over LLVM_implicit_pointer eq@17 ne@17 gt@17 ge@17 lt@17 le@17 rot@21 \
    neg@21 abs@21
operation1 DW_OP_ constu consts plus_uconst deref_size regx LLVM_arg LLVM_entry_value LLVM_tag_offset
operation2 DW_OP_ bregx LLVM_fragment LLVM_convert LLVM_extract_bits_sext@19 LLVM_extract_bits_zext@19";

/// What a field can hold.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Text,
    Path,
    /// A number from the first to the second, or with the flag a node too.
    Number(i128, i128, bool),
    /// A number of any size.
    Integer,
    /// A word of the group with this name, or a number up to some bound.
    Keyword(&'static str, Option<i128>),
    /// Such words with `|` between them.
    Flags(&'static str),
    /// `null`, or a node of one of these kinds.
    Node(&'static [&'static str]),
    /// Any node, constant or string.
    Any,
}

pub(crate) const LOCAL_SCOPES: [&str; 3] = ["DISubprogram", "DILexicalBlock", "DILexicalBlockFile"];
const SCOPES: [&str; 14] = [
    "DIDerivedType",
    "DICompositeType",
    "DIBasicType",
    "DISubroutineType",
    "DIStringType",
    "DISubrangeType",
    "DINamespace",
    "DISubprogram",
    "DILexicalBlock",
    "DILexicalBlockFile",
    "DIFile",
    "DICompileUnit",
    "DIModule",
    "DICommonBlock",
];
const TYPES: &[&str] = SCOPES.split_at(6).0;

impl Form {
    fn named(name: &'static str) -> Form {
        match name {
            "text" => Form::Text,
            "path" => Form::Path,
            "u8" => Form::Number(0, u8::MAX.into(), false),
            "u16" => Form::Number(0, u16::MAX.into(), false),
            "u32" => Form::Number(0, u32::MAX.into(), false),
            "u64" => Form::Number(0, u64::MAX.into(), false),
            "i32" => Form::Number(i32::MIN.into(), i32::MAX.into(), false),
            "bound" => Form::Number(i64::MIN.into(), i64::MAX.into(), true),
            "count" => Form::Number(-1, i64::MAX.into(), true),
            "integer" => Form::Integer,
            "flags" | "spflags" => Form::Flags(name),
            "encoding" | "convention" => Form::Keyword(name, Some(u8::MAX.into())),
            "language" => Form::Keyword(name, Some(u16::MAX.into())),
            "emission" | "virtuality" | "table" => Form::Keyword(name, Some(2)),
            "scope" => Form::Node(&SCOPES),
            "local" => Form::Node(&LOCAL_SCOPES),
            "type" => Form::Node(TYPES),
            "list" => Form::Node(&[""]),
            "file" => Form::Node(&["DIFile"]),
            "unit" => Form::Node(&["DICompileUnit"]),
            "location" => Form::Node(&["DILocation"]),
            "signature" => Form::Node(&["DISubroutineType"]),
            "subprogram" => Form::Node(&["DISubprogram"]),
            "variable" => Form::Node(&["DIGlobalVariable"]),
            "expression" => Form::Node(&["DIExpression"]),
            "any" => Form::Any,
            _ => Form::Keyword(name, None),
        }
    }
}

#[derive(Debug)]
pub(crate) struct FieldRule {
    pub name: &'static str,
    pub form: Form,
    pub is_required: bool,
    pub since: u32,
}

#[derive(Debug)]
pub(crate) struct KindRule {
    pub name: &'static str,
    pub since: u32,
    pub fields: Vec<FieldRule>,
}

/// Splits `text@version`.
fn dated(text: &str) -> (&str, u32) {
    text.split_once('@').map_or((text, 0), |(text, since)| (text, since.parse().unwrap_or(0)))
}

impl KindRule {
    pub fn of(kind: &str) -> Option<&'static KindRule> {
        static ALL: LazyLock<FxHashMap<&str, KindRule>> = LazyLock::new(|| {
            KINDS.lines().filter_map(KindRule::parse).map(|it| (it.name, it)).collect()
        });
        ALL.get(kind)
    }

    fn parse(line: &'static str) -> Option<KindRule> {
        let field = |text: &'static str| {
            let (text, since) = dated(text);
            let (name, form) = text.trim_end_matches('!').split_once(':')?;
            Some(FieldRule {
                name,
                form: Form::named(form),
                is_required: text.ends_with('!'),
                since,
            })
        };
        let mut words = line.split(' ');
        let (name, since) = dated(words.next()?);
        Some(KindRule { name, since, fields: words.filter_map(field).collect() })
    }
}

#[derive(Debug)]
pub(crate) struct Keyword {
    pub word: String,
    pub group: &'static str,
    pub since: u32,
    older: Option<String>,
}

impl Keyword {
    pub fn of(word: &str) -> Option<&'static Keyword> {
        static ALL: LazyLock<FxHashMap<String, Keyword>> = LazyLock::new(|| {
            KEYWORDS.lines().flat_map(Keyword::parse).map(|it| (it.word.clone(), it)).collect()
        });
        ALL.get(word)
    }

    fn parse(line: &'static str) -> impl Iterator<Item = Keyword> {
        let mut words = line.split(' ');
        let [group, prefix] = [(); 2].map(|()| words.next().unwrap_or_default().trim_matches('-'));
        words.map(move |text| {
            let (text, older) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
            let (word, since) = dated(text);
            Keyword {
                word: format!("{prefix}{word}"),
                group,
                since,
                older: older.map(|it| format!("{prefix}{it}")),
            }
        })
    }

    /// The nearest word that an LLVM reads.
    pub fn spelt_for(&'static self, llvm: u32) -> Option<&'static str> {
        if llvm >= self.since { Some(&self.word) } else { self.older.as_deref() }
    }
}
