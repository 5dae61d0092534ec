// Spends its time in a Rust function, in a module.
mod solver {
    #[inline(never)]
    pub fn relax(turns: u64) -> u64 {
        let mut state = turns;
        let mut turn = 0;
        while turn < turns {
            state = (state ^ (state >> 7)).wrapping_mul(6364136223846793005) ^ turn;
            turn += 1;
        }
        state
    }
}

fn main() {
    println!("{}", solver::relax(150_000_000 * std::env::args().count() as u64));
}
