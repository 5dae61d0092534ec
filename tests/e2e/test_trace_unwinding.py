"""Exceptions, jumps, signals and other stacks pass through traced calls."""

import pytest

from recordings import count_calls, read_tally, record_tallied, record_unchanged, trace

# The calls that each mode leaves without returning.
EXCEPTIONS = {
    "rethrow": {"t_throw": 50, "t_rethrow": 50},
    "destructors": {"t_throw": 50, "t_guarded": 200},
    "tail_call": {"t_throw": 50, "t_rethrow": 50, "t_tail_throw": 50},
    "coroutine": {"t_throw": 50},
    "fiber": {"t_throw": 100, "t_yield_then_throw": 50},
    "first_call": {"t_throw": 50},
    "backtrace": {},
}
JUMPS = {
    "longjmp": {"t_through": 100, "t_jump": 100},
    "handler_jump": {"t_through": 100, "t_jump_from_handler": 100},
    "small_stack": {},
    "thread_exit": {"t_through": 1, "t_leave_thread": 1},
    "thread_cancel": {"t_through": 1, "t_be_cancelled": 1},
    "switch_stacks": {},
}
ALL_EXCEPTIONS = {"t_throw": 350, "t_rethrow": 100, "t_guarded": 200, "t_tail_throw": 50,
                  "t_yield_then_throw": 50}


def build_exceptions(build, *flags, compiler="g++"):
    return build("trace/exceptions.cc", "-std=c++20", "-rdynamic", *flags, compiler=compiler)


@pytest.mark.parametrize("mode", EXCEPTIONS)
def test_exceptions(user_kerf, build, mode):
    record_tallied(user_kerf, build_exceptions(build, "-O2"), mode, unfinished=EXCEPTIONS[mode])


@pytest.mark.parametrize("site", ["t_*", "libc.so.6:*"])
def test_cancelling_a_blocked_thread_runs_its_destructors(user_kerf, build, site):
    record_tallied(user_kerf, build_exceptions(build, "-O2"), "cancel", options=trace("t_*", site),
                   unfinished={"t_block": 50})


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-O0"),
    ("clang++", "-O2"),
    ("g++", "-O2 -static-libgcc -static-libstdc++"),
    ("g++", "-O2 -DWITH_LIBUNWIND -l:libunwind.so.8"),
])
def test_exceptions_with_other_compilers_and_unwinders(user_kerf, build, compiler, flags):
    program = build_exceptions(build, *flags.split(), compiler=compiler)
    record_tallied(user_kerf, program, *EXCEPTIONS, unfinished=ALL_EXCEPTIONS)


@pytest.mark.parametrize("flags", [
    "-O2", "-O2 -static-libgcc -static-libstdc++", "-O2 -DWITH_LIBUNWIND -l:libunwind.so.8"])
@pytest.mark.parametrize("mode", ["rethrow", "fiber", "backtrace"])
def test_exceptions_with_the_unwinder_traced_too(user_kerf, build, flags, mode):
    record_tallied(user_kerf, build_exceptions(build, *flags.split()), mode, options=trace("*:*"),
                   unfinished=EXCEPTIONS[mode])


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fexceptions -D_FORTIFY_SOURCE=2"])
@pytest.mark.parametrize("mode", JUMPS)
def test_jumps(user_kerf, build, mode, flags):
    program = build("trace/jumps.c", *flags.split(), "-Wl,-z,now")
    record_tallied(user_kerf, program, mode, unfinished=JUMPS[mode])


@pytest.mark.parametrize("mode", JUMPS)
def test_jumps_with_libc_traced_too(user_kerf, build, mode):
    record_tallied(user_kerf, build("trace/jumps.c", "-O0", "-Wl,-z,now"), mode,
                   options=trace("*:*"), unfinished=JUMPS[mode])


@pytest.mark.parametrize("options, env", [
    ([], {}), (["--buffer-size=64K"], {}), ([], {"KERF_CLOCK": "monotonic"}),
], ids=["default", "small_buffer", "monotonic"])
def test_signals_that_interrupt_hooks(user_kerf, build, options, env):
    record_tallied(user_kerf, build("trace/jumps.c"), "storm", options=["--trace=t_*", *options],
                   env=env)


def test_backtraces_from_signals_that_interrupt_hooks(user_kerf, build):
    record_tallied(user_kerf, build("trace/jumps.c"), "backtracing_storm")


@pytest.mark.parametrize("options", [[], ["--buffer-size=64K"]], ids=["default", "small_buffer"])
def test_signals_that_jump_out_of_hooks(user_kerf, build, options):
    report = record_unchanged(user_kerf, ["--trace=t_*", *options], build("trace/jumps.c"),
                              "jumping_storm", status=0, timeout=60)
    counts = count_calls(report)
    assert counts["t_jump_from_handler"] == 300
    # A jump may come between a call's hook and its own count.
    assert 0 <= counts["t_leaf"] - read_tally(user_kerf)["t_leaf"] <= 300
