//! Rust functions with every kind of name, each called a different number of times, and panics.

/// Debian 12's Rust is older than std::hint::black_box.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Grid(u64);

trait Shape {
    fn area(&self) -> u64;
}

impl Shape for Grid {
    #[inline(never)]
    fn area(&self) -> u64 {
        self.0 * self.0
    }
}

impl Grid {
    #[inline(never)]
    fn grow(&mut self, by: i32) {
        self.0 ^= by as u64; // the line of grow
    }
}

impl Drop for Grid {
    #[inline(never)]
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

mod solver {
    #[inline(never)]
    pub fn relax(steps: u64) -> u64 {
        steps * 3 + 1
    }

    #[inline(never)]
    pub fn twice<T: std::ops::Add<Output = T> + Copy>(value: T) -> T {
        value + value
    }
}

#[inline(never)]
fn give_up(size: u64) {
    let _grid = Grid(size);
    if size > 0 {
        panic!("gave up");
    }
}

fn main() {
    let mut grid = Grid(black_box(2));
    for _ in 0..2 {
        black_box(black_box(&grid).area());
    }
    for _ in 0..3 {
        black_box(&mut grid).grow(black_box(-4));
    }
    for _ in 0..4 {
        black_box(solver::relax(black_box(9)));
        black_box(solver::twice(black_box(1u32)));
        black_box(solver::twice(black_box(1f64)));
    }
    // The standard message holds the thread's id.
    std::panic::set_hook(Box::new(|_| eprintln!("panicked")));
    for _ in 0..5 {
        assert!(std::panic::catch_unwind(|| give_up(black_box(1))).is_err());
    }
    give_up(black_box(std::env::args().count() as u64 - 1));
}
