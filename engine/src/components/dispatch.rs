use super::adapt::{Adapter, Predicate};
use super::{Specialization, View, ViewInfo};
use crate::Result;
use bevy_ecs::{component::Component, entity::Entity};
use heddle_graph::Effect;
use std::{borrow::Cow, ops::RangeInclusive, sync::Arc};

/// A pass that runs a compute shader.
///
/// ```
/// # use heddle::{Dispatch, Entity, Params};
/// # let [blur, picture, blurred] = [Entity::PLACEHOLDER; 3];
/// let pass = (
///     Dispatch::new(blur).bind("src", picture).bind("dst", blurred).thread_per("dst"),
///     Params::new().with("sigma", 2.5),
/// );
/// ```
///
/// # Bindings
///
/// Bind resources by the names of the shader's variables. Heddle reads the shader to find the
/// layouts, the usage flags, and what the pass reads and writes.
///
/// - You may leave one uniform unbound. Its fields then come from the entity's
///   [`Params`](crate::Params). If the shader has immediates (push constants), the `Params` fill
///   those instead.
/// - A shader might write only part of a binding, so earlier writes to the same resource are still
///   needed. They can be culled only if a clear, a copy or an [`overwrite`](Self::overwrite)
///   binding replaces them.
/// - One pass can't bind two overlapping ranges if either is writable.
/// - A storage texture takes the format of the texture that is bound to it, provided that both
///   formats hold the same kind of numbers.
/// - An sRGB texture or a swapchain image usually can't be a storage texture. Bind it with
///   [`overwrite`](Self::overwrite) to write it anyway.
///
/// # Size
///
/// Say how many threads to run with [`thread_per`](Self::thread_per), [`threads`](Self::threads)
/// or [`indirect_threads`](Self::indirect_threads). Or say how many workgroups to run with
/// [`group_per_tile`](Self::group_per_tile), [`groups`](Self::groups) or
/// [`indirect`](Self::indirect).
///
/// A dispatch with no size runs one workgroup. If its shader uses its global position, you have
/// probably forgotten the size. That is an error, unless one workgroup clearly covers everything
/// that the pass binds.
///
/// # Empty resources
///
/// An empty buffer can be bound to a runtime-sized array. Its `arrayLength` is then 0, and the
/// pass runs. The pass is skipped if it binds an empty texture, or binds an empty buffer to a
/// variable of a fixed size.
///
/// # Limits
///
/// - A WGSL dispatch may have 65,535² workgroups in all, even if one axis exceeds the device's
///   limit. In other languages, the limit is 65,535 workgroups along each axis.
/// - A shader may have 64 bindings, with each element of a binding array counted. On the Vulkan
///   executor, those elements also count against the device's limits for one shader stage.
#[derive(Component, Clone, Debug, PartialEq)]
#[component(immutable, on_insert = crate::components::hooks::redefined, on_remove = crate::components::hooks::redefined)]
#[component(clone_behavior = Custom(crate::components::cloning::clone::<Self>))]
#[component(map_entities)]
#[must_use]
pub struct Dispatch {
    pub(crate) shader: Entity,
    pub(crate) entry: Option<Cow<'static, str>>,
    pub(crate) bindings: Vec<NamedBinding>,
    pub(crate) special: Option<Arc<Specialization>>,
    pub(crate) size: Size,
    pub(crate) late: Option<Box<Late>>,
}

