// Checks draw arguments that the GPU wrote, before a draw may use them.

struct Request {
    // Where the arguments start in `source`, in the low byte; where their count is in `count`, in the next;
    // and the flags below.
    start_and_flags: u32,
    draws: u32,
    items: u32,
    instances: u32,
}

const INDEXED = 1u << 16u;
const HAS_FIRST_INSTANCE = 1u << 17u;
const HAS_COUNT = 1u << 18u;
// The draw takes its count from the word after the checked arguments.
const PASSES_COUNT_ON = 1u << 19u;
const THREADS = 128u;

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> checked: array<u32>;
// The last draw refused, its counts of items and of instances, and 2; or 0 there if none was.
@group(0) @binding(3) var<storage, read_write> verdict: vec4u;
@group(0) @binding(4) var<storage, read> count: array<u32>;
// It is zero if a conditional group skips the draws.
@group(0) @binding(5) var<uniform> is_open: u32;

// One more than the last draw refused.
var<workgroup> refused: atomic<u32>;

fn fits(first: u32, count: u32, len: u32) -> bool {
    return first <= len && count <= len - first;
}

@compute @workgroup_size(THREADS)
fn guard(@builtin(local_invocation_index) thread: u32) {
    let start = request.start_and_flags & 0xFFu;
    let words = select(4u, 5u, (request.start_and_flags & INDEXED) != 0u);
    var wanted = select(0u, request.draws, is_open != 0u);
    if (request.start_and_flags & HAS_COUNT) != 0u {
        wanted = min(wanted, count[(request.start_and_flags >> 8u) & 0xFFu]);
    }
    var made = request.draws;
    if (request.start_and_flags & PASSES_COUNT_ON) != 0u {
        made = wanted;
        if thread == 0u {
            checked[request.draws * words] = made;
        }
    }
    for (var draw = thread; draw < made; draw += THREADS) {
        let at = start + draw * words;
        let first_instance = source[at + words - 1u];
        let is_valid = fits(source[at + 2u], source[at], request.items)
            && fits(first_instance, source[at + 1u], request.instances)
            && (first_instance == 0u || (request.start_and_flags & HAS_FIRST_INSTANCE) != 0u);
        for (var word = 0u; word < words; word++) {
            checked[draw * words + word] = select(0u, source[at + word], is_valid && draw < wanted);
        }
        if !is_valid && draw < wanted && source[at] != 0u && source[at + 1u] != 0u {
            atomicMax(&refused, draw + 1u);
        }
    }
    workgroupBarrier();
    if thread == 0u {
        let after = atomicLoad(&refused);
        let draw = max(after, 1u) - 1u;
        let at = start + draw * words;
        verdict = vec4u(draw, source[at], source[at + 1u], select(0u, 2u, after != 0u));
    }
}
