//! Walks a scene's nodes, to find where its meshes are.

use super::file::{File, index};
use anyhow::{Context, Result, ensure};
use glam::{Mat4, Quat, Vec3};
use gltf::{Mesh, Node};

/// A node's mesh.
pub struct Placed<'a> {
    pub mesh: Mesh<'a>,
    /// One for each copy.
    pub transforms: Vec<Mat4>,
    /// There is none if its vertices are the same as for any other node.
    pub pose: Option<Pose>,
}

pub struct Pose {
    /// Of its morph targets, if they differ from the mesh's own.
    pub weights: Option<Vec<f32>>,
    /// Each takes a vertex to the world.
    pub joints: Vec<Mat4>,
}

/// Those of the default scene, or else of the first, or else of all nodes.
pub fn placed_meshes(file: &File) -> Result<Vec<Placed<'_>>> {
    let document = &file.document;
    let mut has_parent = vec![false; document.nodes().len()];
    for child in document.nodes().flat_map(|it| it.children()) {
        ensure!(
            !std::mem::replace(&mut has_parent[child.index()], true),
            "node {} has two parents",
            child.index()
        );
    }
    let roots = Vec::from_iter(document.nodes().filter(|it| !has_parent[it.index()]));
    let mut transforms = vec![Mat4::IDENTITY; has_parent.len()];
    let mut open = Vec::from_iter(roots.iter().map(|it| (it.clone(), Mat4::IDENTITY)));
    while let Some((node, parent)) = open.pop() {
        transforms[node.index()] = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
        open.extend(node.children().map(|child| (child, transforms[node.index()])));
    }

    let scene = document.default_scene().or_else(|| document.scenes().next());
    let (mut open, mut is_seen, mut placed) =
        (scene.map_or(roots, |it| it.nodes().collect()), vec![false; has_parent.len()], Vec::new());
    while let Some(node) = open.pop() {
        let is_hidden = file.json["nodes"][node.index()]["extensions"]["KHR_node_visibility"]["visible"]
            == false;
        if !is_hidden && !std::mem::replace(&mut is_seen[node.index()], true) {
            open.extend(node.children());
            placed.extend(
                place(file, &node, &transforms)
                    .with_context(|| format!("node {}", node.index()))?,
            );
        }
    }
    Ok(placed)
}

fn place<'a>(file: &File, node: &Node<'a>, transforms: &[Mat4]) -> Result<Option<Placed<'a>>> {
    let Some(mesh) = node.mesh() else { return Ok(None) };
    let mut joints = Vec::new();
    if let Some(skin) = node.skin() {
        let inverses = skin
            .inverse_bind_matrices()
            .map(|it| file.vectors(&it, [0.0; 16]))
            .transpose()?
            .unwrap_or_default();
        let inverses =
            inverses.iter().map(Mat4::from_cols_array).chain(std::iter::repeat(Mat4::IDENTITY));
        joints.extend(
            skin.joints().zip(inverses).map(|(joint, inverse)| transforms[joint.index()] * inverse),
        );
    }
    // Joints alone place a skinned mesh.
    let own = if joints.is_empty() { transforms[node.index()] } else { Mat4::IDENTITY };
    let weights = node.weights().map(<[f32]>::to_vec);
    let pose = (weights.is_some() || !joints.is_empty()).then_some(Pose { weights, joints });
    Ok(Some(Placed {
        mesh,
        transforms: copies(file, node)?.into_iter().map(|it| own * it).collect(),
        pose,
    }))
}

/// Those that `EXT_mesh_gpu_instancing` asks for, or else one.
fn copies(file: &File, node: &Node) -> Result<Vec<Mat4>> {
    let attributes =
        &file.json["nodes"][node.index()]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"];
    let read = |name: &str| {
        let accessor = index(&attributes[name]).and_then(|it| file.document.accessors().nth(it));
        accessor.map_or(Ok(Vec::new()), |it| file.vectors(&it, [0.0; 4]))
    };
    let (scales, rotations, translations) =
        (read("SCALE")?, read("ROTATION")?, read("TRANSLATION")?);
    let copy = |at: usize| {
        let [scale, translation] = [(&scales, Vec3::ONE), (&translations, Vec3::ZERO)]
            .map(|(all, default)| all.get(at).map_or(default, |it| Vec3::from_slice(it)));
        Mat4::from_scale_rotation_translation(
            scale,
            rotations.get(at).map_or(Quat::IDENTITY, |&it| Quat::from_array(it).normalize()),
            translation,
        )
    };
    Ok((0..scales.len().max(rotations.len()).max(translations.len()).max(1)).map(copy).collect())
}
