//! Works out what type of number each buffer holds, from the passes that bind it, so that
//! `.npy` files get the right type. Mistakes are passed over here; loading reports them.

use super::bindings::{self, Binding, Variable};
use super::specialization::specialized;
use super::{Loader, document::Item, primitives};
use crate::data::{Element, Layout, TexelFormat, Use};
use heddle::{Dispatch, wgpu::naga::Scalar};
use std::collections::{HashMap, HashSet, VecDeque};

/// What is known of each buffer, by its name.
#[derive(Default)]
pub(super) struct ElementTypes<'a> {
    uses: HashMap<&'a str, Vec<Use>>,
    /// The buffers that its bytes are copied to, each with whether only a range takes part.
    copies: HashMap<&'a str, Vec<(&'a str, bool)>>,
    saved: HashMap<&'a str, Element>,
    bound_whole: HashSet<&'a str>,
}

/// The name, the position and the types of number of each buffer that an entry point binds.
type Variables = Vec<(String, usize, Vec<Scalar>)>;

impl Loader<'_> {
    pub(super) fn element_types<'a>(
        &mut self,
        buffers: &[Item<'a>],
        textures: &[Item<'a>],
        passes: &[Item<'a>],
    ) -> ElementTypes<'a> {
        let mut types = ElementTypes::default();
        let has_file = |buffer: &Item| {
            self.inputs.contains_key(buffer.key)
                || self.videos.format_of(buffer.key).is_some()
                || self.outputs.iter().any(|output| output.name == buffer.key)
        };
        if !buffers.iter().any(has_file) {
            return types;
        }
        let (mut entries, mut links) = (HashMap::new(), Vec::new());
        for &pass in passes {
            let (bindings, text) = (bindings::of(pass), |key| pass.member(key)?.text().ok());
            let user = format!("the pass at {}", pass.place());
            if !matches!(text("op"), Some("copy" | "clear")) {
                types
                    .bound_whole
                    .extend(bindings.iter().filter(|it| !it.is_partial).map(|it| it.resource));
            }
            if let Some(shader) = text("shader") {
                let variables = entries.entry((shader, text("entry")));
                let variables =
                    variables.or_insert_with(|| self.variables(pass).unwrap_or_default());
                bindings.iter().for_each(|it| types.add_shader_use(&user, it, variables));
            } else {
                links.extend(types.add_op(&user, pass, &bindings));
            }
        }
        for buffer in buffers {
            if let Some(element) = buffer.member("type").and_then(|it| named(it).ok()) {
                types.saved.insert(buffer.key, element);
                types.add_target(buffer.key, element);
            }
        }
        for texture in textures {
            let format = texture.member("format").and_then(|it| it.text().ok());
            if let Some(format) = format.and_then(|it| TexelFormat::named(it).ok()) {
                types.add_target(texture.key, format.element);
            }
        }
        let buffers: HashSet<_> = buffers.iter().map(|it| it.key).collect();
        links.retain(|pair| pair.iter().all(|name| buffers.contains(name)));
        types.spread_saved(&links);
        types
    }

    fn variables(&mut self, pass: Item) -> Option<Variables> {
        let mut dispatch = Dispatch::new(*self.shaders.get(pass.member("shader")?.text().ok()?)?);
        if let Some(entry) = pass.member("entry") {
            dispatch = dispatch.entry(entry.text().ok()?.to_owned());
        }
        let keys = ["constants", "workgroup_size", "shared", "subgroup_size"];
        let dispatch = specialized(dispatch, keys.map(|key| pass.member(key))).ok()?;
        let buffers = self.engine.renderer().buffer_types(&dispatch)?.into_iter();
        Some(buffers.map(|it| (it.name, it.position, Vec::from_iter(it.scalars))).collect())
    }
}

impl<'a> ElementTypes<'a> {
    /// The type that it has in a `.npy` file, if it was not loaded from one.
    pub fn saved_as(&self, buffer: &str) -> Option<Element> {
        self.saved.get(buffer).copied()
    }

    /// Whether a shader binds all of it at once.
    pub fn is_bound_whole(&self, buffer: &str) -> bool {
        self.bound_whole.contains(buffer)
    }

