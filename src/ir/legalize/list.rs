//! The list of quirks.

use super::quirk::Quirk;
use super::*;
use crate::ir::target::Target;

/// Rewrites are made in this order, and then again until no quirk finds anything.
fn all() -> impl Iterator<Item = &'static Quirk> {
    let lists = [
        signatures::QUIRKS,
        matrices::QUIRKS,
        convergence::QUIRKS,
        intrinsics::QUIRKS,
        atomics::QUIRKS,
        memory::QUIRKS,
        vectors::QUIRKS,
        remainder::QUIRKS,
        half::QUIRKS,
        arithmetic::QUIRKS,
        promises::QUIRKS,
        conversions::QUIRKS,
        accesses::QUIRKS,
        neighbours::QUIRKS,
        comparisons::QUIRKS,
        shifts::QUIRKS,
        exact_shifts::QUIRKS,
        signs::QUIRKS,
        indices::QUIRKS,
        calls::QUIRKS,
        tail_calls::QUIRKS,
        varargs::QUIRKS,
        kernels::QUIRKS,
        globals::QUIRKS,
        relocations::QUIRKS,
        initializers::QUIRKS,
        symbols::QUIRKS,
        objects::QUIRKS,
        debug::QUIRKS,
        capacity::QUIRKS,
    ];
    lists.into_iter().flatten()
}

pub(super) fn quirks(target: &Target) -> impl Iterator<Item = &'static Quirk> {
    all().filter(|quirk| quirk.affects.includes(target))
}

#[test]
fn the_manual_lists_every_quirk_as_it_is() {
    use super::quirk::Remedy;

    let row = |Quirk { name, affects, symptom, remedy, .. }: &Quirk| {
        let refuses = matches!(remedy, Remedy::Refuse(_) | Remedy::RefuseModule(_));
        (refuses, format!("| {name} | {affects} | {symptom}"))
    };
    let manual = include_str!("../../../docs/targets.md");
    let listed =
        [(false, "What is rewritten"), (true, "What is refused")].map(|(refused, title)| {
            let section = manual.split("\n## ").find(|section| section.starts_with(title)).unwrap();
            let rows = section.lines().filter(|line| line.starts_with('|')).skip(2);
            rows.map(move |row| (refused, row.rsplit_once(" | ").unwrap().0.to_owned()))
        });
    let mut rows: Vec<_> = all().map(row).collect();
    rows.sort_by_key(|row| row.0);
    assert_eq!(listed.into_iter().flatten().collect::<Vec<_>>(), rows);
}
