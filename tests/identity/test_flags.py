import numpy as np

from pipeline.identity.flags import flags_of

FLAGS = {
    219_900_101: "DNK",
    367_533_330: "USA",
    659_000_001: "NAM",
    740_000_001: "FLK",
    550_000_001: "TLS",
    992_191_001: "DNK",
    982_570_001: "NOR",
    111_232_501: "GBR",
    823_512_345: "GBR",
    190_900_001: None,
    970_123_456: None,
    217_000_001: None,
    2_199_001: None,
    0: None,
    219_900_101_000_000: None,
}


def test_the_flag_follows_from_the_digits_that_name_a_country():
    assert flags_of(np.array(list(FLAGS))).to_pylist() == list(FLAGS.values())
    assert flags_of(np.zeros(0, np.int64)).to_pylist() == []
