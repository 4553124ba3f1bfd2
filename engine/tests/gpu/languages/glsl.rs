//! GLSL's expressions, statements and layouts mean what its specification says.

use crate::support::*;
use heddle::*;

/// Runs one workgroup. `n` starts as 0, 1, 2 and so on, and so does `other`, which is a block that
/// the declarations may have. Gives both.
pub fn run(
    engine: &mut Engine,
    threads: u32,
    declarations: &str,
    body: &str,
) -> Result<[Vec<u32>; 2]> {
    let text = format!(
        "#version 450
        {declarations}
        layout(local_size_x = {threads}) in;
        layout(std430, binding = 0) buffer N {{ uint n[]; }};
        void main() {{ {body} }}"
    );
    let counting: Vec<u32> = (0..64).collect();
    let [n, other] = [(); 2].map(|()| engine.spawn(Buffer::from_slice(&counting)));
    let mut pass =
        Dispatch::new(engine.spawn(Shader::glsl(text, ShaderStage::Compute).path("a.comp")));
    if declarations.contains("} other;") {
        pass = pass.bind("other", other);
    }
    let graph = engine.spawn((Graph, passes![pass.bind("n", n).groups([1; 3])]));
    engine.run(graph)?;
    Ok([n, other].map(|buffer| engine.words(buffer)))
}

/// Each case is a body that sets `uint r`, and the value that it must have. They share one shader.
#[track_caller]
pub fn check(engine: &mut Engine, threads: u32, declarations: &str, cases: &[(&str, u32)]) {
    let block = |(index, (body, _)): (usize, &(&str, u32))| {
        format!(
            "{{ uint r = 0u; {body}; if (gl_LocalInvocationIndex == 0u) n[{}] = r; }}\n",
            16 + index
        )
    };
    let body: String = cases.iter().enumerate().map(block).collect();
    let [n, _] =
        run(engine, threads, declarations, &body).unwrap_or_else(|error| panic!("{error}"));
    for ((body, expected), got) in cases.iter().zip(&n[16..16 + cases.len()]) {
        assert_eq!(got, expected, "{body}");
    }
}

#[test]
fn side_effects_happen_once_and_in_order() {
    let declarations = "uint marks = 0u;
        bool mark() { marks++; return true; }
        void set(out uint x) { x = 7u; }
        void swap(inout uint a, inout uint b) { uint t = a; a = b; b = t; }
        uint spoil(uint x) { x += 5u; return x; }
        uint either(bool b) { if (b) return 1u; else return 2u; }
        uint search(uint x) { for (uint i = 0u;; i++) { if (i * i >= x) return i; } }";
    let cases = [
        ("if (n[1] == 0u && mark()) {} r = marks", 0),
        ("uint i = 0u; bool b = n[1] == 1u || i++ > 0u; r = i", 0),
        ("r = n[1] == 1u ? 3u : uint(mark()); r += marks", 3),
        ("uint i = 12u; n[i++] += 1u; r = i * 100u + n[12]", 1313),
        ("uvec2 v; set(v.y); r = v.y", 7),
        ("uint a[2] = uint[](n[1], n[2]); swap(a[0], a[n[1]]); r = a[0] * 10u + a[1]", 21),
        ("set(n[13]); r = n[13]", 7),
        ("uint x = n[1]; r = spoil(x) * 10u + x", 61),
        ("r = (marks++, marks++, marks)", 2),
        ("r = either(n[0] == 1u) * 10u + search(n[10])", 24),
        (
            "uvec4 v = uvec4(0); v.wx = uvec2(n[1], n[2]); v.zyx[n[1]] = 3u; r = v.x * 100u + v.y * 10u + v.w",
            231,
        ),
    ];
    on_both(|engine| check(engine, 1, declarations, &cases));
}

