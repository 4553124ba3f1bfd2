// Finds the segment that an element is in.

@group(1) @binding(0) var<storage, read> starts: array<u32>;

// How many segments start at or before an index. It is 0 for the elements before the first segment.
fn segments_begun(index: u32) -> u32 {
    var low = 0u;
    var high = arrayLength(&starts);
    for (var round = 0u; round < 32u; round++) {
        if low >= high { break; }
        let middle = low + (high - low) / 2u;
        if starts[middle] <= index { low = middle + 1u; } else { high = middle; }
    }
    return low;
}
