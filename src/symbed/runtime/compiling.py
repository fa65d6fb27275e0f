"""The time that has gone into compiling kernels, which `max_time` does not count."""


class _Stopwatch:
    seconds = 0.0


compile_time = _Stopwatch()
