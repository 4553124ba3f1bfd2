//! Runs more workgroups than a device allows along one axis, with the shader as written.
//!
//! The logical grid is numbered linearly and folded into a rectangle. A new entry point works out
//! each workgroup's logical position, and calls the old one with the built-ins that it expects.

use crate::{Result, error::fault};
use naga::{Binding, BuiltIn, TypeInner};

/// The uniform that a folded entry point adds, last: the logical counts, then their product.
pub(super) const GRID: &str = "heddle_fold_grid";

/// The smallest rectangle that holds `total` workgroups, which is at most `limit` squared.
pub(crate) fn physical_grid(total: u32, limit: u32) -> [u32; 3] {
    let rows = total.div_ceil(limit).max(1);
    [total.div_ceil(rows), rows, 1]
}

pub(super) fn rewrite(
    source: &str,
    original: &naga::Module,
    entry: usize,
    workgroup: [u32; 3],
) -> Result<naga::Module> {
    // The wrapper is written in WGSL around a stub, and the old entry point then takes the stub's
    // place. Declared last, the stub follows everything that the old entry point calls.
    let source = format!("{source}\n{}", wrapper(original, entry, workgroup)?);
    let mut module = naga::front::wgsl::parse_str(&source)
        .map_err(|error| fault!(Shader, "it can't be folded: {error}"))?;
    let wrapper = module.entry_points.pop().expect("the wrapper is an entry point");
    let mut body = std::mem::replace(&mut module.entry_points[entry].function, wrapper.function);
    body.arguments.iter_mut().for_each(|argument| argument.binding = None);
    let is_stub =
        |function: &&mut naga::Function| function.name.as_deref() == Some("heddle_fold_body");
    let stub = module.functions.iter_mut().map(|(_, function)| function).find(is_stub);
    let stub = stub.expect("the wrapper declares it");
    *stub = naga::Function { name: stub.name.take(), ..body };
    Ok(module)
}

fn wrapper(module: &naga::Module, entry: usize, [x, y, z]: [u32; 3]) -> Result<String> {
    let entry = &module.entry_points[entry];
    let (mut inputs, mut parameters, mut values) = (String::new(), String::new(), String::new());
    let mut value_of = |binding: &Option<Binding>| {
        let mut passed_on = |name: &str| {
            inputs += &format!("@builtin({name}) {name}: u32, ");
            name.to_owned()
        };
        Ok(match binding {
            Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => {
                "group * size + local".to_owned()
            }
            Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => "group".to_owned(),
            Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => "grid.xyz".to_owned(),
            Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)) => "local".to_owned(),
            Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)) => {
                passed_on("local_invocation_index")
            }
            Some(Binding::BuiltIn(BuiltIn::NumSubgroups)) => passed_on("num_subgroups"),
            Some(Binding::BuiltIn(BuiltIn::SubgroupId)) => passed_on("subgroup_id"),
            Some(Binding::BuiltIn(BuiltIn::SubgroupSize)) => passed_on("subgroup_size"),
            Some(Binding::BuiltIn(BuiltIn::SubgroupInvocationId)) => {
                passed_on("subgroup_invocation_id")
            }
            other => {
                return Err(fault!(Unsupported, "a dispatch this large can't supply {other:?}"));
            }
        })
    };
    for (index, argument) in entry.function.arguments.iter().enumerate() {
        let ty = &module.types[argument.ty];
        let (type_name, value) = match (&ty.inner, ty.name.as_deref()) {
            (TypeInner::Struct { members, .. }, Some(name)) => {
                let members = members.iter().map(|member| value_of(&member.binding));
                (name, format!("{name}({})", members.collect::<Result<Vec<_>>>()?.join(", ")))
            }
            (TypeInner::Vector { .. }, _) => ("vec3<u32>", value_of(&argument.binding)?),
            _ => ("u32", value_of(&argument.binding)?),
        };
        parameters += &format!("argument{index}: {type_name}, ");
        values += &format!("{value}, ");
    }

    let taken = |binding: &u32| {
        let at = Some(naga::ResourceBinding { group: 0, binding: *binding });
        module.global_variables.iter().any(|(_, global)| global.binding == at)
    };
    let binding = (0..u32::MAX).find(|binding| !taken(binding)).unwrap_or(0);
    Ok(format!(
        "@group(0) @binding({binding}) var<uniform> {GRID}: vec4<u32>;
        fn heddle_fold_body({parameters}) {{}}
        @compute @workgroup_size(1)
        fn heddle_fold_entry(
            @builtin(workgroup_id) folded: vec3<u32>,
            @builtin(num_workgroups) rectangle: vec3<u32>,
            @builtin(local_invocation_id) local: vec3<u32>,
            {inputs}
        ) {{
            let size = vec3<u32>({x}u, {y}u, {z}u);
            let grid = {GRID};
            let index = folded.y * rectangle.x + folded.x;
            if index >= grid.w {{ return; }}
            var group = vec3<u32>(index, 0u, 0u);
            if grid.x != grid.w {{
                let row = index / grid.x;
                group = vec3<u32>(index % grid.x, row % grid.y, row / grid.y);
            }}
            heddle_fold_body({values});
        }}"
    ))
}
