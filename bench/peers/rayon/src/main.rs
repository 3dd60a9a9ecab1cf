//! The parallel suite on Rayon.

mod kernels;

use kernels::*;
use rayon::{join, prelude::*, ThreadPoolBuilder};
use std::ffi::CString;

#[inline]
fn fib(n: u32) -> u64 {
    if n < 2 {
        return n.into();
    }
    let (right, left) = join(|| fib(n - 2), || fib(n - 1));
    left + right
}

// Joins are cheaper than a scope, which allocates for each spawn.
fn try_columns(board: Board, columns: u32) -> u64 {
    let rest = columns & columns.wrapping_sub(1);
    let first = || queens(board.with_queen(columns ^ rest));
    match (columns, rest) {
        (0, _) => 0,
        (_, 0) => first(),
        _ => {
            let (a, b) = join(first, || try_columns(board, rest));
            a + b
        }
    }
}

fn queens(board: Board) -> u64 {
    if board.rows_left <= SERIAL_ROWS {
        return unsafe { queens_serially(board) };
    }
    try_columns(board, board.safe_columns())
}

fn merge(whole: &Merge) {
    let mut halves = Default::default();
    if unsafe { merge_or_split(whole, &mut halves) } {
        join(|| merge(&halves[0]), || merge(&halves[1]));
    }
}

fn merge_sort(run: &Run) {
    let (mut halves, mut merge_step) = Default::default();
    if unsafe { sort_or_split(run, &mut halves, &mut merge_step) } {
        join(|| merge_sort(&halves[0]), || merge_sort(&halves[1]));
        merge(&merge_step);
    }
}

fn count_nodes(node: u64) -> u64 {
    let mut children = [0; 2];
    if !unsafe { expand_node(node, &mut children) } {
        return 1;
    }
    let (first, second) = join(|| count_nodes(children[0]), || count_nodes(children[1]));
    1 + first + second
}

fn sum_below(size: usize, term: impl Fn(u64) -> u64 + Sync) -> u64 {
    let terms = (0..size).into_par_iter().map(|i| term(i as u64));
    terms.reduce(|| 0, u64::wrapping_add)
}

fn run(problem: &Problem) -> u64 {
    let size = problem.size as usize;
    match problem.kernel {
        Kernel::ForkFib => return fib(size as u32),
        Kernel::Queens => return queens(unsafe { empty_board(problem.size) }),
        Kernel::Tree => return sum_below(size, count_nodes),
        Kernel::Reduce => return sum_below(size, mix),
        Kernel::Matmul => (0..unsafe { tile_count(problem) })
            .into_par_iter()
            .for_each(|tile| unsafe { multiply_tile(problem, tile) }),
        Kernel::MergeSort => merge_sort(&Run {
            items: problem.items,
            scratch: problem.scratch,
            count: size,
            into_scratch: false,
        }),
        Kernel::LibrarySort => {
            unsafe { std::slice::from_raw_parts_mut(problem.items as *mut u32, size) }.par_sort()
        }
    }
    0
}

extern "C" fn start(threads: u32) {
    let builder = ThreadPoolBuilder::new().num_threads(threads as usize);
    builder.stack_size(8 << 20).build_global().unwrap();
}

extern "C" fn solve(problem: &mut Problem) -> bool {
    problem.answer = rayon::scope(|_| run(problem));
    true
}

fn main() {
    let words: Vec<_> = std::env::args().map(|a| CString::new(a).unwrap()).collect();
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let solver = Solver { start, solve };
    std::process::exit(unsafe { kernel_main(argv.len() as _, argv.as_ptr(), &solver) });
}
