"""Functions of XNNPACK's that no model reaches, whatever its settings, in executorch 1.6.0."""

_PER_TOKEN = "no partitioner config takes `quantize_per_token` or `dequantize_per_token`"
_SDPA = "its pattern has operators that no config takes, so no partition holds it"

DEAD = {
    "xnnpack_quantizer._get_linear_patterns": "nothing calls it",
    "xnnpack_quantizer._get_dynamo_graph": "only `_get_linear_patterns` calls it",
    "xnnpack_quantizer_utils._annotate_gru_io_only": "`SUPPORTED_PATTERNS` lacks it",
    "op_max_dim.ArgMaxDim.define_node": "`max.dim` is taken only if it can become `amax`",
    "op_dynamic_quantize_ops.OpDynamicQuantizePerToken.define_node": _PER_TOKEN,
    "op_dynamic_dequantize_ops.OpDynamicDequantizePerToken.define_node": _PER_TOKEN,
    "convert_to_sdpa.ConvertToSDPAPass.create_sdpa": _SDPA,
    "convert_to_sdpa.ConvertToSDPAPass.get_scale": _SDPA,
    "convert_to_sdpa.ConvertToSDPAPass.assert_2d_mask": _SDPA,
}