#[test]
fn loops_and_switches_go_where_they_should() {
    let cases = [
        ("do { r++; if (r < 10u) continue; } while (false)", 1),
        ("do { r++; } while (r < n[5] && r++ < 100u)", 5),
        ("while (r++ < n[3] || r == 4u) {}", 5),
        (
            "for (uint i = 0u; i < n[6]; i++) { if (i == 1u) continue; if (i == 4u) break; r += i; }",
            5,
        ),
        (
            "for (uint i = 0u; i < 3u; i += i > 0u && r++ > 9u ? 2u : 1u) { uint fresh = 1u; r += fresh++; }",
            5,
        ),
        (
            "switch (n[9]) { case 1: r += 1u; default: r += 10u; case 2: r += 100u; break; case 3: r = 7u; }",
            110,
        ),
        (
            "switch (n[1]) { case 1: r += 1u; default: r += 10u; case 2: r += 100u; break; case 3: r = 7u; }",
            111,
        ),
        (
            "switch (-int(n[2])) { case -1: case -2: if (n[0] == 0u) break; r = 9u; case 0: r++; } r += 3u",
            3,
        ),
        (
            "switch (n[2]) { case 0: case 1: r = 5u; case 2: r += 1u; case 3: r += 10u; break; default: r = 7u; }",
            11,
        ),
        ("switch (n[3]) { case 2: r = 1u; break; case 3: default: r = 2u; }", 2),
        (
            "for (int i = 0; i < 4; i++) { switch (i) { case 1: continue; case 2: break; default: r += 10u; } r++; }",
            23,
        ),
    ];
    on_both(|engine| check(engine, 1, "", &cases));
}

#[test]
fn arithmetic_is_exact() {
    let declarations = "struct S { vec2 v; uint a[2]; }; const uint TABLE[3] = uint[](5u, 6u, 7u);
        layout(constant_id = 0) const int ZERO = 0; const ivec2 DERIVED = ivec2(ZERO + 2, 3);";
    let cases = [
        ("r = uint((2000000000 + int(n[1])) % 7)", 2_000_000_001 % 7),
        ("r = uint(-int(n[7]) / 2) + uint(-int(n[8]) >> 1)", -7i32 as u32),
        ("r = uint(mod(-float(n[1]), 3.0)) * 10u + uint(- -float(n[3]))", 23),
        ("uint low; umulExtended(0xfffffff0u + n[1], 0x80000000u + n[3], r, low)", 0x7fff_fffb),
        (
            "int high, low; imulExtended(-int(n[3]), 0x7fffffff, high, low); r = uint(high)",
            -2i32 as u32,
        ),
        (
            "uint c, b; r = uaddCarry(0xffffffffu, n[3], c) + usubBorrow(n[1], 2u, b); r += c * 10u + b * 100u",
            111,
        ),
        ("r = uint(bitCount(n[7]) * 100 + findMSB(n[8]) * 10 + findLSB(n[0]))", 329),
        ("r = uint(bitfieldExtract(int(n[12]), 2, 2)) + bitfieldInsert(n[0], 3u, 4, 2)", 47),
        ("float whole; r = uint(modf(float(n[5]) / 2.0, whole) * 10.0 + whole * 10.0)", 25),
        (
            "int e; r = uint(frexp(float(n[12]), e) * 100.0) + uint(e) + uint(ldexp(1.0, int(n[3])))",
            87,
        ),
        ("r = uint(normalize(-float(n[4])) + 2.5) + uint(reflect(float(n[2]), 1.0) + 12.5)", 11),
        (
            "mat2x3 m = outerProduct(vec3(n[1], 2, 3), vec2(4, 5)); r = uint((m * vec2(1, 2)).z + transpose(m)[1].x)",
            50,
        ),
        (
            "r = uint(inverse(mat2(float(n[2])))[1][1] * 10.0 + determinant(mat2(1, 2, 3, n[8])) + 0.5)",
            7,
        ),
        (
            "mat3 m = mat3(n[2], 1, 0, 4, 3, 1, 5, 0, 7), p = m * inverse(m) - mat3(1);
            r = uint(length(p[0]) + length(p[1]) + length(p[2]) < 1e-4)",
            1,
        ),
        (
            "mat4 m = mat4(n[2], 1, 0, 3, 4, 3, 1, 2, 5, 0, 7, 1, 1, 6, 2, 9), p = inverse(m) * m - mat4(1);
            r = uint(length(p[0]) + length(p[1]) + length(p[2]) + length(p[3]) < 1e-4)",
            1,
        ),
        (
            "S a = S(vec2(n[1]), uint[](1u, 2u)), b = a; r = uint(a == b); b.a[1]++; r += 10u * uint(a != b)",
            11,
        ),
        ("r = TABLE[n[2]] * 10u + uint(TABLE.length())", 73),
        (
            "r = uint(any(not(lessThan(uvec2(n[1], n[2]), uvec2(2))))) + mix(uvec2(10), uvec2(20), bvec2(n[0], n[1])).y",
            21,
        ),
        ("r = packHalf2x16(vec2(n[1], 2))", 0x4000_3c00),
        ("r = floatBitsToUint(max(float(n[1]), 1.0 / 0.0))", f32::INFINITY.to_bits()),
        (
            "if (ZERO > 0) r = n[1] / uint(ZERO) + TABLE[ZERO - 1]; if (n[0] > 0u) r = n[1] / 0u + (n[1] << 32)",
            0,
        ),
        ("r = uint(DERIVED.x * DERIVED[n[1]])", 6),
        ("float a = float(n[1]); precise float sum = (a + 1e8) - 1e8; r = uint(sum)", 0),
    ];
    on_both(|engine| check(engine, 1, declarations, &cases));
}

