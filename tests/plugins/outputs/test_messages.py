"""What is particular to MQTT and to the webhook."""

import logging
from contextlib import suppress
from itertools import cycle

import pytest

from nird import DataError
from tests.bench import until

from .servers import PASSWORD


def test_text_stays_one_level_of_a_topic(mqtt, output, results):
    names = {
        "a/+#": "a%2F%2B%23",
        "$SYS\0\n": "%24SYS%00%0A",
        "": "_",
        "blé {site}": "blé {site}",
        "x" * 70000: "x" * 200,
    }
    made = output(mqtt.options(), topic="nird/{site}/{sample_id}", site="north")
    made.write([results[0]._replace(sample_id=name) for name in names])
    until(lambda: len(mqtt.received()) == len(names))
    assert {row["sample_id"]: row["topic"].removeprefix("nird/north/") for row in mqtt.received()} == names


def test_a_message_that_the_broker_discards_is_not_delivered(mqtt, output, results):
    made = output(mqtt.options())
    with pytest.raises(DataError, match=r"nird/closed/.*Not authorized"):
        made.write([results[0]._replace(instrument="closed"), results[1]])
    made.write(results[2:3])
    assert until(mqtt.received)[0]["result_id"] == results[2].result_id


@pytest.mark.parametrize("status", [302, 307, 401, 500])
def test_only_2xx_acknowledges(status, webhook, output, results, caplog):
    caplog.set_level(logging.INFO)
    webhook.status = lambda: status
    with pytest.raises(DataError, match=f"answered {status}") as caught:
        output(webhook.options()).write(results)
    assert [(path, headers["Authorization"]) for path, headers in webhook.requests] == [("/in", f"Bearer {PASSWORD}")]
    assert PASSWORD not in str(caught.value) + caplog.text


def test_a_long_batch_gets_past_a_rate_limit(webhook, output, results):
    webhook.status = cycle([200, 200, 429]).__next__
    made = output(webhook.options(), batch_size=5, token_header="X-Api-Key", site="north")
    for _ in range(3):
        with suppress(DataError):
            made.write(results)
    assert webhook.received() == [{"site": "north", **result._asdict()} for result in results]
    assert webhook.requests[0][1]["X-Api-Key"] == PASSWORD
