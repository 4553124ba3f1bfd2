#version 450
#extension GL_EXT_buffer_reference : require
// Gives the colour at an address.
layout(buffer_reference, std430) readonly buffer Color { vec4 value; };
layout(location = 0) out vec4 target;
layout(push_constant) uniform Source { Color color; };

void main() {
    target = color.value;
}
