//! The program's first instructions, which `build.rs` makes its entry point.
//!
//! The C library begins by relocating the program's data, which takes a page fault for each page.
//! One `madvise` maps them all, and only assembly can run before that. If the kernel refuses, the
//! pages are faulted in as usual.

#![allow(unsafe_code, reason = "no Rust can run before the program is relocated")]

const MADVISE: u32 = 28;
const POPULATE_WRITE: u32 = 23;

std::arch::global_asm!(
    ".globl map_data_and_start",
    "map_data_and_start:",
    // `_start` expects the stack and rdx as the kernel left them.
    "mov r8, rdx",
    "lea rdi, [rip + __init_array_start]",
    "and rdi, -4096",
    "lea rsi, [rip + _end]",
    "sub rsi, rdi",
    "mov edx, {advice}",
    "mov eax, {call}",
    "syscall",
    "mov rdx, r8",
    "jmp _start",
    advice = const POPULATE_WRITE,
    call = const MADVISE,
);
