use tokio::sync::oneshot;
use tokio::task::{spawn, yield_now, JoinHandle, JoinSet};

const BATCH: u64 = 1000;
pub const YIELDERS: u64 = 200;
const FAN_OUT: usize = 10;

pub fn churn(seed: u64, steps: u32) -> u64 {
    let mut x = seed + 1;
    for _ in 0..steps {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    x & 0xffff
}

pub async fn in_batches(size: u64, start: impl Fn(u64) -> JoinHandle<u64>) -> u64 {
    let mut handles = Vec::with_capacity(BATCH as usize);
    let mut sum = 0;
    for first in (0..size).step_by(BATCH as usize) {
        handles.extend((first..size.min(first + BATCH)).map(&start));
        for handle in handles.drain(..) {
            sum += handle.await.unwrap();
        }
    }
    sum
}

pub async fn burst(rounds: u64) -> u64 {
    let mut sum = 0;
    for round in 0..rounds {
        let first = spawn(async move { churn(2 * round, 50_000) });
        let second = spawn(async move { churn(2 * round + 1, 50_000) });
        sum += first.await.unwrap() + second.await.unwrap();
    }
    sum
}

fn spawn_link(i: u64, size: u64, sum: u64, root: oneshot::Sender<u64>) {
    spawn(async move {
        if i + 1 >= size {
            root.send(sum + i).unwrap();
        } else {
            spawn_link(i + 1, size, sum + i, root);
        }
    });
}

pub async fn chain(size: u64) -> u64 {
    let (sender, receiver) = oneshot::channel();
    spawn_link(0, size, 0, sender);
    receiver.await.unwrap()
}

pub async fn yielder(times: u64) -> u64 {
    for _ in 0..times {
        yield_now().await;
    }
    times
}

pub fn spawn_skynet(first: u64, leaves: u64) -> JoinHandle<u64> {
    spawn(async move {
        if leaves == 1 {
            return first;
        }
        let share = leaves / FAN_OUT as u64;
        let children: [_; FAN_OUT] =
            std::array::from_fn(|i| spawn_skynet(first + i as u64 * share, share));
        let mut sum = 0;
        for child in children {
            sum += child.await.unwrap();
        }
        sum
    })
}

pub async fn scope(size: u64) -> u64 {
    let mut children = JoinSet::new();
    let mut sum = 0;
    for first in (0..size).step_by(BATCH as usize) {
        for i in first..size.min(first + BATCH) {
            children.spawn(async move { i });
        }
        while let Some(value) = children.join_next().await {
            sum += value.unwrap();
        }
    }
    sum
}
