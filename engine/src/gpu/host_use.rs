//! What raw commands do with the objects that wgpu owns: imports, exported textures, and the
//! transients that callbacks get.
//!
//! wgpu can't see raw commands. So before each run, a command buffer of its own shows it every such use.

use super::portable::Primer;
use super::{Gpu, GpuTexture, Place};
use crate::Result;
use crate::util::{Shared, lock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, Mutex};

/// What is kept of an object that wgpu owns, for raw commands' sake.
pub(super) struct HostState {
    /// Its raw handle, which is valid only until the object is destroyed.
    pub handle: u64,
    /// Whether it may be a surface's texture, which wgpu readies for presenting after every command buffer.
    pub is_presentable: bool,
    /// One for each part of it, and each role that the part has had.
    primers: Mutex<FxHashMap<UseKey, Arc<Primer>>>,
}

/// A [`Place::key`] and a role.
type UseKey = ([u64; 3], Role);

/// A use that wgpu has accepted, with its primer.
type Primed = (HostUse, Arc<Primer>);

/// One part of such an object, in one role.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct HostUse {
    pub place: Place,
    pub role: Role,
}

/// How a raw command uses an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Target,
    Vertices,
    Indices,
    Binding(wgpu::BindingType),
}

/// Distinct uses. Most commands have none.
#[derive(Clone, Default)]
pub(super) struct HostUses(Option<Arc<[Primed]>>);

impl HostState {
    pub fn new((handle, is_presentable): (u64, bool)) -> Box<Self> {
        Box::new(HostState { handle, is_presentable, primers: Mutex::default() })
    }
}

impl HostUses {
    /// # Errors
    /// If wgpu refuses one, as it does an object that is destroyed or is another device's.
    pub fn new(gpu: &Gpu, uses: impl Iterator<Item = HostUse>) -> Result<Self> {
        let primed = |it: HostUse| {
            let key = (it.place.key(), it.role);
            let mut primers = lock(&it.place.host().expect("wgpu owns it").primers);
            let primer = match primers.get(&key) {
                Some(primer) => primer.clone(),
                None => {
                    // A host that binds ever other ranges of one buffer must not make this grow.
                    if primers.len() == primers.capacity() {
                        primers.retain(|_, primer| Arc::strong_count(primer) > 1);
                        let kept = primers.len();
                        primers.reserve(kept);
                    }
                    let primer = Arc::new(Primer::new(gpu, &it)?);
                    primers.entry(key).or_insert(primer).clone()
                }
            };
            drop(primers);
            Ok((it, primer))
        };
        let uses: Vec<_> = uses.map(primed).collect::<Result<_>>()?;
        Ok(HostUses((!uses.is_empty()).then(|| uses.into())))
    }

    pub fn union<'a>(all: impl IntoIterator<Item = &'a HostUses>) -> Self {
        let mut lists = all.into_iter().filter_map(|it| it.0.as_ref());
        let Some(first) = lists.next() else { return HostUses::default() };
        let mut others = lists.filter(|it| !Arc::ptr_eq(it, first)).peekable();
        if others.peek().is_none() {
            return HostUses(Some(first.clone()));
        }
        let uses = first.iter().chain(others.flat_map(|it| it.iter()));
        let distinct: indexmap::IndexMap<_, _, FxBuildHasher> =
            uses.map(|it| (Arc::as_ptr(&it.1), it)).collect();
        HostUses(Some(distinct.into_values().cloned().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Primed> + Clone {
        self.0.as_deref().unwrap_or_default().iter()
    }
}

impl Gpu {
    /// Notes that a callback gets a texture. From now on, wgpu is asked to put it at rest before each run.
    pub fn note_lent(&self, texture: &Shared<GpuTexture>) {
        let (mut lent, new) = (lock(&self.lent_textures), texture.downgrade());
        if texture.raw.is_some() && !lent.contains(&new) {
            lent.push(new);
        }
    }

    pub(super) fn lent_textures(&self) -> Vec<Shared<GpuTexture>> {
        let mut lent = lock(&self.lent_textures);
        lent.retain(|it| !it.is_gone());
        lent.iter().filter_map(|it| it.upgrade()).collect()
    }
}
