"""Markdown tables, printed a row at a time."""


def print_row(cells: list[str]) -> None:
    print(f"| {cells[0]:<14} | " + " | ".join(f"{c:>12}" for c in cells[1:]) + " |", flush=True)


def print_head(title: str, columns: list[str]) -> None:
    print(f"\n{title}\n")
    print_row(columns)
    print_row(["---"] + ["---:"] * (len(columns) - 1))
