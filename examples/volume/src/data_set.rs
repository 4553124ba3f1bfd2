//! The data set, which exists only a brick at a time.

use crate::geode::Geode;
use glam::UVec3;

/// The voxels along a brick's side. Neighbours share their outermost voxels, so that a sampler
/// never has to reach outside a brick.
pub const BRICK_SIDE: u32 = 32;
/// A brick's size, at four bytes a voxel.
pub const BRICK_BYTES: u64 = 4 * BRICK_SIDE.pow(3) as u64;

/// A cube of RGBA voxels, in bricks that are numbered with x running fastest.
pub struct DataSet {
    bricks_a_side: u32,
    geode: Geode,
}

impl DataSet {
    /// A data set with this many bricks along each side.
    pub fn new(bricks_a_side: u32) -> Self {
        DataSet { bricks_a_side, geode: Geode::new() }
    }

    /// How many bricks lie along each side.
    pub fn bricks_a_side(&self) -> u32 {
        self.bricks_a_side
    }

    /// How many bricks it has.
    pub fn brick_count(&self) -> usize {
        self.bricks_a_side.pow(3) as usize
    }

    /// How many different voxels lie along each side.
    pub fn voxels_a_side(&self) -> u32 {
        self.bricks_a_side * (BRICK_SIDE - 1) + 1
    }

    /// Makes one brick's voxels, or nothing if they are all air.
    pub fn brick(&self, index: usize) -> Option<Vec<[u8; 4]>> {
        let corner = position(index as u32, UVec3::splat(self.bricks_a_side)) * (BRICK_SIDE - 1);
        let voxels = self.cube(corner, BRICK_SIDE, self.voxels_a_side());
        voxels.iter().any(|voxel| voxel[3] > 0).then_some(voxels)
    }

    /// Makes the whole volume at a low resolution. Returns its side too.
    pub(crate) fn overview(&self) -> (u32, Vec<[u8; 4]>) {
        let side = (4 * self.bricks_a_side).clamp(32, 128);
        (side, self.cube(UVec3::ZERO, side, side))
    }

    fn cube(&self, corner: UVec3, side: u32, resolution: u32) -> Vec<[u8; 4]> {
        let spacing = 2.0 / (resolution - 1) as f32;
        let point =
            |index| (corner + position(index, UVec3::splat(side))).as_vec3() * spacing - 1.0;
        (0..side.pow(3)).map(|index| self.geode.voxel(point(index), spacing)).collect()
    }
}

/// Where an index falls in a box, with x running fastest.
pub(crate) fn position(index: u32, size: UVec3) -> UVec3 {
    UVec3::new(index % size.x, index / size.x % size.y, index / (size.x * size.y))
}
