from fecscope.core.history.reader import vitals_of_minutes
from fecscope.core.history.schema import MinuteRow


def minute(sets, margin):
    return MinuteRow(
        start_ns=0, watched_ns=1, shreds=0, sets=sets, never_recoverable=0, repaired=0, symbols=0,
        lost=0, wait_p50_ns=None, wait_p99_ns=None, margin_p50=margin, least_margin=margin,
    )  # fmt: skip


def test_a_minute_that_has_just_begun_does_not_decide_the_median():
    vitals = vitals_of_minutes([minute(4000, 28), minute(30, -3)])
    assert (vitals.margin.value, vitals.wait.value) == (28, None)
