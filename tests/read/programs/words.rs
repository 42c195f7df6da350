//! Panics, trait objects, threads and collections, from the standard library.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::sync::{Arc, Mutex, mpsc};
use std::{hint, panic, thread};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropping {}", self.0);
    }
}

fn main() {
    let mut counts = HashMap::new();
    for word in hint::black_box("the cat and the hat and the bat").split(' ') {
        *counts.entry(word.to_uppercase()).or_insert(0u32) += 1;
    }
    println!("{:?}", counts.into_iter().collect::<BTreeMap<_, _>>());

    let ((sender, receiver), total) = (mpsc::channel(), Arc::new(Mutex::new(0u128)));
    let spawn = |id: u64| {
        let (sender, total) = (sender.clone(), total.clone());
        thread::spawn(move || {
            *total.lock().unwrap() += u128::from(u64::MAX) * u128::from(id);
            sender.send(id as f64 / 3.0).unwrap();
        })
    };
    (1..5).map(spawn).collect::<Vec<_>>().into_iter().for_each(|it| it.join().unwrap());
    let mut thirds: Vec<_> = receiver.try_iter().collect();
    thirds.sort_by(f64::total_cmp);
    let things: [Box<dyn Debug>; 3] = [Box::new(thirds), Box::new(total), Box::new("1e3".parse::<f32>())];
    println!("{things:.3?}");

    panic::set_hook(Box::new(|info| println!("{:?}", info.payload().downcast_ref::<String>())));
    let outcome = panic::catch_unwind(|| {
        let _noisy = Noisy("a guard");
        [1, 2, 3][hint::black_box(7)]
    });
    println!("{}", outcome.is_err());
}
