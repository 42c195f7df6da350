//! Makes programs of modules and runs them: with the system's libraries on x86-64, and without any
//! library on other CPUs too, under QEMU.

use std::panic::Location;
use std::path::PathBuf;
use std::process::Command;

use llscribe::{Builder, FinishedModule, I32, Module, Target, Value};

use crate::support::{self, Scratch};
use crate::{built, spellings};

/// The machines that programs run on, each with its name in QEMU.
pub const MACHINES: [(&str, &str); 5] = [
    ("x86_64-unknown-linux-gnu", "x86_64"),
    ("i686-unknown-linux-gnu", "i386"),
    ("aarch64-unknown-linux-gnu", "aarch64"),
    ("armv7-unknown-linux-gnueabihf", "arm"),
    ("riscv64-unknown-linux-gnu", "riscv64"),
];

/// Calls `main`, and prints the line of a failed check, or else `ok`.
const RUNTIME: &str = r#"
int main(void);
static void sys(int is_exit, long a, const char *b, long c) {
#if __x86_64__
    long n = is_exit ? 60 : 1; __asm__ volatile("syscall" : "+a"(n) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
#elif __i386__
    long n = is_exit ? 1 : 4; __asm__ volatile("int $0x80" : "+a"(n) : "b"(a), "c"(b), "d"(c) : "memory");
#else
#if __aarch64__
#define NAMES(X) X("x8", "x0", "x1", "x2", 93, 64, "svc 0")
#elif __arm__
#define NAMES(X) X("r7", "r0", "r1", "r2", 1, 4, "svc 0")
#else
#define NAMES(X) X("a7", "a0", "a1", "a2", 93, 64, "ecall")
#endif
#define CALL(N, A, B, C, EXIT, WRITE, TRAP) \
    register long n __asm__(N) = is_exit ? EXIT : WRITE, x __asm__(A) = a, y __asm__(B) = (long)b, z __asm__(C) = c; \
    __asm__ volatile(TRAP : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");
    NAMES(CALL)
#endif
}
void *memcpy(volatile char *to, const char *from, unsigned long n) { while (n--) to[n] = from[n]; return (void *)to; }
void *memset(volatile char *to, int byte, unsigned long n) { while (n--) to[n] = byte; return (void *)to; }
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#if __x86_64__ || __i386__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
    char text[] = "line 0000";
    int line = main();
    for (int left = line; left > 0; left--)
        for (int at = 8; ++text[at] > '9'; at--) text[at] = '0';
    sys(0, 1, line ? text : "ok", line ? 9 : 2);
    sys(1, 0, 0, 0);
}
"#;

pub fn debian(program: &str, package: &str) -> Option<PathBuf> {
    support::program(program, &format!("apt install {package}"))
}

/// The object file from the oldest and from the newest llc that reads a module.
fn objects(module: &FinishedModule, scratch: &Scratch, stem: &str) -> Vec<(u32, PathBuf)> {
    support::reads_back(module);
    let mut llcs = support::tools("llc");
    llcs.retain(|llc| llc.0 >= module.target().llvm());
    if llcs.len() > 2 {
        llcs.drain(1..llcs.len() - 1);
    }
    let compile = |(version, llc): (u32, PathBuf)| {
        let (mut llc, object) = (Command::new(llc), scratch.join(format!("{stem}.{version}.o")));
        llc.args(module.target().llc_flags()).args(["-filetype=obj", "-o"]).arg(&object);
        support::pipe(&mut llc, &module.to_string());
        (version, object)
    };
    llcs.into_iter().map(compile).collect()
}

/// Links modules with a C++ source and the system's libraries, and gives each program to `test`.
#[track_caller]
pub fn with_programs(modules: &[&FinishedModule], cpp: &str, mut test: impl FnMut(u32, PathBuf)) {
    let (scratch, is_host) =
        (Scratch::new(), Target::host().triple() == modules[0].target().triple());
    let Some(compiler) = debian("g++", "g++").filter(|_| is_host) else { return };
    let foreign = scratch.join("foreign.o");
    support::pipe(
        Command::new(&compiler).args(["-O1", "-w", "-c", "-xc++", "-", "-o"]).arg(&foreign),
        cpp,
    );
    let all: Vec<_> =
        (0..).zip(modules).map(|(at, it)| objects(it, &scratch, &at.to_string())).collect();
    for (at, &(version, _)) in all[0].iter().enumerate() {
        let (mut linker, program) = (Command::new(&compiler), scratch.join("program"));
        linker.args(all.iter().map(|objects| &objects[at].1)).arg(&foreign).arg("-o").arg(&program);
        support::pipe(&mut linker, "");
        test(version, program);
    }
}

/// Checks what such a program prints.
#[track_caller]
pub fn prints(modules: &[&FinishedModule], cpp: &str, wanted: &str) {
    with_programs(modules, cpp, |version, program| {
        assert_eq!(
            support::pipe(&mut Command::new(program), ""),
            wanted,
            "llc {version}\n{}",
            modules[0]
        );
    });
}

/// Makes `main` fail with the caller's line unless a condition holds.
#[track_caller]
pub fn check(b: &Builder<'_>, holds: Value) {
    let line = Location::caller().line();
    b.if_(b.not(holds), || b.ret(line));
}

/// Runs a module's `main`, with a C source and no library. It must return 0.
#[track_caller]
pub fn passes(module: &FinishedModule, c: &str) {
    for (version, verdict) in verdicts(module, c) {
        assert_eq!(
            verdict,
            "ok",
            "{} with llc {version}\n{module:.6000}",
            module.target().triple()
        );
    }
}

#[track_caller]
fn verdicts(module: &FinishedModule, c: &str) -> Vec<(u32, String)> {
    let triple = module.target().triple();
    let qemu = format!("qemu-{}", MACHINES.iter().find(|it| it.0 == triple).unwrap().1);
    let tools = [("clang-19", "clang-19"), ("ld.lld-19", "lld-19"), (&qemu, "qemu-user")];
    let [Some(clang), Some(linker), Some(qemu)] = tools.map(|it| debian(it.0, it.1)) else {
        return Vec::new();
    };
    let scratch = Scratch::new();
    let (foreign, program) = (scratch.join("foreign.o"), scratch.join("program"));
    let mut clang = Command::new(clang);
    clang.args([
        "-target",
        triple,
        "-O1",
        "-w",
        "-ffreestanding",
        "-fno-stack-protector",
        "-c",
        "-xc",
        "-",
        "-o",
    ]);
    support::pipe(clang.arg(&foreign), &format!("{RUNTIME}{c}"));
    let run = |(version, object)| {
        support::pipe(Command::new(&linker).args([&object, &foreign]).arg("-o").arg(&program), "");
        (version, support::pipe(Command::new("timeout").arg("30").args([&qemu, &program]), ""))
    };
    objects(module, &scratch, "module").into_iter().map(run).collect()
}

/// Runs the body of `main` on some machines, with both spellings of pointers.
#[track_caller]
pub fn passes_on(machines: &[(&str, &str)], c: &str, main: impl Fn(&Builder<'_>)) {
    for target in machines.iter().flat_map(|it| spellings(Target::from_triple(it.0))) {
        passes(&built(target, |module| define_main(module, &main)), c);
    }
}

pub fn define_main(module: &Module, main: impl FnOnce(&Builder<'_>)) {
    module.function("main", I32, [], |b, []| {
        main(b);
        b.i32(0)
    });
}

/// A value that llc cannot fold.
pub fn unknown(b: &Builder<'_>, value: Value) -> Value {
    let (slot, volatile) = (b.alloca(value.ty()), llscribe::Access::new().volatile());
    b.store_with(slot, value, volatile);
    b.load_with(slot, volatile)
}

#[test]
fn a_failed_check_is_seen() {
    let module = built(crate::x86(), |it| define_main(it, |b| check(b, unknown(b, b.bool(false)))));
    assert!(verdicts(&module, "").iter().all(|(_, verdict)| verdict.starts_with("line 0")));
}
