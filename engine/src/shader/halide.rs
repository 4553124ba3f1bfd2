//! Halide's container of Vulkan kernels, as its `device_code` output writes it.
//!
//! Every field is a little-endian `u32`, and a string is a word count and NUL-padded text.
//! Nothing is reserved on the word of a stated count, so memory grows only with the bytes read.

use crate::components::Dispatch;
use crate::error::fault;
use std::fmt::Display;

const SPIRV_MAGIC: u32 = 0x0723_0203;
const SPIRV_HEADER_WORDS: usize = 5;
const OP_FUNCTION_END: u32 = 0x0001_0038;

/// Halide writes the file as if it were text: it cuts the trailing NULs and adds a newline.
/// A module ends with `OpFunctionEnd`, which has one such NUL, so the file keeps its length and
/// only its last byte changes. A file shorter than its stated sizes is therefore always truncated.
const OP_FUNCTION_END_AS_TEXT: u32 = OP_FUNCTION_END | (b'\n' as u32) << 24;

/// One SPIR-V module of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Kernel {
    pub name: String,
    pub entries: Vec<Entry>,
    /// Whole instructions that end a function; what they say is not checked.
    pub spirv: Vec<u32>,
}

/// An entry point, and what a launch of it can specialize.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub name: String,
    pub has_uniform: bool,
    /// The name and id of each specialization constant, those of the fields below included.
    pub constants: Vec<(String, u32)>,
    pub shared: Vec<SharedArray>,
    /// For each axis, the constant that sets the workgroup size, unless it is fixed.
    pub workgroup_ids: [Option<u32>; 3],
}

/// An array in workgroup memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedArray {
    pub name: String,
    /// The constant that sets the number of elements, unless it is fixed.
    pub length_id: Option<u32>,
    element_bytes: u32,
    /// If it is fixed.
    len: u32,
}

/// Describes one kernel in a [Halide container](crate::Shader::halide), so that you can dispatch
/// it as Halide's own runtime would.
#[derive(Clone, Debug)]
pub struct HalideKernel(Entry);

impl HalideKernel {
    /// Lists the kernels of a container, in the order in which it holds them.
    ///
    /// # Errors
    /// If the bytes are truncated, or are not a Halide container.
    pub fn all(container: &[u8]) -> crate::Result<Vec<Self>> {
        let kernels = parse(container)
            .map_err(|why| fault!(Shader, "Halide's container can't be read: {why}"))?;
        Ok(kernels.into_iter().flat_map(|it| it.entries).map(HalideKernel).collect())
    }

    /// The name of the kernel's entry point.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether the kernel's first argument is a uniform of scalars. If so, its buffers follow
    /// that.
    pub fn has_uniform(&self) -> bool {
        self.0.has_uniform
    }

    /// Sets up a dispatch of the container's shader to run this kernel. `threads` and
    /// `shared_bytes` are the workgroup size and the bytes of shared memory that Halide gives each
    /// block.
    pub fn launch(&self, dispatch: Dispatch, threads: [u32; 3], shared_bytes: u32) -> Dispatch {
        let Entry { name, shared, workgroup_ids, .. } = &self.0;
        let mut dispatch = dispatch.entry(name.clone());
        if workgroup_ids.iter().any(Option::is_some) {
            dispatch = dispatch.workgroup_size(threads);
        }
        let (free, fixed): (Vec<_>, Vec<_>) = shared.iter().partition(|it| it.length_id.is_some());
        let left = fixed.iter().fold(shared_bytes, |left, it| {
            left.saturating_sub(it.len.saturating_mul(it.element_bytes))
        });
        // Halide gives only the total, so each array of unknown length gets room for all that is left.
        free.iter().fold(dispatch, |dispatch, it| {
            dispatch.shared_length(it.name.clone(), left.div_ceil(it.element_bytes.max(1)).max(1))
        })
    }
}

/// Reads a container, exact or as Halide writes it. The kernels keep the file's order.
pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Kernel>, String> {
    if bytes.starts_with(&SPIRV_MAGIC.to_le_bytes()) {
        return Err("this is plain SPIR-V, not a Halide container".into());
    }
    let mut file = Reader { rest: bytes, offset: 0, region: Region::File };
    let table =
        file.list("kernel", |file| Ok((file.word("the size")?, file.string("the name")?)))?;
    if table.is_empty() {
        return Err("the kernel count at byte 0 is zero, so there is nothing to launch".into());
    }

    let mut kernels = Vec::new();
    for (size, name) in table {
        let (entries, spirv) =
            read_module(&mut file, size).map_err(|error| format!("kernel {name:?}: {error}"))?;
        kernels.push(Kernel { name, entries, spirv });
    }
    file.finish("the last kernel")?;
    Ok(kernels)
}

