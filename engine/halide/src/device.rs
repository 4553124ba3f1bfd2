//! Halide's device interface. Halide's own functions check each buffer and keep its dirty bits, and then call these.

use crate::abi::*;
use crate::guard::{guarded, with_runtime};
use crate::region::{Region, span};
use crate::runtime::{Place, Runtime};
use heddle::{Error, ErrorKind, Result};
use std::ffi::c_int;

static INTERFACE: Interface = Interface {
    generic: GENERIC,
    compute_capability,
    implementation: &Implementation {
        use_module: nothing,
        release_module: nothing,
        malloc,
        free,
        sync,
        release,
        copy_to_host,
        copy_to_device,
        malloc_with_host,
        free_with_host,
        buffer_copy,
        crop,
        slice,
        release_crop: free,
        wrap_native,
        detach_native: free,
    },
};

#[unsafe(no_mangle)]
extern "C" fn halide_vulkan_device_interface() -> &'static Interface {
    &INTERFACE
}

/// Only Halide's JIT counts the uses of a runtime.
extern "C" fn nothing() {}

/// Only CUDA has one.
extern "C" fn compute_capability(_: Context, major: &mut c_int, minor: &mut c_int) -> c_int {
    (*major, *minor) = (0, 0);
    0
}

pub fn place_of(runtime: &mut Runtime, buffer: &Buffer) -> Result<Place> {
    runtime.find_intact(buffer.device, span(buffer)?, buffer.is_device_dirty())
}

fn attach(buffer: &mut Buffer, handle: u64) {
    (buffer.device, buffer.interface) = (handle, &INTERFACE);
}

unsafe extern "C" fn malloc(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: Halide passes a valid buffer, which the caller has to itself.
    let buffer = unsafe { &mut *buffer };
    with_runtime(context, MALLOC_FAILED, |runtime| match buffer.device {
        0 => runtime.allocate(span(buffer)?).map(|handle| attach(buffer, handle)),
        handle => runtime.find(handle, span(buffer)?).map(drop),
    })
}

/// It also releases a crop or a wrapper, since an allocation goes with its last handle.
unsafe extern "C" fn free(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: as in `malloc`.
    let buffer = unsafe { &mut *buffer };
    buffer.interface = std::ptr::null();
    guarded(context, FREE_FAILED, |runtime| {
        let handle = std::mem::take(&mut buffer.device);
        runtime.iter_mut().for_each(|it| it.free(handle));
        Ok(())
    })
}

unsafe extern "C" fn sync(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: Halide passes a valid buffer, or none.
    let buffer = unsafe { buffer.as_ref() };
    with_runtime(context, SYNC_FAILED, |runtime| {
        runtime.wait()?;
        buffer.map_or(Ok(()), |it| place_of(runtime, it).map(drop))
    })
}

extern "C" fn release(context: Context) -> c_int {
    guarded(context, FREE_FAILED, crate::guard::release)
}

unsafe extern "C" fn copy_to_host(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: Halide passes a valid buffer, whose host memory may be written.
    with_runtime(context, COPY_TO_HOST_FAILED, |runtime| unsafe {
        transfer(runtime, [&*buffer; 2], [true, false])
    })
}

unsafe extern "C" fn copy_to_device(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: Halide passes a valid buffer.
    with_runtime(context, COPY_TO_DEVICE_FAILED, |runtime| unsafe {
        transfer(runtime, [&*buffer; 2], [false, true])
    })
}

unsafe extern "C" fn buffer_copy(
    context: Context,
    from: *mut Buffer,
    to_device: *const Interface,
    to: *mut Buffer,
) -> c_int {
    // SAFETY: Halide passes valid buffers.
    let (from, to) = unsafe { (&*from, &*to) };
    let is_ours = std::ptr::eq(from.interface, &INTERFACE);
    if !is_ours && (from.is_device_dirty() || from.host.is_null()) {
        // Halide then goes by way of the host.
        return INCOMPATIBLE_INTERFACE;
    }
    let on_device =
        [is_ours && (from.host.is_null() || !from.is_host_dirty()), !to_device.is_null()];
    // SAFETY: the target's host memory may be written.
    with_runtime(context, BUFFER_COPY_FAILED, |runtime| unsafe {
        transfer(runtime, [from, to], on_device)
    })
}

