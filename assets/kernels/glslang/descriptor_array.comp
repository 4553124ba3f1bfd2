#version 450
// Constant indices, so that no dynamic-indexing feature is needed.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer Source { uint values[]; } sources[3];
layout(binding = 1) writeonly buffer Result { uint result[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    result[i] = sources[0].values[i] + 10 * sources[1].values[i] + 100 * sources[2].values[i];
}
