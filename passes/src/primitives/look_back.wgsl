
// Finds the sum of all earlier tiles while their workgroups may still be running, and never waits
// on one for long. This is appended to a shader that defines `share_of_tile`.

// How many earlier tiles are watched at once, and how often each is asked.
const WINDOW = 32u;
const PATIENCE = 256u;

// Atomics have no order among themselves, so each word holds half of a sum and its own status.
// The padding keeps writes to one tile's state from slowing down those that watch another's.
struct TileState { low: atomic<u32>, @size(28) high: atomic<u32> }
const PENDING = 0u;
const OWN_SUM = 1u;
const RUNNING_SUM = 2u;

@group(1) @binding(0) var<storage, read_write> states: array<TileState>;
@group(1) @binding(1) var<storage, read_write> tickets: atomic<u32>;
// The same two, for `reset`.
@group(1) @binding(2) var<storage, read_write> fresh_states: array<array<vec4u, 2>>;
@group(1) @binding(3) var<storage, read_write> fresh_tickets: u32;

@compute @workgroup_size(THREADS)
fn reset(@builtin(global_invocation_id) id: vec3u) {
    if id.x == 0u { fresh_tickets = 0u; }
    if id.x < arrayLength(&fresh_states) { fresh_states[id.x] = array(vec4(PENDING), vec4(PENDING)); }
}

var<workgroup> ticket: u32;
// Twice the distance to the nearest tile that has a running sum or has stalled, plus 1 if it stalled.
var<workgroup> nearest_stop: atomic<u32>;

// Workgroups start in any order. Taking tiles by ticket means that all earlier ones have started.
fn take_tile() -> u32 {
    if thread == 0u { ticket = atomicAdd(&tickets, 1u); }
    return workgroupUniformLoad(&ticket);
}

fn publish(tile: u32, status: u32, sum: Value) {
    @if(STALLS) if tile % 4u != 3u { return; }
    if thread == 0u {
        let bits = bitcast<u32>(sum);
        atomicStore(&states[tile].low, (status << 16u) | (bits & 0xffffu));
        atomicStore(&states[tile].high, (status << 16u) | (bits >> 16u));
    }
}

struct Sighting { status: u32, sum: Value }

fn watch(tile: u32) -> Sighting {
    for (var attempt = 0u; attempt < PATIENCE; attempt++) {
        let low = atomicLoad(&states[tile].low);
        let high = atomicLoad(&states[tile].high);
        let status = low >> 16u;
        if status != PENDING && status == high >> 16u {
            return Sighting(status, bitcast<Value>((high << 16u) | (low & 0xffffu)));
        }
    }
    return Sighting(PENDING, Value(0));
}

// The tile must have published `own_sum`. This has barriers.
fn sum_before(tile: u32, own_sum: Value) -> Value {
    // Between them, the threads' shares cover the tiles from `reached` up to `tile`.
    var share = Value(0);
    var reached = tile;
    for (var round = 0u; round < tile; round++) {
        if reached == 0u { break; }
        let width = min(WINDOW, reached);
        if thread == 0u { atomicStore(&nearest_stop, width * 2u); }
        workgroupBarrier();
        var seen = Sighting(OWN_SUM, Value(0));
        if thread < width { seen = watch(reached - 1u - thread); }
        if seen.status != OWN_SUM { atomicMin(&nearest_stop, thread * 2u + u32(seen.status == PENDING)); }
        let stop = workgroupUniformLoad(&nearest_stop);

        let distance = stop / 2u;
        if thread <= distance { share += seen.sum; }
        if distance >= width {
            reached -= width;
        } else if stop % 2u == 1u {
            reached -= distance + 1u;
            share += share_of_tile(reached);
        } else {
            break;
        }
    }
    let before = reduce_threads(share);
    publish(tile, RUNNING_SUM, before + own_sum);
    return before;
}
