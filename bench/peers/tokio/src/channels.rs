use crate::sync::CONTENDERS;
use tokio::spawn;
use tokio::sync::{broadcast, mpsc, oneshot, watch};

const CAPACITY: usize = 1024;

pub async fn pingpong(size: u64) -> u64 {
    let (ping, mut pinged) = mpsc::channel(1);
    let (pong, mut ponged) = mpsc::channel(1);
    spawn(async move {
        while let Some(value) = pinged.recv().await {
            pong.send(value).await.unwrap();
        }
    });
    let mut sum = 0;
    for i in 0..size {
        ping.send(i).await.unwrap();
        sum += ponged.recv().await.unwrap();
    }
    sum
}

pub async fn mpsc(size: u64) -> u64 {
    let (sender, mut receiver) = mpsc::channel(CAPACITY);
    for first in 0..CONTENDERS {
        let sender = sender.clone();
        spawn(async move {
            for i in (first..size).step_by(CONTENDERS as usize) {
                sender.send(i).await.unwrap();
            }
        });
    }
    let mut sum = 0;
    for _ in 0..size {
        sum += receiver.recv().await.unwrap();
    }
    sum
}

pub async fn unbounded(size: u64) -> u64 {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    for first in 0..CONTENDERS {
        let sender = sender.clone();
        spawn(async move {
            for i in (first..size).step_by(CONTENDERS as usize) {
                sender.send(i).unwrap();
            }
        });
    }
    let mut sum = 0;
    for _ in 0..size {
        sum += receiver.recv().await.unwrap();
    }
    sum
}

pub async fn channel_solo(size: u64) -> u64 {
    let (sender, mut receiver) = mpsc::channel(CAPACITY);
    let mut sum = 0;
    for i in 0..size {
        sender.send(i).await.unwrap();
        sum += receiver.recv().await.unwrap();
    }
    sum
}

pub async fn select(size: u64) -> u64 {
    let (sender, mut busy) = mpsc::channel(CAPACITY);
    let (_silent, mut quiet) = mpsc::channel::<u64>(CAPACITY);
    let mut sum = 0;
    for i in 0..size {
        sender.try_send(i).unwrap();
        tokio::select! {
            value = busy.recv() => sum += value.unwrap(),
            value = quiet.recv() => sum += value.unwrap(),
        }
    }
    sum
}

pub async fn oneshot(size: u64) -> u64 {
    let mut sum = 0;
    for i in 0..size {
        let (sender, receiver) = oneshot::channel();
        spawn(async move { sender.send(i).unwrap() });
        sum += receiver.await.unwrap();
    }
    sum
}

pub async fn oneshot_solo(size: u64) -> u64 {
    let mut sum = 0;
    for i in 0..size {
        let (sender, receiver) = oneshot::channel();
        sender.send(i).unwrap();
        sum += receiver.await.unwrap();
    }
    sum
}

pub async fn broadcast(size: u64) -> u64 {
    const BURST: u64 = CAPACITY as u64;
    let (sender, _) = broadcast::channel(CAPACITY);
    let (report, mut reports) = mpsc::channel(CONTENDERS as usize);
    for _ in 0..CONTENDERS {
        let (mut receiver, report) = (sender.subscribe(), report.clone());
        spawn(async move {
            let mut sum = 0;
            while let Ok(value) = receiver.recv().await {
                sum += value;
                if (value + 1) % BURST == 0 || value + 1 == size {
                    report.send(std::mem::take(&mut sum)).await.unwrap();
                }
            }
        });
    }
    let mut sum = 0;
    for first in (0..size).step_by(CAPACITY) {
        for i in first..size.min(first + BURST) {
            sender.send(i).unwrap();
        }
        for _ in 0..CONTENDERS {
            sum += reports.recv().await.unwrap();
        }
    }
    sum
}

pub async fn broadcast_solo(size: u64) -> u64 {
    let (sender, mut receiver) = broadcast::channel(CAPACITY);
    let mut sum = 0;
    for i in 0..size {
        sender.send(i).unwrap();
        sum += receiver.recv().await.unwrap();
    }
    sum
}

pub async fn watch(size: u64) -> u64 {
    let (ping, mut pinged) = watch::channel(0);
    let (pong, mut ponged) = watch::channel(0);
    spawn(async move {
        while pinged.changed().await.is_ok() {
            let value = *pinged.borrow();
            pong.send(value).unwrap();
        }
    });
    let mut sum = 0;
    for i in 0..size {
        ping.send(i).unwrap();
        ponged.changed().await.unwrap();
        sum += *ponged.borrow();
    }
    sum
}

pub async fn watch_solo(size: u64) -> u64 {
    let (sender, mut receiver) = watch::channel(0);
    let mut sum = 0;
    for i in 0..size {
        sender.send(i).unwrap();
        receiver.changed().await.unwrap();
        sum += *receiver.borrow();
    }
    sum
}
