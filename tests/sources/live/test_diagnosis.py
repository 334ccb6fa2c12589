from ipaddress import ip_address

from fecscope.core.addresses import Endpoint
from fecscope.core.batch import Batch
from fecscope.core.sources.live.diagnosis import Diagnosis, shreds_by_path
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.units import SECOND
from tests.support import WAY, make_sets, timed


def test_silence_after_shreds_says_that_they_stopped():
    diagnosis = Diagnosis(LiveOptions(listen=(Endpoint(ip_address("127.0.0.1"), 9),)), now=0)
    assert diagnosis.notices(3 * SECOND)[0].text.startswith("no shreds are being sent")
    diagnosis.saw([WAY], 4 * SECOND)
    assert diagnosis.notices(5 * SECOND)[0].text == ""
    assert diagnosis.notices(7 * SECOND)[0].text.startswith("the shreds have stopped: no shreds")


def test_a_port_that_gets_only_zeros_gets_no_shreds():
    shreds = timed(make_sets((4, 19))[0].shreds.coding)
    zeros = timed([bytes(1228)] * 50, way=WAY._replace(port=9000))
    assert shreds_by_path(Batch.of(zeros + shreds)) == {WAY: 19}