fn read_module(file: &mut Reader, size: u32) -> Result<(Vec<Entry>, Vec<u32>), String> {
    let start = file.offset;
    let mut module = file.split(size.into(), Region::Module, "the module")?;
    if !size.is_multiple_of(4) {
        return Err(format!("the module at byte {start} has {size} bytes, not a multiple of 4"));
    }

    // The length counts its own word.
    let Some(header_words) = module.word("the header length")?.checked_sub(1) else {
        return Err(format!("the header length at byte {start} is zero"));
    };
    let mut header = module.split(4 * u64::from(header_words), Region::Header, "the header")?;
    let entries = header.list("entry", read_entry)?;
    if entries.is_empty() {
        return Err(format!("the header at byte {start} lists no entry point"));
    }
    header.finish("the last entry")?;

    let mut spirv: Vec<u32> = module.rest.chunks_exact(4).map(little_endian).collect();
    let ends_file = file.rest.is_empty();
    if let (true, Some(last @ &mut OP_FUNCTION_END_AS_TEXT)) = (ends_file, spirv.last_mut()) {
        *last = OP_FUNCTION_END;
    }
    check_framing(&spirv, module.offset)?;
    Ok((entries, spirv))
}

fn read_entry(header: &mut Reader) -> Result<Entry, String> {
    // What is skipped here, reflection finds in the SPIR-V.
    let name = header.string("the name")?;
    let has_uniform = header.word("the uniform count")? > 0;
    header.word("the storage count")?;
    let constants = header.list("constant", |header| {
        let constant = (header.string("the name")?, header.word("the id")?);
        header.word("the size")?;
        Ok(constant)
    })?;
    let shared = header.list("shared array", |header| {
        let name = header.string("the name")?;
        let length_id = header.optional_id("the length's constant id")?;
        let (element_bytes, len) =
            (header.word("the element size")?, header.word("the element count")?);
        Ok(SharedArray { name, length_id, element_bytes, len })
    })?;
    let workgroup_ids = [
        header.optional_id("the workgroup width's constant id")?,
        header.optional_id("the workgroup height's constant id")?,
        header.optional_id("the workgroup depth's constant id")?,
    ];
    Ok(Entry { name, has_uniform, constants, shared, workgroup_ids })
}

