#version 450
// Each workgroup reverses its own elements, so the shared length follows the workgroup size.
layout(local_size_x = 8, local_size_x_id = 3) in;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
shared uint tile[gl_WorkGroupSize.x];

void main() {
    tile[gl_LocalInvocationID.x] = source[gl_GlobalInvocationID.x];
    barrier();
    result[gl_GlobalInvocationID.x] = tile[gl_WorkGroupSize.x - 1 - gl_LocalInvocationID.x];
}
