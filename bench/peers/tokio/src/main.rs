//! The workloads of docs/benchmarks.md on Tokio, with the command line of weft-bench.

mod channels;
mod control;
mod executor;
mod large_values;
mod reactor;
mod streams;
mod sync;
mod system;

use channels::*;
use control::*;
use executor::*;
use large_values::*;
use reactor::*;
use std::future::Future;
use std::process::exit;
use std::time::Instant;
use streams::*;
use sync::*;
use system::*;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{spawn, spawn_blocking};

const EX_USAGE: i32 = 64;

fn as_root(runtime: &Runtime, root: impl Future<Output = u64> + Send + 'static) -> u64 {
    runtime.block_on(runtime.spawn(root)).unwrap()
}

fn run(runtime: &Runtime, workload: &str, size: u64) -> u64 {
    let identity = |i| spawn(async move { i });
    match workload {
        "spawn" => as_root(runtime, in_batches(size, identity)),
        "spawn_remote" => runtime.block_on(in_batches(size, identity)),
        "blocking" => as_root(runtime, in_batches(size, |i| spawn_blocking(move || i))),
        "crunch" => as_root(
            runtime,
            in_batches(size, |i| spawn(async move { churn(i, 2000) })),
        ),
        "burst" => as_root(runtime, burst(size)),
        "chain" => as_root(runtime, chain(size)),
        "yield" => as_root(
            runtime,
            in_batches(YIELDERS, move |i| spawn(yielder((size + i) / YIELDERS))),
        ),
        "skynet" => runtime.block_on(async { spawn_skynet(0, size).await.unwrap() }),
        "scope" => as_root(runtime, scope(size)),
        "pingpong" => as_root(runtime, pingpong(size)),
        "mpsc" => as_root(runtime, mpsc(size)),
        "unbounded" => as_root(runtime, unbounded(size)),
        "channel_solo" => as_root(runtime, channel_solo(size)),
        "oneshot" => as_root(runtime, oneshot(size)),
        "oneshot_solo" => as_root(runtime, oneshot_solo(size)),
        "broadcast" => as_root(runtime, broadcast(size)),
        "broadcast_solo" => as_root(runtime, broadcast_solo(size)),
        "watch" => as_root(runtime, watch(size)),
        "watch_solo" => as_root(runtime, watch_solo(size)),
        "notify" => as_root(runtime, notify(size)),
        "notify_solo" => as_root(runtime, notify_solo(size)),
        "once" => as_root(runtime, once(size)),
        "once_solo" => as_root(runtime, once_solo(size)),
        "select" => as_root(runtime, select(size)),
        "mutex" => as_root(runtime, mutex(size, CONTENDERS)),
        "mutex_solo" => as_root(runtime, mutex(size, 1)),
        "rwlock" => as_root(runtime, rwlock(size, CONTENDERS)),
        "rwlock_solo" => as_root(runtime, rwlock(size, 1)),
        "semaphore" => as_root(runtime, semaphore(size, CONTENDERS)),
        "semaphore_solo" => as_root(runtime, semaphore(size, 1)),
        "barrier" => as_root(runtime, barrier(size, CONTENDERS)),
        "barrier_solo" => as_root(runtime, barrier(size, 1)),
        "timeout" => as_root(runtime, timeout(size)),
        "nap" => as_root(runtime, nap(size)),
        "sleepers" => as_root(runtime, sleepers(size)),
        "echo" => as_root(runtime, echo(size)),
        "serve" => as_root(runtime, serve(size)),
        "file_read" => as_root(runtime, file_read(size)),
        "child" => as_root(runtime, child(size)),
        "proxy" => as_root(runtime, proxy(size)),
        "spawn_page" => as_root(runtime, spawn_page(size)),
        "mpsc_page" => as_root(runtime, mpsc_page(size)),
        "join" => as_root(runtime, join(size)),
        "cancel" => as_root(runtime, cancel(size)),
        "local" => as_root(runtime, local(size)),
        "pair" => as_root(runtime, pair(size)),
        "unix_echo" => as_root(runtime, unix_echo(size)),
        "tcp_echo" => as_root(runtime, tcp_echo(size)),
        "lines" => as_root(runtime, lines(size)),
        "bulk" => as_root(runtime, bulk(size)),
        "connect" => as_root(runtime, connect(size)),
        "udp" => as_root(runtime, udp(size)),
        "file_write" => as_root(runtime, file_write(size)),
        "stat" => as_root(runtime, stat(size)),
        "resolve" => as_root(runtime, resolve(size)),
        "signal" => as_root(runtime, signal(size)),
        _ => exit(EX_USAGE),
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let (workload, workers, size) = match &arguments[..] {
        [_, workload, workers, size] => (workload, workers, size),
        _ => exit(EX_USAGE),
    };
    // Each workload pays only for the drivers that it needs.
    let mut builder = Builder::new_multi_thread();
    match workload.as_str() {
        "timeout" | "nap" | "sleepers" => builder.enable_time(),
        "echo" | "child" | "proxy" | "signal" => builder.enable_io(),
        "unix_echo" | "tcp_echo" | "bulk" | "connect" | "udp" => builder.enable_io(),
        "serve" => builder.enable_all(),
        _ => &mut builder,
    };
    let workers = workers.parse().unwrap();
    let runtime = builder.worker_threads(workers).build().unwrap();
    let size = size.parse().unwrap();
    let start = Instant::now();
    let check = run(&runtime, workload, size);
    println!("seconds={:.9} check={check}", start.elapsed().as_secs_f64());
}
