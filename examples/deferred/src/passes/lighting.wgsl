struct Lamp {
    position: vec3f,
    reach: f32,
    colour: vec3f,
    intensity: f32,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<uniform> sun: Sun;
@group(0) @binding(2) var<storage, read> lamps: array<Lamp>;
@group(0) @binding(3) var albedo: texture_2d<f32>;
@group(0) @binding(4) var normals: texture_2d<f32>;
@group(0) @binding(5) var finish: texture_2d<f32>;
@group(0) @binding(6) var depth: texture_depth_2d;
@group(0) @binding(7) var openness: texture_2d<f32>;
@group(0) @binding(8) var shadow_map: texture_depth_2d;
@group(0) @binding(9) var comparison: sampler_comparison;
@group(0) @binding(10) var lit: texture_storage_2d<rgba16float, write>;

const SHADOW_TAPS = 8u;
const SHADOW_BLUR_TEXELS = 1.5;
const FULL_GLOW = 40.0;
const HAZE_DISTANCE = 150.0;
// Keeps a glint from overflowing a half float, or flashing through the bloom.
const BRIGHTEST = 48.0;

// Percentage-closer filtering, from a little off the surface so that it can't shade itself.
fn sunlight_at(position: vec3f, normal: vec3f, turns: f32) -> f32 {
    let blur = SHADOW_BLUR_TEXELS / f32(textureDimensions(shadow_map).x);
    let lifted = position + normal * sun.shadow_width * blur;
    let clip = sun.shadow_from_world * vec4f(lifted, 1.0);
    if any(abs(clip.xy) > vec2f(1.0)) {
        return 1.0;
    }
    var passed = 0.0;
    for (var tap = 0u; tap < SHADOW_TAPS; tap++) {
        let uv = uv_from_clip(clip) + disc_point(tap, SHADOW_TAPS, turns) * blur;
        passed += textureSampleCompareLevel(shadow_map, comparison, uv, saturate(clip.z));
    }
    return passed / f32(SHADOW_TAPS);
}

fn from_lamps(surface: Surface, position: vec3f) -> vec3f {
    var sum = vec3f(0.0);
    for (var index = 0u; index < arrayLength(&lamps); index++) {
        let lamp = lamps[index];
        let to_lamp = lamp.position - position;
        let squared = max(dot(to_lamp, to_lamp), 0.01);
        let share = squared / (lamp.reach * lamp.reach);
        if share < 1.0 {
            let window = 1.0 - share * share;
            let light = lamp.colour * lamp.intensity * window * window / squared;
            sum += light * reflected(surface, to_lamp * inverseSqrt(squared));
        }
    }
    return sum;
}

fn from_sky(surface: Surface) -> vec3f {
    let grazing = max(vec3f(1.0 - surface.roughness), surface.specular);
    let mirrored = fresnel(surface.specular, grazing, dot(surface.normal, surface.to_eye));
    let bounce = reflect(-surface.to_eye, surface.normal);
    return surface.diffuse * (1.0 - mirrored) * surroundings(sun, surface.normal, 1.0)
        + mirrored * surroundings(sun, bounce, surface.roughness);
}

fn light_at(pixel: vec2i) -> vec3f {
    let direction = normalize(ray_through(camera, pixel));
    let its_depth = textureLoad(depth, pixel, 0);
    if its_depth == 0.0 {
        return sky(sun, direction);
    }
    let position = world_at(camera, pixel, its_depth);
    let base = textureLoad(albedo, pixel, 0);
    let its_finish = textureLoad(finish, pixel, 0);
    let normal = normalize(textureLoad(normals, pixel, 0).xyz * 2.0 - 1.0);
    let specular = mix(vec3f(0.04), base.rgb, base.a);
    let surface = Surface(normal, -direction, base.rgb * (1.0 - base.a), specular, its_finish.r);

    // Occlusion also stands in for the shadows of lamps, and for those too fine for the map.
    let open = textureLoad(openness, pixel, 0).r;
    let sunlit = sunlight_at(position, normal, pixel_noise(camera, pixel)) * mix(0.35, 1.0, open);
    let unshadowed = from_sky(surface) + from_lamps(surface, position);
    let facing = saturate(dot(normal, -direction));
    let light = sun.colour * sun.intensity * sunlit * reflected(surface, sun.toward)
        + unshadowed * open
        + base.rgb * its_finish.g * FULL_GLOW * mix(0.15, 1.0, facing * facing);
    let away = distance(position, camera.eye) / HAZE_DISTANCE;
    return mix(clear_sky(sun, direction), light, exp(-away * away));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(lit)) {
        textureStore(lit, id.xy, vec4f(min(light_at(vec2i(id.xy)), vec3f(BRIGHTEST)), 1.0));
    }
}
