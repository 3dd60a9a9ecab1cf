"""Weft's benchmark programs, and the peers that are installed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

PEERS = Path(__file__).resolve().parent / "peers"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")
TIME_LIMIT_SECONDS = 300


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    is_peer: bool


def build_crate(name: str, out: Path) -> Program | None:
    crates = sorted(DEBIAN_CRATES.glob(f"{name}-1.*"))
    if not crates or not shutil.which("cargo"):
        return None
    # cargo writes its lock file beside the manifest, so it gets a copy.
    project = out / name
    shutil.copytree(PEERS / name, project, dirs_exist_ok=True)
    (project / ".cargo").mkdir(exist_ok=True)
    (project / ".cargo/config.toml").write_text(
        '[source.crates-io]\nreplace-with = "debian"\n'
        f'[source.debian]\ndirectory = "{DEBIAN_CRATES}"\n'
    )
    (project / "src/main.rs").touch()  # cargo does not see the kernels change
    command = ["cargo", "rustc", "--quiet", "--release", "--offline", "--", "-L", str(out.parent)]
    subprocess.run(command, cwd=project, check=True)
    return Program(crates[-1].name, project / f"target/release/{name}-bench", is_peer=True)


def build_go(out: Path) -> Program | None:
    if not shutil.which("go"):
        return None
    path = out / "go-bench"
    environment = os.environ | {"CGO_ENABLED": "0"}
    subprocess.run(
        ["go", "build", "-o", path, *sorted(PEERS.glob("go/*.go"))], env=environment, check=True
    )
    version = subprocess.check_output(["go", "env", "GOVERSION"], text=True).strip()
    return Program(version, path, is_peer=True)


def version_of(package: str) -> str | None:
    asked = subprocess.run(["pkg-config", "--modversion", package], capture_output=True, text=True)
    return asked.stdout.strip() or None


def find_libuv(out: Path) -> Program | None:
    path = out.parent / "libuv-bench"
    return Program(f"libuv-{version_of('libuv')}", path, is_peer=True) if path.exists() else None


def build_on_kernels(name: str, compiler: str, source: Path, flag: str, out: Path) -> Program:
    path = out / f"{source.stem}-bench"
    standard = "-std=c++23" if source.suffix == ".cpp" else "-std=gnu23"
    flags = ["-O2", "-D_GNU_SOURCE", f"-I{PEERS.parent}", f"-L{out.parent}", "-lkernels", flag]
    subprocess.run([compiler, standard, str(source), "-o", str(path), *flags], check=True)
    return Program(name, path, is_peer=True)


def build_tbb(out: Path) -> Program | None:
    if not (version := version_of("tbb")) or not shutil.which("g++"):
        return None
    return build_on_kernels(f"tbb-{version}", "g++", PEERS / "tbb.cpp", "-ltbb", out)


def build_openmp(out: Path) -> Program | None:
    if not shutil.which("gcc"):
        return None
    return build_on_kernels("libgomp", "gcc", PEERS / "c/openmp.c", "-fopenmp", out)


Builders = dict[str, Callable[[Path], Program | None]]
ASYNC_PEERS: Builders = {
    "Tokio": partial(build_crate, "tokio"),
    "Go": build_go,
    "libuv": find_libuv,
}
PARALLEL_PEERS: Builders = {
    "Rayon": partial(build_crate, "rayon"),
    "oneTBB": build_tbb,
    "OpenMP": build_openmp,
}


def build_programs(build: Path, peers: Builders) -> list[Program]:
    programs = [
        Program("weft", build / "bench/weft-bench", is_peer=False),
        Program("weft shared", build / "bench/weft-bench-shared", is_peer=False),
    ]
    out = build / "bench/peers"
    out.mkdir(exist_ok=True)
    for name, builder in peers.items():
        if peer := builder(out):
            programs.append(peer)
        else:
            print(f"skipped {name}: it is not installed", file=sys.stderr)
    return programs