#[test]
fn a_nan_differs_from_itself() {
    let body = "float nan = uintBitsToFloat(0x7fc00000u + n[1]), same = uintBitsToFloat(0x7fc00001u * n[1])";
    let body = format!(
        "{body}; r = uint(nan != same) + 10u * uint(isnan(nan)) + 100u * uint(nan == same)"
    );
    on_both(|engine| check(engine, 1, "", &[(&body, 11)]));
}

#[test]
fn blocks_are_read_where_their_layouts_put_them() {
    // Each case is a block's qualifiers and members, an expression, and the word that it reads.
    let cases = [
        ("std140) buffer", "S s; uint after;", "other.after", 4),
        ("std140) buffer", "uint a[3]; uint b[];", "other.b[n[2]]", 20),
        ("std140) buffer", "uint first; uint b[];", "other.first + uint(other.b.length())", 15),
        (
            "std430) buffer",
            "uvec3 v; uint w; S s[];",
            "other.s[n[3]].a + uint(other.s.length())",
            67,
        ),
        ("std430) buffer", "uvec3 v[];", "other.v[n[2]][n[1]]", 9),
        (
            "std430) buffer",
            "uint a; layout(offset = 40) bool b; layout(align = 32) int c;",
            "uint(other.c) + uint(other.b)",
            17,
        ),
        ("std140) uniform", "mat2 m; float f;", "floatBitsToUint(other.m[n[1]][1])", 5),
        ("std140) uniform", "uint a[3];", "other.a[n[2]] * 10u + other.a[n[1]]", 84),
        (
            "std140) uniform",
            "uvec4 v; mat3 m; uint last;",
            "floatBitsToUint(other.m[n[2]][n[1]]) + other.last",
            29,
        ),
        ("std140) uniform", "uvec3 v;", "other.v[n[2]]", 2),
        ("std140) uniform", "uvec4 v[2]; S s[2];", "other.v[n[1]].w + other.s[1].a", 19),
        (
            "std140, row_major) uniform",
            "mat2x3 m[2];",
            "floatBitsToUint(other.m[n[1]][n[1]].z)",
            21,
        ),
        (
            "std430, row_major) buffer",
            "mat4 m;",
            "floatBitsToUint((n[1] > 0u ? other.m[1] : vec4(0)).z)",
            9,
        ),
        (
            "scalar) buffer",
            "uint first; uvec3 v[2]; uvec4 last;",
            "other.v[n[1]].x * 100u + (other.last + n[0]).y",
            408,
        ),
    ];
    on_both(|engine| {
        for (qualifiers, members, expression, expected) in cases {
            let declarations = format!(
                "#extension GL_EXT_scalar_block_layout : require
                struct S {{ uint a; }}; layout(binding = 1, {qualifiers} B {{ {members} }} other;"
            );
            check(engine, 1, &declarations, &[(&format!("r = {expression}"), expected)]);
        }
    });
}

#[test]
fn a_store_changes_only_its_own_words() {
    let declarations = "struct S { uvec3 v; bool b; ivec2 i; };
        layout(std140, binding = 1) buffer B { layout(row_major) mat2 m; S s[2]; uvec3 last; } other;";
    let body = "other.m[n[1]] = uintBitsToFloat(uvec2(0x40000000u, 0x41000000u));
        S copy = other.s[0]; copy.b = n[0] == 0u; other.s[n[1]] = copy; other.last.zx = uvec2(70u, 71u);";
    let mut expected: Vec<u32> = (0..64).collect();
    (expected[1], expected[5], expected[24], expected[26]) = (0x4000_0000, 0x4100_0000, 71, 70);
    expected[16..22].copy_from_slice(&[8, 9, 10, 1, 12, 13]);
    on_both(|engine| assert_eq!(run(engine, 1, declarations, body).unwrap()[1], expected));
}

#[test]
fn an_index_out_of_bounds_stays_in_its_array() {
    let declarations =
        "layout(binding = 1) buffer B { uint first; uint few[2]; uint guard; uint rest[]; } other;
        shared uint tile[2];";
    let body = "uint own[2] = uint[](1u, 1u), far = n[1] << 30;
        own[far] = 1u; tile[far] = 1u; other.few[n[2]] = 2u; other.rest[-int(n[1])] = 63u; other.rest[far] = 63u;
        n[0] = own[0];";
    on_both(|engine| {
        let [n, other] = run(engine, 1, declarations, body).unwrap();
        assert_eq!((n[0], other), (1, (0..64).collect()));
    });
}

#[test]
fn atomics_work_on_any_integer_in_a_buffer_or_in_shared_memory() {
    let declarations =
        "layout(binding = 1) buffer B { uvec2 v; int least; float f; uint rest[]; } other;
        struct Bin { float weight; int count; }; shared Bin bins[2]; shared uint word;";
    let body = "uint i = gl_LocalInvocationIndex;
        if (i == 0u) { bins[0] = Bin(0.5, 0); bins[1] = Bin(1.5, 0); word = 0u; }
        memoryBarrierShared(); barrier();
        atomicAdd(other.v.y, i); atomicMin(other.least, -int(i)); atomicOr(other.rest[i % 2u], 256u << i % 4u);
        atomicMax(bins[i % 2u].count, int(i) - 3);
        if (atomicCompSwap(word, 0u, 1u) == 0u) atomicAdd(n[0], 1u);
        barrier();
        if (i == 0u) { n[1] = uint(bins[0].count * 100 + bins[1].count); n[2] = uint(bins[1].weight * 2.0) + atomicExchange(n[3], 9u); }";
    on_both(|engine| {
        let [n, other] = run(engine, 16, declarations, body).unwrap();
        assert_eq!(n[..4], [1, 1112, 6, 9]);
        assert_eq!(other[..6], [0, 121, -15i32 as u32, 3, 4 | 5 << 8, 5 | 10 << 8]);
    });
}

#[test]
fn subgroups_vote_count_and_exchange() {
    let names = ["vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "quad"];
    let extensions = names.map(|it| format!("#extension GL_KHR_shader_subgroup_{it} : require\n"));
    let declarations = extensions.concat() + "#define LANE gl_SubgroupInvocationID";
    let cases = [
        ("r = subgroupAdd(uint(subgroupElect()) + 10u)", 41),
        (
            "r = subgroupBroadcast(subgroupExclusiveAdd(LANE), 3u) + uint(subgroupMin(int(LANE) - 1))",
            2,
        ),
        (
            "r = uint(subgroupAllEqual(uvec2(n[1]))) + 10u * uint(subgroupAllEqual(LANE)) + 100u * uint(subgroupOr(LANE == 2u))",
            101,
        ),
        (
            "uvec4 b = subgroupBallot(LANE != 0u); r = subgroupBallotBitCount(b) * 100u + subgroupBallotFindLSB(b) * 10u + subgroupBallotFindMSB(b)",
            313,
        ),
        (
            "uvec4 b = subgroupBallot(LANE != 1u); r = subgroupShuffle(subgroupBallotExclusiveBitCount(b) * 10u + subgroupBallotInclusiveBitCount(b), n[3])",
            23,
        ),
        (
            "r = subgroupBallot(subgroupInverseBallot(uvec4(5u))).x + uint(subgroupBallotBitExtract(uvec4(0, 2, 0, 0), n[1]))",
            5,
        ),
        (
            "r = subgroupShuffleXor(gl_SubgroupLtMask.x * 100u + gl_SubgroupEqMask.x * 10u + (gl_SubgroupGtMask.x & 15u), 2u)",
            348,
        ),
        (
            "r = subgroupShuffleDown(LANE, 1u) * 10u + subgroupQuadSwapDiagonal(LANE) + 100u * uint(subgroupShuffle(LANE == 2u, 2u))",
            113,
        ),
    ];
    on_both_with_spirv(|engine| check(engine, 4, &declarations, &cases));
    let engine = &mut engine(Options::default());
    let error = run(engine, 4, &declarations, "n[0] = subgroupAdd(1u);").unwrap_err();
    assert!(
        error.kind() == ErrorKind::Unsupported && error.to_string().contains("SUBGROUP"),
        "{error}"
    );
}

#[test]
#[ignore = "needs a driver with 16- and 64-bit numbers: run `./dev test --validate`"]
fn numbers_of_other_widths_share_a_block() {
    let declarations = "#extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_float : require
        layout(binding = 1) buffer B { uint64_t wide; double d; float sum; uint16_t small[2]; f16vec2 h; } other;";
    let body = "uint i = gl_LocalInvocationIndex;
        atomicAdd(other.sum, 1.0); other.small[i] = uint16_t(other.small[i] + 0xfff0u); other.h[i] = float16_t(i + 1u);
        if (i == 0u) { n[0] = uint(other.wide >> 32); other.d = double(n[2]); other.wide = packUint2x32(uvec2(n[7], 8)); }";
    on_both_featured(|engine| {
        let [n, other] = run(engine, 2, declarations, body).unwrap();
        assert_eq!(n[0], 1);
        assert_eq!(other[..7], [7, 8, 0, 0x4000_0000, 2f32.to_bits(), 0xfff0_fff5, 0x4000_3c00]);
    });
}

#[test]
fn constants_size_workgroups_and_arrays_and_params_fill_push_constants() {
    let text = "#version 450
        layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const uint RADIUS = 1u;
        layout(constant_id = 2) const float GAIN = 1.0;
        layout(push_constant) uniform Push { uint bias; mat2 m; } push;
        layout(binding = 0) buffer Out { uint result[]; };
        shared uint tile[gl_WorkGroupSize.x + 2u * RADIUS];
        void main() { result[gl_LocalInvocationIndex] = uint(GAIN * tile.length() + push.m[1].x) + push.bias; }";
    on_both_featured(|engine| {
        let result = engine.spawn(Buffer::of::<u32>(4));
        let pass = Dispatch::new(engine.spawn(Shader::glsl(text, ShaderStage::Compute)));
        let pass = pass.workgroup_size([3, 1, 1]).constant("RADIUS", 2).constant("2", 10);
        let params = Params::new().with("bias", 100).with("m", [1.0, 2.0, 3.0, 4.0]);
        let graph = engine.spawn((Graph, passes![(pass.bind("result", result), params)]));
        engine.run(graph).unwrap();
        assert_eq!(engine.words(result), [173, 173, 173, 0]);
    });
}

#[test]
fn an_empty_list_has_no_length() {
    let text = "#version 450
        layout(binding = 0) readonly buffer List { vec4 list[]; };
        layout(binding = 1) buffer Out { int result; };
        void main() { result = list.length() + int(list[0].x) + 10; }";
    on_both(|engine| {
        let shader = engine.spawn(Shader::glsl(text, ShaderStage::Compute));
        for len in [0, 3] {
            let (list, result) =
                (engine.spawn(Buffer::of::<[f32; 4]>(len)), engine.spawn(Buffer::of::<u32>(1)));
            let graph = engine.spawn((
                Graph,
                passes![Dispatch::new(shader).bind("list", list).bind("result", result)],
            ));
            engine.run(graph).unwrap();
            assert_eq!(engine.words(result), [len as u32 + 10]);
        }
    });
}

#[test]
fn what_is_wrong_or_cannot_be_checked_is_refused_with_its_line() {
    let engine = &mut featured_engine(Options::default());
    let bytes = "#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require";
    let clustered = "#extension GL_KHR_shader_subgroup_clustered : require";
    for (declarations, body, kind, mention) in [
        ("", "n[0] = missing;", ErrorKind::Shader, "a.comp:5: 'missing'"),
        ("#error stop", "", ErrorKind::Shader, "a.comp:2:"),
        (
            bytes,
            "n[0] = uint(uint8_t(n[1]));",
            ErrorKind::Unsupported,
            "a.comp:5: the shader uses 8-bit",
        ),
        (
            clustered,
            "n[0] = subgroupClusteredAdd(1u, 2u);",
            ErrorKind::Unsupported,
            "a.comp:5: the shader uses a clustered",
        ),
    ] {
        let error = run(engine, 1, declarations, body).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(mention), "{error}");
    }
    let included = Shader::glsl(
        "/* first */ #version 450 core // last\n#include \"b.h\"\nvoid main() { f(); }",
        ShaderStage::Compute,
    );
    let header =
        format!("{clustered}\nshared uint s;\nvoid f() {{ s = subgroupClusteredAdd(s, 2u); }}");
    let shader = engine.spawn(included.module_at("b.h", "C:\\my \"lib\"\\b.h", header));
    engine.refuses(Dispatch::new(shader), ErrorKind::Unsupported, &["C:\\my \"lib\"\\b.h:3:"]);
}
