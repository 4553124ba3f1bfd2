#version 450
// Inverts the colours, sampling at the centres of the result's texels.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform texture2D source;
layout(binding = 1) uniform sampler source_sampler;
layout(binding = 2, rgba8) writeonly uniform image2D result;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    ivec2 size = imageSize(result);
    if (all(lessThan(texel, size))) {
        vec4 color = textureLod(sampler2D(source, source_sampler), (vec2(texel) + 0.5) / vec2(size), 0.0);
        imageStore(result, texel, vec4(1.0 - color.rgb, color.a));
    }
}
