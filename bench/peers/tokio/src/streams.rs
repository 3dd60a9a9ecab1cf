use std::time::Duration;
use tokio::io::{duplex, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::io::{BufReader, BufWriter};
use tokio::net::{TcpListener, TcpStream, UdpSocket, UnixStream};
use tokio::spawn;

const MESSAGE_SIZE: usize = 64;
const PAIR_CAPACITY: usize = 64 << 10;
const BLOCK_SIZE: usize = 64 << 10;
const LINE: &[u8] = b"a line of forty bytes, with its ending.\n";

async fn rally<S>((mut near, mut far): (S, S), size: u64) -> u64
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    spawn(async move {
        let mut buffer = [0; 1024];
        while let Ok(count @ 1..) = far.read(&mut buffer).await {
            far.write_all(&buffer[..count]).await.unwrap();
        }
    });
    let mut message = [0; MESSAGE_SIZE];
    for _ in 0..size {
        near.write_all(&message).await.unwrap();
        near.read_exact(&mut message).await.unwrap();
    }
    size
}

pub async fn pair(size: u64) -> u64 {
    rally(duplex(PAIR_CAPACITY), size).await
}

pub async fn unix_echo(size: u64) -> u64 {
    rally(UnixStream::pair().unwrap(), size).await
}

pub async fn tcp_echo(size: u64) -> u64 {
    let ends = connected().await;
    ends.1.set_nodelay(true).unwrap();
    rally(ends, size).await
}

async fn write_often(mut out: impl AsyncWrite + Unpin, data: &[u8], times: u64) {
    for _ in 0..times {
        out.write_all(data).await.unwrap();
    }
    out.flush().await.unwrap();
}

pub async fn lines(size: u64) -> u64 {
    let (input, out) = duplex(PAIR_CAPACITY);
    spawn(write_often(BufWriter::new(out), LINE, size));
    let mut input = BufReader::with_capacity(PAIR_CAPACITY, input);
    let (mut line, mut bytes) = (Vec::new(), 0);
    for _ in 0..size {
        line.clear();
        bytes += input.read_until(b'\n', &mut line).await.unwrap() as u64;
    }
    bytes
}

async fn connected() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let near = TcpStream::connect(address).await.unwrap();
    near.set_nodelay(true).unwrap();
    (near, listener.accept().await.unwrap().0)
}

pub async fn bulk(size: u64) -> u64 {
    let (out, mut input) = connected().await;
    spawn(write_often(out, vec![0; BLOCK_SIZE].leak(), size));
    let (mut buffer, mut bytes) = (vec![0; BLOCK_SIZE], 0);
    while let Ok(count @ 1..) = input.read(&mut buffer).await {
        bytes += count;
    }
    (bytes / BLOCK_SIZE) as u64
}

pub async fn connect(size: u64) -> u64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    for _ in 0..size {
        let client = TcpStream::connect(address).await.unwrap();
        client.set_nodelay(true).unwrap();
        client.set_linger(Some(Duration::ZERO)).unwrap();
        listener.accept().await.unwrap();
    }
    size
}

pub async fn udp(size: u64) -> u64 {
    let server = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let client = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    client.connect(server.local_addr().unwrap()).await.unwrap();
    spawn(async move {
        let mut message = [0; MESSAGE_SIZE];
        while let Ok((count, from)) = server.recv_from(&mut message).await {
            server.send_to(&message[..count], from).await.unwrap();
        }
    });
    let mut message = [0; MESSAGE_SIZE];
    for _ in 0..size {
        client.send(&message).await.unwrap();
        client.recv(&mut message).await.unwrap();
    }
    size
}