/// Catches a wrong size in the container, and a tail that was lost but padded out.
fn check_framing(spirv: &[u32], start: usize) -> Result<(), String> {
    if spirv.first() != Some(&SPIRV_MAGIC) {
        return Err(format!("the SPIR-V at byte {start} does not begin with its magic number"));
    }
    let mut next = SPIRV_HEADER_WORDS;
    let mut last = None;
    while let Some(&first_word) = spirv.get(next) {
        let (words, left) = ((first_word >> 16) as usize, spirv.len() - next);
        if words == 0 || words > left {
            let at = start + 4 * next;
            return Err(format!(
                "the SPIR-V instruction at byte {at} states {words} words, with {left} left in the module"
            ));
        }
        last = Some(first_word);
        next += words;
    }
    if last != Some(OP_FUNCTION_END) {
        let end = start + 4 * spirv.len();
        return Err(format!("the SPIR-V stops at byte {end} without ending a function"));
    }
    Ok(())
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// What a reader's bytes are, which decides what running out of them means.
#[derive(Clone, Copy)]
enum Region {
    File,
    Module,
    Header,
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Where `rest` starts in the file.
    offset: usize,
    region: Region,
}

impl<'a> Reader<'a> {
    fn take(&mut self, size: u64, what: impl Display) -> Result<&'a [u8], String> {
        let parts = usize::try_from(size).ok().and_then(|size| self.rest.split_at_checked(size));
        let Some((taken, rest)) = parts else {
            let (offset, left) = (self.offset, self.rest.len());
            let limit = match self.region {
                Region::File => "the file: it is truncated, or not a Halide container",
                Region::Module => "the module's stated size",
                Region::Header => "the header's stated length",
            };
            return Err(format!(
                "{what} at byte {offset} needs {size} bytes, with only {left} left in {limit}"
            ));
        };
        self.rest = rest;
        self.offset += taken.len();
        Ok(taken)
    }

    fn split(&mut self, size: u64, region: Region, what: &str) -> Result<Self, String> {
        let offset = self.offset;
        Ok(Self { rest: self.take(size, what)?, offset, region })
    }

    fn word(&mut self, what: impl Display) -> Result<u32, String> {
        self.take(4, what).map(little_endian)
    }

    fn optional_id(&mut self, what: &str) -> Result<Option<u32>, String> {
        self.word(what).map(|id| (id != 0).then_some(id))
    }

    fn string(&mut self, what: &str) -> Result<String, String> {
        let words = self.word(format_args!("{what}'s length"))?;
        let offset = self.offset;
        let padded = str::from_utf8(self.take(4 * u64::from(words), what)?);
        match padded.map(|padded| padded.trim_end_matches('\0')) {
            Ok(text) if !text.contains('\0') => Ok(text.to_owned()),
            _ => Err(format!("{what} at byte {offset} is not NUL-padded UTF-8 text")),
        }
    }

    /// Reads a count and that many items. Each consumes bytes, so a false count soon fails.
    fn list<T>(
        &mut self,
        item: &str,
        read: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let count = self.word(format_args!("the {item} count"))?;
        (1..=count)
            .map(|nth| read(self).map_err(|error| format!("{item} {nth} of {count}: {error}")))
            .collect()
    }

    fn finish(self, last_item: &str) -> Result<(), String> {
        let offset = self.offset;
        match self.rest.len() {
            0 => Ok(()),
            left => Err(format!("{last_item} ends at byte {offset}, but {left} more bytes follow")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! container {
        ($name:literal) => {
            include_bytes!(concat!("../../../assets/kernels/halide/", $name, ".halide"))
        };
    }

    const SCALE_BIAS: &[u8] = container!("scale_bias");
    const NARROW: &[u8] = container!("narrow");
    const SHARED_FIXED: &[u8] = container!("shared_fixed");
    const SHARED_DYNAMIC: &[u8] = container!("shared_dynamic");
    const WORKGROUP_DYNAMIC: &[u8] = container!("workgroup_dynamic");
    const BLUR: &[u8] = container!("blur");
    const WRITTEN: [&[u8]; 6] =
        [SCALE_BIAS, NARROW, SHARED_FIXED, SHARED_DYNAMIC, WORKGROUP_DYNAMIC, BLUR];

    fn exact(written: &[u8]) -> Vec<u8> {
        [written.strip_suffix(b"\n").unwrap(), &[0]].concat()
    }

    fn as_text(bytes: &[u8]) -> Vec<u8> {
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        [&bytes[..end], b"\n"].concat()
    }

    fn both_forms() -> Vec<Vec<u8>> {
        WRITTEN.iter().flat_map(|written| [written.to_vec(), exact(written)]).collect()
    }

    fn only_entry(bytes: &[u8]) -> Entry {
        let [kernel] = parse(bytes).unwrap().try_into().unwrap();
        let [entry] = kernel.entries.try_into().unwrap();
        entry
    }

    #[test]
    fn both_forms_give_the_same_kernels() {
        for written in WRITTEN {
            let exact = exact(written);
            assert_eq!(as_text(&exact), written);
            let kernels = parse(written).unwrap();
            assert_eq!(kernels, parse(&exact).unwrap());
            let spirv = &kernels.last().unwrap().spirv;
            assert!(exact.ends_with(&Vec::from_iter(spirv.iter().flat_map(|w| w.to_le_bytes()))));
        }
    }

    #[test]
    fn a_pipeline_keeps_its_kernels_in_order() {
        let kernels = parse(BLUR).unwrap();
        let names: Vec<_> = kernels.iter().map(|kernel| &kernel.name).collect();
        assert_eq!(names, ["_kernel_rows_s0_y_by_block_id_y", "_kernel_result_s0_y_by_block_id_y"]);
        assert!(kernels.iter().all(|kernel| kernel.entries[0].name == kernel.name));
    }

    #[test]
    fn fixed_sizes_have_no_constants() {
        let entry = only_entry(SHARED_FIXED);
        assert_eq!(entry.constants, []);
        assert_eq!(
            entry.shared,
            [SharedArray {
                name: "k1_squares.0".into(),
                length_id: None,
                element_bytes: 4,
                len: 18
            }]
        );
        assert_eq!(entry.workgroup_ids, [None; 3]);
    }

    #[test]
    fn sizes_set_at_launch_name_their_constants() {
        let entry = only_entry(SHARED_DYNAMIC);
        assert_eq!(entry.constants, [("k1_squares.0_array_size".into(), 1)]);
        assert_eq!(
            Vec::from_iter(entry.shared.iter().map(|it| (&*it.name, it.length_id))),
            [("k1_squares.0", Some(1))]
        );
        assert_eq!(only_entry(WORKGROUP_DYNAMIC).workgroup_ids, [Some(1), Some(2), Some(3)]);
    }

    #[test]
    fn every_truncation_is_called_one() {
        for whole in both_forms() {
            for length in 0..whole.len() {
                let error = parse(&whole[..length]).unwrap_err();
                assert!(error.contains("truncated"), "{length} bytes: {error}");
            }
        }
    }

    #[test]
    fn a_truncation_does_not_pass_for_the_text_form() {
        for written in WRITTEN {
            for length in 0..written.len() - 1 {
                let error = parse(&as_text(&written[..length])).unwrap_err();
                assert!(error.contains("at byte"), "{length} bytes: {error}");
            }
        }
    }

    #[test]
    fn errors_say_what_and_where() {
        // The module starts at byte 48, its entry at 56 and its SPIR-V at 124.
        let last_word = SCALE_BIAS.len() - 4;
        for (offset, word, expected) in [
            (0, 0, "the kernel count at byte 0 is zero"),
            (0, SPIRV_MAGIC, "plain SPIR-V"),
            (4, 1001, "the module at byte 48 has 1001 bytes"),
            (4, 80, "the SPIR-V stops at byte 128"),
            (8, u32::MAX, "kernel 1 of 1: the name at byte 12 needs 17179869180 bytes"),
            (12, u32::MAX, "the name at byte 12 is not NUL-padded UTF-8"),
            (12, 0, "the name at byte 12 is not NUL-padded UTF-8"),
            (48, 0, "the header length at byte 48 is zero"),
            (48, 20, "the last entry ends at byte 124, but 4 more bytes follow"),
            (48, 1000, "the header at byte 52 needs 3996 bytes"),
            (52, 0, "lists no entry point"),
            (52, 2, "entry 2 of 2: the name's length at byte 124 needs 4 bytes"),
            (124, 1, "the SPIR-V at byte 124 does not begin with its magic number"),
            (144, 17, "instruction at byte 144 states 0 words"),
            (last_word, 0x0a00_0000, "states 2560 words, with 1 left"),
        ] {
            let mut bytes = SCALE_BIAS.to_vec();
            bytes[offset..offset + 4].copy_from_slice(&u32::to_le_bytes(word));
            let error = parse(&bytes).unwrap_err();
            assert!(error.contains(expected), "{word:#x} at {offset}: {error}");
        }
        let error = parse(&[&exact(SCALE_BIAS), &b"more"[..]].concat()).unwrap_err();
        assert!(error.contains("4 more bytes follow"), "{error}");
    }

    struct XorShift(u64);

    impl XorShift {
        fn below(&mut self, bound: usize) -> usize {
            self.0 ^= self.0 << 13;
            self.0 ^= self.0 >> 7;
            self.0 ^= self.0 << 17;
            (self.0 % bound as u64) as usize
        }
    }

    fn mutate(bytes: &mut Vec<u8>, random: &mut XorShift) {
        const EDGES: [u32; 8] = [0, 1, 2, 10, 1 << 30, 1 << 31, u32::MAX - 3, u32::MAX];
        if bytes.len() < 4 {
            return;
        }
        // The container's own fields are near the start.
        let reach = [256, bytes.len()][random.below(2)].min(bytes.len() - 3);
        let at = random.below(reach);
        let word = at & !3..(at & !3) + 4;
        match random.below(8) {
            0 | 1 => bytes[at] ^= 1 << random.below(8),
            2 => bytes[word].copy_from_slice(&EDGES[random.below(EDGES.len())].to_le_bytes()),
            3 => bytes[word.start] = bytes[word.start].wrapping_add([1, 4, 255][random.below(3)]),
            4 => drop(bytes.drain(word)),
            5 => bytes.insert(at, random.below(256) as u8),
            6 => bytes.extend_from_within(word),
            _ => *bytes = as_text(&bytes[..at]),
        }
    }

    /// Returns how many of the mutants were accepted.
    fn fuzz(seed: u64, rounds: usize) -> usize {
        let originals = both_forms();
        let mut random = XorShift(seed);
        let mut accepted = 0;
        for _ in 0..rounds {
            let mut bytes = originals[random.below(originals.len())].clone();
            for _ in 0..=random.below(3) {
                mutate(&mut bytes, &mut random);
            }
            match parse(&bytes) {
                Ok(kernels) => {
                    accepted += 1;
                    assert!(kernels.iter().map(|k| 4 * k.spirv.len()).sum::<usize>() < bytes.len());
                    for Kernel { entries, spirv, .. } in kernels {
                        assert!(!entries.is_empty());
                        assert!(matches!(spirv[..], [SPIRV_MAGIC, .., OP_FUNCTION_END]));
                    }
                }
                Err(error) => assert!(error.contains("at byte"), "{error}"),
            }
        }
        accepted
    }

    #[test]
    fn mutants_are_parsed_or_refused_with_a_place() {
        let accepted = fuzz(0x9e37_79b9_7f4a_7c15, 10_000);
        assert!((100..9_000).contains(&accepted), "both outcomes should be common: {accepted}");
    }
}
