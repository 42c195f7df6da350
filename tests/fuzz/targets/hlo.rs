//! Any bytes as HLO text. What parses must print as text that parses again, and must compile.
#![no_main]

use llscribe::array::ElementType;
use llscribe::{Target, hlo, lower};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = hlo::decode(bytes) else { return };
    let module = match text.parse::<hlo::Module>() {
        Ok(module) => module,
        Err(error) => return drop(error.to_string()),
    };
    assert_eq!(module.to_string().parse().as_ref(), Ok(&module));
    // One target for each input keeps runs short, and any mutation can change the length.
    let target = match bytes.len() % 3 {
        0 => Target::nvptx64(),
        1 => Target::nvptx64().with_sm(90).with_llvm(19),
        _ => Target::host(),
    };
    if let Ok(program) = lower::compile(&module, target) {
        program.module().write_to(std::io::sink()).unwrap();
    }
});

// Shapes must agree from line to line, so changing bytes in one place seldom gets past the checks.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], len: usize, most: usize, seed: u32| {
    let text = str::from_utf8(&bytes[..len]).ok().filter(|_| seed.is_multiple_of(2));
    match text.and_then(|text| renamed(text, seed as usize / 2)).filter(|new| new.len() <= most) {
        Some(new) => {
            bytes[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, len, most),
    }
});

/// The text with one number, or one element type, changed wherever it stands.
fn renamed(text: &str, choice: usize) -> Option<String> {
    let words: Vec<_> = text.split_inclusive(is_separator).collect();
    let is_number = |word: &str| word.parse::<u64>().is_ok();
    let bare = words.iter().map(|word| word.trim_end_matches(is_separator));
    let changeable: Vec<_> =
        bare.filter(|word| is_number(word) || word.parse::<ElementType>().is_ok()).collect();
    let (old, choice) = (changeable[choice.checked_rem(changeable.len())?], choice >> 12);
    let new = match choice % 4 {
        _ if !is_number(old) => ElementType::ALL[choice % ElementType::ALL.len()].to_string(),
        0 => (choice / 4 % 10).to_string(),
        step => ((1u64 << (choice / 4 % 57)) + step as u64 - 2).to_string(),
    };
    let change = |word: &&str| match word.trim_end_matches(is_separator) == old {
        true => word.replacen(old, &new, 1),
        false => word.to_string(),
    };
    Some(words.iter().map(change).collect())
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '.'
}
