//! The VapourSynth plugin, with `core.heddle.Expr`.
//!
//! | Module | Job |
//! | --- | --- |
//! | `api` | Owned nodes and frames, over VapourSynth's table of functions. |
//! | `settings` | Reads and checks the arguments. |
//! | `device` | The devices that filters share. |
//! | `line` | Carries frames through the GPU, from several threads at once. |
//! | `filter` | Makes one frame. |

mod api;
mod device;
mod filter;
mod line;
mod settings;

use anyhow::{Result, anyhow};
use api::{Api, Map, call};
use filter::Filter;
use std::ffi::{CStr, CString, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use vapoursynth_sys::*;

const ARGUMENTS: &CStr =
    c"clips:vnode[];expr:data[];format:int:opt;boundary:int:opt;num_streams:int:opt;\
    device_id:int:opt;dump_glsl:data:opt;infix:int:opt;";

#[unsafe(no_mangle)]
unsafe extern "C" fn VapourSynthPluginInit2(plugin: *mut VSPlugin, api: &VSPLUGINAPI) {
    let (version, name) = ((VAPOURSYNTH_API_MAJOR << 16) as c_int, c"Pixel expressions on the GPU");
    // SAFETY: VapourSynth passes its plugin, and the texts are C strings.
    unsafe {
        call!(api.configPlugin(
            c"rs.heddle".as_ptr(),
            c"heddle".as_ptr(),
            name.as_ptr(),
            1,
            version,
            0,
            plugin
        ));
        call!(api.registerFunction(
            c"Expr".as_ptr(),
            ARGUMENTS.as_ptr(),
            c"clip:vnode;".as_ptr(),
            Some(create),
            null_mut(),
            plugin
        ));
    }
}

/// Turns an error or a panic into a message for VapourSynth.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T, CString> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("a panic, which is a bug in Heddle")));
    outcome.map_err(|error| {
        CString::new(format!("Expr: {error:#}").replace('\0', " ")).unwrap_or_default()
    })
}

unsafe extern "C" fn create(
    given: *const VSMap,
    out: *mut VSMap,
    _: *mut c_void,
    core: *mut VSCore,
    table: *const VSAPI,
) {
    // SAFETY: VapourSynth passes valid maps, and a core and a table that outlive the filter. It frees the filter with `free`.
    unsafe {
        let api = Api::new(table, core);
        let filter = match caught(|| Filter::new(api, &Map::new(api, given))) {
            Ok(filter) => Box::new(filter),
            Err(message) => return call!(api.mapSetError(out, message.as_ptr())),
        };
        let (info, needs) = (filter.info, filter.dependencies());
        let (name, mode, count) =
            (c"Expr".as_ptr(), VSFilterMode_fmParallel as c_int, needs.len() as c_int);
        let filter = Box::into_raw(filter).cast();
        call!(api.createVideoFilter(
            out,
            name,
            &info,
            Some(get_frame),
            Some(free),
            mode,
            needs.as_ptr(),
            count,
            filter,
            core
        ));
    }
}

unsafe extern "C" fn get_frame(
    number: c_int,
    reason: c_int,
    filter: *mut c_void,
    _: *mut *mut c_void,
    context: *mut VSFrameContext,
    _: *mut VSCore,
    table: *const VSAPI,
) -> *const VSFrame {
    // SAFETY: it is the filter that `create` made, and the context is this request's.
    unsafe {
        let (filter, table) = (&*filter.cast::<Filter>(), &*table);
        if reason == VSActivationReason_arInitial {
            filter.clips.iter().for_each(|it| it.request(number, context));
        } else if reason == VSActivationReason_arAllFramesReady {
            let sources = Vec::from_iter(filter.clips.iter().map(|it| it.frame(number, context)));
            match caught(|| filter.frame(number, &sources)) {
                Ok(frame) => return frame.into_raw(),
                Err(message) => call!(table.setFilterError(message.as_ptr(), context)),
            }
        }
    }
    null()
}

unsafe extern "C" fn free(filter: *mut c_void, _: *mut VSCore, _: *const VSAPI) {
    // SAFETY: it is the filter that `create` made, and nothing uses it again.
    let filter = unsafe { Box::from_raw(filter.cast::<Filter>()) };
    let _ = catch_unwind(AssertUnwindSafe(|| drop(filter)));
}
