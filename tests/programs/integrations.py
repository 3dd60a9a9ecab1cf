"""The examples that work with other programs and libraries, each against the real thing."""

import http.server
import os
import random
import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import tap
from loopback import (
    TIMEOUT_SECONDS,
    send_request,
    run_redis_cli,
    connect,
    expect_bytes,
    read_to_end,
    run_redis,
    run_server,
)
from peak_memory import run_and_measure_memory

EXAMPLES = tap.BUILD / "examples"
PROXY = EXAMPLES / "tcp-proxy"
TLS_SERVER = EXAMPLES / "tls-server"
DOWNLOAD = EXAMPLES / "download"
NO_PROXY = os.environ | {"no_proxy": "*"}


@contextmanager
def held_port():
    """A port that refuses connections, and that only a listener with SO_REUSEADDR can take."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder


def port_of(bound):
    return str(bound.getsockname()[1])


@tap.test
def the_proxy_carries_redis_cli_to_redis_by_name(directory):
    with held_port() as holder, run_redis(directory, port_of(holder)):
        with run_server(PROXY, "0", "localhost", port_of(holder)) as proxy:
            assert run_redis_cli(proxy, input="set k v\nget k\n") == "OK\nv\n"
            assert "errors: 0, replies: 9999" in run_redis_cli(
                proxy, "--pipe", input="incr n\r\n" * 9999
            )


@tap.test
def the_proxy_retries_and_passes_bulk_and_half_closes_on(_):
    data = random.Random(1).randbytes(30_000_000)
    with held_port() as upstream, run_server(PROXY, "0", "localhost", port_of(upstream)) as proxy:
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(send_request, proxy, data)
            time.sleep(0.02)
            upstream.listen()
            upstream.settimeout(TIMEOUT_SECONDS)
            with upstream.accept()[0] as server, server.makefile("rb") as received:
                server.sendall(received.read()[::-1])
            assert answer.result() == data[::-1]


@tap.test
def the_proxy_delivers_an_early_reply_to_a_client_that_is_still_uploading(_):
    with socket.create_server(("127.0.0.1", 0)) as upstream, ThreadPoolExecutor() as pool:
        upstream.settimeout(TIMEOUT_SECONDS)
        with run_server(PROXY, "0", "127.0.0.1", port_of(upstream)) as proxy:
            answer = pool.submit(send_request, proxy, bytes(30_000_000))
            with upstream.accept()[0] as server:
                assert server.recv(1) == b"\0"
                server.sendall(b"refused")
            assert answer.result() == b"refused"


@tap.test
def the_proxy_drops_a_client_that_it_cannot_connect_and_says_why(directory):
    with held_port() as upstream, open(directory / "log", "w") as log:
        with run_server(PROXY, "0", "127.0.0.1", port_of(upstream), stderr=log) as proxy:
            assert read_to_end(connect(proxy)) == b""
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while "127.0.0.1: Connection refused" not in (directory / "log").read_text():
                assert time.monotonic() < deadline
    for arguments in (
        [],
        ["1", "h"],
        ["x", "h", "1"],
        ["1", "", "1"],
        ["1", "h", "65536"],
    ):
        assert tap.run(PROXY, *arguments).returncode == 64, arguments


def is_refused(address):
    try:
        connect(address).close()
    except (ConnectionRefusedError, ConnectionResetError):
        return True
    return False


def stop_the_proxy(client_leaves):
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as upstream:
        command = tap.add_emulator([PROXY, "0", "127.0.0.1", port_of(upstream)])
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        try:
            proxy = "127.0.0.1", int(process.stdout.readline().rpartition(b":")[2])
            client, server = connect(proxy), upstream.accept()[0]
            start = time.monotonic()
            process.send_signal(signal.SIGTERM)
            while not is_refused(proxy):
                assert time.monotonic() < start + TIMEOUT_SECONDS
                time.sleep(0.01)
            server.sendall(b"still open")
            expect_bytes(client, b"still open")
            if client_leaves:
                client.close()
                assert read_to_end(server) == b""
            assert process.wait(TIMEOUT_SECONDS) == 0
            assert client_leaves or (time.monotonic() - start >= 5 and read_to_end(client) == b"")
        finally:
            process.kill()


@tap.test
def on_sigterm_the_proxy_stops_accepting_and_lets_connections_finish(_):
    stop_the_proxy(client_leaves=True)


@tap.test
def on_sigterm_the_proxy_waits_five_seconds_and_no_more(_):
    stop_the_proxy(client_leaves=False)


def create_certificate(directory):
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    assert tap.run("openssl", *request.split(), "-out", certificate, "-keyout", key).returncode == 0
    return certificate, key


@tap.test
def the_tls_server_talks_to_s_client_and_outlives_a_client_that_does_not_speak_tls(
    directory,
):
    certificate, key = create_certificate(directory)
    assert tap.run(TLS_SERVER, "127.0.0.1:0", key, key).returncode == 78
    text = "".join(f"{i} {'x' * (i * i % 70001)}\n" for i in range(300))
    with run_server(
        TLS_SERVER, "127.0.0.1:0", certificate, key, stderr=subprocess.DEVNULL
    ) as address:
        assert not send_request(address, b"GET / HTTP/1.0\r\n\r\n").startswith(b"GET")
        for version in ("-tls1_2", "-tls1_3"):
            client = [
                "s_client",
                "-quiet",
                "-verify_return_error",
                "-CAfile",
                certificate,
                version,
            ]
            done = tap.run("openssl", *client, "-connect", "%s:%d" % address, input=text + "bye\n")
            assert (done.returncode, done.stdout == text) == (0, True), done.stderr


@tap.test
def the_tls_server_rejects_a_key_that_is_not_the_certificates(directory):
    certificate, _ = create_certificate(directory)
    key = directory / "other-key.pem"
    for algorithm in ("EC -pkeyopt ec_paramgen_curve:P-256", "ED25519"):
        assert (
            tap.run("openssl", "genpkey", "-algorithm", *algorithm.split(), "-out", key).returncode
            == 0
        )
        assert tap.run(TLS_SERVER, "127.0.0.1:0", certificate, key).returncode == 78


@tap.test
def the_tls_server_delivers_its_last_lines_to_a_client_that_keeps_sending(directory):
    certificate, key = create_certificate(directory)
    context = ssl.create_default_context(cafile=certificate)
    lines = b"line\n" * 100
    with run_server(
        TLS_SERVER, "127.0.0.1:0", certificate, key, stderr=subprocess.DEVNULL
    ) as address:
        for last_line in (b"bye\n", b"x" * (2 << 20)):
            client = context.wrap_socket(connect(address), server_hostname="localhost")
            # The excess is larger than the socket buffers, so the server must read it.
            client.sendall(lines + last_line + bytes(16 << 20))
            expect_bytes(client, lines)
            client.close()


@contextmanager
def serve_http(handle_get):
    """Yields the URL of a server that calls handle_get with each request handler."""
    if tap.EMULATOR:
        raise tap.Skip("the Arm sysroot has no libcurl")

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        do_GET = handle_get

        def log_message(self, *_):
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

        def handle_error(self, *arguments):
            if not isinstance(sys.exc_info()[1], ConnectionError):
                super().handle_error(*arguments)

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send_response(handler, body, status=200, **headers):
    handler.send_response(status)
    for name, value in ({"Content-Length": len(body)} | headers).items():
        handler.send_header(name, value)
    handler.end_headers()
    handler.wfile.write(body)


@tap.test
def downloads_run_side_by_side_and_each_failure_is_named(directory):
    together = threading.Barrier(4, timeout=TIMEOUT_SECONDS)

    def handle_get(handler):
        if handler.path == "/missing":
            return handler.send_error(404)
        number = int(handler.path[1:])
        if number < together.parties:
            together.wait()
        send_response(handler, random.Random(number).randbytes(number * 50_000))

    with serve_http(handle_get) as site, held_port() as deaf:
        pairs = [word for i in range(50) for word in (f"{site}/{i}", directory / str(i))]
        done = tap.run(DOWNLOAD, *pairs, env=NO_PROXY)
        assert (done.returncode, done.stderr) == (0, "")
        for i in range(50):
            assert (directory / str(i)).read_bytes() == random.Random(i).randbytes(i * 50_000)

        bad = [
            *(f"{site}/missing", directory / "a"),
            *(f"http://127.0.0.1:{port_of(deaf)}", directory / "b"),
            *(f"{site}/9", directory / "no/c"),
            *(f"{site}/20", "/dev/full"),
        ]
        done = tap.run(DOWNLOAD, *bad, env=NO_PROXY)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 4, done
    assert "no/c: No such file" in done.stderr and not (directory / "a").exists()
    assert "/dev/full: No space left on device" in done.stderr


@tap.test
def download_follows_30_redirects_and_no_more(directory):
    def handle_get(handler):
        if remaining_count := int(handler.path[1:]):
            send_response(handler, b"", 302, Location=f"/{remaining_count - 1}")
        else:
            send_response(handler, b"target")

    with serve_http(handle_get) as site:
        pairs = f"{site}/30", directory / "30", f"{site}/31", directory / "31"
        done = tap.run(DOWNLOAD, *pairs, env=NO_PROXY)
    assert done.returncode == 1 and re.fullmatch(r".*/31: .*redirects.*\n", done.stderr), done
    assert (directory / "30").read_text() == "target" and not (directory / "31").exists()


@tap.test
def download_reports_a_truncated_body(directory):
    def handle_get(handler):
        size = int(handler.path[1:])
        send_response(handler, bytes(size), Connection="close", **{"Content-Length": size + 1})

    with serve_http(handle_get) as site:
        for size in (1, 1 << 20):
            done = tap.run(DOWNLOAD, f"{site}/{size}", directory / "file", env=NO_PROXY)
            assert done.returncode == 1 and done.stderr.startswith(f"download: {site}/"), done


@tap.test
def download_memory_does_not_grow_with_the_body_size(directory):
    def measure_peak_kib(size):
        done, peak_kib = run_and_measure_memory(
            DOWNLOAD, f"{site}/{size}", directory / "file", env=NO_PROXY
        )
        assert (done.returncode, (directory / "file").stat().st_size) == (0, size), done
        return peak_kib

    with serve_http(lambda handler: send_response(handler, bytes(int(handler.path[1:])))) as site:
        small_kib, large_kib = measure_peak_kib(1 << 20), measure_peak_kib(64 << 20)
    assert large_kib < small_kib + 16384, (small_kib, large_kib)


@tap.test
def weft_runs_inside_a_libuv_loop(directory):
    (directory / "five").write_text("12345")
    done = tap.run(EXAMPLES / "in-libuv", "five", "missing", cwd=directory)
    assert done.stdout == "five: 5 bytes\nmissing: No such file or directory\n"
    assert (done.returncode, done.stderr) == (0, "")


tap.main()
