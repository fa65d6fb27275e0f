"""The time that has gone into compiling kernels, which `max_time` does not count."""


class _Clock:
    seconds = 0.0


clock = _Clock()
