use super::adapt::{Adapter, Predicate};
use super::{Specialization, View, ViewInfo};
use crate::Result;
use bevy_ecs::{component::Component, entity::Entity};
use heddle_graph::Effect;
use std::{borrow::Cow, ops::RangeInclusive, sync::Arc};

/// A pass that runs a compute shader. Without a size it runs one workgroup, which is an error if the
/// shader uses its global position and one workgroup may not cover what it binds.
///
/// Bindings go by the shader's variable names. One uniform may be left unbound, and then takes
/// its fields from the entity's [`Params`](crate::Params); if the shader has immediates, they take
/// them instead. A storage texture takes the format of what is bound to it, if that has the same kind
/// of numbers.
///
/// An empty buffer is an array whose `arrayLength` is 0. A pass that binds an empty texture, or an
/// empty buffer to a variable of a fixed size, is skipped.
///
/// ```
/// # use heddle::{Dispatch, Entity, Params};
/// # let [blur, picture, blurred] = [Entity::PLACEHOLDER; 3];
/// let pass = (
///     Dispatch::new(blur).bind("src", picture).bind("dst", blurred).thread_per("dst"),
///     Params::new().with("sigma", 2.5),
/// );
/// ```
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

    /// Like [`bind`](Self::bind), and declares that the pass replaces all of it without reading
    /// it, so that earlier writes may be culled.
    ///
    /// A write-only 2D storage texture can then be given a texture that can only be drawn into, such as
    /// an sRGB one or a swapchain's. The shader writes a transient, which is drawn into that texture.
    pub fn overwrite(self, name: impl Into<Cow<'static, str>>, to: impl Into<View>) -> Self {
        self.with(NamedBinding { name: name.into(), view: to.into(), overwrites: true })
    }

    /// Binds each element of an array of bindings, in turn.
    pub fn bind_array(self, name: &str, to: impl IntoIterator<Item: Into<View>>) -> Self {
        to.into_iter()
            .enumerate()
            .fold(self, |pass, (index, view)| pass.bind(element_name(name, index), view))
    }

    /// Binds by position among all of the shader's bindings, in order of set and binding number, with
    /// each element of an array counted. Errors call it `#0`, `#1` and so on.
    pub fn argument(self, position: usize, to: impl Into<View>) -> Self {
        self.bind(argument_name(position), to)
    }

    /// Declares that the shader reads this buffer through an [address](crate::Renderer::address) that it finds in its data.
    /// A pointer among its push constants needs no such thing: [`bind`](Self::bind) a buffer to that.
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

    /// Sets the constants that the shader takes its workgroup's size from. A side that it fixes must be
    /// given as it is.
    pub fn workgroup_size(mut self, size: [u32; 3]) -> Self {
        Specialization::of(&mut self.special).workgroup_size = Some(size);
        self
    }

    /// Sets the constant that is the length of an array in shared memory.
    pub fn shared_length(mut self, array: impl Into<Cow<'static, str>>, len: u32) -> Self {
        Specialization::of(&mut self.special).shared_lengths.insert(array.into(), len);
        self
    }

    /// Requires subgroups of this many threads. Where the device has several sizes, only the Vulkan
    /// executor can, in a pass that touches no import.
    pub fn subgroup_size(mut self, threads: u32) -> Self {
        Specialization::of(&mut self.special).subgroup_size = Some(threads);
        self
    }

    /// Runs at least this many threads along x. The count rounds up to whole workgroups, so the
    /// shader must guard its tail. It may exceed the device's limit on workgroups.
    pub fn threads(self, x: u32) -> Self {
        self.threads_xyz([x, 1, 1])
    }

    /// Like [`threads`](Self::threads), in three dimensions.
    pub fn threads_xyz(self, threads: [u32; 3]) -> Self {
        Dispatch { size: Size::Threads(threads), ..self }
    }

    /// Runs a thread for each texel or array element of one binding, whatever its size is.
    pub fn thread_per(self, binding: impl Into<Cow<'static, str>>) -> Self {
        Dispatch { size: Size::ThreadPer(binding.into()), ..self }
    }

    /// Runs a workgroup for each tile, of this width and height, that it takes to cover one
    /// binding. This suits a shader whose threads each handle several texels.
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

    /// Says that the shader reads each element of this binding about once, though not in the thread at that
    /// position. A reduction does. The pass that writes it can then be fused into this one.
    ///
    /// It only affects speed: each read runs the writer's code, and gets what it would have read.
    pub fn reads_once(mut self, binding: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().read_once.push(binding.into());
        self
    }

    /// Names another entry point, which writes the same output with one thread for each element. A pass whose own
    /// threads each write several can then be fused into the pass that reads them.
    ///
    /// That entry point is never launched, and runs only for positions inside the output.
    pub fn element_entry(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().element_entry = Some(name.into());
        self
    }

    /// Runs only while a function of these views says so. Otherwise the pass is not in the plan: it binds
    /// nothing, and nothing waits for it. The function is called again whenever the views change.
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

    /// Runs only while a texture has a number of mip levels in this range. Otherwise its bindings
    /// are not looked at, so they may name levels that don't exist. An empty texture has none.
    pub fn if_mips(mut self, texture: impl Into<View>, levels: RangeInclusive<u32>) -> Self {
        self.late.get_or_insert_default().if_mips = Some((texture.into(), levels));
        self
    }

    /// Runs once for each layer of the texture bound to this variable. Each time, every variable that
    /// takes a single 2D layer and is bound to several gets the next of them.
    pub fn for_each_layer(mut self, binding: impl Into<Cow<'static, str>>) -> Self {
        self.late.get_or_insert_default().layers_of = Some(binding.into());
        self
    }

    /// Lets a function change or refuse the dispatch, once it is known what these views are. It is
    /// called again whenever they change, and its error is the pass's fault.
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
