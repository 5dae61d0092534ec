#[inline(never)]
fn fill() -> Vec<u64> {
    (0..1000).filter(|n| n % 2 == 0).collect()
}

fn main() {
    println!("{}", fill().len());
}
