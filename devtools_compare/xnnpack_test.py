from etconform.devtools_compare import xnnpack


def test_events_are_matched_past_fused_nodes_and_changes_of_layout():
    pairs = [
        ("Transpose (ND, X32) #1", None),
        ("Convolution (NHWC, F32) IGEMM #1", 0),
        ("Fully Connected (NC, F32) GEMM #1", 3),
        ("Add (ND) #1", 4),
        ("Transpose (ND, X32) #2", 5),
        ("Convert (NC) #1", 6),
        ("Fully Connected (NC, QD8, F32, QC8W) GEMM #1", 6),
        ("Transpose (ND, X32) #3", None),
    ]
    operators = ["convolution", "batch_norm", "relu", "convolution", "add", "permute", "linear"]
    events, places = zip(*pairs, strict=True)
    assert xnnpack.matched(events, [f"aten::{name}" for name in operators]) == list(places)
