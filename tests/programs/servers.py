"""The example servers on loopback, driven by Redis's own tools and compared with its server."""

import csv
import random
import socket
import threading
import time
from contextlib import ExitStack

import tap
from loopback import (
    TIMEOUT_SECONDS,
    send_request,
    run_redis_cli,
    connect,
    expect_bytes,
    read_to_end,
    run_redis,
    run_process,
    run_server,
)

KV_SERVER = tap.BUILD / "examples/kv-server"
ECHO_SERVER = tap.BUILD / "examples/echo-server"


def bulk(word):
    return b"$%d\r\n%s\r\n" % (len(word), word)


def framed(*words):
    return b"*%d\r\n" % len(words) + b"".join(map(bulk, words))


SCRIPTS = [
    b"PING\r\nping hi\nPiNg a b\nECHO\necho a\necho a b\n",
    b"\n\r\n  \r\n*0\r\n*-1\r\n\tping\t\r\n\x0bping\necho a\x0bb\necho a\rb\n",
    b"get k\nset k v\nget k\nGET K\nset k\nget\nget a b\ndel k k other\ndel\nget k\n",
    b"incr n\nincr n\nget n\nincr\nincr a b\n",
    *(
        b'set n "%s"\nincr n\nget n\n' % number
        for number in b"01|-0|+1|| 1|1 |-|1.0|0|-1|1\\x00|9223372036854775806|9223372036854775807|"
        b"9223372036854775808|-9223372036854775808|-9223372036854775809".split(b"|")
    ),
    b"set o 1 xx\nset o 1 nx\nset o 2 NX\nset o 3 xx get\nset o 4 nx get\nset o2 1 get\nget o\n",
    b"set t 1 nx xx\nset t 1 what\nset t 1 ex\nset t 1 ex x\nset t 1 ex 0\nset t 1 px -1\n",
    b"set t 1 ex 9 px 9\nset t 1 ex 9 keepttl\nset t 1 ex 9223372036854775807\nget t\n",
    b"set t 1 ex 999 ex 998\nincr t\nset t 5 keepttl\nget t\nset t 6 pxat 1\nget t\ndel t\nincr t\n",
    b"""echo "a b"\necho 'a\\'b\\n'\necho "\\x41\\n\\q\\xZZ\\"\\\\"\necho a"b c"\necho ""\n""",
    b'nope\nnope a b\n""\nnope ' + b"a" * 100 + b" " + b"b" * 100 + b" c\n" + b"n" * 300 + b"\n",
    framed(b"f\r\n", b"a\0b")
    + framed(b"get\0", b"k")
    + framed(b"set", b"a\0\r\n", bytes(range(256))),
    framed(b"get", b"a\0\r\n")
    + framed(b"get", b"a\0")
    + framed(b"set", b"", b"")
    + framed(b"get", b""),
    b"subscribe\npublish a\npublish a b\nsubscribe a b a\nget k\nping\nping x\nping a b\nget\nnope\n",
    b"*1\r\n$4\r\npingxxping\n",
    b"*1\rX$4\rYping\r\n",
    b"ping\nping",
    b"ping\n*2\r\n$4\r\necho\r\n$9\r\ncut",
    b"post / HTTP/1.1\nset stolen 1\n",
    b"get stolen\n",
]
MALFORMED = [
    b"*x\r\n",
    b"*\r\n",
    b"*3000000000\r\n",
    b"*1\r\n+a\r\n",
    b"*1\r\n\r\n",
    b"*1\r\n$-1\r\n",
    b"*1\r\n$+4\r\n",
    b"*1\r\n$04\r\n",
    b"*1\r\n$536870913\r\n",
    b'echo "a\n',
    b"echo 'a'b\n",
    b"x" * 66000,
    b"*" + b"1" * 66000,
    b"*1\r\n$" + b"1" * 66000,
]


