use std::io::{SeekFrom, Write};
use tokio::io::{copy_buf, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};

const READ_SIZE: u64 = 4096;
const FILE_SIZE: u64 = 1 << 20;

fn cached_file() -> tokio::fs::File {
    let path = format!("/var/tmp/weft-bench-{}", std::process::id());
    let mut options = std::fs::File::options();
    options.read(true).write(true).create_new(true);
    let mut file = options.open(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    file.write_all(&vec![0; FILE_SIZE as usize]).unwrap();
    tokio::fs::File::from_std(file)
}

// Tokio has no positional read or write, so it goes on, and seeks once a pass.
pub async fn file_read(size: u64) -> u64 {
    let mut file = cached_file();
    let mut buffer = [0; READ_SIZE as usize];
    let mut sum = 0;
    for i in 0..size {
        if i * READ_SIZE % FILE_SIZE == 0 {
            file.seek(SeekFrom::Start(0)).await.unwrap();
        }
        sum += file.read(&mut buffer).await.unwrap() as u64;
    }
    sum
}

// A write has reached the kernel only once it is flushed.
pub async fn file_write(size: u64) -> u64 {
    let mut file = cached_file();
    for i in 0..size {
        if i * READ_SIZE % FILE_SIZE == 0 {
            file.seek(SeekFrom::Start(0)).await.unwrap();
        }
        file.write_all(&[0; READ_SIZE as usize]).await.unwrap();
        file.flush().await.unwrap();
    }
    size
}

pub async fn stat(size: u64) -> u64 {
    let mut files = 0;
    for _ in 0..size {
        files += tokio::fs::metadata("/bin/true").await.unwrap().is_file() as u64;
    }
    files
}

pub async fn resolve(size: u64) -> u64 {
    let mut found = 0;
    for _ in 0..size {
        let mut addresses = tokio::net::lookup_host(("localhost", 80)).await.unwrap();
        found += addresses.next().is_some() as u64;
    }
    found
}

pub async fn signal(size: u64) -> u64 {
    use tokio::signal::unix::{signal, SignalKind};
    extern "C" {
        fn raise(number: i32) -> i32;
    }
    let kind = SignalKind::user_defined1();
    let mut signals = signal(kind).unwrap();
    for _ in 0..size {
        unsafe { raise(kind.as_raw_value()) };
        signals.recv().await.unwrap();
    }
    size
}

pub async fn child(size: u64) -> u64 {
    let mut successes = 0;
    for _ in 0..size {
        let status = tokio::process::Command::new("/bin/true").status().await;
        successes += status.unwrap().success() as u64;
    }
    successes
}

// copy_bidirectional's buffers are too small for bulk.
async fn pass(from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> std::io::Result<()> {
    copy_buf(&mut BufReader::with_capacity(256 << 10, from), &mut to).await?;
    to.shutdown().await
}

async fn relay(mut client: TcpStream, port: u16) -> std::io::Result<((), ())> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (from_client, to_client) = client.split();
    let (from_server, to_server) = server.split();
    tokio::try_join!(pass(from_client, to_server), pass(from_server, to_client))
}

pub async fn proxy(upstream_port: u64) -> u64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    println!("port={}", listener.local_addr().unwrap().port());
    loop {
        let (client, _) = listener.accept().await.unwrap();
        tokio::spawn(relay(client, upstream_port as u16));
    }
}
