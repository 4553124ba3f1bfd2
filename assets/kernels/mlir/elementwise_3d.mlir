// out = a * b + a. `rebuild` fills in the element type and the operations' suffix.
!array = memref<4x6x8x$TYPE, #spirv.storage_class<StorageBuffer>>

module attributes {gpu.container_module, spirv.target_env = $TARGET} {
  gpu.module @kernels {
    gpu.func @elementwise(%a: !array, %b: !array, %out: !array) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [2, 2, 2]>} {
      %x = gpu.global_id x
      %y = gpu.global_id y
      %z = gpu.global_id z
      %left = memref.load %a[%z, %y, %x] : !array
      %right = memref.load %b[%z, %y, %x] : !array
      %product = arith.mul$SUFFIX %left, %right : $TYPE
      %sum = arith.add$SUFFIX %product, %left : $TYPE
      memref.store %sum, %out[%z, %y, %x] : !array
      gpu.return
    }
  }
}
