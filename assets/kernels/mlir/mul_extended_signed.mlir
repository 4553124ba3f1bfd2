// Both halves of each signed 64-bit product.
!array = memref<8xi32, #spirv.storage_class<StorageBuffer>>

module attributes {gpu.container_module, spirv.target_env = $TARGET} {
  gpu.module @kernels {
    gpu.func @mul_extended(%a: !array, %b: !array, %low: !array, %high: !array) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4, 1, 1]>} {
      %x = gpu.global_id x
      %left = memref.load %a[%x] : !array
      %right = memref.load %b[%x] : !array
      %low_half, %high_half = arith.mulsi_extended %left, %right : i32
      memref.store %low_half, %low[%x] : !array
      memref.store %high_half, %high[%x] : !array
      gpu.return
    }
  }
}
