"""A cache holds each home's latest result, and no earlier one."""

import weakref

from hermes_web.caching import cache_latest


class Result:
    pass


def test_each_home_keeps_its_latest_result_and_lets_the_earlier_go():
    read = cache_latest(lambda home, state: Result())
    first, other = weakref.ref(read("work", 1)), read("play", 1)
    assert read("work", 1) is first() is not other
    second = read("work", 2)
    assert first() is None
    assert (read("work", 2), read("play", 1)) == (second, other)
