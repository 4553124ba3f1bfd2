// out = a * b + a. `rebuild` fills in the element type and the operations' suffix.
!array = memref<24x$TYPE, #spirv.storage_class<StorageBuffer>>

module attributes {gpu.container_module, spirv.target_env = $TARGET} {
  gpu.module @kernels {
    gpu.func @elementwise(%a: !array, %b: !array, %out: !array) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 1, 1]>} {
      %x = gpu.global_id x
      %left = memref.load %a[%x] : !array
      %right = memref.load %b[%x] : !array
      %product = arith.mul$SUFFIX %left, %right : $TYPE
      %sum = arith.add$SUFFIX %product, %left : $TYPE
      memref.store %sum, %out[%x] : !array
      gpu.return
    }
  }
}
