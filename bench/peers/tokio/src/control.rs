use tokio::sync::Notify;
use tokio::task::{spawn, yield_now};

async fn after_yield(value: u64) -> u64 {
    yield_now().await;
    value
}

pub async fn join(size: u64) -> u64 {
    let mut sum = 0;
    for i in 0..size {
        let (first, second) = tokio::join!(after_yield(i), after_yield(0));
        sum += first + second;
    }
    sum
}

pub async fn cancel(size: u64) -> u64 {
    let has_started: &'static Notify = Box::leak(Box::default());
    let mut cancelled = 0;
    for _ in 0..size {
        let task = spawn(async move {
            has_started.notify_one();
            std::future::pending::<()>().await
        });
        has_started.notified().await;
        task.abort();
        cancelled += task.await.unwrap_err().is_cancelled() as u64;
    }
    cancelled
}

tokio::task_local! {
    static REQUEST: u64;
}

pub async fn local(size: u64) -> u64 {
    let mut sum = 0;
    for i in 0..size {
        let read_local = async {
            yield_now().await;
            REQUEST.get()
        };
        sum += REQUEST.scope(i, read_local).await;
    }
    sum
}
