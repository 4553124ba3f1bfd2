#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) writeonly buffer Result { uint result[]; };

void main() {
    result[gl_GlobalInvocationID.x] = 1000 * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
}
