use std::collections::HashMap;

#[inline(never)]
fn total(items: u64, counts: &mut HashMap<String, u64>) -> usize {
    for item in 0..items {
        *counts.entry(format!("item {}", item % 50)).or_default() += item;
    }
    counts.len()
}

fn main() {
    let mut counts = HashMap::new();
    for round in 0..5 {
        println!("{}", total(std::hint::black_box(10 + 20 * round), &mut counts));
    }
    println!("done");
}