def random_script(seed):
    choose = random.Random(seed).choice
    names = b"set SET get Get del incr echo ping publish nope".split()
    words = [b"k%d" % seed, b"j%d" % seed, b"7", b"-3", b"nx", b"xx", b"get", b"keepttl", b"\xff\r"]
    requests = [
        [choose(names)] + [choose(words) for _ in range(choose([0, 1, 1, 2, 2, 3]))]
        for _ in range(200)
    ]
    return b"".join(choose([framed(*r), b" ".join(r) + choose([b"\n", b"\r\n"])]) for r in requests)


@tap.test
def kv_server_matches_redis_byte_for_byte(directory):
    with run_server(KV_SERVER, "0") as ours, run_redis(directory) as theirs:
        for script in SCRIPTS + [random_script(seed) for seed in range(30)]:
            assert send_request(ours, script) == send_request(theirs, script), script


@tap.test
def kv_server_refuses_malformed_input_as_redis_does_and_closes_only_that_client(directory):
    with run_server(KV_SERVER, "0") as ours, run_redis(directory) as theirs, connect(
        ours
    ) as bystander:
        for script in MALFORMED:
            with connect(theirs) as model, connect(ours) as client:
                model.sendall(b"ping\n" + script)
                expected = model.recv(7) + model.recv(200)
                assert b"Protocol error" in expected
                client.sendall(b"ping\n" + script + b"1" * 300000)
                assert read_to_end(client) == expected, script[:40]
        bystander.sendall(b"ping\n")
        expect_bytes(bystander, b"+PONG\r\n")


@tap.test
def kv_server_takes_requests_a_byte_at_a_time(_):
    with run_server(KV_SERVER, "0") as address, connect(address) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in framed(b"set", b"k", b"a\r\nb") + b"get k\r\n":
            client.sendall(bytes([byte]))
            time.sleep(0.001)
        expect_bytes(client, b"+OK\r\n" + bulk(b"a\r\nb"))


@tap.test
def kv_server_holds_a_64_mb_value_and_replies_to_a_client_that_reads_only_at_the_end(_):
    value = random.Random(1).randbytes(64 << 20)
    with run_server(KV_SERVER, "0") as address:
        assert send_request(address, framed(b"set", b"k", value) + b"get k\n") == b"+OK\r\n" + bulk(
            value
        )
        part = value[:10000]
        assert send_request(address, framed(b"echo", part) * 5000) == bulk(part) * 5000


@tap.test
def kv_server_paces_a_client_whose_replies_are_far_larger_than_its_requests(_):
    value = bytes(1 << 20)
    with run_server(KV_SERVER, "0") as address, connect(address) as client:
        client.sendall(framed(b"set", b"k", value) + b"get k\n" * 200)
        expect_bytes(client, b"+OK\r\n")
        for _ in range(200):
            expect_bytes(client, bulk(value))


@tap.test
def kv_server_works_with_redis_cli(_):
    with run_server(KV_SERVER, "0") as address:
        assert run_redis_cli(address, "SET", "greeting", "héllo wörld") == "OK\n"
        assert (
            run_redis_cli(address, input="get greeting\nincr n\ndel n greeting\n")
            == "héllo wörld\n1\n2\n"
        )
        assert "errors: 0, replies: 1000" in run_redis_cli(
            address, "--pipe", input="incr n\r\n" * 1000
        )
        with run_process("redis-cli", "-p", str(address[1]), "subscribe", "news") as listener:
            assert [listener.stdout.readline() for _ in range(3)] == [
                "subscribe\n",
                "news\n",
                "1\n",
            ]
            assert run_redis_cli(address, "publish", "news", "extra") == "1\n"
            assert [listener.stdout.readline() for _ in range(3)] == [
                "message\n",
                "news\n",
                "extra\n",
            ]
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while run_redis_cli(address, "publish", "news", "anyone?") != "0\n":
            assert time.monotonic() < deadline


