// Reverses each run of 16 elements through workgroup memory.
!array = memref<64xf32, #spirv.storage_class<StorageBuffer>>
!tile = memref<16xf32, #spirv.storage_class<Workgroup>>

module attributes {gpu.container_module, spirv.target_env = $TARGET} {
  gpu.module @kernels {
    gpu.func @workgroup_reverse(%in: !array, %out: !array) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 1, 1]>} {
      %x = gpu.global_id x
      %lane = gpu.thread_id x
      %tile = memref.alloc() : !tile
      %value = memref.load %in[%x] : !array
      memref.store %value, %tile[%lane] : !tile
      gpu.barrier
      %last = arith.constant 15 : index
      %mirror = arith.subi %last, %lane : index
      %mirrored = memref.load %tile[%mirror] : !tile
      memref.store %mirrored, %out[%x] : !array
      gpu.return
    }
  }
}
