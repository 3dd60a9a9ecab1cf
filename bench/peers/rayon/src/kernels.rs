//! bench/kernels/kernels.h, as Rust sees it.

use std::os::raw::{c_char, c_int, c_uint};

#[repr(C)]
#[allow(dead_code)] // C makes them
pub enum Kernel {
    ForkFib,
    Queens,
    Matmul,
    MergeSort,
    Tree,
    Reduce,
    LibrarySort,
}

#[repr(C)]
pub struct Problem {
    pub kernel: Kernel,
    pub size: u64,
    pub answer: u64,
    matrices: [usize; 3],
    pub items: usize,
    pub scratch: usize,
}

#[repr(C)]
pub struct Solver {
    pub start: extern "C" fn(c_uint),
    pub solve: extern "C" fn(&mut Problem) -> bool,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Board {
    free: u32,
    rising: u32,
    falling: u32,
    pub rows_left: c_int,
}

pub const SERIAL_ROWS: c_int = 7;

impl Board {
    pub fn safe_columns(self) -> u32 {
        self.free & !(self.rising | self.falling)
    }

    pub fn with_queen(self, column: u32) -> Board {
        Board {
            free: self.free ^ column,
            rising: (self.rising | column) << 1,
            falling: (self.falling | column) >> 1,
            rows_left: self.rows_left - 1,
        }
    }
}

#[repr(C)]
#[derive(Default)]
pub struct Run {
    pub items: usize,
    pub scratch: usize,
    pub count: usize,
    pub into_scratch: bool,
}

#[repr(C)]
#[derive(Default)]
pub struct Merge([usize; 5]);

pub fn mix(x: u64) -> u64 {
    let x = (x ^ x >> 31).wrapping_mul(0x9e3779b97f4a7c15);
    x ^ x >> 29
}

#[link(name = "kernels", kind = "static")]
extern "C" {
    pub fn kernel_main(argc: c_int, argv: *const *const c_char, solver: &Solver) -> c_int;
    pub fn empty_board(size: u64) -> Board;
    pub fn queens_serially(board: Board) -> u64;
    pub fn tile_count(problem: &Problem) -> usize;
    pub fn multiply_tile(problem: &Problem, tile: usize);
    pub fn sort_or_split(run: &Run, halves: &mut [Run; 2], merge_step: &mut Merge) -> bool;
    pub fn merge_or_split(merge: &Merge, halves: &mut [Merge; 2]) -> bool;
    pub fn expand_node(node: u64, children: &mut [u64; 2]) -> bool;
}
