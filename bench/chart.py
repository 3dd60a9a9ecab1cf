"""The README's chart: the headline ratios as bars, on a logarithmic scale."""

import math
from collections.abc import Iterator
from pathlib import Path

# Best peer / Weft, by workload and number of workers.
Ratios = dict[tuple[str, int], float]

HEADLINES = {
    "spawn": "spawn and join",
    "skynet": "a tree of tasks",
    "yield": "yield",
    "pingpong": "a channel round trip",
    "mpsc": "8 producers, 1 consumer",
    "mutex": "a contended mutex",
    "timeout": "arm and cancel a timeout",
    "nap": "a sleep of 100 µs",
    "echo": "TCP echo",
    "lines": "buffered lines",
    "file_read": "a cached file read",
    "fork_fib": "fork and join",
}
COLOURS = ["#8db4e2", "#1f5fa8", "#e2b48d", "#a85f1f"]
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 190, 60, 64, 12, 10


def label(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{text}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height:.0f}" fill="{colour}"/>'
    )


def shapes(ratios: Ratios, names: list[str], counts: list[int]) -> Iterator[str]:
    lowest = math.floor(math.log2(min(0.9, *ratios.values())))
    highest = math.ceil(math.log2(max(2, *ratios.values())))
    row = BAR * len(counts) + GAP
    bottom = TOP + row * len(names)

    def x_of(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - lowest) / (highest - lowest)

    size = f'width="{WIDTH}" height="{bottom + 30}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="#222">'
    yield box(0, 0, WIDTH, bottom + 30, "#fff")
    yield label(LEFT, 22, "How many times as fast as the best peer", size=15)
    for power in range(lowest, highest + 1):
        yield box(x_of(2.0**power), TOP - 6, 1, bottom - TOP + 6, "#ddd" if power else "#222")
        yield label(x_of(2.0**power), bottom + 16, f"{2.0**power:g}x", "middle")
    for index, name in enumerate(names):
        yield label(LEFT - 10, TOP + row * index + (row - GAP) / 2 + 4, HEADLINES[name], "end")
    for series, (count, colour) in enumerate(zip(counts, COLOURS)):
        yield box(LEFT + 110 * series, 34, BAR, BAR, colour)
        yield label(LEFT + 110 * series + 18, 44, f"{count} worker{'s' * (count > 1)}")
        for index, name in enumerate(names):
            if ratio := ratios.get((name, count)):
                start, end = sorted((x_of(1), x_of(ratio)))
                y = TOP + row * index + BAR * series
                yield box(start, y, end - start, BAR - 1, colour)
                yield label(end + 5, y + BAR - 2, f"{ratio:.1f}x", size=11)
    yield "</svg>\n"


def draw(measured: Ratios, path: Path) -> None:
    ratios = {key: ratio for key, ratio in measured.items() if key[0] in HEADLINES}
    if not ratios:
        return
    names = [name for name in HEADLINES if any(key[0] == name for key in ratios)]
    counts = sorted({count for _, count in ratios})[: len(COLOURS)]
    path.write_text("\n".join(shapes(ratios, names, counts)))
    print(f"\nThe chart is in {path}")
