use crate::executor::in_batches;
use std::future::Future;
use tokio::sync::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore};
use tokio::task::{spawn, yield_now};

pub const CONTENDERS: u64 = 8;

/// Spares the tasks a reference count, as Weft's borrow from their parent.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Shares `size` operations between the tasks, and sums their results.
async fn contend<F>(size: u64, tasks: u64, task: impl Fn(u64) -> F) -> u64
where
    F: Future<Output = u64> + Send + 'static,
{
    in_batches(tasks, |i| spawn(task((size + i) / tasks))).await
}

pub async fn mutex(size: u64, tasks: u64) -> u64 {
    let counter = leak(Mutex::new(0));
    contend(size, tasks, |times| async move {
        for _ in 0..times {
            *counter.lock().await += 1;
        }
        0
    })
    .await;
    *counter.lock().await
}

pub async fn rwlock(size: u64, tasks: u64) -> u64 {
    let value = leak(RwLock::new(1));
    contend(size, tasks, |times| async move {
        let mut sum = 0;
        for i in 0..times {
            if i % 8 == 0 {
                *value.write().await = 1;
                sum += 1;
            } else {
                sum += *value.read().await;
            }
        }
        sum
    })
    .await
}

pub async fn semaphore(size: u64, tasks: u64) -> u64 {
    let semaphore = leak(Semaphore::new(4));
    contend(size, tasks, |times| async move {
        for _ in 0..times {
            let _permit = semaphore.acquire().await.unwrap();
            if tasks > 1 {
                yield_now().await;
            }
        }
        times
    })
    .await
}

pub async fn barrier(size: u64, tasks: u64) -> u64 {
    let barrier = leak(Barrier::new(tasks as usize));
    contend(size - size % tasks, tasks, |times| async move {
        let mut led = 0;
        for _ in 0..times {
            led += barrier.wait().await.is_leader() as u64;
        }
        led
    })
    .await
}

pub async fn notify(size: u64) -> u64 {
    let (ping, pong) = (leak(Notify::new()), leak(Notify::new()));
    spawn(async move {
        for _ in 0..size {
            ping.notified().await;
            pong.notify_one();
        }
    });
    for _ in 0..size {
        ping.notify_one();
        pong.notified().await;
    }
    size
}

pub async fn notify_solo(size: u64) -> u64 {
    let notify = Notify::new();
    for _ in 0..size {
        notify.notify_one();
        notify.notified().await;
    }
    size
}

pub async fn once(size: u64) -> u64 {
    let cells = leak(Vec::from_iter(
        (0..size / CONTENDERS).map(|_| OnceCell::new()),
    ));
    contend(size, CONTENDERS, |_| async move {
        let mut sum = 0;
        for (i, cell) in cells.iter().enumerate() {
            let slowly = || async move {
                yield_now().await;
                i as u64
            };
            sum += cell.get_or_init(slowly).await;
        }
        sum
    })
    .await
}

pub async fn once_solo(size: u64) -> u64 {
    let mut sum = 0;
    for i in 0..size {
        let cell = OnceCell::new();
        sum += cell.get_or_init(|| async move { i }).await;
    }
    sum
}