/// Copies the coordinates that a source and a target share.
///
/// # Safety
/// Each side that is not on the device has its host memory, or none.
unsafe fn transfer(
    runtime: &mut Runtime,
    sides @ [from, to]: [&Buffer; 2],
    on_device: [bool; 2],
) -> Result<()> {
    let Some(region) = Region::between(sides)? else { return Ok(()) };
    if (0..2).any(|side| !on_device[side] && sides[side].host.is_null()) {
        return Err(Error::new(ErrorKind::WrongEntity, "a buffer has no memory on the host"));
    }
    let source = on_device[0].then(|| place_of(runtime, from)).transpose()?;
    let target = on_device[1].then(|| runtime.find(to.device, span(to)?)).transpose()?;
    // SAFETY: the region lies within both buffers.
    unsafe {
        match (source, target) {
            (Some(source), Some(target)) => runtime.copy(&region, [source, target])?,
            (Some(source), None) => runtime.download(&region, source, to.host)?,
            (None, Some(target)) => runtime.upload(&region, from.host, target)?,
            (None, None) => region.copy(from.host, to.host),
        }
    }
    Ok(())
}

unsafe extern "C" fn malloc_with_host(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: it is Halide's buffer.
    unsafe { halide_default_device_and_host_malloc(context, buffer, &INTERFACE) }
}

unsafe extern "C" fn free_with_host(context: Context, buffer: *mut Buffer) -> c_int {
    // SAFETY: it is Halide's buffer.
    unsafe { halide_default_device_and_host_free(context, buffer, &INTERFACE) }
}

unsafe extern "C" fn crop(context: Context, whole: *const Buffer, part: *mut Buffer) -> c_int {
    // SAFETY: Halide passes two valid buffers.
    let (whole, part) = unsafe { (&*whole, &mut *part) };
    let mins = Vec::from_iter(part.dimensions().iter().map(|it| it.min));
    share(context, whole, part, &mins)
}

unsafe extern "C" fn slice(
    context: Context,
    whole: *const Buffer,
    axis: c_int,
    position: c_int,
    part: *mut Buffer,
) -> c_int {
    // SAFETY: Halide passes two valid buffers.
    let (whole, part) = unsafe { (&*whole, &mut *part) };
    let mins = Vec::from_iter(
        (0..).zip(whole.dimensions()).map(|(at, it)| if at == axis { position } else { it.min }),
    );
    share(context, whole, part, &mins)
}

/// `mins` are the coordinates in the whole of the part's first element.
fn share(context: Context, whole: &Buffer, part: &mut Buffer, mins: &[i32]) -> c_int {
    let steps = whole
        .dimensions()
        .iter()
        .zip(mins)
        .map(|(it, &min)| (i64::from(min) - i64::from(it.min)) * i64::from(it.stride));
    with_runtime(context, CROP_FAILED, |runtime| {
        let further = u64::try_from(steps.sum::<i64>() * whole.element_bytes()).unwrap_or(u64::MAX);
        let place = runtime.find(whole.device, span(part)?.saturating_add(further))?;
        attach(part, runtime.share(place, further));
        Ok(())
    })
}

/// The native handle is the `device` of another buffer.
unsafe extern "C" fn wrap_native(context: Context, buffer: *mut Buffer, handle: u64) -> c_int {
    // SAFETY: as in `malloc`.
    let buffer = unsafe { &mut *buffer };
    with_runtime(context, WRAP_FAILED, |runtime| {
        if buffer.device != 0 {
            return Err(Error::new(ErrorKind::WrongEntity, "the buffer is on the device already"));
        }
        buffer.interface = std::ptr::null();
        let place = runtime.find(handle, span(buffer)?)?;
        attach(buffer, runtime.share(place, 0));
        Ok(())
    })
}
