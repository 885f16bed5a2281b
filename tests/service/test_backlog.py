from tilebrot_service.render.backlog import Backlog

TILE = 256**2


def backlog_after(*seconds):
    backlog = Backlog(40)
    for each in seconds:
        backlog.learn(TILE, each)
    return backlog


def test_renders_wait_while_the_work_ahead_of_them_fits():
    assert backlog_after(1, 2, 3).places([TILE] * 500) == 21
    assert backlog_after(1, 2, 3).places([4 * TILE] * 500) == 6
    assert backlog_after(0.01, 0.01, 0.01).places([TILE] * 500) == 500


def test_the_first_in_line_is_never_refused():
    assert backlog_after(1000, 1000, 1000).places([TILE**2, TILE]) == 1


def test_one_slow_render_or_an_old_rush_proves_nothing():
    assert backlog_after(1000).places([TILE] * 500) == 500
    backlog = backlog_after(9, 9, 9)
    backlog.places([])
    assert backlog.places([TILE] * 500) == 500
