//! Checks, on any device, that a shader would reach Metal's and DX12's compilers.
//!
//! It sees each shader as the driver will: specialized, fused, folded and gated. One that needs a feature is
//! translated only for the back ends that can have it. One that needs none must suit their oldest versions,
//! and wgpu's default limits.

use super::{Code, Interface, front, limits};
use crate::capabilities::Capabilities;
use crate::{Result, error::fault};
use naga::back::{hlsl, msl};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};

pub(crate) fn check_portability(interface: &Interface) -> Result<()> {
    let mut modules = Vec::new();
    for stage in &interface.stages {
        let Code::Naga { parsed, .. } = &stage.code else { return Ok(()) };
        // As the portable executor does.
        let mut module = parsed.module.clone();
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        modules.push(module);
    }
    let validate = |module, it| Validator::new(ValidationFlags::all(), it).validate(module).ok();
    let least = Capabilities::default();
    let plain = wgpu_naga_bridge::features_to_naga_capabilities(least.features, least.downlevel);
    let is_plain = modules.iter().all(|module| validate(module, plain).is_some());
    for (stage, module) in interface.stages.iter().zip(&modules) {
        let within = |most| validate(module, if is_plain { plain } else { most });
        let failed = |language, error: Box<dyn std::error::Error>| {
            let why = front::explain(&*error);
            fault!(Unsupported, "`{}` doesn't translate to {language}: {why}", stage.entry)
        };
        if let Some(info) = within(msl::supported_capabilities()) {
            to_msl(module, &info, is_plain).map_err(|error| failed("MSL", error))?;
        }
        if let Some(info) = within(hlsl::supported_capabilities()) {
            to_hlsl(module, &info, is_plain).map_err(|error| failed("HLSL", error))?;
        }
    }
    let check = if interface.stages.len() > 1 { limits::check_draw } else { limits::check };
    match is_plain {
        true => check(interface, &least).map_err(|it| it.noting("that is wgpu's default limit")),
        false => Ok(()),
    }
}

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn to_msl(module: &naga::Module, info: &ModuleInfo, is_plain: bool) -> Outcome {
    let checked = naga::proc::BoundsCheckPolicy::Restrict;
    let options = msl::Options {
        lang_version: if is_plain { (2, 1) } else { (3, 1) },
        bounds_check_policies: naga::proc::BoundsCheckPolicies {
            index: checked,
            buffer: checked,
            image_load: checked,
            ..Default::default()
        },
        ..Default::default()
    };
    let bindings = module.global_variables.iter().filter_map(|(_, global)| global.binding);
    let binding_array_length_map = bindings.map(|it| (it, 1)).collect();
    let pipeline = msl::PipelineOptions { binding_array_length_map, ..Default::default() };
    let (_, written) = msl::write_string(module, info, &options, &pipeline)?;
    written.entry_point_names.into_iter().try_for_each(|it| Ok(it.map(drop)?))
}

fn to_hlsl(module: &naga::Module, info: &ModuleInfo, is_plain: bool) -> Outcome {
    let options = hlsl::Options {
        shader_model: if is_plain { hlsl::ShaderModel::V5_1 } else { hlsl::ShaderModel::V6_6 },
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions::default();
    let written =
        hlsl::Writer::new(String::new(), &options, &pipeline).write(module, info, None)?;
    written.entry_point_names.into_iter().try_for_each(|it| Ok(it.map(drop)?))
}
