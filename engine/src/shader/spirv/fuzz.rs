//! Damaged modules, through all that comes before the driver.

use super::{Binary, PANICKED, halide};
use crate::shader::Code;
use std::alloc::{GlobalAlloc, Layout, System};
use std::{cell::Cell, fs, path::Path};

/// Adds up what each thread allocates.
struct Counting;

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().saturating_add(layout.size()));
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Every module among the assets, those in containers included.
fn originals() -> Vec<Vec<u32>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets/kernels");
    let folders = ["glslang", "halide", "mlir"].map(|it| fs::read_dir(root.join(it)).unwrap());
    let mut paths: Vec<_> = folders.into_iter().flatten().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let modules = paths.iter().flat_map(|path| {
        let bytes = fs::read(path).unwrap();
        match path.extension().unwrap().to_str() {
            Some("spv") => vec![bytemuck::pod_collect_to_vec(&bytes)],
            Some("halide") => {
                halide::parse(&bytes).unwrap().into_iter().map(|it| it.spirv).collect()
            }
            _ => Vec::new(),
        }
    });
    modules.collect()
}

/// Parses, reflects and assembles a module, within a bound on memory and with no panic caught.
fn read(words: &[u32]) -> Result<(), String> {
    ALLOCATED.set(0);
    let result = Binary::from_words(words).and_then(|binary| {
        let entry = binary.entry_names().next().ok_or("it has no entry point")?;
        let interface =
            binary.interface(entry, &Default::default()).map_err(|it| it.to_string())?;
        let Code::Spirv(code) = &interface.stages[0].code else { panic!("it was translated") };
        assert_eq!(code.assemble(|slot| interface.position(slot), 0)[0], spirv::MAGIC_NUMBER);
        Ok(())
    });
    assert!(ALLOCATED.get() < 32 << 20, "{} bytes for {words:x?}", ALLOCATED.get());
    assert!(!result.as_ref().is_err_and(|why| why.contains(PANICKED)), "{words:x?}");
    result
}

fn mutate(words: &mut Vec<u32>, rng: &mut fastrand::Rng) {
    const EDGES: [u32; 8] = [0, 1, 2, 255, 1 << 16, 1 << 31, u32::MAX - 3, u32::MAX];
    let starts = std::iter::successors(Some(5), |&at: &usize| {
        Some(at + (*words.get(at)? as usize >> 16).max(1))
    });
    let starts: Vec<_> = starts.take_while(|&at| at <= words.len()).collect();
    let (at, nth) = (rng.usize(..words.len()), rng.usize(..starts.len()));
    let instruction = starts[nth]..starts.get(nth + 1).copied().unwrap_or(words.len());
    match rng.u8(..8) {
        0 => words[at] ^= 1 << rng.u8(..32),
        1 => words[at] = EDGES[rng.usize(..EDGES.len())],
        2 | 3 => words[at] = rng.u32(..64),
        4 => words[at] = words[at].wrapping_add([1, u32::MAX][rng.usize(..2)]),
        5 => {
            words[instruction].iter_mut().take(1).for_each(|it| *it = *it & !0xffff | rng.u32(..90))
        }
        6 => drop(words.drain(instruction)),
        _ => {
            let (copy, to) = (words[instruction].to_vec(), starts[rng.usize(..starts.len())]);
            words.splice(to..to, copy);
        }
    }
}

#[test]
fn mutants_are_reflected_or_refused() {
    const ROUNDS: usize = 20_000;
    let (originals, mut rng) = (originals(), fastrand::Rng::with_seed(1));
    let accepted = (0..ROUNDS).filter(|_| {
        let mut words = originals[rng.usize(..originals.len())].clone();
        (0..=rng.u8(..2)).for_each(|_| mutate(&mut words, &mut rng));
        read(&words).is_ok()
    });
    let accepted = accepted.count();
    assert!((ROUNDS / 20..ROUNDS / 2).contains(&accepted), "both should be common: {accepted}");
}

/// The first original, with more declarations just before its first function.
fn with_declarations(more: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let mut words = originals().swap_remove(0);
    let at = words.iter().position(|&word| word == 5 << 16 | spirv::Op::Function as u32).unwrap();
    words[3] = 100_000;
    words.splice(at..at, more);
    words
}

#[test]
fn types_that_double_at_each_level_are_refused() {
    let op = |words: u32, op| words << 16 | op as u32;
    let levels = (1000..1060).flat_map(|id| [op(4, spirv::Op::TypeStruct), id + 1, id, id]);
    let words = with_declarations([op(2, spirv::Op::TypeBool), 1000].into_iter().chain(levels));
    assert!(read(&words).unwrap_err().contains("nest too deeply"));
}

#[test]
fn any_operation_on_constants_is_read_or_refused() {
    let start = [6 << 16 | spirv::Op::SpecConstantOp as u32, 1, 1000];
    let read_with = |op| read(&with_declarations(start.into_iter().chain([op, 1, 1])));
    let accepted: Vec<_> = (0..260).filter(|&op| read_with(op).is_ok()).collect();
    assert!(accepted.contains(&(spirv::Op::IAdd as u32)));
    assert!(!accepted.contains(&(spirv::Op::Switch as u32)));
}

#[test]
fn debug_information_among_the_declarations_reaches_the_driver() {
    let note = [5 << 16 | spirv::Op::ExtInst as u32, 1, 1000, 1, 0];
    let words = with_declarations(note);
    read(&words).unwrap();
    let assembled = rspirv::binary::Assemble::assemble(&Binary::from_words(&words).unwrap().module);
    assert_eq!(assembled[5..], words[5..]);
}
