// Checks draw arguments that the GPU wrote, before a draw may use them.

struct Request {
    // Where the arguments start in `source`, in the low half; and the two flags below.
    start_and_flags: u32,
    draws: u32,
    items: u32,
    instances: u32,
}

const INDEXED = 1u << 16u;
const HAS_FIRST_INSTANCE = 1u << 17u;
const THREADS = 128u;

@group(0) @binding(0) var<uniform> request: Request;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> checked: array<u32>;
// The last draw refused, its counts of items and of instances, and 2; or 0 there if none was.
@group(0) @binding(3) var<storage, read_write> verdict: vec4u;

// One more than the last draw refused.
var<workgroup> refused: atomic<u32>;

fn fits(first: u32, count: u32, len: u32) -> bool {
    return first <= len && count <= len - first;
}

@compute @workgroup_size(THREADS)
fn guard(@builtin(local_invocation_index) thread: u32) {
    let start = request.start_and_flags & 0xFFFFu;
    let words = select(4u, 5u, (request.start_and_flags & INDEXED) != 0u);
    for (var draw = thread; draw < request.draws; draw += THREADS) {
        let at = start + draw * words;
        let first_instance = source[at + words - 1u];
        let is_valid = fits(source[at + 2u], source[at], request.items)
            && fits(first_instance, source[at + 1u], request.instances)
            && (first_instance == 0u || (request.start_and_flags & HAS_FIRST_INSTANCE) != 0u);
        for (var word = 0u; word < words; word++) {
            checked[draw * words + word] = select(0u, source[at + word], is_valid);
        }
        if !is_valid && source[at] != 0u && source[at + 1u] != 0u {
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
