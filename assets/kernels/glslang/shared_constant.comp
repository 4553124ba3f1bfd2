#version 450
// Each workgroup reverses a run of LENGTH elements.
layout(local_size_x = 16) in;
layout(constant_id = 0) const uint LENGTH = 16;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
shared uint tile[LENGTH];

void main() {
    uint start = gl_WorkGroupID.x * LENGTH;
    for (uint i = gl_LocalInvocationID.x; i < LENGTH; i += gl_WorkGroupSize.x) {
        tile[i] = source[start + i];
    }
    barrier();
    for (uint i = gl_LocalInvocationID.x; i < LENGTH; i += gl_WorkGroupSize.x) {
        result[start + i] = tile[LENGTH - 1 - i];
    }
}
