#version 450
// Multiplies the colour by a texel and by a gain.
layout(location = 0) in vec4 color;
layout(location = 0) out vec4 target;
layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Exposure { float gain; };

void main() {
    target = gain * color * texture(picture, vec2(0.5));
}
