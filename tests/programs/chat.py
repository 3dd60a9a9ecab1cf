"""examples/chat-server: its own tests, on the test runtime, and the real server on loopback."""

import signal
import subprocess
from collections import Counter
from contextlib import ExitStack

import tap
from loopback import TIMEOUT_SECONDS, connect, expect_bytes, read_to_end, run_server


@tap.test
def its_scenarios_pass_every_seed_and_both_sweeps(_):
    ran = tap.run(tap.BUILD / "examples/chat-server-test")
    assert (ran.returncode, ran.stdout.count("ok "), ran.stderr) == (0, 8, ""), ran


@tap.test
def it_relays_lines_and_says_goodbye_at_a_signal(_):
    command = [tap.BUILD / "examples/chat-server", "0"]
    with subprocess.Popen(tap.add_emulator(command), stdout=subprocess.PIPE, text=True) as server:
        try:
            address = "127.0.0.1", int(server.stdout.readline().rpartition(":")[2])
            first, second = connect(address), connect(address)
            for client in (first, second):
                expect_bytes(client, b"* you are in lobby\n")
            first.sendall(b"/name first\n" + b"hello\r\n" * 22)  # which is past its burst
            expect_bytes(first, b"* you are first\n")
            expect_bytes(second, b"first: hello\n" * 22)
            server.send_signal(signal.SIGTERM)
            for client in (first, second):
                assert read_to_end(client) == b"* bye: the server is shutting down\n"
            assert server.wait(TIMEOUT_SECONDS) == 0
        finally:
            server.kill()


@tap.test
def simultaneous_bursts_that_exceed_an_outbox_reach_every_client(_):
    client_count, burst_lines = 100, 20
    with run_server(tap.BUILD / "examples/chat-server", "0") as address, ExitStack() as stack:
        clients = []
        for _ in range(client_count):
            clients.append(stack.enter_context(connect(address)))
            expect_bytes(clients[-1], b"* you are in lobby\n")
        for client in clients:
            client.sendall(b"hi\n" * burst_lines)
        lines = [b"guest%d: hi\n" % (index + 1) for index in range(client_count)]
        for client, own_line in zip(clients, lines):
            expected = {line: burst_lines for line in lines if line != own_line}
            with client.makefile("rb") as replies:
                received = Counter(replies.readline() for _ in range(len(expected) * burst_lines))
            assert received == expected


tap.main()
