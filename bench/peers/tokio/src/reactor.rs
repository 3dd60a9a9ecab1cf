use crate::executor::{in_batches, YIELDERS};
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{spawn, yield_now};
use tokio::time::sleep;

const ECHO_CLIENTS: u64 = 100;
const MESSAGE_SIZE: usize = 64;
const SERVER_BUFFER_SIZE: usize = 1024;

async fn guarded_yielder(times: u64) -> u64 {
    for _ in 0..times {
        let guarded = tokio::time::timeout(Duration::from_secs(10), yield_now());
        guarded.await.unwrap();
    }
    times
}

pub async fn timeout(size: u64) -> u64 {
    in_batches(YIELDERS, |i| spawn(guarded_yielder((size + i) / YIELDERS))).await
}

pub async fn nap(size: u64) -> u64 {
    for _ in 0..size {
        sleep(Duration::from_micros(100)).await;
    }
    size
}

pub async fn sleepers(size: u64) -> u64 {
    let sleeper = |i| async move {
        sleep(Duration::from_secs(1)).await;
        i
    };
    let handles: Vec<_> = (0..size).map(|i| spawn(sleeper(i))).collect();
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.unwrap();
    }
    sum
}

async fn echo_back(mut connection: TcpStream) -> std::io::Result<()> {
    connection.set_nodelay(true)?;
    let mut buffer = [0; SERVER_BUFFER_SIZE];
    loop {
        match connection.read(&mut buffer).await? {
            0 => return Ok(()),
            size => connection.write_all(&buffer[..size]).await?,
        }
    }
}

async fn accept_all(listener: TcpListener) -> u64 {
    loop {
        spawn(echo_back(listener.accept().await.unwrap().0));
    }
}

async fn client(server: SocketAddr, round_trips: u64) -> u64 {
    let mut connection = TcpStream::connect(server).await.unwrap();
    connection.set_nodelay(true).unwrap();
    // With spare capacity, a short read tells Tokio that the socket is drained.
    let mut buffer = [0; 2 * MESSAGE_SIZE];
    for _ in 0..round_trips {
        connection.write_all(&buffer[..MESSAGE_SIZE]).await.unwrap();
        let mut received = 0;
        while received < MESSAGE_SIZE {
            let size = connection.read(&mut buffer[received..]).await.unwrap();
            assert_ne!(size, 0);
            received += size;
        }
    }
    round_trips
}

pub async fn echo(size: u64) -> u64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let server = listener.local_addr().unwrap();
    spawn(accept_all(listener));
    in_batches(ECHO_CLIENTS, |i| {
        spawn(client(server, (size + i) / ECHO_CLIENTS))
    })
    .await
}

async fn run_cpu_bound_task(length: Duration) {
    loop {
        sleep(Duration::from_millis(1)).await;
        let start = Instant::now();
        while start.elapsed() < length {}
    }
}

pub async fn serve(cpu_task_milliseconds: u64) -> u64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("port={}", listener.local_addr().unwrap().port());
    if cpu_task_milliseconds > 0 {
        spawn(run_cpu_bound_task(Duration::from_millis(cpu_task_milliseconds)));
    }
    accept_all(listener).await
}