    /// All that use its bytes, there or where they are copied to.
    pub fn uses(&self, buffer: &str) -> Vec<Use> {
        let (mut uses, mut seen) = (Vec::new(), HashSet::from([buffer]));
        let mut open = VecDeque::from([(buffer, false)]);
        while let Some((name, is_partial)) = open.pop_front() {
            let its = self.uses.get(name).into_iter().flatten();
            uses.extend(
                its.map(|it| Use { is_partial: is_partial || it.is_partial, ..it.clone() }),
            );
            let targets =
                self.copies.get(name).into_iter().flatten().filter(|it| seen.insert(it.0));
            open.extend(targets.map(|&(target, is_range)| (target, is_partial || is_range)));
        }
        if let Some(element) = self.saved_as(buffer).filter(|_| uses.is_empty()) {
            uses.push(Use::new("a copy".to_owned(), &[element], Layout::Copied));
        }
        uses
    }

    fn add(&mut self, binding: &Binding<'a>, it: Use) {
        let it = Use { is_partial: binding.is_partial, ..it };
        self.uses.entry(binding.resource).or_default().push(it);
    }

    fn add_shader_use(&mut self, user: &str, binding: &Binding<'a>, variables: &Variables) {
        let named = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| &it.2[..]);
        let scalars = match binding.variable {
            Variable::Named(name, None) => named(name),
            Variable::Named(name, Some(index)) => named(&format!("{name}[{index}]")),
            Variable::Argument(at) => variables.iter().find(|it| it.1 == at).map(|it| &it.2[..]),
            Variable::Counts => Some(&[Scalar::U32][..]),
        };
        let Some(it) = scalars.and_then(|it| Use::of_shader(user.to_owned(), it)) else { return };
        if let &[element] = &it.elements[..]
            && binding.variable != Variable::Counts
        {
            self.saved.insert(binding.resource, element);
        }
        self.add(binding, it);
    }

    /// Returns the op's source and destination, if it only moves bytes between them.
    fn add_op(&mut self, user: &str, pass: Item, bindings: &[Binding<'a>]) -> Option<[&'a str; 2]> {
        let (mut source, mut target) = (None, None);
        for binding in bindings {
            let Variable::Named(key, _) = binding.variable else { continue };
            match (primitives::elements(pass, key), key) {
                (Some(elements), _) => {
                    // A sort's values may be of any type, so they tell nothing of the buffer's.
                    self.saved.extend((key != "values").then_some((binding.resource, elements[0])));
                    self.add(binding, Use::new(user.to_owned(), elements, Layout::Numbers));
                }
                (None, "src") => source = Some(binding),
                (None, "dst") => target = Some(binding),
                (None, _) => {}
            }
        }
        let moves_bytes = matches!(pass.member("op")?.text().ok()?, "copy" | "compact");
        let (source, target) = source.zip(target).filter(|_| moves_bytes)?;
        let is_partial = source.is_partial || target.is_partial;
        self.copies.entry(source.resource).or_default().push((target.resource, is_partial));
        Some([source.resource, target.resource])
    }

    /// Notes the type of a resource that bytes may be copied to.
    fn add_target(&mut self, name: &'a str, element: Element) {
        let it = Use::new(format!("`{name}`"), &[element], Layout::Copied);
        self.uses.entry(name).or_default().insert(0, it);
    }

    /// Gives each buffer that has no type the nearest one along copies, in either direction.
    fn spread_saved(&mut self, links: &[[&'a str; 2]]) {
        let mut neighbours = HashMap::<_, Vec<_>>::new();
        for &[source, target] in links {
            neighbours.entry(source).or_default().push(target);
            neighbours.entry(target).or_default().push(source);
        }
        let typed = links.iter().flatten().filter_map(|&name| Some((name, self.saved_as(name)?)));
        let mut open: VecDeque<_> = typed.collect();
        while let Some((name, element)) = open.pop_front() {
            for next in neighbours.remove(name).unwrap_or_default() {
                open.push_back((next, *self.saved.entry(next).or_insert(element)));
            }
        }
    }
}

/// From a buffer's `type`.
pub(super) fn named(item: Item) -> anyhow::Result<Element> {
    item.choice(&Element::ALL.map(|element| (element.to_string(), element)))
}
