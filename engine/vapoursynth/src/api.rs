//! Safe forms of the few things that the filter asks of VapourSynth. The `vapoursynth` crate can't share a plane
//! between frames or name a filter's dependencies.

use std::ffi::{CStr, c_int};
use std::ops::Deref;
use vapoursynth_sys::*;

/// Calls one of a table's functions.
macro_rules! call {
    ($table:ident.$function:ident($($argument:expr),*)) => {
        ($table.$function.expect("version 4 has it"))($($argument),*)
    };
}
pub(crate) use call;

#[derive(Clone, Copy)]
pub struct Api(&'static VSAPI, *mut VSCore);

pub struct Map(Api, *const VSMap);

pub struct Node(Api, *mut VSNode);

pub struct Frame(Api, *const VSFrame);

/// A frame that nobody else has yet, with which of its planes are its own.
pub struct NewFrame(Frame, Vec<bool>);

impl Deref for Api {
    type Target = VSAPI;

    fn deref(&self) -> &VSAPI {
        self.0
    }
}

impl Api {
    /// # Safety
    /// Both outlive all that is made with the result.
    pub unsafe fn new(table: *const VSAPI, core: *mut VSCore) -> Self {
        // SAFETY: the caller vouches for it.
        Api(unsafe { &*table }, core)
    }

    pub fn format(self, id: i64) -> Option<VSVideoFormat> {
        let (api, id) = (self, id.try_into().ok()?);
        // SAFETY: a format is plain integers, which the call fills.
        unsafe {
            let mut format: VSVideoFormat = std::mem::zeroed();
            (call!(api.getVideoFormatByID(&mut format, id, api.1)) != 0 && format.numPlanes > 0)
                .then_some(format)
        }
    }

    /// It has the properties of `like`, and those of its planes that aren't its own.
    pub fn new_frame(self, info: &VSVideoInfo, like: &Frame, is_own: Vec<bool>) -> NewFrame {
        let mut sources = [0, 1, 2]
            .map(|it| if is_own.get(it) == Some(&false) { like.1 } else { std::ptr::null() });
        let (api, planes) = (self, [0, 1, 2]);
        // SAFETY: the lists have a member for each plane. VapourSynth checks the sizes of those that are shared.
        let frame = unsafe {
            call!(api.newVideoFrame2(
                &info.format,
                info.width,
                info.height,
                sources.as_mut_ptr(),
                planes.as_ptr(),
                like.1,
                api.1
            ))
        };
        NewFrame(Frame(self, frame), is_own)
    }
}

impl Map {
    /// # Safety
    /// The map outlives the result.
    pub unsafe fn new(api: Api, map: *const VSMap) -> Self {
        Map(api, map)
    }

    /// The indices of a key's values, if it has that type.
    fn indices(&self, key: &CStr, ty: VSPropertyType) -> std::ops::Range<c_int> {
        let Map(api, map) = *self;
        // SAFETY: the map is valid, and the key a C string.
        unsafe {
            0..if call!(api.mapGetType(map, key.as_ptr())) == ty as c_int {
                call!(api.mapNumElements(map, key.as_ptr()))
            } else {
                0
            }
        }
    }

    pub fn integer(&self, key: &CStr) -> Option<i64> {
        let Map(api, map) = *self;
        // SAFETY: the value is there.
        self.indices(key, VSPropertyType_ptInt)
            .next()
            .map(|at| unsafe { call!(api.mapGetInt(map, key.as_ptr(), at, &mut 0)) })
    }

    pub fn float(&self, key: &CStr) -> Option<f64> {
        let Map(api, map) = *self;
        // SAFETY: the value is there.
        self.indices(key, VSPropertyType_ptFloat)
            .next()
            .map(|at| unsafe { call!(api.mapGetFloat(map, key.as_ptr(), at, &mut 0)) })
    }

    pub fn data<'a>(&'a self, key: &'a CStr) -> impl Iterator<Item = &'a [u8]> {
        let Map(api, map) = *self;
        // SAFETY: the value is there, and lasts as long as the map.
        self.indices(key, VSPropertyType_ptData).map(move |at| unsafe {
            let len = call!(api.mapGetDataSize(map, key.as_ptr(), at, &mut 0));
            std::slice::from_raw_parts(
                call!(api.mapGetData(map, key.as_ptr(), at, &mut 0)).cast(),
                len as usize,
            )
        })
    }

    pub fn nodes(&self, key: &CStr) -> Vec<Node> {
        let Map(api, map) = *self;
        // SAFETY: the value is there, and the call gives a reference of its own.
        let node = |at| Node(api, unsafe { call!(api.mapGetNode(map, key.as_ptr(), at, &mut 0)) });
        self.indices(key, VSPropertyType_ptVideoNode).map(node).collect()
    }
}

impl Node {
    pub fn info(&self) -> VSVideoInfo {
        let Node(api, node) = *self;
        // SAFETY: it is a video node.
        unsafe { *call!(api.getVideoInfo(node)) }
    }

    /// For a filter of this length that asks for the frame of the same number, or else for the last.
    pub fn dependency(&self, frames: c_int) -> VSFilterDependency {
        let is_short = self.info().numFrames < frames;
        let pattern =
            if is_short { VSRequestPattern_rpGeneral } else { VSRequestPattern_rpStrictSpatial };
        VSFilterDependency { source: self.1, requestPattern: pattern as c_int }
    }

    /// # Safety
    /// The context is that of a request that has just begun.
    pub unsafe fn request(&self, number: c_int, context: *mut VSFrameContext) {
        let Node(api, node) = *self;
        // SAFETY: the caller vouches for it.
        unsafe { call!(api.requestFrameFilter(number, node, context)) }
    }

    /// # Safety
    /// The frame was requested in this context, and is ready.
    pub unsafe fn frame(&self, number: c_int, context: *mut VSFrameContext) -> Frame {
        let Node(api, node) = *self;
        // SAFETY: the caller vouches for it.
        Frame(api, unsafe { call!(api.getFrameFilter(number, node, context)) })
    }
}

impl Frame {
    /// A property's first value as a number. That of a text is its first byte.
    pub fn number(&self, name: &CStr) -> Option<f32> {
        let Frame(api, frame) = *self;
        // SAFETY: the map lasts as long as the frame.
        let map = unsafe { Map::new(api, call!(api.getFramePropertiesRO(frame))) };
        let byte = || Some(map.data(name).next()?.first().map_or(0.0, |&it| it.into()));
        map.integer(name)
            .map(|it| it as f32)
            .or_else(|| map.float(name).map(|it| it as f32))
            .or_else(byte)
    }

    pub fn rows(&self, plane: usize) -> impl Iterator<Item = &[u8]> {
        let (Frame(api, frame), rows) = (self, self.row_ranges(plane));
        // SAFETY: the plane exists, and each range is one of its rows.
        unsafe {
            let start = call!(api.getReadPtr(*frame, plane as c_int));
            rows.map(move |(offset, len)| std::slice::from_raw_parts(start.offset(offset), len))
        }
    }

    /// Each row's offset and length.
    fn row_ranges(&self, plane: usize) -> impl Iterator<Item = (isize, usize)> + use<> {
        let (Frame(api, frame), plane) = (self, plane as c_int);
        // SAFETY: it is a video frame, and the plane is checked first.
        unsafe {
            let format = *call!(api.getVideoFrameFormat(*frame));
            assert!(plane < format.numPlanes);
            let len =
                call!(api.getFrameWidth(*frame, plane)) as usize * format.bytesPerSample as usize;
            let stride = call!(api.getStride(*frame, plane));
            (0..call!(api.getFrameHeight(*frame, plane)))
                .map(move |row| (row as isize * stride, len))
        }
    }
}

impl NewFrame {
    /// Fills one of its own planes from tightly packed rows.
    pub fn fill(&mut self, plane: usize, mut bytes: &[u8]) {
        let (Frame(api, frame), rows) = (&self.0, self.0.row_ranges(plane));
        assert!(self.1[plane]);
        // SAFETY: nobody else has the frame or that plane.
        let start = unsafe { call!(api.getWritePtr(frame.cast_mut(), plane as c_int)) };
        for (offset, len) in rows {
            let row = bytes.split_off(..len).expect("it has the plane's size");
            // SAFETY: the range is one of the plane's rows.
            unsafe { start.offset(offset).copy_from_nonoverlapping(row.as_ptr(), len) };
        }
    }

    pub fn into_raw(self) -> *const VSFrame {
        std::mem::ManuallyDrop::new(self.0).1
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let Node(api, node) = *self;
        // SAFETY: this reference is its own.
        unsafe { call!(api.freeNode(node)) }
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        let Frame(api, frame) = *self;
        // SAFETY: this reference is its own.
        unsafe { call!(api.freeFrame(frame)) }
    }
}
