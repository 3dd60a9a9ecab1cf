"""Starting servers on loopback, and sending requests to them."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import tap

TIMEOUT_SECONDS = 100


@contextmanager
def run_process(*command, **options):
    process = subprocess.Popen(
        tap.add_emulator(command), stdout=subprocess.PIPE, text=True, **options
    )
    try:
        yield process
        assert process.poll() is None, f"{command[0]} ended with {process.returncode}"
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_server(*command, **options):
    with run_process(*command, **options) as process:
        yield "127.0.0.1", int(process.stdout.readline().rpartition(":")[2])


@contextmanager
def run_redis(directory, port=0):
    # The server is the same program as this tool, under another name.
    program = shutil.which("redis-check-rdb")
    path = str(directory / "redis.socket")
    settings = [
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--unixsocket",
        path,
        "--save",
        "",
        "--dir",
        directory,
    ]
    with run_process("redis-server", *settings, executable=program) as process:
        assert any("ready to accept" in line.lower() for line in process.stdout)
        yield path


def connect(address):
    client = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    client.settimeout(TIMEOUT_SECONDS)
    client.connect(address)
    return client


def read_to_end(client):
    with client, client.makefile("rb") as replies:
        return replies.read()


def send_request(address, request):
    """Sends all of `request` and half-closes, then reads the reply."""
    client = connect(address)
    client.sendall(request)
    client.shutdown(socket.SHUT_WR)
    return read_to_end(client)


def expect_bytes(client, expected):
    received = b""
    while len(received) < len(expected) and (more := client.recv(len(expected) - len(received))):
        received += more
    assert received == expected, received[:200]


def run_redis_cli(address, *arguments, **options):
    result = tap.run("redis-cli", "-h", address[0], "-p", str(address[1]), *arguments, **options)
    assert result.returncode == 0, result
    return result.stdout