/// What a dispatch leaves to be decided when its graph runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Late {
    pub only_if: Option<Predicate>,
    pub if_mips: Option<(View, RangeInclusive<u32>)>,
    pub adapters: Vec<Adapter>,
    pub reached: Vec<(View, Effect)>,
    pub layers_of: Option<Cow<'static, str>>,
    pub element_entry: Option<Cow<'static, str>>,
    pub read_once: Vec<Cow<'static, str>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedBinding {
    pub name: Cow<'static, str>,
    pub view: View,
    pub overwrites: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Size {
    #[default]
    Unspecified,
    Groups([u32; 3]),
    Threads([u32; 3]),
    ThreadPer(Cow<'static, str>),
    GroupPerTile(Cow<'static, str>, [u32; 2]),
    IndirectGroups(View),
    IndirectThreads(View),
}

impl Dispatch {
    /// A dispatch of the [`Shader`](crate::Shader) on this entity.
    pub fn new(shader: Entity) -> Self {
        Dispatch {
            shader,
            entry: None,
            bindings: Vec::new(),
            special: None,
            size: Size::Unspecified,
            late: None,
        }
    }

    /// Picks the entry point, where the shader has several.
    pub fn entry(self, name: impl Into<Cow<'static, str>>) -> Self {
        Dispatch { entry: Some(name.into()), ..self }
    }

    /// Binds a buffer, texture, view, import or sampler to a shader variable, in place of
    /// anything bound to it before.
    pub fn bind(self, name: impl Into<Cow<'static, str>>, to: impl Into<View>) -> Self {
        self.with(NamedBinding { name: name.into(), view: to.into(), overwrites: false })
    }

    /// Like [`bind`](Self::bind), and also promises that the pass replaces everything in the view
    /// without reading it. Earlier writes to the view can then be culled.
    ///
    /// This also lets you bind a texture that can only be drawn into, such as an sRGB texture or a
    /// swapchain image, to a write-only 2D storage texture. The shader stores linear colours to a
    /// transient, and Heddle draws that transient into your texture.
    pub fn overwrite(self, name: impl Into<Cow<'static, str>>, to: impl Into<View>) -> Self {
        self.with(NamedBinding { name: name.into(), view: to.into(), overwrites: true })
    }

    /// Binds each element of an array of bindings, in turn.
    pub fn bind_array(self, name: &str, to: impl IntoIterator<Item: Into<View>>) -> Self {
        to.into_iter()
            .enumerate()
            .fold(self, |pass, (index, view)| pass.bind(element_name(name, index), view))
    }

    /// Binds by position instead of by name. Positions count all of the shader's bindings in order
    /// of set and binding number, and each element of an array has its own. Error messages call
    /// these bindings `#0`, `#1` and so on.
    pub fn argument(self, position: usize, to: impl Into<View>) -> Self {
        self.bind(argument_name(position), to)
    }

    /// Declares that the shader reads this buffer through an [address](crate::Renderer::address)
    /// that is stored in other data.
    ///
    /// You don't need this for a pointer in the shader's push constants. Just [`bind`](Self::bind)
    /// a buffer to that pointer.
    pub fn reads_by_address(mut self, buffer: impl Into<View>) -> Self {
        self.late.get_or_insert_default().reached.push((buffer.into(), Effect::Read));
        self
    }

    /// Like [`reads_by_address`](Self::reads_by_address), for a buffer that it may write too.
    pub fn writes_by_address(mut self, buffer: impl Into<View>) -> Self {
        self.late.get_or_insert_default().reached.push((buffer.into(), Effect::Update));
        self
    }

    pub(crate) fn reached(&self) -> &[(View, Effect)] {
        self.late.as_ref().map_or(&[], |it| &it.reached)
    }

    /// Sets a WGSL `override` or a SPIR-V specialization constant, by its name or its id. Each set of
    /// values has a pipeline of its own, so what changes often belongs in [`Params`](crate::Params).
    pub fn constant(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<f64>) -> Self {
        Specialization::of(&mut self.special).constants.insert(name.into(), value.into().to_bits());
        self
    }

    /// Sets the workgroup size, for a shader that takes it from constants. For an axis whose size
    /// is fixed in the shader, pass that same size.
    pub fn workgroup_size(mut self, size: [u32; 3]) -> Self {
        Specialization::of(&mut self.special).workgroup_size = Some(size);
        self
    }

    /// Sets the constant that is the length of an array in shared memory.
    pub fn shared_length(mut self, array: impl Into<Cow<'static, str>>, len: u32) -> Self {
        Specialization::of(&mut self.special).shared_lengths.insert(array.into(), len);
        self
    }

    /// Requires subgroups of this many threads. If the device has several subgroup sizes, this
    /// works only on the Vulkan executor.
    pub fn subgroup_size(mut self, threads: u32) -> Self {
        Specialization::of(&mut self.special).subgroup_size = Some(threads);
        self
    }

    /// Runs at least this many threads along x. The count is rounded up to whole workgroups, so
    /// the shader must check that its index is in range. The count may need more workgroups than
    /// the device allows along one axis: see the [limits](Self#limits).
    pub fn threads(self, x: u32) -> Self {
        self.threads_xyz([x, 1, 1])
    }

    /// Like [`threads`](Self::threads), in three dimensions.
    pub fn threads_xyz(self, threads: [u32; 3]) -> Self {
        Dispatch { size: Size::Threads(threads), ..self }
    }

    /// Runs one thread for each texel or array element of the named binding, and follows any
    /// change to its size. The count is rounded up to whole workgroups, as for
    /// [`threads`](Self::threads).
    pub fn thread_per(self, binding: impl Into<Cow<'static, str>>) -> Self {
        Dispatch { size: Size::ThreadPer(binding.into()), ..self }
    }

    /// Divides the named binding into tiles of this width and height, and runs one workgroup for
    /// each tile. This suits a shader whose threads each handle several texels.
    pub fn group_per_tile(self, binding: impl Into<Cow<'static, str>>, tile: [u32; 2]) -> Self {
        Dispatch { size: Size::GroupPerTile(binding.into(), tile), ..self }
    }

    /// Runs this many workgroups.
    pub fn groups(self, groups: [u32; 3]) -> Self {
        Dispatch { size: Size::Groups(groups), ..self }
    }

    /// Takes the workgroup counts from three `u32` in a buffer. If one is over the device's
    /// limit, nothing runs and an [`Event::Fault`](crate::Event::Fault) says so.
    pub fn indirect(self, counts: impl Into<View>) -> Self {
        Dispatch { size: Size::IndirectGroups(counts.into()), ..self }
    }

    /// Like [`threads`](Self::threads), with the count taken from one `u32` in a buffer.
    pub fn indirect_threads(self, count: impl Into<View>) -> Self {
        Dispatch { size: Size::IndirectThreads(count.into()), ..self }
    }

    /// Tells Heddle that the shader reads each element of this binding about once, though not from
    /// the thread at that element's position. A reduction reads like this. The pass that writes
    /// the binding can then be [fused](crate::Options::fusion) into this one.
    ///
    /// This only affects speed. After fusion, each read runs the writer's code to compute the
    /// element, so reading an element many times is slower but still correct.
    pub fn reads_once(mut self, binding: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().read_once.push(binding.into());
        self
    }

    /// Names a second entry point that writes the same output, but with one thread for each
    /// element. A pass whose threads each write several elements can then be
    /// [fused](crate::Options::fusion) into the pass that reads them.
    ///
    /// That entry point is never dispatched by itself. The fused shader calls it, and only for
    /// positions inside the output.
    pub fn element_entry(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().element_entry = Some(name.into());
        self
    }

    /// Runs the pass only while `is_needed` returns true. The function gets the size and format of
    /// each of `views`, and is called again whenever they change.
    ///
    /// While it returns false, the pass is not in the plan: it binds nothing, and no other pass
    /// waits for it.
    ///
    /// ```
    /// # use heddle::*;
    /// # let [shader, items] = [Entity::PLACEHOLDER; 2];
    /// let for_long_lists = Dispatch::new(shader).only_if([items], |views| views[0].bytes > 4096);
    /// ```
    pub fn only_if(
        mut self,
        views: impl IntoIterator<Item: Into<View>>,
        is_needed: fn(&[ViewInfo]) -> bool,
    ) -> Self {
        self.late.get_or_insert_default().only_if = Some(Predicate::new(views, is_needed));
        self
    }

    /// Runs the pass only while the texture's number of mip levels is in this range. An empty
    /// texture has no levels.
    ///
    /// At other times the pass's bindings are not checked, so they may name levels that don't
    /// exist.
    pub fn if_mips(mut self, texture: impl Into<View>, levels: RangeInclusive<u32>) -> Self {
        self.late.get_or_insert_default().if_mips = Some((texture.into(), levels));
        self
    }

    /// Runs the dispatch once for each layer of the texture that is bound to this variable.
    ///
    /// Wherever the shader declares a single 2D texture and you bind one with several layers, each
    /// run gets the next layer.
    pub fn for_each_layer(mut self, binding: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().layers_of = Some(binding.into());
        self
    }

    /// Lets a function change or reject the dispatch, once the sizes and formats of `views` are
    /// known. The function is called again whenever they change. If it returns an error, that
    /// becomes the pass's fault.
    ///
    /// ```
    /// # use heddle::*;
    /// # let [shader, keys, screen] = [Entity::PLACEHOLDER; 3];
    /// let pass = Dispatch::new(shader).adapt([keys, screen], |pass, views| {
    ///     if views[0].element_bytes > 4 {
    ///         return Err(Error::new(ErrorKind::Binding, format!("{} is too wide", views[0].label)));
    ///     }
    ///     Ok(pass.constant("is_srgb", views[1].format.is_some_and(|it| it.is_srgb())))
    /// });
    /// ```
    pub fn adapt(
        mut self,
        views: impl IntoIterator<Item: Into<View>>,
        function: fn(Dispatch, &[ViewInfo]) -> Result<Dispatch>,
    ) -> Self {
        self.late.get_or_insert_default().adapters.push(Adapter::new(views, function));
        self
    }

    fn with(mut self, binding: NamedBinding) -> Self {
        binding.add_to(&mut self.bindings);
        self
    }
}

impl NamedBinding {
    /// Takes the place of any binding of the same name.
    pub fn add_to(self, bindings: &mut Vec<NamedBinding>) {
        match bindings.iter_mut().find(|bound| bound.name == self.name) {
            Some(bound) => *bound = self,
            None => bindings.push(self),
        }
    }
}

/// The name that binds a shader's variable by its position.
pub(crate) fn argument_name(position: usize) -> String {
    format!("#{position}")
}

/// The name that binds one element of an array of bindings.
pub(crate) fn element_name(array: &str, index: usize) -> String {
    format!("{array}[{index}]")
}
