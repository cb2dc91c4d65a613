"""The ATen operators that the WebGPU runtime has kernels for.

The wheel has neither that runtime nor its sources. These are registered in backends/webgpu/runtime
at ExecuTorch's commit cff6f4dd, with `arange`, which the partitioner of 1.6.0 adds.
"""

_NAMES = """
    _log_softmax.default _native_batch_norm_legit_no_training.default _softmax.default
    _to_copy.default abs.default add.Tensor addmm.default alias_copy.default amax.default
    amin.default arange.start_step argmax.default argmin.default avg_pool2d.default
    bitwise_and.Tensor bitwise_not.default bitwise_or.Tensor bmm.default cat.default
    clamp.default clone.default constant_pad_nd.default convolution.default cos.default
    div.Tensor div.Tensor_mode embedding.default eq.Scalar eq.Tensor exp.default
    expand_copy.default flip.default full.default full_like.default gather.default ge.Scalar
    ge.Tensor gelu.default grid_sampler_2d.default gt.Scalar gt.Tensor hardswish.default
    hardtanh.default index.Tensor index_select.default le.Scalar le.Tensor leaky_relu.default
    linear.default logical_and.default logical_not.default logical_or.default lt.Scalar
    lt.Tensor max_pool2d_with_indices.default mean.dim minimum.default mm.default mul.Tensor
    native_group_norm.default native_layer_norm.default ne.Scalar neg.default ones.default
    ones_like.default permute.default permute_copy.default pixel_shuffle.default
    pow.Tensor_Scalar pow.Tensor_Tensor relu.default repeat.default round.default rsqrt.default
    scalar_tensor.default select_copy.int sigmoid.default sin.default slice_copy.Tensor
    split_with_sizes_copy.default sqrt.default squeeze_copy.dims sub.Tensor sum.dim_IntList
    sym_size.int tanh.default unsqueeze_copy.default upsample_bilinear2d.vec
    upsample_nearest2d.vec view_copy.default where.self zeros.default zeros_like.default
"""
OPERATORS = frozenset(f"aten.{name}" for name in _NAMES.split())
