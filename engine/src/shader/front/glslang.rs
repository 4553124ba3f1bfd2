//! GLSL to SPIR-V, through glslang's C interface. The safe wrapper can't stop between preprocessing
//! and parsing, where the limits are checked, and can't ask for line numbers.

use super::compile_error;
use super::includes::Files;
use crate::shader::limits;
use crate::shader::tokens::{Dialect, Tokens};
use crate::{Result, error::fault};
use glslang_sys as sys;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

/// Owns glslang's objects for one compilation.
struct Compilation {
    shader: *mut sys::glslang_shader_t,
    program: *mut sys::glslang_program_t,
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: glslang made both, and nothing else frees them. The program refers to the shader.
        unsafe {
            sys::glslang_program_delete(self.program);
            sys::glslang_shader_delete(self.shader);
        }
    }
}

/// The module has an `OpLine` for each line of code, which names its file as `files` does.
pub(super) fn compile(files: &mut Files, stage: naga::ShaderStage) -> Result<Vec<u32>> {
    glslang::Compiler::acquire().ok_or_else(|| fault!(Unsupported, "glslang didn't start"))?;
    let stage = match stage {
        naga::ShaderStage::Vertex => sys::glslang_stage_t::Vertex,
        naga::ShaderStage::Fragment => sys::glslang_stage_t::Fragment,
        _ => sys::glslang_stage_t::Compute,
    };
    let code = CString::new(files.main()).expect("`Files` refuses a NUL");
    let (limits, files) = (glslang::limits::DEFAULT_LIMITS, &raw mut *files);
    let messages = sys::glslang_messages_t::VULKAN_RULES | sys::glslang_messages_t::SPV_RULES;
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage,
        client: sys::glslang_client_t::Vulkan,
        client_version: sys::glslang_target_client_version_t::Vulkan1_1,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version: sys::glslang_target_language_version_t::SPIRV1_3,
        code: code.as_ptr(),
        default_version: 450,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        // `ResourceLimits` is a transparent wrapper of the C struct.
        resource: (&raw const limits).cast(),
        callbacks: sys::glsl_include_callbacks_s {
            include_system: Some(include),
            include_local: Some(include),
            free_include_result: Some(free_include),
        },
        callbacks_ctx: files.cast(),
    };
    // SAFETY: glslang has been started, and `input` and all that it points to outlive the objects.
    // Only preprocessing calls back, so `files` is borrowed here only once that has ended. Each string
    // that glslang returns is copied before the next call, and the buffer has the size that it asks for.
    unsafe {
        let (shader, program) = (sys::glslang_shader_create(&input), sys::glslang_program_create());
        let _owner = Compilation { shader, program };
        let text = |text| CStr::from_ptr(text).to_string_lossy().into_owned();
        let is_preprocessed = sys::glslang_shader_preprocess(shader, &input) != 0;
        let files = &*files;
        files.check()?;
        let failure = |log| Err(compile_error(files.describe_log(&text(log))));
        if !is_preprocessed {
            return failure(sys::glslang_shader_get_info_log(shader));
        }
        check_limits(&text(sys::glslang_shader_get_preprocessed_code(shader)), files)?;
        if sys::glslang_shader_parse(shader, &input) == 0 {
            return failure(sys::glslang_shader_get_info_log(shader));
        }
        sys::glslang_program_add_shader(program, shader);
        if sys::glslang_program_link(program, messages.0) == 0 {
            return failure(sys::glslang_program_get_info_log(program));
        }
        // The options are flags and optional pointers, so zeros turn them all off.
        let mut options: sys::glslang_spv_options_t = std::mem::zeroed();
        (options.generate_debug_info, options.disable_optimizer) = (true, true);
        sys::glslang_program_SPIRV_generate_with_options(program, stage, &mut options);
        let mut words = vec![0; sys::glslang_program_SPIRV_get_size(program)];
        sys::glslang_program_SPIRV_get(program, words.as_mut_ptr());
        Ok(words)
    }
}

fn check_limits(preprocessed: &str, files: &Files) -> Result<()> {
    let tokens = Tokens::new(preprocessed, Dialect::Glsl);
    let place = |offset| files.place_in_output(&preprocessed[..offset]);
    limits::check_nesting(&tokens, place)?;
    limits::check_growth(&tokens, place)
}

/// A file that glslang is reading, with the text that its result points to.
#[repr(C)]
struct Included {
    result: sys::glsl_include_result_t,
    name: CString,
    text: String,
}

/// # Safety
/// `files` must point to [`Files`] that nothing else borrows, and the names must be C strings.
unsafe extern "C" fn include(
    files: *mut c_void,
    name: *const c_char,
    includer: *const c_char,
    depth: usize,
) -> *mut sys::glsl_include_result_t {
    // SAFETY: glslang passes on the context that `compile` gave it, and two strings of its own.
    let (files, name, includer) =
        unsafe { (&mut *files.cast::<Files>(), CStr::from_ptr(name), CStr::from_ptr(includer)) };
    let found = files.include(&name.to_string_lossy(), &includer.to_string_lossy(), depth);
    let Some((name, text)) = found else { return std::ptr::null_mut() };
    let name = CString::new(name).unwrap_or_default();
    let result = sys::glsl_include_result_t {
        header_name: name.as_ptr(),
        header_data: text.as_ptr().cast(),
        header_length: text.len(),
    };
    Box::into_raw(Box::new(Included { result, name, text })).cast()
}

/// # Safety
/// `result` must come from [`include`], and not be used again.
unsafe extern "C" fn free_include(
    _: *mut c_void,
    result: *mut sys::glsl_include_result_t,
) -> c_int {
    // SAFETY: `include` boxed an `Included`, whose first field this is.
    drop(unsafe { Box::from_raw(result.cast::<Included>()) });
    0
}
