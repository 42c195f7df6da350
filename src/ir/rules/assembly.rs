//! The constraints of inline assembly.

use crate::ir::data::*;

/// Matches the constraints of inline assembly with its result and its arguments.
pub(super) fn check_constraints(assembly: &Assembly, result: Type, args: &[Type]) -> Checked {
    let Assembly { constraints, attributes, .. } = assembly;
    // Outputs, inputs and clobbers must come in that order. An indirect output takes an argument.
    let (mut outputs, mut inputs, mut stage, mut can_be_matched) = (0, 0, 0, Vec::new());
    for item in constraints.split(',').filter(|_| !constraints.is_empty()) {
        let (class, codes) = match item.split_at_checked(1) {
            Some(("=", codes)) => (0, codes),
            Some(("~", codes)) => (2, codes),
            _ => (1, item),
        };
        let (is_indirect, codes) = codes.strip_prefix('*').map_or((false, codes), |it| (true, it));
        let codes = codes.strip_prefix(if class == 0 { '&' } else { '%' }).unwrap_or(codes);
        let is_llvms = has_known_form(codes) && (class != 2 || item.starts_with("~{"));
        ensure!(is_llvms, "the constraint {item:?} is empty or not LLVM's");
        ensure!(class >= stage || is_indirect && class == 0, "list outputs, inputs, then clobbers");
        if let Ok(output) = codes.parse::<usize>() {
            let is_free = can_be_matched.get_mut(output).is_some_and(std::mem::take);
            ensure!(class == 1 && is_free, "{item:?} must name an output that no other input does");
        }
        if class == 1 || is_indirect {
            let has_type = attributes.pointee(inputs).is_some();
            ensure!(
                has_type == is_indirect,
                "an indirect constraint, and no other, needs an elementtype: {item:?}"
            );
            inputs += 1;
        }
        outputs += usize::from(class == 0 && !is_indirect);
        can_be_matched.push(class == 0);
        stage = stage.max(class);
    }
    let results = match result.kind() {
        TypeKind::Void => 0,
        TypeKind::Struct { fields, .. } if fields.len() > 1 => fields.len(),
        _ if result.scalar().bits().is_some() || result.is_pointer() => 1,
        _ => bail!("assembly cannot give {result}"),
    };
    ensure!(outputs == results, "{constraints:?} has {outputs} outputs, but gives {result}");
    ensure!(!args.contains(&METADATA), "only an intrinsic takes metadata");
    require!(
        inputs == args.len(),
        "{constraints:?} has {inputs} inputs, but {} are given",
        args.len()
    )
}

/// Whether these are letters and registers in braces, or else the number of an output.
fn has_known_form(codes: &str) -> bool {
    let mut rest = codes;
    while let Some(first) = rest.chars().next() {
        let after = match first {
            '{' => rest.split_once('}').map(|it| it.1),
            // These two prefix a code of several letters.
            '^' => rest.get(3..),
            '@' => rest
                .get(1..2)
                .and_then(|it| it.parse().ok())
                .and_then(|len: usize| rest.get(2 + len..)),
            '*' | '+' | '!' | ' ' | '&' | '%' | '#' => None,
            _ => rest.get(1..),
        };
        let Some(after) = after else { return false };
        rest = after;
    }
    !codes.is_empty()
}
