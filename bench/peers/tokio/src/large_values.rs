use crate::sync::CONTENDERS;
use tokio::spawn;
use tokio::sync::mpsc;

const PAGE_WORDS: usize = 512;
const BATCH: u64 = 1000;
const CAPACITY: usize = 64;

type Page = [u64; PAGE_WORDS];

fn value_of(page: &Page) -> u64 {
    page[page[0] as usize % PAGE_WORDS]
}

pub async fn spawn_page(size: u64) -> u64 {
    let mut handles = Vec::with_capacity(BATCH as usize);
    let mut sum = 0;
    for first in (0..size).step_by(BATCH as usize) {
        let batch = first..size.min(first + BATCH);
        handles.extend(batch.map(|i| spawn(async move { [i; PAGE_WORDS] })));
        for handle in handles.drain(..) {
            sum += value_of(&handle.await.unwrap());
        }
    }
    sum
}

pub async fn mpsc_page(size: u64) -> u64 {
    let (sender, mut receiver) = mpsc::channel::<Page>(CAPACITY);
    for first in 0..CONTENDERS {
        let sender = sender.clone();
        spawn(async move {
            for i in (first..size).step_by(CONTENDERS as usize) {
                assert!(sender.send([i; PAGE_WORDS]).await.is_ok());
            }
        });
    }
    let mut sum = 0;
    for _ in 0..size {
        sum += value_of(&receiver.recv().await.unwrap());
    }
    sum
}
