// produce feeds consume through a channel of two slots, and both threads then run record under a
// Mutex. Cutting consume by p saves about min(4p/5, 25%), and produce about 0.
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{mpsc, Arc, Mutex};
use std::{env, thread, time::Instant};

static UNITS_DONE: AtomicU64 = AtomicU64::new(0);

extern "C" {
    fn sched_getaffinity(thread: i32, size: usize, cpus: *mut [u64; 16]) -> i32;
    fn sched_setaffinity(thread: i32, size: usize, cpus: *const [u64; 16]) -> i32;
}

// As in workload.h.
fn pin_to(nth: usize) {
    let (mut allowed, mut chosen) = ([0u64; 16], [0u64; 16]);
    unsafe { sched_getaffinity(0, 128, &mut allowed) };
    let mut cpus = (0..1024).filter(|cpu| allowed[cpu / 64] >> (cpu % 64) & 1 == 1);
    let cpu = cpus.nth(nth).expect("two CPUs are needed");
    chosen[cpu / 64] = 1 << (cpu % 64);
    unsafe { sched_setaffinity(0, 128, &chosen) };
}

fn cost_of(function: &str, full_cost: u64) -> u64 {
    match env::var("SHORTEN").unwrap_or_default().split_once(':') {
        Some((name, pct)) if name == function => full_cost * (100 - pct.parse::<u64>().unwrap()) / 100,
        _ => full_cost,
    }
}

// Each caller has its own multiplier, or the compiler would merge them.
#[inline(always)]
fn burn(ticks: u64, multiplier: u64) {
    let mut state = 1u64;
    for _ in 0..ticks * 800 {
        state = state.wrapping_mul(multiplier).wrapping_add(1);
        unsafe { std::arch::asm!("/* {0} */", inout(reg) state) };
    }
}

#[inline(never)]
fn produce(ticks: u64) {
    burn(ticks, 6364136223846793005)
}

#[inline(never)]
fn consume(ticks: u64) {
    burn(ticks, 6364136223846793007)
}

#[inline(never)]
fn record(ticks: u64) {
    burn(ticks, 6364136223846793009)
}

#[inline(never)]
fn unit_done() {
    UNITS_DONE.fetch_add(1, Ordering::Relaxed);
}

fn main() {
    let units: u64 = env::args().nth(1).map_or(1000, |text| text.parse().unwrap());
    let (produce_ticks, consume_ticks) = (cost_of("produce", 1400), cost_of("consume", 2000));
    let ledger = Arc::new(Mutex::new(cost_of("record", 500)));
    let (sender, receiver) = mpsc::sync_channel(2);
    let start = Instant::now();

    let producers_ledger = ledger.clone();
    let producer = thread::spawn(move || {
        pin_to(1);
        for item in 0..units {
            produce(produce_ticks);
            record(*producers_ledger.lock().unwrap());
            sender.send(item).unwrap();
        }
    });
    pin_to(0);
    for _ in receiver {
        consume(consume_ticks);
        record(*ledger.lock().unwrap());
        unit_done();
    }
    producer.join().unwrap();
    let (done, seconds) = (UNITS_DONE.load(Ordering::Relaxed), start.elapsed().as_secs_f64());
    println!("units={} seconds={:.4} throughput={:.2}", done, seconds, done as f64 / seconds);
}
