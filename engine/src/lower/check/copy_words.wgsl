// Copies or zeroes a range of a buffer. The host says what an `Element` is.

@group(0) @binding(0) var<storage, read> source: array<Element>;
@group(0) @binding(1) var<storage, read_write> destination: array<Element>;

@compute @workgroup_size(128)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&destination) {
        destination[id.x] = source[id.x];
    }
}

@compute @workgroup_size(128)
fn zero(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&destination) {
        destination[id.x] = Element();
    }
}
