from etconform.harness import signature


def test_numbers_paths_and_node_suffixes_do_not_count():
    first = signature.of_text("aten_add_3 of float32 [2, 3] at 0x7f00 in /tmp/a1/b.py\nmore")
    assert first == signature.of_text("\naten_add_12 of float32 [7] at 0x1 in /var/x/y.py")
    assert first != signature.of_text("aten_add_3 of float16 [2, 3] at 0x7f00 in /tmp/a1/b.py")


def test_the_innermost_cause_speaks():
    outer = RuntimeError("while running a pass")
    outer.__cause__ = KeyError("bias")
    assert signature.of_exception(outer) == "KeyError: 'bias'"


def test_a_crash_is_known_by_its_last_complaint():
    log = (
        "[threadpool.cpp:66] Resetting\n[op_a.cpp:1] first 1\n[op_b.cpp:22] assert failed (n > 0)\n"
    )
    assert signature.of_log(log) == "op_b.cpp: assert failed (n > N)"
    assert signature.of_log("[threadpool.cpp:66] Resetting") == ""