@tap.test
def kv_server_counts_right_under_redis_benchmark(_):
    with run_server(KV_SERVER, "0") as address:
        for pipeline in ("1", "16"):
            done = tap.run(
                "redis-benchmark",
                "-p",
                str(address[1]),
                "-n",
                "8000",
                "-P",
                pipeline,
                "-t",
                "ping,set,get,incr",
                "--csv",
            )
            assert len(list(csv.DictReader(done.stdout.splitlines()))) == 5, done
            assert run_redis_cli(address, "set", "counter:__rand_int__", "0", "get") == "8000\n"


@tap.test
def kv_server_delivers_every_message_in_order_past_a_subscriber_that_does_not_read(_):
    with run_server(KV_SERVER, "0") as address, connect(address) as eager, connect(address) as deaf:
        for subscriber in (eager, deaf):
            subscriber.sendall(b"subscribe t\n")
            expect_bytes(subscriber, b"*3\r\n" + bulk(b"subscribe") + bulk(b"t") + b":1\r\n")
        messages = [b"%d" % i * 1000 for i in range(5000)]
        assert (
            send_request(address, b"".join(framed(b"publish", b"t", m) for m in messages))
            == b":2\r\n" * 5000
        )
        expect_bytes(eager, b"".join(framed(b"message", b"t", m) for m in messages))
        eager.close()
        send_request(address, framed(b"publish", b"t", bytes(1 << 20)) * 100)
        assert len(read_to_end(deaf)) < 100 << 20, "it is cut off when it is too far behind"


@tap.test
def kv_server_closes_idle_clients_but_not_subscribers_and_expires_keys(_):
    with run_server(KV_SERVER, "0", "2") as address, connect(address) as subscriber:
        subscriber.sendall(b"set k v px 100\nsubscribe t\n")
        start = time.monotonic()
        silent, unfinished = connect(address), connect(address)
        unfinished.sendall(b"*2\r\n$3\r\nget")
        assert read_to_end(silent) == read_to_end(unfinished) == b""
        assert time.monotonic() - start >= 2
        assert send_request(address, b"get k\npublish t m\n") == b"$-1\r\n:1\r\n"


@tap.test
def kv_server_serves_more_clients_than_it_has_descriptors(directory):
    with ExitStack() as stack:
        log = stack.enter_context(open(directory / "log", "w+"))
        address = stack.enter_context(
            run_server("prlimit", "--nofile=40", KV_SERVER, "0", stderr=log)
        )
        clients = [connect(address) for _ in range(100)]
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while "Too many open files" not in (directory / "log").read_text():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        for client in clients:
            with client:
                client.sendall(b"ping\n")
                expect_bytes(client, b"+PONG\r\n")


@tap.test
def servers_report_bad_arguments_and_a_port_in_use(_):
    for arguments in ([], ["x"], ["65536"], ["-1"], [""], ["1", "0"], ["1", "2", "3"]):
        assert tap.run(KV_SERVER, *arguments).returncode == 64, arguments
    assert tap.run(ECHO_SERVER).returncode == tap.run(ECHO_SERVER, "nowhere").returncode == 64
    with run_server(KV_SERVER, "0") as (_, port):
        second = tap.run(KV_SERVER, str(port))
        assert (second.returncode, second.stderr) == (1, "kv-server: Address already in use\n")


@tap.test
def echo_server_echoes_bulk_and_the_load_generator_times_it(_):
    data = random.Random(1).randbytes(5_000_000)
    with run_server(ECHO_SERVER, "127.0.0.1:0") as address:
        client = connect(address)
        writer = threading.Thread(
            target=lambda: (client.sendall(data), client.shutdown(socket.SHUT_WR))
        )
        writer.start()
        assert read_to_end(client) == data
        writer.join()
        load = tap.run(tap.BUILD / "bench/echo-load", str(address[1]), "5000", "300")
        p50, p99, p999 = map(float, load.stdout.split())
        assert 0 < p50 <= p99 <= p999 < TIMEOUT_SECONDS * 1e6


tap.main()
