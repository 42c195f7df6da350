//! What ten times the input costs, in time and in memory, on a stack of 2 MB:
//! `cargo bench --bench scaling [-- PART_OF_A_NAME...]`

mod builder;
mod hlo;
#[path = "../measure/mod.rs"]
mod measure;
mod read;

use crate::measure::{Cost, Request, best_of, request, worker};

/// The most that ten times the input may cost.
const BAR: f64 = 15.0;

/// A name, the larger of the two sizes, and what makes the text for a size.
type Case = (&'static str, u32, fn(u32) -> String);

fn main() {
    let mut cases = builder::CASES.iter().chain(hlo::CASES).chain(read::CASES);
    match request() {
        Request::Work(name, size) => {
            let work = cases.find(|case| case.0 == name).unwrap().2;
            let thread = std::thread::Builder::new().stack_size(2 << 20);
            thread.spawn(move || Cost::report(|| work(size))).unwrap().join().unwrap();
        }
        Request::Bench(parts) => {
            println!(
                "| Case | Size | CPU seconds | MB | Time, against a tenth | Memory, against a tenth |"
            );
            println!("|---|---|---|---|---|---|");
            let wanted =
                |name: &str| parts.is_empty() || parts.iter().any(|part| name.contains(part));
            let worst = cases.filter(|case| wanted(case.0)).map(print_row).fold(0.0, f64::max);
            println!("\nThe highest ratio is {worst:.1}, and the bar is {BAR}.");
        }
        Request::Nothing => {}
    }
}

/// Gives the higher of the two ratios.
fn print_row(&(name, size, _): &Case) -> f64 {
    let [least, small, large] = best_of(5, [1, size / 10, size].map(|size| worker(name, size)));
    let time = large.seconds / small.seconds;
    // What the process needs anyway would flatter the ratio.
    let memory = (large.megabytes - least.megabytes) / (small.megabytes - least.megabytes);
    let Cost { seconds, megabytes } = large;
    println!("| {name} | {size} | {seconds:.3} | {megabytes:.0} | {time:.1} | {memory:.1} |");
    time.max(memory)
}
