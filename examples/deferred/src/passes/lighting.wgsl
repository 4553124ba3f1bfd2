@if(IS_MODEL) enable wgpu_binding_array;
@if(TRACES_RAYS) enable wgpu_ray_query;

struct Lamp {
    position: vec3f,
    reach: f32,
    colour: vec3f,
    intensity: f32,
}

@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(2) var<storage, read> lamps: array<Lamp>;
@group(0) @binding(3) var albedo: texture_2d<f32>;
@group(0) @binding(4) var normals: texture_2d<f32>;
@group(0) @binding(5) var finish: texture_2d<f32>;
@group(0) @binding(6) var depth: texture_depth_2d;
@group(0) @binding(7) var openness: texture_2d<f32>;
// Its alpha is baked occlusion.
@if(IS_MODEL) @group(0) @binding(8) var emitted: texture_2d<f32>;
@group(0) @binding(10) var lit: texture_storage_2d<rgba16float, write>;

const FULL_GLOW = 40.0;
const HAZE_DISTANCE = 150.0;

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
    let surface = surface_of(base, normal, -direction, its_finish.r);
    let facing = saturate(dot(normal, -direction));
    var own = vec4f(base.rgb * its_finish.g * FULL_GLOW * mix(0.15, 1.0, facing * facing), 1.0);
    @if(IS_MODEL) {
        own = textureLoad(emitted, pixel, 0);
    }

    // Occlusion also stands in for the shadows of lamps, and for those too fine for the map.
    let open = textureLoad(openness, pixel, 0).r;
    let light = from_sun(surface, position, pixel_noise(camera, pixel)) * mix(0.35, 1.0, open)
        + (from_sky(surface) + from_lamps(surface, position)) * open * own.a
        + own.rgb;
    let away = distance(position, camera.eye) / HAZE_DISTANCE;
    return mix(clear_sky(sun, direction), light, exp(-away * away));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(lit)) {
        textureStore(lit, id.xy, vec4f(min(light_at(vec2i(id.xy)), vec3f(BRIGHTEST)), 1.0));
    }
}
