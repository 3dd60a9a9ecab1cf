"""The gdb command `weft-tasks`. Load it with `source weft_gdb.py`.

It only reads memory, so it works on a core file. It follows src/inspect/snapshot.c and
src/future/backtrace.c, and needs the library's debugging information.
"""

import json
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore[import]

Value = Any  # a gdb.Value

MAX_LINES = 1000  # for one task; it also ends a walk through memory that has been corrupted


class Library:
    """Weft's own types and constants, whatever else in the program has the same names."""

    def __init__(self) -> None:
        self.runtimes = self.find_symbol("weft__runtimes").value()
        self.sites = self.find_symbol("weft__spawn_sites").value()
        self.group_names = self.find_symbol("weft__group_names").value()
        self.group_vtable = self.find_symbol("weft__group_vtable").value().address
        self.handle_vtable = self.find_symbol("weft__join_handle_vtable").value().address
        self.runtime = self.runtimes[0].type.unqualified()
        executor, future = self.get_file_symbols("weft__describe_task"), self.get_file_symbols(
            "weft__get_backtrace"
        )
        self.task = executor["task"].type.pointer()
        self.group = self.get_file_symbols("weft__group_vtable")["group"].type.pointer()
        self.frame, self.function = (
            future[name].type.pointer() for name in ("weft_frame_", "weft_function_")
        )
        self.scheduled, self.cancelled, self.complete, self.job, self.spawn_time_shift = (
            int(executor[name].value())
            for name in "TASK_SCHEDULED TASK_CANCELLED TASK_COMPLETE TASK_JOB SPAWN_TIME_SHIFT".split()
        )
        self.await_numbers = int(future["WEFT_RESUME_CLOSING_"].value())
        self.locations: dict[int, dict[int, str]] = {}

    @staticmethod
    def find_symbol(name: str) -> Value:
        found = gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)
        if not found:
            raise gdb.GdbError(f"{name} not found: is Weft loaded, with its debugging information?")
        return found

    def get_file_symbols(self, name: str) -> dict[str, Value]:
        return {symbol.name: symbol for symbol in self.find_symbol(name).symtab.static_block()}

    def get_unit(self, frame: Value) -> Value:
        return frame["header"]["vtable"].cast(self.function)["unit"]

    def get_location(self, frame: Value) -> str:
        unit = self.get_unit(frame)
        if int(unit) not in self.locations:
            sites = (unit["sites"][i] for i in range(int(unit["sites_end"] - unit["sites"])))
            self.locations[int(unit)] = {
                int(site["number"]): f" at {read_string(site['file'])}:{int(site['line'])}"
                for site in sites
                if site["unit"] == unit
            }
        return self.locations[int(unit)].get(int(frame["resume"]) % self.await_numbers, "")


def read_string(string: Value) -> str:
    return str(string.string("utf-8", "replace"))


def get_name(future: Value) -> str:
    name = future["vtable"]["name"]
    return read_string(name) if name else "a future"


def iterate_list(first: Value, *path: str) -> Iterator[Value]:
    seen = set()
    while first and int(first) not in seen:
        seen.add(int(first))
        yield first
        for field in path:
            first = first[field]


def get_elements(array: Value) -> list[Value]:
    return [array[i] for i in range(array.type.range()[1] + 1)]


class Backtrace:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.lines: list[str] = []
        self.depth = 1

    def add(self, line: str) -> None:
        self.lines.append("  " * min(self.depth, 40) + line)
        self.depth += 1

    def add_calls(self, root: Value, innermost: Value, is_running: bool = False) -> None:
        callees: list[Value] = []
        for frame in iterate_list(innermost, "link"):
            if frame == root:
                break
            if len(callees) == MAX_LINES:
                self.add("...")
                break
            callees.append(frame)
        for frame in [root, *reversed(callees)]:
            if self.library.get_unit(frame):  # otherwise it is an adapter frame
                is_current = is_running and frame == innermost
                location = ", running" if is_current else self.library.get_location(frame)
                self.add(get_name(frame["header"]) + location)

    def add_future(self, future: Value) -> None:
        if not future or len(self.lines) >= MAX_LINES:
            return
        frame = future.cast(self.library.frame)
        if future["vtable"]["poll"]:
            self.add_leaf(future)
        elif frame["resume"]:
            self.add_calls(frame, frame["link"])
            if frame["link"]["awaited"] != future:  # which marks a frame that has ended
                self.add_future(frame["link"]["awaited"])
        else:
            self.add(get_name(future))

    def add_leaf(self, leaf: Value) -> None:
        vtable = leaf["vtable"]
        inner = []
        if vtable == self.library.group_vtable:
            group = leaf.cast(self.library.group)
            self.add(read_string(self.library.group_names[group["kind"]]))
            arms = group["arms"][0].address
            inner = [arms[i]["future"] for i in range(min(int(group["count"]), MAX_LINES))]
        else:
            is_handle = vtable == self.library.handle_vtable
            self.add(get_name(leaf) + (f" of {int(leaf):#x}" if is_handle else ""))
            argument = vtable["arguments"]
            while argument and argument["name"]:
                if str(argument["kind"]) == "WEFT_ARGUMENT_FUTURE":
                    slot = gdb.Value(int(leaf) + int(argument["offset"]))
                    inner.append(slot.cast(leaf.type.pointer()).dereference())
                argument += 1
        depth = self.depth
        for future in inner:
            self.depth = depth
            self.add_future(future)


