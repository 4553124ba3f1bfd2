#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Totals that do not depend on the subgroup size.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Totals { uint sum; uint largest; uint odd_count; } totals;

void main() {
    uint value = values[gl_GlobalInvocationID.x];
    uint sum = subgroupAdd(value);
    uint largest = subgroupMax(value);
    if (subgroupElect()) {
        atomicAdd(totals.sum, sum);
        atomicMax(totals.largest, largest);
    }
    atomicAdd(totals.odd_count, value & 1);
}
