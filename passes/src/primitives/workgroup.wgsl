// Sums and scans across a workgroup. Every thread must call each function, `enter` first.
//
// Every loop in the primitives counts up by one, so that the engine can leave out its bounds.

import package::scalar::{from_ordered, is_nan, to_ordered};

const THREADS = 256u;

@if(FLOAT_SUM) alias Value = f32;
@else alias Value = u32;

@if(MINIMUM) const IDENTITY = 0xffffffffu;
@else const IDENTITY = Value(0);

fn combine(a: Value, b: Value) -> Value {
    @if(MINIMUM) return min(a, b);
    @if(MAXIMUM) return max(a, b);
    @if(!MINIMUM && !MAXIMUM) return a + b;
}

fn decode(bits: u32) -> Value {
    @if(MINIMUM || MAXIMUM) return select(to_ordered(bits), IDENTITY, is_nan(bits));
    @else return bitcast<Value>(bits);
}

fn encode(value: Value) -> u32 {
    // The ends of the order are NaNs, so an empty result stops at an infinity.
    @if(FLOAT && (MINIMUM || MAXIMUM)) return from_ordered(clamp(value, 0x007fffffu, 0xff800000u));
    @if(!FLOAT && (MINIMUM || MAXIMUM)) return from_ordered(value);
    @if(!MINIMUM && !MAXIMUM) return bitcast<u32>(value);
}

struct Scanned {
    // Of the threads before this one.
    before: Value,
    total: Value,
}

var<private> thread: u32;

@if(SUBGROUP) struct Invocation {
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
}
@else struct Invocation {
    @builtin(local_invocation_index) index: u32,
}

@if(SUBGROUP) var<private> place: Invocation;

// Subgroups have at least four lanes.
@if(SUBGROUP) var<workgroup> subgroup_totals: array<Value, THREADS / 4u>;

// Nothing says how `local_invocation_index` falls into subgroups, so number threads by subgroup.
@if(SUBGROUP) fn enter(invocation: Invocation) {
    place = invocation;
    thread = invocation.subgroup * invocation.lanes + invocation.lane;
}
@else fn enter(invocation: Invocation) {
    thread = invocation.index;
}

@if(SUBGROUP) fn across_subgroup(value: Value) -> Value {
    @if(MINIMUM) return subgroupMin(value);
    @if(MAXIMUM) return subgroupMax(value);
    @if(!MINIMUM && !MAXIMUM) return subgroupAdd(value);
}

// Combines the first `count` of `subgroup_totals`.
@if(SUBGROUP) fn of_subgroups(count: u32) -> Value {
    var total = select(IDENTITY, subgroup_totals[place.lane % (THREADS / 4u)], place.lane < count);
    for (var round = 1u; round < THREADS / place.lanes / place.lanes; round++) {
        let index = round * place.lanes + place.lane;
        if index < count { total = combine(total, subgroup_totals[index]); }
    }
    return across_subgroup(total);
}

@if(SUBGROUP) fn reduce_threads(value: Value) -> Value {
    let own = across_subgroup(value);
    if place.lane == 0u { subgroup_totals[place.subgroup] = own; }
    workgroupBarrier();
    let total = of_subgroups(THREADS / place.lanes);
    workgroupBarrier();
    return total;
}
@else fn reduce_threads(value: Value) -> Value {
    return scan_threads(value).total;
}

const ROW = 16u;
@if(!SUBGROUP) var<workgroup> pair_totals: array<Value, THREADS / 2u>;

// Only sums can be scanned with subgroups.
@if(SUBGROUP) fn scan_threads(value: Value) -> Scanned {
    let before = subgroupExclusiveAdd(value);
    if place.lane == place.lanes - 1u { subgroup_totals[place.subgroup] = before + value; }
    workgroupBarrier();
    let scanned = Scanned(of_subgroups(place.subgroup) + before, of_subgroups(THREADS / place.lanes));
    workgroupBarrier();
    return scanned;
}
// Threads share a word in pairs, which leaves the rest of 16 KiB to the tile.
@else fn scan_threads(value: Value) -> Scanned {
    let pair = thread / 2u;
    var before = IDENTITY;
    if thread % 2u == 0u { pair_totals[pair] = value; }
    workgroupBarrier();
    if thread % 2u == 1u {
        before = pair_totals[pair];
        pair_totals[pair] = combine(before, value);
    }
    workgroupBarrier();
    if thread < THREADS / 2u / ROW {
        var running = IDENTITY;
        for (var column = 0u; column < ROW; column++) {
            running = combine(running, pair_totals[thread * ROW + column]);
            pair_totals[thread * ROW + column] = running;
        }
    }
    workgroupBarrier();
    if pair % ROW != 0u { before = combine(pair_totals[pair - 1u], before); }
    var total = IDENTITY;
    for (var row = 0u; row < THREADS / 2u / ROW; row++) {
        if row == pair / ROW { before = combine(total, before); }
        total = combine(total, pair_totals[row * ROW + ROW - 1u]);
    }
    workgroupBarrier();
    return Scanned(before, total);
}
