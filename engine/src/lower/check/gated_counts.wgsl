// Writes the counts of a direct dispatch or draw where an indirect one reads them, or zeros if it is skipped.

@group(0) @binding(0) var<uniform> wanted: vec4u;
// Some draws have more than four.
@group(0) @binding(1) var<uniform> more: vec4u;
@group(0) @binding(2) var<uniform> is_open: u32;
@group(0) @binding(3) var<storage, read_write> counts: array<vec4u, 2>;

@compute @workgroup_size(1)
fn main() {
    counts[0] = select(vec4u(), wanted, is_open != 0u);
    counts[1] = more;
}
