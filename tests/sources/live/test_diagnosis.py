from ipaddress import ip_address

from fecscope.core.addresses import Endpoint
from fecscope.core.sources.live.diagnosis import Diagnosis
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.units import SECOND
from tests.support import make_sets, timed


def test_silence_after_shreds_says_that_they_stopped():
    diagnosis = Diagnosis(LiveOptions(listen=Endpoint(ip_address("127.0.0.1"), 9)), now=0)
    assert diagnosis.notices(3 * SECOND)[0].text.startswith("no shreds are being sent")
    diagnosis.saw(timed(make_sets((4, 19))[0].shreds.data), 4 * SECOND)
    assert diagnosis.notices(5 * SECOND)[0].text == ""
    assert diagnosis.notices(7 * SECOND)[0].text.startswith("the shreds have stopped: no shreds")