def find_drives_by_task() -> dict[int, tuple[int, list[tuple[Value, Value]]]]:
    """A running task's thread, and each chain of calls on its stack: outermost and innermost."""
    found: dict[int, tuple[int, list[tuple[Value, Value]]]] = {}
    selected_thread, selected_frame = gdb.selected_thread(), gdb.selected_frame()
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        chains: list[tuple[Value, Value]] = []
        frame = gdb.newest_frame()
        while frame:
            if frame.name() == "weft__frame_drive":
                try:
                    root, drive = frame.read_var("root"), frame.read_var("drive")
                    root.fetch_lazy()
                    if root:
                        chains = [(root, drive["frame"]), *chains]
                        found[int(drive["cx"]["waker"]["data"])] = (thread.num, chains)
                except (gdb.error, ValueError):  # it was stopped on its way in or out
                    pass
            frame = frame.older()
    selected_thread.switch()
    selected_frame.select()
    return found


class Runtime:
    def __init__(self, library: Library, runtime: Value) -> None:
        self.library = library
        self.runtime = runtime
        self.scheduler = scheduler = runtime["scheduler"]
        self.workers = [scheduler["workers"][i] for i in range(int(scheduler["worker_count"]))]
        self.pools = get_elements(runtime["blocking_pools"])
        threads = list(self.workers)
        for pool in self.pools:
            threads += iterate_list(pool["threads"]["clh_first"], "link", "cle_next")
        self.running = {int(thread["context"]["task"]) for thread in threads} - {0}
        self.last_tick_time = max(int(worker["last_tick_time"]) for worker in self.workers)

    def iterate_addresses(self) -> Iterator[Value]:
        yield from self.running
        yield from iterate_list(
            self.scheduler["injector"]["newest"].cast(self.library.task), "next"
        )
        for pool in self.pools:
            yield from iterate_list(pool["queue"]["cstqh_first"], "next_job", "cstqe_next")
        for worker in self.workers:
            for deque in get_elements(worker["queues"]):
                buffer = deque["owned_buffer"]
                for index in range(int(deque["top"]), int(deque["bottom"])):
                    yield buffer["slots"][index & int(buffer["mask"])]
        owned_lists = [worker["owned_tasks"] for worker in self.workers]
        for owned in [self.scheduler["non_worker_tasks"], *owned_lists]:
            yield from iterate_list(owned["tasks"]["clh_first"], "owned_link", "cle_next")

    def list_tasks(self) -> list[Value]:
        tasks = (
            gdb.Value(a).cast(self.library.task) for a in set(map(int, self.iterate_addresses()))
        )
        live_tasks = (task for task in tasks if not int(task["state"]) & self.library.complete)
        return sorted(live_tasks, key=lambda task: (int(task["origin"]["spawn_time"]), int(task)))

    def format_heading(self, task: Value, thread: int) -> str:
        state, origin = int(task["state"]), task["origin"]
        if int(task) in self.running:
            description = f"running on thread {thread}" if thread else "running"
        elif not origin["owner_id"]:
            description = "new"
        else:
            description = "ready" if state & self.library.scheduled else "waiting"
        if state & self.library.cancelled or int(self.scheduler["shutdown_level"]):
            description += ", being cancelled"
        age = max(
            self.last_tick_time - (int(origin["spawn_time"]) << self.library.spawn_time_shift), 0
        )
        site = (
            self.library.sites[origin["site"]]
            if origin["owner_id"]
            else task["unregistered"]["site"]
        )
        return (
            f"{'job' if state & self.library.job else 'task'} {int(task):#x} "
            f"{json.dumps(get_name(task['frame']['header']))}: {description}, {age / 1e9:.3f} s old"
            + (f", spawned at {read_string(site)}" if site else "")
        )

    def describe(self) -> Iterator[str]:
        drives = find_drives_by_task()
        yield f"runtime {int(self.runtime):#x}, with ages as of its last activity"
        for task in self.list_tasks():
            backtrace = Backtrace(self.library)
            thread, chains = drives[int(task)] if int(task) in drives else (0, [])
            try:
                yield self.format_heading(task, thread)
                if int(task) in self.running:
                    for number, (root, innermost) in enumerate(chains, 1):
                        backtrace.add_calls(root, innermost, is_running=number == len(chains))
                elif task["origin"]["owner_id"]:
                    backtrace.add_future(task["frame"]["header"].address)
            except (gdb.MemoryError, RecursionError) as error:
                backtrace.add(f"({error})")
            yield from backtrace.lines


class Command(gdb.Command):  # type: ignore[misc]
    """Print every Weft task, with its async backtrace.

    Usage: weft-tasks [RUNTIME]
    Without an expression for a weft_runtime pointer, it lists the first 64 runtimes."""

    def __init__(self) -> None:
        super().__init__("weft-tasks", gdb.COMMAND_STACK, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not gdb.selected_thread():
            raise gdb.GdbError("This needs a stopped process, or a core file.")
        library = Library()
        runtimes = [gdb.parse_and_eval(argument)] if argument else get_elements(library.runtimes)
        for runtime in filter(int, runtimes):
            for line in Runtime(library, runtime.cast(library.runtime)).describe():
                gdb.write(line + "\n")


Command()
