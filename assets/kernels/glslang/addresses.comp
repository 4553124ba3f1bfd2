#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
// Adds the values of a node and the next, which is itself if it has none, and scales the sum.
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Node { Node next; uint value; };
layout(buffer_reference, std430, buffer_reference_align = 4) writeonly buffer Total { uint sum; };
layout(push_constant) uniform Arguments { uint scale; Node first; Total total; Node spare; };

void main() {
    Node second = uvec2(first.next) == uvec2(0) ? first : first.next;
    total.sum = scale * (first.value + second.value) + uint(uvec2(spare) == uvec2(0));
}
