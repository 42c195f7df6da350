//! Any bytes as LLVM IR. What is accepted must print as text that is accepted again.
#![no_main]

use llscribe::read::Source;
use llscribe::{Module, Target};

fn printed(source: &Source<'_>, target: &Target, only_used: bool) -> Result<String, String> {
    let module = Module::new(source.module_name(), target.clone());
    let linked =
        if only_used { module.link_used(&[source], &["f"]) } else { module.link(&[source]) };
    linked.map_err(|error| error.to_string())?;
    let explain = |error| source.explain(&error).map_or(error.to_string(), |it| it.to_string());
    Ok(module.finish().map_err(explain)?.to_string())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(source) = Source::new("a.ll", bytes) else { return };
    // One target for each input keeps runs short, and any mutation can change the length.
    let target = source.target().with_llvm([14, 16, 19, 22][bytes.len() % 4]);
    let Ok(text) = printed(&source, &target, bytes.len().is_multiple_of(7)) else { return };
    let again = printed(&Source::new("b.ll", &text).unwrap(), &target, false);
    assert!(again.is_ok(), "{again:?}\n{text}");
});

// Most changes of single bytes end in an unknown word, and never reach the checks.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    let text = str::from_utf8(&bytes[..len]).ok().filter(|_| seed.is_multiple_of(2));
    match text.and_then(|text| reworded(text, seed as usize / 2)).filter(|new| new.len() <= most) {
        Some(new) => {
            bytes[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, len, most),
    }
});

const TYPES: [&str; 16] = [
    "i1",
    "i8",
    "i24",
    "i64",
    "i128",
    "i300",
    "half",
    "bfloat",
    "double",
    "x86_fp80",
    "ptr",
    "ptr addrspace(3)",
    "<3 x i8>",
    "<2 x ptr>",
    "[0 x i32]",
    "{ i8, i128 }",
];

/// The text with one word in the place of another, in one place or in all.
fn reworded(text: &str, choice: usize) -> Option<String> {
    let is_separator = |c: char| " \n,()[]{}<>*".contains(c);
    let words: Vec<_> = text.split_inclusive(is_separator).collect();
    let bare = |at: usize| words[at % words.len()].trim_end_matches(is_separator);
    let (place, other) = (choice.checked_rem(words.len())?, choice >> 12);
    let old = bare(place);
    let new = match old {
        "" => return None,
        _ if TYPES.contains(&old) || old == "i32" || old == "float" => TYPES[other % 16].to_owned(),
        _ if old.parse::<i64>().is_ok() => {
            ((1i128 << (other % 66)) - 1 + other as i128 % 2).to_string()
        }
        _ => (other..other + words.len())
            .map(bare)
            .find(|it| it.get(..1) == old.get(..1) && *it != old)?
            .to_owned(),
    };
    let is_chosen = |at| at == place || choice >> 30 == 0 && bare(at) == old;
    let change = |(at, word): (usize, &&str)| match is_chosen(at) {
        true => word.replacen(old, &new, 1),
        false => word.to_string(),
    };
    Some(words.iter().enumerate().map(change).collect())
}
