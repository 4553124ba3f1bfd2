//! The one component of an entity that says what it is, in a form that leaves the world.

use super::*;
use bevy_ecs::{prelude::AnyOf, query::QueryItem};

macro_rules! definitions {
    ($([$($field:ident: $component:ident $noun:literal,)*])*) => {
        /// The component that says what an entity is.
        pub(crate) enum Definition {
            $($($component($component),)*)*
            /// It has two of them, with these nouns.
            Ambiguous([&'static str; 2]),
            /// It has none, but is in a graph or group, so an error will need its name.
            Bare,
        }

        $($(impl From<$component> for Definition {
            fn from(component: $component) -> Self {
                Definition::$component(component)
            }
        })*)*

        impl Definition {
            pub fn noun(&self) -> &'static str {
                match self {
                    $($(Definition::$component(_) => $noun,)*)*
                    Definition::Ambiguous(_) => "an entity with two roles",
                    Definition::Bare => "an entity with no role",
                }
            }
        }

        /// Reads an entity's definition with one query, which beats a lookup for each type.
        pub(crate) type Defining = AnyOf<($(AnyOf<($(&'static $component,)*)>,)*)>;

        pub(crate) fn define(found: QueryItem<Defining>) -> Option<Definition> {
            let ($(definitions!(@name $($field)*),)*) = found;
            let mut found = None;
            $(if let Some(($($field,)*)) = definitions!(@name $($field)*) {
                $(if let Some(component) = $field {
                    found = Some(match found {
                        None => Definition::$component(component.clone()),
                        Some(first) => Definition::Ambiguous([Definition::noun(&first), $noun]),
                    });
                })*
            })*
            found
        }
    };
    (@name $first:ident $($rest:ident)*) => { $first };
}

// In two sets, since one query takes at most 15.
definitions! {
    [
        buffer: Buffer "a buffer",
        texture: Texture "a texture",
        import: Import "an import",
        view: View "a view",
        sampler: Sampler "a sampler",
        table: Table "a table",
        structure: AccelerationStructure "an acceleration structure",
        triangles: Triangles "a mesh of triangles",
        shader: Shader "a shader",
        loading: Loading "still loading",
    ]
    [
        dispatch: Dispatch "a dispatch",
        draw: Draw "a draw",
        callback: Callback "a callback",
        build: Build "a build",
        swap: Swap "a swap",
        invalid: Invalid "an invalid pass",
        copy: CopyPass "a copy pass",
        clear: Clear "a clear pass",
        upload: Upload "an upload pass",
        readback: Readback "a readback pass",
        check: Check "a check",
        render_pass: RenderPass "a render pass",
        graph: Graph "a graph",
        group: Group "a group",
    ]
}
