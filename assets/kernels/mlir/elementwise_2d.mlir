// out = a * b + a. `rebuild` fills in the element type and the operations' suffix.
!array = memref<6x12x$TYPE, #spirv.storage_class<StorageBuffer>>

module attributes {gpu.container_module, spirv.target_env = $TARGET} {
  gpu.module @kernels {
    gpu.func @elementwise(%a: !array, %b: !array, %out: !array) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4, 2, 1]>} {
      %x = gpu.global_id x
      %y = gpu.global_id y
      %left = memref.load %a[%y, %x] : !array
      %right = memref.load %b[%y, %x] : !array
      %product = arith.mul$SUFFIX %left, %right : $TYPE
      %sum = arith.add$SUFFIX %product, %left : $TYPE
      memref.store %sum, %out[%y, %x] : !array
      gpu.return
    }
  }
}
