from nird_channel_gain import ChannelGain

from nird.testing import check_transfer


def test_it_conforms():
    check_transfer(ChannelGain).require()
