#version 450
// Moves each position, and passes a colour on.
layout(location = 0) in vec2 position;
layout(location = 1) in mat2 turn;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Look { vec4 tint; };
layout(push_constant) uniform Place { vec2 offset; };

void main() {
    color = tint;
    gl_Position = vec4(turn * position + offset, 0.0, 1.0);
}
