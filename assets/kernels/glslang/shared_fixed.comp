#version 450
// Reverses each run of 64 elements.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
shared uint tile[64];

void main() {
    tile[gl_LocalInvocationID.x] = source[gl_GlobalInvocationID.x];
    barrier();
    result[gl_GlobalInvocationID.x] = tile[63 - gl_LocalInvocationID.x];
}
